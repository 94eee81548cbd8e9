# shellcheck shell=sh
# is_entry NAME: whether that entry of the root is ours. In a folder that was there before tfgpu, others may have
# taken a name that we had no use for, so those need a sign.
is_entry() {
    case " $kept envs .tfgpu " in *" $1 "*) ;; *) return 1 ;; esac
    grep -qxF "below $root" "$root/.tfgpu" || return 0
    case $1 in
    artifacts | bazel | python) _sign='[0-9a-f]{64}(\.part)?|tfgpu\.manifest' ;;
    builds) _sign='lock|started' ;;
    containers) _sign='image\.json|\+cudnn-[^/]*' ;;
    cuda | cudnn | gcc)
        ! grep -qsF "\"$root/$1/" "$records"/*.json || return 0
        _sign='tfgpu\.manifest'
        ;;
    *) return 0 ;;
    esac
    [ -z "$(find -H "$root/$1" ! -type d -print -quit)" ] || find -H "$root/$1" -maxdepth 2 | grep -qE "/($_sign)\$"
}
