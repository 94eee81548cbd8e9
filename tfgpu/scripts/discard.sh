# shellcheck shell=sh
# Takes back a root that this run claimed, and the empty folders above it up to $existing.
locate
[ -e "$root/.tfgpu" ] || exit 0
# Another run may have got further.
[ -z "$(find "$root/generations" "$root/containers" "$root/installed" -mindepth 1 ! -type d -print -quit 2>/dev/null)" ] || exit 0
[ ! -e "$root/lock" ] || flock -n "$root/lock" true || exit 0
for entry in $kept .tfgpu; do rm -rf "${root:?}/$entry"; done
folder=$root
while [ -n "$folder" ] && [ "$folder" != "$existing" ] && rmdir "$folder" 2>/dev/null; do folder=${folder%/*}; done
[ "$uid" != 0 ] || [ ! -L "$(listing)" ] || { rm "$(listing)" && rmdir "$records/roots" "$records"; } 2>/dev/null || true
