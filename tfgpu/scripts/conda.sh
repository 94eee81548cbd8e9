# shellcheck shell=sh
# conda_create PREFIX SPEC...: builds it at $work/new, for its final path. `conda_finish PREFIX` moves it there.
conda_create() {
    _prefix=$1 && shift
    work=$state/conda
    rm -rf "$work"
    mkdir -p "$work" "${_prefix%/*}"
    # The account's settings are read for their mirrors and proxy; its caches and its list of environments are left alone.
    for _file in .condarc .mambarc .netrc; do [ ! -f "$HOME/$_file" ] || ln -s "$HOME/$_file" "$work/$_file"; done
    if ! env HOME="$work" CONDA_PKGS_DIRS="$work/pkgs" XDG_CACHE_HOME="$work/cache" XDG_CONFIG_HOME="${XDG_CONFIG_HOME:-$HOME/.config}" \
        "$micromamba" create --yes --quiet --root-prefix "$work" \
        --prefix "$work/new" --relocate-prefix "$_prefix" --override-channels --channel conda-forge --no-pyc "$@"; then
        rm -rf "$work"
        finish conda-failed
    fi
    chmod -R go-w,a+rX "$work/new"
}

conda_finish() {
    [ ! -e "$1" ] || mv -T "$1" "$work/old"
    mv -T "$work/new" "$1"
    rm -rf "$work" "$state"/*.receipt
}
