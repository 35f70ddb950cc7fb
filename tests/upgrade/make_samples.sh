#!/bin/bash
# Has a release of redzone write one of everything that it stores. README.md says how to run it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
archive=$(realpath "$1")
mkdir /srv/sample && cd /srv/sample
cp "$here/mistakes.cpp" .
mkdir dumps reports state

# Dumps hold the environment. Equal addresses make them compress well together.
redzone() {
    env -i PATH=/usr/bin XDG_STATE_HOME="$PWD/state" setarch -R /srv/redzone/bin/redzone "$@" ||
        test $? = 66
}

flags=(-g -O0 -w -fno-builtin -pthread mistakes.cpp)
c++ "${flags[@]}" -o plain
redzone c++ "${flags[@]}" -o built_in

dump() {
    redzone run --dump "dumps/$1.core" --guard-backend mprotect "${@:2}"
    redzone inspect "dumps/$1.core" --json "dumps/$1.json"
}
for name in stale copy overlap damage twice family size null unset deadlock relock; do
    dump $name -- ./plain $name
done
dump hungry --fail-allocations 100 --seed 1 -- ./plain hungry
for name in local global; do
    dump $name -- ./built_in $name
done
dump python --guard none -- python3 -I -S -c 'import ctypes
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
def release(block):
    libc.free(block)
block = ctypes.c_void_p(libc.malloc(24))
release(block)
release(block)'
# The interpreter's own memory would be most of the archive. Only the pages that are read stay.
strace -qq -e trace=pread64 -s 0 -P dumps/python.core -o reads \
    /srv/redzone/bin/redzone inspect dumps/python.core || true
python3 -I -c 'import pathlib, re
core = pathlib.Path("dumps/python.core")
whole = core.read_bytes()
kept = bytearray(len(whole))
for size, at in re.findall(r"(\d+), (\d+)\)", open("reads").read()):
    pages = slice(int(at) & -4096, (int(at) + int(size) + 4095) & -4096)
    kept[pages] = whole[pages]
core.write_bytes(kept)'
rm reads

goes_on=(stale copy overlap damage twice family size inversion closes leak)
redzone run --keep-going --json reports/many.json --report-dir folder -- ./plain "${goes_on[@]}"
redzone run --json reports/clean.json -- ./plain "${goes_on[@]}" --fixed
redzone run --json reports/deadlock.json -- ./plain deadlock
redzone run --json reports/built_in.json -- ./built_in local
redzone hunt --runs 2 --json reports/hunt.json -- ./plain null
redzone report reports/many.json reports/built_in.json --json reports/merged.json

echo 'double-free:twice' >known.supp
cp plain server
redzone enable server --guard auto --keep-going --suppressions known.supp --report-dir findings
redzone enable plain --export exported.toml --guard all --guard-rate 100 --guard-size 1:1M \
    --guard-module 'pla*' --guard-side before --align 8 --guard-backend mprotect \
    --memory-limit 1G --leaks all --mine . --handle-leaks --stale-handles --keep-going \
    --suppressions known.supp --error-exitcode 7 --json out.json --html out.html \
    --sarif out.sarif --junit out.xml --dump out.core --report-dir findings

tar --create --owner=0 --group=0 --numeric-owner --sort=name --exclude=mistakes.cpp . |
    xz -9e >"$archive"
