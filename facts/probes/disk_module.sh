# shellcheck shell=sh
command -v modinfo >/dev/null || exit 0
# Debian renames the module after its package.
for module in nvidia nvidia-current nvidia-current-open nvidia-tesla nvidia-tesla-535 nvidia-tesla-470; do
    info=$(modinfo "$module" 2>/dev/null) || continue
    say module "$module" "$(echo "$info" | grep -E '^(filename|version|license):')"
    break
done
