#!/usr/bin/env bash
# Builds sgengine for another platform, and runs the specs if this machine can: platforms.sh musl|aarch64|macos
# The platform's libraries come from Debian's archive into a folder of their own, and nothing is installed.
set -euo pipefail
cd "$(dirname "$0")/.."
platform=$1
build=build/$platform
root=$PWD/$build/root
tools=$PWD/build/wheel-tools/bin
read -ra busted_flags <<<"${BUSTED_FLAGS:-}"
export PKG_CONFIG_LIBDIR=$root/lib/pkgconfig

# Takes the processor. The lists are those of this machine's own release and mirror.
open_archive() {
    mkdir -p "$root/apt/lists/partial" "$root/apt/archives/partial"
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Label: Debian' | sort -u |
        sed 's/.*/deb & main\ndeb-src & main/' >"$root/apt/sources.list"
    apt=(apt-get -qq -y -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::State=$root/apt" -o "Dir::State::status=$root/apt/status" -o "Dir::Cache=$root/apt"
        -o "Dir::Etc::sourcelist=$root/apt/sources.list" -o Dir::Etc::sourceparts=-)
    touch "$root/apt/status"
    "${apt[@]}" update
}

unpack_packages() {
    "${apt[@]}" install --download-only --no-install-recommends "$@" >/dev/null
    for package in "$root"/apt/archives/*.deb; do dpkg -x "$package" "$root"; done
}

# Writes a script with the name $1 that runs the rest of the arguments.
write_script() {
    mkdir -p "$(dirname "$1")"
    printf '#!/bin/sh\nexec %s"$@"\n' "$(printf "'%s' " "${@:2}")" >"$1"
    chmod +x "$1"
}

# Takes the library's name, and then what the compiler needs to make it.
build_library() {
    (cd "$(mktemp -d -p "$root/src")" && "$root/bin/cc" -O1 -w -fPIC -I"$root/include" -c "${@:2}" &&
        "$root/bin/ar" rcs "$root/lib/lib$1.a" ./*.o)
}

# Takes the name for pkg-config, and the libraries.
describe_library() {
    printf '%s\n' "prefix=$root" "libdir=$root/lib" "Name: $1" "Description: $1" 'Version: 0' \
        "Cflags: -I$root/include" "Libs: -L$root/lib $2" >"$root/lib/pkgconfig/$1.pc"
}

# Debian has no packages of these for musl or macOS, so they are built from its sources.
build_libraries() {
    local src=$root/src
    mkdir -p "$src" "$root/include/yajl" "$root/lib/pkgconfig"
    (cd "$src" && "${apt[@]}" source lua5.4 lua-cjson yajl nanopb lua-filesystem >/dev/null)
    cp "$src"/lua5.4-*/src/{lua,luaconf,lualib,lauxlib}.h "$src"/nanopb-*/pb*.h "$root/include"
    cp "$src"/yajl-*/src/api/*.h "$root/include/yajl"
    echo "#define DEB_HOST_MULTIARCH \"../..$root/lib\"" >"$root/include/lua5.4-deb-multiarch.h"
    mv "$src"/lua5.4-*/src/{lua,luac}.c "$src"/yajl-*/src/yajl_version.c "$src"
    build_library lua -DLUA_COMPAT_5_3 -DLUA_USE_POSIX -DLUA_USE_DLOPEN "$src"/lua5.4-*/src/*.c
    build_library cjson "$src"/lua-cjson-*/{lua_cjson,strbuf,fpconv}.c
    build_library yajl "$src"/yajl-*/src/*.c
    build_library protobuf-nanopb "$src"/nanopb-*/pb_*.c
    describe_library lua5.4 -llua
    describe_library lua5.4-cjson '-lcjson -llua'
    describe_library yajl -lyajl
}

