# shellcheck shell=sh
# What driver.sh needs of dnf and rpm, beyond dnf.sh.
stream_file=/etc/dnf/modules.d/nvidia-driver.module

# Without the release, dnf would take the headers of the newest kernel.
headers_of() { echo "kernel-devel-$1"; }
has_package() { [ -n "$(dnf --quiet --assumeyes repoquery "$1")" ]; }
headers_on_offer() { echo "kernel-devel-$(versions_of kernel-devel | head -n 1)"; }

install_tools() {
    command -v dkms >/dev/null || has_package dkms || install_packages epel-release
    for _tool in dkms gcc make; do command -v "$_tool" >/dev/null || set -- "$@" "$_tool"; done
    [ $# = 0 ] || install_packages "$@"
}

installed_versions() { rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\n'; }
arriving() { awk -v carriers="$carriers" '/^Removing/ { exit } /^ [^ ]/ && $1 ~ carriers { print $3; exit }' "$here/rehearsal"; }

# Releases 8 and 9 hide every branch but that of the enabled stream.
choose_stream() {
    dnf_options="$dnf_options --allowerasing"
    dnf --quiet --assumeyes module list nvidia-driver 2>/dev/null | grep -q "^nvidia-driver  *$stream " || return 0
    will_change
    note_path "$stream_file"
    cp "$stream_file" "$here/stream" 2>/dev/null || : >"$here/stream"
    patiently dnf --assumeyes module reset nvidia-driver
    patiently dnf --assumeyes module enable "nvidia-driver:$stream"
}

restore_stream() {
    if [ -s "$here/stream" ]; then put "$stream_file" <"$here/stream"; elif [ -e "$here/stream" ]; then rm -f "$stream_file"; fi
}

patches_of() { versions_of "$1"; }

remember() {
    mkdir -p "$undo"
    [ ! -e "$here/stream" ] || cp "$here/stream" "$undo/stream"
    rpm -qa | sort >"$undo/before"
}

roll_back() {
    if [ -s "$undo/stream" ]; then put "$stream_file" <"$undo/stream"; elif [ -e "$undo/stream" ]; then rm -f "$stream_file"; fi
    rpm -qa | sort >"$here/after"
    # rpm's keys are listed as packages, and stay.
    comm -13 "$undo/before" "$here/after" | grep -v ^gpg-pubkey | xargs -r rpm --erase --nodeps
    _gone=$(comm -23 "$undo/before" "$here/after")
    # shellcheck disable=SC2086 # lists of words
    [ -z "$_gone" ] || patiently dnf $dnf_options --assumeyes install $_gone
}

rebuild_initramfs() { ! command -v dracut >/dev/null || dracut --force --regenerate-all; }

shield() {
    [ -f /etc/dnf/automatic.conf ] && ! grep -q '^exclude.*\*nvidia\*' /etc/dnf/automatic.conf || return 0
    will_change
    keep_copy /etc/dnf/automatic.conf
    awk -v ours='*nvidia* cuda-drivers*' '
        /^\[/ { if (base && !done) { print "excludepkgs = " ours; done = 1 } base = /^\[base\]/ }
        base && /^exclude(pkgs)? *=/ { $0 = $0 " " ours; done = 1 }
        { print }
        END { if (!done) print (base ? "" : "[base]\n") "excludepkgs = " ours }' /etc/dnf/automatic.conf >"$here/automatic"
    put /etc/dnf/automatic.conf <"$here/automatic"
}

list_offers() {
    # shellcheck disable=SC2086 # a list of words
    dnf --quiet --assumeyes "--setopt=cachedir=$here" "--setopt=logdir=$here" "--setopt=persistdir=$here" repoquery \
        --disable-modular-filtering --qf '%{name} %{version}\n' 'kmod-nvidia-*-dkms' 2>"$here/errors" |
        sed -nE "$recipes" | while read -r _order _kind _packages; do
        echo "tfgpu offer $_order|$_kind|$_packages|${_packages##*-} NVIDIA"
    done
    grep -E '^Error' "$here/errors" | sed 's/^/tfgpu trouble /' | head -n 3
}
