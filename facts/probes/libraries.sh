# shellcheck shell=sh
cache=$(ldconfig -p 2>/dev/null)
for library in libcuda.so.1 libnvidia-ml.so.1; do
    cached=$(echo "$cache" | sed -n "s,^[[:space:]]*$library (libc6.x86-64.* => ,,p" | head -n 1)
    for folder in "${cached%/*}" /usr/lib/wsl/lib /usr/lib/x86_64-linux-gnu /usr/lib64 /usr/lib /run/opengl-driver/lib; do
        [ -s "$folder/$library" ] || continue
        file=$(readlink -f "$folder/$library")
        run "$library" "$file" stat -c '%s %Y' "$file"
        break
    done
done
