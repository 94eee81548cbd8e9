# shellcheck shell=sh
locate
folder=$(nearest "$root")
run free "$folder" df -Pk "$folder"
[ ! -d "$folder" ] || [ ! -w "$folder" ] || say writable ''
set -- "$state/cache"
for marker in "$root"/generations/*/*/".building-$host"; do
    [ ! -e "$marker" ] || set -- "$@" "${marker%/*}"
done
say reclaimable '' "$(du -skc "$@" 2>/dev/null | tail -n 1)"
