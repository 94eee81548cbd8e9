# shellcheck shell=sh
# Starts every job: one at a time under a root, and only on the host that the controller saw.
locate
here=$state/jobs/$job
uv=$root/tools/$uv
micromamba=$root/tools/$micromamba

step() { echo "==> $*"; }

# finish STATUS: ends the job. jobs.py knows the words.
finish() {
    echo "$1" >"$here/status"
    exit 0
}

# Tells every job that was planned before now that its plan is out of date.
revise() { echo "$job.$1" >"$root/.revision.$host" && mv -f "$root/.revision.$host" "$root/revision"; }

tell() {
    _outcome=$(cat "$here/status" 2>/dev/null) || _outcome=failed
    sed -n '/^==> waiting for /d; s/^==> //p' "$here/log" | paste -sd ';' | sed "s/;/; /g; s/^/job $job $_outcome: /" | journal
}

# Called before the first write under the root.
will_write() {
    revise start
    trap 'tell || :; revise end' EXIT
}

exec 8>>"$state/lock" 7>>"$root/lock"
umask 022
if ! flock -n 8; then
    step "waiting for the run that is already at work on this host"
    flock -w 14400 8 || finish locked
fi
# Hosts may share a root over NFS. A server without locks fails with another status, and is let through.
flock -n -E 99 7
if [ $? = 99 ]; then
    step "waiting for another host that shares $root"
    flock -w 14400 7 || finish locked
fi
[ "$(cat "$root/revision" 2>/dev/null)" = "$revision" ] || finish stale
set -e
