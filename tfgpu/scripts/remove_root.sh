# shellcheck shell=sh
# After remove.sh, which runs in this host's folder: that folder, and with $whole the root itself.
set -eu
locate
if [ -e "$root/.tfgpu" ]; then
    exec 7>>"$root/lock"
    # Another run is at work. A server without locks fails with another status.
    flock -w 5 -E 99 7 || [ $? != 99 ] || exit 0
    rm -rf "$state"
    if [ "$whole" = yes ]; then
        for entry in $kept; do
            case $entry in hosts | installed | lock | revision) ;; *) [ ! -e "$root/$entry" ] || ! is_entry "$entry" || exit 0 ;; esac
        done
        below=$(sed -n 's/^below //p' "$root/.tfgpu")
        rm -rf "$root/hosts" "$root/installed" "$root/revision" "$root"/.revision.* "$root/lock"
        exec 7>&-
        rmdir "$root/envs" 2>/dev/null || true
        rm "$root/.tfgpu"
        folder=$root
        while [ -n "$folder" ] && [ "$folder" != "${below:-${root%/*}}" ] && rmdir "$folder" 2>/dev/null; do folder=${folder%/*}; done
    fi
fi
[ "$uid" = 0 ] && [ -d "$records" ] || exit 0
rm -f "$(listing)"
find "$records" -depth -mindepth 1 -empty \( -type d -o -name packages -o -name paths \) -delete
[ "$(ls "$records/ledger" 2>/dev/null)" != format ] || rm -r "$records/ledger"
rmdir "$records" 2>/dev/null || true
