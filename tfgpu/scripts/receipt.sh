# shellcheck shell=sh
# Stores $receipt, unless another run has changed the environment since it was observed.
set -eu
locate
umask 022
[ "$(cat "$root/revision" 2>/dev/null)" = "$revision" ] || exit 0
mkdir -p "$state"
printf '%s\n' "$receipt" >"$state/$name.receipt.$$"
mv -f "$state/$name.receipt.$$" "$state/$name.receipt"