# The interpreter, and the C modules that it needs for the specs.
build_interpreter() {
    local src=$root/src modules=$root/lib/lua/5.4 compile=("$root/bin/cc" -O1 -w -fPIC -I"$root/include")
    mkdir -p "$modules"
    "${compile[@]}" -DLUA_USE_POSIX -I"$(echo "$src"/lua5.4-*/src)" -rdynamic "$src/lua.c" "$root/lib/liblua.a" -o "$root/bin/lua5.4"
    "${compile[@]}" -shared "$src"/lua-cjson-*/{lua_cjson,strbuf,fpconv}.c -o "$modules/cjson.so"
    "${compile[@]}" -shared "$src"/lua-filesystem-*/src/lfs.c -o "$modules/lfs.so"
    # These use so little of the C library that this machine's own will do.
    ln -s /usr/lib/*/lua/5.4/{system,term} "$modules"
}

use_zig() {
    write_script "$root/bin/cc" "$tools/python" -m ziglang cc -target "$1"
    write_script "$root/bin/ar" "$tools/python" -m ziglang ar
}

build_sgengine() { make BUILD="$build" CC="$root/bin/cc" AR="$root/bin/ar" CFLAGS='-O1 -g0 -Werror' "$@"; }

# Takes the folder of the programs, and then flags for busted.
run_specs() {
    PATH=$root/bin:$PATH SGENGINE=$PWD/$1/sgengine LUA_PATH_5_4='scripts/?.lua;scripts/?/init.lua;;' \
        LUA_CPATH_5_4="$build/lib/?.so;;" lua5.4 "$(command -v busted)" "${@:2}" "${busted_flags[@]}"
}

prepare_musl() {
    open_archive "$(dpkg --print-architecture)"
    unpack_packages musl-dev
    ln -s "$(find "$root" -path '*-musl/libc.so' -type f)" "$root/libc.so"
    sed -E "s,/usr/(include|lib)/,$root&,g; s,/lib/ld-musl[^ ]*,$root/libc.so," "$root"/usr/lib/*/musl-gcc.specs >"$root/specs"
    write_script "$root/bin/cc" gcc -specs "$root/specs" -L"$root" -Wl,-rpath,"$root/lib"
    write_script "$root/bin/ar" "$(command -v ar)"
    build_libraries
    build_interpreter
    # The spec that makes allocations fail must not see yajl's own.
    "$root/bin/cc" -shared -Wl,--whole-archive "$root/lib/libyajl.a" -Wl,--no-whole-archive -o "$root/lib/libyajl.so"
}

test_musl() {
    build_sgengine test-programs
    run_specs "$build"
}

prepare_aarch64() {
    open_archive arm64
    unpack_packages lua5.4 liblua5.4-dev lua-cjson-dev libyajl-dev libnanopb-dev lua-filesystem lua-system lua-term
    ln -sfn "$root/usr/lib/aarch64-linux-gnu/pkgconfig" "$PKG_CONFIG_LIBDIR"
    use_zig "aarch64-linux-gnu.$(getconf GNU_LIBC_VERSION | cut -d ' ' -f 2)"
    write_script "$root/bin/lua5.4" qemu-aarch64 -L "$root" "$root/usr/bin/lua5.4"
}

test_aarch64_wheel() {
    _PYTHON_HOST_PLATFORM=linux-aarch64 "$tools/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$build/wheel" .
    "$tools/auditwheel" show "$build"/wheel/*.whl | grep 'manylinux_2_17_aarch64"'
    qemu-aarch64 -L "$root" build/wheel-aarch64/files/bin/sgengine run npu tests/models/vit.onnx -o /dev/null
}

test_aarch64() {
    export PKG_CONFIG="pkg-config --define-variable=prefix=$root/usr"
    test_aarch64_wheel
    local headers="-I$root/usr/include/lua5.4 -idirafter $root/usr/include/aarch64-linux-gnu"
    build_sgengine LUA_CFLAGS="$headers" test-programs
    find "$build" -maxdepth 1 -type f -executable | while read -r program; do
        write_script "$build/emulated/${program##*/}" "$(command -v qemu-aarch64)" -L "$root" "$PWD/$program"
    done
    ln -sfn ../lib "$build/emulated/lib"
    run_specs "$build/emulated" --exclude-tags=native
}

prepare_macos() {
    open_archive "$(dpkg --print-architecture)"
    use_zig aarch64-macos
    build_libraries
}

test_macos() { build_sgengine SYSTEM=Darwin all; }

if [ ! -e "$root/ready" ]; then
    rm -rf "$build"
    "prepare_$platform"
    touch "$root/ready"
fi
"test_$platform"
