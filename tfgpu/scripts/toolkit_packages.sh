# shellcheck shell=sh
# Installs or repairs a toolkit as $package, from a repository, a local-repo deb or the distribution.
[ "$source" != local_repo ] || add_local_repository "$artifact" "${package#cuda-toolkit}-"
[ "$source" != distro ] || offer "$package"
save_link
# In a subshell, so that the link is put back however that ends.
(keep_packages "$family" "$package")
restore_link
[ ! -e "$here/status" ] || exit 0
[ -z "$artifact" ] || rm -f "$artifact"
finish ok
