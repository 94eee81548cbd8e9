# shellcheck shell=sh
# All that is ours in and around $root. $files has a purpose and a pattern a line.
locate
ledger=$records/ledger

# A root that lies beside its one environment is named after that.
beside=${root##*/}
case $beside in .?*.tfgpu) beside=${beside#.} && beside=${root%/*}/${beside%.tfgpu} ;; *) beside=$root/envs/. ;; esac
{ [ -L "$beside" ] || [ ! -e "$beside" ]; } && say place "$beside"
say real "$(readlink -m "$root")"

is_ours() { [ -L "$1" ] && case $(readlink -m "$1") in "$(readlink -m "$root/generations")"/*) ;; *) false ;; esac; }

if [ -e "$root/.tfgpu" ]; then
    show mark "$root/.tfgpu"
    ! culprit=$(unsafe "$state" || unsafe "$root/generations") || say unsafe "$culprit"
    [ -w "$root" ] || say unwritable "$root"
    [ ! -e "$state" ] || say state "$state"
    for path in "$root"/* "$root"/.[!.]* "$root"/envs/* "$root"/envs/.[!.]* "$beside"; do
        [ -e "$path" ] || [ -L "$path" ] || continue
        if is_ours "$path"; then
            say link "$path"
        elif [ "${path%/*}" = "$root" ]; then
            case $path in "$root"/.revision.*) continue ;; esac
            if is_entry "${path##*/}"; then say entry "${path##*/}"; else say stranger "$path"; fi
        elif [ "$path" != "$beside" ]; then
            say stranger "$path"
        fi
    done
    # On a disk of this host's own, the other folders are those of its earlier names.
    if ! df -l "$root" >/dev/null 2>&1 || [ -s /var/lib/nfs/etab ]; then
        for peer in "$root"/hosts/*; do [ ! -d "$peer" ] || [ "$peer" = "$state" ] || say peer "$peer"; done
    fi
    for generation in "$root"/generations/*/[0-9]*/; do
        [ -d "$generation" ] || continue
        say generation "${generation%/}" "$(cd "$generation" && {
            printf 'has %s\n' lib/python3*/site-packages/*.dist-info
            sed -n 's/^\([A-Za-z0-9][A-Za-z0-9._-]*\)==.*/locked \1/p' requirements.lock
            for package in conda-meta/*.json; do [ ! -f "$package" ] || grep -qF "$package" conda.manifest || echo "conda $package"; done
        } 2>/dev/null)"
    done
    for launcher in "$root"/containers/*/bin/python; do [ ! -e "$launcher" ] || say launcher "$launcher"; done
    say runs '' "$(grep -rhosE '[A-Za-z0-9][A-Za-z0-9_./:-]*@sha256:[0-9a-f]{64}' --include='*.json' --include=python "$root/containers")"
    show images "$state/images"
fi

# The local accounts, those with a home in /home, and those that are named. A directory may have thousands more.
find_user
accounts=$(
    if [ "$uid" = 0 ]; then
        # shellcheck disable=SC2046,SC2086 # names are single words
        { cat /etc/passwd; getent passwd -- "$user" ${SUDO_USER-} $(stat -c %u /home/* 2>/dev/null); } | cut -d: -f1,6 | sort -u
    else
        echo "$(id -un):$HOME"
    fi
)

# look_for_names FOLDER...: the links to our environments among the conda environments in those folders.
look_for_names() {
    for folder; do
        for base in "$folder"/.conda "$folder"/*conda* "$folder"/*forge* "$folder"/*mamba* "$folder/.local/share/mamba" "$folder"; do
            [ ! -d "$base/envs" ] || as_user find "$base/envs/" -maxdepth 1 \( -lname "$root/envs/*" -o -lname "$beside" \) -printf '%p\t%l\n'
        done
    done 2>/dev/null | while IFS='	' read -r entry target; do say conda "$entry" "$user $target"; done
}

named=$user
printf '%s\n' "$accounts" | while IFS=: read -r user home; do
    [ -d "$home" ] && [ "$home" != / ] || continue
    [ "$home" = /root ] || [ "$(stat -Lc %U "$home")" = "$user" ] || [ "$user" = "$named" ] || continue
    # shellcheck disable=SC2016 # expanded by the user's shell
    if as_user sh -c 'cd "$1" && for file in .profile .bash_login .bash_profile .bashrc .zprofile .zshrc \
        .config/spyder-py3/config/transient.ini .config/spyder-py3/spyder.ini; do
            [ -f "$file" ] && grep -qE "^# (BEGIN|END) tfgpu |^\[tfgpu\]" "$file" && exit
        done' sh "$home" 2>/dev/null; then say account "$user"; fi
    look_for_names "$home"
done
look_for_names /opt /usr/local
for program in mamba conda; do
    ! program=$(command -v "$program") || look_for_names "$(dirname "$(dirname "$(readlink -f "$program")")")"
done

# The other roots that have an environment, and what their records name.
{
    [ "$uid" != 0 ] || printf 'system %s\n' /opt/tfgpu
    [ "$uid" != 0 ] || find "$records/roots" -type l -printf 'system %l\n' 2>/dev/null
    printf '%s\n' "$accounts" | sed 's,^[^:]*:\(.*\),user \1/.local/share/tfgpu,'
} | while read -r kind other; do
    [ -f "$other/.tfgpu" ] && [ "$(readlink -m "$other")" != "$(readlink -m "$root")" ] || continue
    named=$(find -H "$other/generations" "$other/containers" -maxdepth 3 -type f \( -name tfgpu.json -o -name pyvenv.cfg -o -name image.json \) \
        -exec head -qc 8192 {} + 2>/dev/null)
    [ -z "$named" ] || say "$kind-root" "$other" "$(printf %s "$named" | tr -d '\036\037')"
done

for file in format packages paths driver link; do show "ledger-$file" "$ledger/$file"; done
[ ! -s "$ledger/theirs" ] || say adopted '' "$(sed -n 's,/bin/nvcc$,,p' "$ledger/theirs")"
[ ! -d "$ledger/alternatives" ] || say alternatives ''
for edit in "$ledger"/edits/*; do
    { [ -f "$edit/file" ] && read -r purpose file <"$edit/file"; } || continue
    if [ ! -e "$edit/after" ] || [ ! -e "$file" ] || cmp -s "$file" "$edit/before"; then
        how=undone
    elif cmp -s "$file" "$edit/after"; then
        how=same
    elif diff3 -m -E "$file" "$edit/after" "$edit/before" >/dev/null 2>&1; then
        how=merges
    else
        how=clashes
    fi
    say edit "$file" "$purpose $how"
done
[ "$uid" = 0 ] || exit 0

printf '%s\n' "$files" | while read -r purpose pattern; do
    for file in $pattern; do [ ! -e "$file" ] || say file "$file" "$purpose"; done
done
[ ! -L "$(listing)" ] || say listed ''
[ ! -e "$records/cuda-link.saved" ] || say saved-link ''
say kernel-gcc "$(readlink "$records/kernel-gcc/gcc")"
for module in /var/lib/dkms/*/; do
    case $module in /var/lib/dkms/nvidia* | *'*'*) ;; *) say module "$module" ;; esac
done
say xorg "$(grep -lsiE '^[[:space:]]*Driver[[:space:]]+"nvidia"' /etc/X11/xorg.conf /etc/X11/xorg.conf.d/*.conf | head -n 1)"
if grep -qsw docker "$ledger/packages" "$ledger"/edits/*/file && docker=$(program docker); then
    for container in $(within 20 "$docker" ps --quiet | grep -xE '[0-9a-f]+'); do
        within 10 "$docker" inspect --format '{{.HostConfig.Runtime}} {{len .HostConfig.DeviceRequests}}' "$container" |
            grep -v '^nvidia' | grep -q ' 0$' || say container "$container"
    done
fi
