# shellcheck shell=sh
# Brings Python $bring from conda-forge. It is built aside for its final path, and moved there.
will_write
step "bringing Python $bring from conda-forge"
prefix=$root/python/$bring
work=$state/conda
rm -rf "$work"
mkdir -p "$work" "$root/python"
# The host's .condarc is read for its mirrors and proxy; its caches and its list of environments are left alone.
printf 'register_envs: false\n' >"$work/.mambarc"
if ! CONDA_PKGS_DIRS=$work/pkgs XDG_CACHE_HOME=$work/cache "$micromamba" create --yes --quiet --root-prefix "$work" \
    --prefix "$work/new" --relocate-prefix "$prefix" --override-channels --channel conda-forge --no-pyc \
    "python=$bring"; then
    rm -rf "$work"
    finish conda-failed
fi
chmod -R go-w,a+rX "$work/new"
python_manifest "$work/new" >"$work/manifest"
mv "$work/manifest" "$work/new/tfgpu.manifest"
[ ! -e "$prefix" ] || mv -T "$prefix" "$work/old"
mv -T "$work/new" "$prefix"
rm -rf "$work" "$state"/*.receipt
# Users cannot write bytecode here. Its own test files hold syntax errors on purpose.
"$prefix/bin/python3" -I -m compileall -qq -j 0 -x /test "$prefix"/lib/python3.*/ || true
finish ok
