# shellcheck shell=sh
# Ends a hold, notes the method in use, and removes those of the generations $numbers that nothing uses.
will_write
generations=$root/generations/$name
step "tidying $generations"
[ "$release_hold" = no ] || rm -f "$generations/hold.json"
[ ! -e "$here/in-use" ] || put_record in-use "$state/$name.in-use"
rm -rf "$generations"/.pruned-*
for number in $numbers; do
    folder=$generations/$number
    [ -d "$folder" ] || continue
    if ! why=$(user_of "$folder") || [ -n "$why" ]; then
        rm -f "$folder/.unused-$host"
        continue
    fi
    : >"$folder/.unused-$host"
    [ -z "$(awaited "$folder")" ] || continue
    step "removing $folder"
    # From here on it is no generation, however little of it is deleted.
    mv -T "$folder" "$generations/.pruned-$number"
    rm -rf "$generations/.pruned-$number"
done
finish ok
