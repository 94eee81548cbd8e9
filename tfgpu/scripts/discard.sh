# shellcheck shell=sh
# Takes back a root that this run made, and the folders above it up to $existing, if it holds no install.
locate
[ ! -e "$root/generations" ] && [ -z "$(ls -A "$root/python" 2>/dev/null)" ] || exit 0
[ ! -e "$root/lock" ] || flock -n "$root/lock" true || exit 0
rm -rf "$root/hosts" "$root/tools" "$root/python" "$root/lock" "$root/revision"
folder=$root
while [ -n "$folder" ] && [ "$folder" != "$existing" ] && rmdir "$folder" 2>/dev/null; do folder=${folder%/*}; done
