# shellcheck shell=sh
running=$(uname -r)
installed=$running
for folder in /lib/modules/*; do
    release=${folder##*/}
    [ "$release" = "$running" ] || { [ ! -e "/boot/vmlinuz-$release" ] && [ ! -e "$folder/vmlinuz" ]; } || installed="$installed $release"
done
next=$running
if [ "$installed" != "$running" ]; then
    # GRUB starts the newest, unless it was told another. The running one may have been removed.
    chosen=$(grep -hs '^GRUB_DEFAULT=' /etc/default/grub)
    case $chosen in *saved*) chosen=$(grep -ahs '^saved_entry=' /boot/grub/grubenv /boot/grub2/grubenv) ;; esac
    for release in $(echo "$installed" | tr ' ' '\n' | sort -V); do
        [ -e "/boot/vmlinuz-$release" ] || [ -e "/lib/modules/$release/vmlinuz" ] || continue
        next=$release
        case $chosen. in *"$release"[-.\"\'\ ]*) break ;; esac
    done
fi
say next "$next"
for release in $installed; do
    say kernel "$release"
    [ ! -d "/lib/modules/$release/build/include" ] || run headers "$release" grep -hs '^CONFIG_GCC_VERSION=' "/lib/modules/$release/build/.config"
    [ "$release" = "$running" ] || ! grep -qs '^[^:]*/nvidia[^/:]*\.ko[^/:]*:.*' "/lib/modules/$release/modules.dep" ||
        describe_module "$release"
done

if command -v mokutil >/dev/null; then
    state=$(mokutil --sb-state 2>&1)
else
    case $(od -An -j4 -tu1 /sys/firmware/efi/efivars/SecureBoot-* 2>/dev/null) in *1) state='SecureBoot enabled' ;; *) state= ;; esac
fi
say secure-boot '' "$state"
case $state in *'SecureBoot enabled'*) ;; *) exit 0 ;; esac
named=$(cat /etc/dkms/framework.conf /etc/dkms/framework.conf.d/*.conf 2>/dev/null | sed -n 's/^mok_certificate=//p' | tr -d "\"'" | tail -n 1)
for key in "$named" /var/lib/shim-signed/mok/MOK.der /var/lib/dkms/mok.pub; do
    [ ! -f "$key" ] || { run key "$key" mokutil --test-key "$key" && break; }
done
