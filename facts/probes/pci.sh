# shellcheck shell=sh
for device in /sys/bus/pci/devices/*; do
    [ -e "$device" ] || continue
    read -r vendor <"$device/vendor" || exit
    [ "$vendor" = 0x10de ] || continue
    read -r id <"$device/device" && read -r class <"$device/class" || exit
    say device "${device##*/}" "$id $class $(readlink "$device/driver")"
done
