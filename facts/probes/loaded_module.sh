# shellcheck shell=sh
show banner /proc/driver/nvidia/version
show version /sys/module/nvidia/version
