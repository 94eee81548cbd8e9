# shellcheck shell=sh
find_user
home=$(getent passwd "$user" | cut -d: -f6)
{
    prefixes
    echo "$home/.local"
} | while IFS= read -r prefix; do
    for base in "$prefix" "$prefix"/lib/python3*/*-packages/nvidia/cudnn; do
        for folder in lib64 lib lib/x86_64-linux-gnu; do
            library=
            for file in "$base/$folder"/libcudnn.so.*; do
                [ ! -e "$file" ] || library=$file
            done
            [ -n "$library" ] || continue
            say cudnn "$base/$folder" "$(origin "$base")"
            say library "$base/$folder" "${library##*/libcudnn.so.}"
            run header "$base/$folder" grep -hs -d skip -D skip '^#define CUDNN_' "$base/include/cudnn_version.h" "$base/include/cudnn.h"
            break
        done
    done
done
