# shellcheck shell=sh
for gcc in /usr/bin/gcc /usr/bin/gcc-[0-9]* /usr/local/bin/gcc /usr/local/bin/gcc-[0-9]* /opt/rh/*toolset-*/root/usr/bin/gcc; do
    if [ ! -x "$gcc" ] || unsafe "$gcc" >/dev/null; then continue; fi
    # gcc before 7 knows only the second option, and answers it in full.
    run gcc "$gcc" timeout -k 1 5 "$gcc" -dumpfullversion -dumpversion
    [ ! -x "${gcc%/gcc*}/g++${gcc##*/gcc}" ] || say cxx "$gcc"
done
