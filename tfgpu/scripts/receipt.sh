# shellcheck shell=sh
# Stores $receipt for $subject, unless another run has changed the host since it was observed.
set -eu
locate
umask 022
[ "$(cat "$root/revision" 2>/dev/null)" = "$revision" ] || exit 0
mkdir -p "$state"
printf '%s\n' "$receipt" >"$state/$subject.receipt.$$"
mv -f "$state/$subject.receipt.$$" "$state/$subject.receipt"
