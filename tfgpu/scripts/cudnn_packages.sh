# shellcheck shell=sh
# Installs or repairs $packages at cuDNN $version, built for CUDA $cuda_major, and holds them there.
[ "$source" != local_repo ] || add_local_repository "$artifact" "-$version"
ready
names=''
set --
for package in $packages; do
    # Up to 8, only the version tells which CUDA a package is for.
    build=$(versions_of "$package" | grep -E "^$version([.][0-9]+)*-" | grep -E -m 1 "cuda${cuda_major}[.]|^[^a-z]*\$") || build=
    if [ -n "$build" ]; then
        names="$names $package"
        set -- "$@" "$(exactly "$package" "$build")"
    elif [ $# -lt 2 ]; then
        offered=$(versions_of "$package" | head -n 8 | paste -sd ' ')
        refuse package-unavailable "No repository has $package $version for CUDA $cuda_major; on offer: ${offered:-none}."
    fi
done
# Two majors can be installed side by side, and their headers cannot. The old library stays until it is out of use.
for old in $replaced; do
    headers=$(cut -d ' ' -f 1 "$records/$old.$manager" 2>/dev/null | grep -E 'dev|headers' | grep -vxF "$(echo "$names" | tr ' ' '\n')") || continue
    # shellcheck disable=SC2086 # package names are single words
    if [ "$manager" = apt ]; then
        removable="$removable $headers"
        for package in $headers; do set -- "$@" "$package-"; done
    else
        will_change && purge $headers
    fi
done
allow_other_versions
keep_packages "^($(echo "${names# }" | tr ' ' '|')) " "$@"
# shellcheck disable=SC2086 # package names are single words
hold $names
[ -z "$artifact" ] || rm -f "$artifact"
finish ok
