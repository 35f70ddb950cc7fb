#!/bin/sh
# Builds a project with $CC and $CXX and runs its own tests, in an empty directory. A finding in any
# of their processes is a failure: own_tests.sh PROJECT SOURCE...
set -eu
project=$1 source=$2
# These projects, and the tools that they build on the way, do leak.
export ASAN_OPTIONS=detect_leaks=0
check="$REDZONE run --leaks off --"

case $project in
lua)
    # Debian's Lua comes without the test suite. gopher-lua's source has that of Lua 5.1.
    cp -r "$source/src" "$3/_lua5.1-tests" .
    echo '#define DEB_HOST_MULTIARCH ""' >src/lua5.1-deb-multiarch.h
    $CC -O2 -w -DLUA_USE_LINUX -o lua $(ls src/*.c | grep -v 'luac\.c\|print\.c') -lm -lreadline
    cd _lua5.1-tests
    # Its math.lua and pm.lua are adapted, and fail without any checks too.
    for script in attrib calls closure constructs db errors events files gc literals locals \
        nextvar sort strings vararg verybig; do
        $check ../lua $script.lua >/dev/null
    done
    ;;
sqlite)
    "$source/configure" --disable-shared CFLAGS="-O0 -DSQLITE_OMIT_LOOKASIDE"
    make testfixture
    for topic in select join trigger index func alter window1 json101 corrupt2 malloc5 walmode \
        thread1 vacuum with; do
        for script in "$source/test/$topic.test" "$source/test/$topic"[1-4].test; do
            [ ! -e "$script" ] || $check ./testfixture "$script" --verbose=0
        done
    done
    ;;
jsoncpp)
    cmake -S "$source" -B . -DCMAKE_BUILD_TYPE=Debug -DJSONCPP_WITH_POST_BUILD_UNITTEST=OFF \
        -DBUILD_STATIC_LIBS=OFF -DBUILD_OBJECT_LIBS=OFF
    cmake --build .
    $check ctest --output-on-failure
    ;;
esac
