# shellcheck shell=sh
locate
say root "$root"
say path "$link"
show revision "$root/revision"
show receipt "$state/$name.receipt"
if [ "$uid" = 0 ]; then
    for path in "$state" "$root/tools" "$root/python" "$root/generations/$name" "${link%/*}"; do
        culprit=$(unsafe "$path") && say unsafe "$culprit" && break
    done
    closed=$(find_above "${root%/*}" -maxdepth 0 ! -perm -001) && [ -n "$closed" ] && say closed "$closed"
    unreadable=$(find -H "$root" "$root/envs" "$root/generations" "$root/generations/$name" "$root/python" \
        -maxdepth 0 ! -perm -005 -print -quit 2>/dev/null)
    [ -z "$unreadable" ] || say unreadable "$unreadable"
fi

generations=$root/generations/$name
generation=
if [ -L "$link" ]; then
    target=$(readlink -m "$link")
    if [ "${target%/*}" != "$(readlink -m "$generations")" ]; then
        say link foreign
    elif [ -d "$target" ]; then
        say link ours
        generation=$generations/${target##*/}
    fi
elif [ -e "$link" ]; then
    say link foreign
else
    # Without its link, an environment is its newest finished generation.
    newest=$(find -H "$generations" -mindepth 2 -maxdepth 2 -name tfgpu.json -printf '%P\n' 2>/dev/null | sort -n | tail -n 1)
    generation=${newest:+$generations/${newest%/*}}
fi
[ -n "$generation" ] || exit 0

say generation "$generation"
show record "$generation/tfgpu.json"
show venv "$generation/pyvenv.cfg"
say interpreter "$(readlink -e "$generation/bin/python")"
for file in bin/python bin/python3 bin/activate; do
    [ -s "$generation/$file" ] || say missing "$file"
done
cd "$generation" || exit
run hashes '' sha256sum requirements.lock lib/python3*/site-packages/_tfgpu_hook.py lib/python3*/site-packages/00-tfgpu.pth

# uv's own .lock is empty, and writable by all.
if [ "$uid" = 0 ]; then
    set -- ! -type l ! -name .lock \( \( ! -uid 0 -o -perm /022 \) -printf 'unsafe\t%P\n' , \
        \( ! -perm -004 -o -type d ! -perm -001 \) -printf 'unreadable\t%P\n' \) ,
else
    set --
fi
scan=$(find . "$@" -name '*.pyc' -o -type f -printf 'file\t%s\t%T@\t%P\n' 2>&1 | awk "$scanner") || exit
say scan '' "$scan"
# A file of the right size that is newer than its package may hold anything.
suspects=$(printf '%s\n' "$scan" | awk -F '\t' '$1 == "suspect" { print $3 }')
[ -z "$suspects" ] || say suspects '' "$(printf '%s\n' "$suspects" | xargs -d '\n' sha256sum -- 2>/dev/null)"
