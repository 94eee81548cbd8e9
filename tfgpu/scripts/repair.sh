# shellcheck shell=sh
# Repairs $generation in place. The lists `reinstall`, `remove` and `forget` hold one name a line.
will_write
step "repairing $link"
rm -f "$state/$name.receipt"
# A killed repair leaves its cache linked to live files, so a repair trusts no cache.
UV_CACHE_DIR=$state/repair-cache
rm -rf "$UV_CACHE_DIR"

if [ "$venv" = yes ]; then
    rm -f "$generation"/bin/python "$generation"/bin/python3 "$generation/bin/python$python_version"
    make_venv
fi
mkdir -p "$(site_packages)"
write_hook
while IFS= read -r folder; do
    rm -rf "$(site_packages)/${folder:?}"
done <"$here/forget"
[ ! -s "$here/remove" ] || "$uv" pip uninstall --python "$generation/bin/python" --requirements "$here/remove"

set --
while IFS= read -r package; do
    set -- "$@" --reinstall-package "$package"
done <"$here/reinstall"
result=ok
[ $# = 0 ] || install_locked "$generation/requirements.lock" "$@" || result=install-failed
rm -rf "$UV_CACHE_DIR"
open_to_all
[ "$(readlink -f "$link")" = "$(readlink -f "$generation")" ] || switch
finish "$result"
