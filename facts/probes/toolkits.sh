# shellcheck shell=sh
prefixes | while IFS= read -r prefix; do
    runtime=
    for file in "$prefix"/lib64/libcudart.so.* "$prefix"/lib/libcudart.so.* "$prefix"/lib/x86_64-linux-gnu/libcudart.so.*; do
        [ ! -e "$file" ] || runtime=$file
    done
    # A link to another toolkit's nvcc makes no toolkit.
    [ -n "$runtime" ] || { [ -f "$prefix/bin/nvcc" ] && [ -d "$prefix/nvvm" ]; } || continue
    say toolkit "$prefix" "$(origin "$prefix")"
    say runtime "$prefix" "${runtime##*/libcudart.so.}"
    for file in version.json version.txt; do
        [ ! -f "$prefix/$file" ] || run "$file" "$prefix" head -c 65536 "$prefix/$file"
    done
    if nvcc=$(program "$prefix/bin/nvcc"); then run nvcc "$prefix" timeout -k 1 5 "$nvcc" -V; fi
done
