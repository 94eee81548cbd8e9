# shellcheck shell=sh
for file in /etc/profile.d/tfgpu-*.sh; do
    [ -e "$file" ] || continue
    show system "$file"
    [ -z "$(find -L "$file" ! -perm -004)" ] || say unreadable "$file"
done
find_user
account=$(getent passwd "$user") || exit 0
home=$(echo "$account" | cut -d: -f6)
[ -d "$home" ] && [ "$home" != / ] || exit 0
# bash reads the first of these three that exists.
login=$home/.profile
for file in "$home/.bash_login" "$home/.bash_profile"; do
    [ ! -e "$file" ] || login=$file
done
case ${account##*/} in zsh) login=$home/.zprofile ;; sh | dash | ksh) login=$home/.profile ;; esac
say login "$login"
for file in "$home/.profile" "$home/.bash_login" "$home/.bash_profile" "$home/.zprofile"; do
    # The rest of the file is the user's own, and may hold secrets. Root may not read an NFS home.
    [ -f "$file" ] || continue
    grep -qs '^# \(BEGIN\|END\) tfgpu ' "$file"
    [ $? != 1 ] || continue
    run user "$file" as_user sed -n -e '/^# BEGIN tfgpu /,/^# END tfgpu /{/^# \|PATH/!s/.*/?/;p;d}' -e '/^# END tfgpu /p' "$file"
done
