# shellcheck shell=sh
# The host fetches $url itself. The address may be signed, so it stays off the command line where it can.
mkdir -p "${file%/*}"
printf '%s\n' "$url" >"$here/url"

fetch() {
    if command -v curl >/dev/null; then
        sed 's/^/url = /' "$here/url" | curl --fail --location --silent --show-error --continue-at - --connect-timeout 30 \
            --speed-limit 1 --speed-time 120 --output "$file.part" --config - && return
        [ $? != 33 ] || rm -f "$file.part" # the server cannot resume
        return 1
    elif command -v wget >/dev/null; then
        wget --no-verbose --continue --tries=1 --timeout=120 --output-document="$file.part" --input-file="$here/url"
    elif [ -x /usr/lib/apt/apt-helper ]; then
        /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User=root -o Acquire::Retries=0 download-file "$url" "$file.part"
    else
        finish no-downloader
    fi
}

conclude() {
    ! settle || { stat -c %s "$file" >"$here/out.size" && finish ok; }
}

conclude
step "downloading $what"
(while sleep 5 && [ ! -e "$here/status" ] && kill -0 $$; do echo "... $(($(arrived) >> 20)) MiB so far"; done) 7>&- 8>&- 9>&- &
for pause in 0 1 2 4; do
    sleep "$pause"
    resumed=$(arrived)
    fetch || continue
    conclude
    sha256sum <"$file.part" | cut -d ' ' -f 1 >"$here/out.detail"
    rm -f "$file.part"
    [ "$resumed" != 0 ] || finish checksum-mismatch
done
finish failed
