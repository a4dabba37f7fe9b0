#!/usr/bin/env bash
# Installs sgengine in each way outside the checkout, and uses it as a newcomer would.
# shellcheck disable=SC2164,SC2317,SC2329 # Each case is called by name, under set -e.
set -uo pipefail
unset LUA_PATH_5_4 LUA_CPATH_5_4 MAKELEVEL
MAKEFLAGS="-s -j$(nproc)"
export MAKEFLAGS
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"

# Makes a source archive's folder, with no .git and no build.
unpack() {
    mkdir "$1"
    tar -C "$root" -cf - Makefile README.md pyproject.toml ./sgengine-scm-1.rockspec bindings docs engine scripts tests/checks.mk |
        tar -C "$1" -xf -
}

use() {
    cd "$(mktemp -d -p "$work")"
    "$1/bin/sgengine" run npu "$root/scripts/examples/resnet18-symbol.json" -o out.json
    "$1/bin/sgengine" info out.json | grep '^Subgraphs: [1-9]'
    "$1/bin/sgengine" new board
    echo 'it("has the shipped ones", function() assert(require("sgengine").find_partitioner("npu")) end)' >>board_spec.lua
    busted
}

as_plain_user() {
    if [ "$(id -u)" = 0 ]; then setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; else "$@"; fi
}

rocks() { luarocks --lua-version=5.4 "$@" --deps-mode=none; }

source_archive() {
    unpack "$work/source"
    chmod -R a+rwX "$work/source"
    as_plain_user make -C "$work/source" deps demo
}

# Takes the prefix, the example's name, and the name for pkg-config.
build_example() {
    read -ra flags <<<"$(PKG_CONFIG_PATH="$1/lib/pkgconfig" pkg-config --cflags --libs "$3")"
    cc "$root/scripts/examples/$2.c" "${flags[@]}" -o example
}

make_install() {
    local prefix="$work/prefix"
    make -C "$work/source" install PREFIX="$prefix" DESTDIR="$work/stage"
    mv "$work/stage$prefix" "$prefix"
    use "$prefix"
    local sample="$root/scripts/examples/resnet18-symbol.json"
    build_example "$prefix" partition sgengine
    ./example "$sample" out.json
    build_example "$prefix" run_strategy sgengine-lua
    ./example npu "$sample" >out.json
    build_example "$prefix" partition sgengine-shared
    LD_LIBRARY_PATH="$prefix/lib" ./example "$sample" out.json
    build_example "$prefix" run_strategy sgengine-lua-shared
    LD_LIBRARY_PATH="$prefix/lib" ./example npu "$sample" >out.json
    [ -f "$prefix/lib/libsgengine_mxnet.so" ]
    man -l "$prefix/share/man/man1/sgengine.1" | grep -e --restricted
    bash -c '. "$0" && complete -p sgengine' "$prefix/share/bash-completion/completions/sgengine"
    make -C "$work/source" uninstall PREFIX="$prefix"
    [ -z "$(find "$prefix" -type f)" ]
}

packed_rock() {
    cd "$work/source"
    # LuaRocks 3.8's --pack-binary-rock gives make the folders of the system's tree, and packs nothing.
    rocks make --tree "$work/built"
    luarocks --lua-version=5.4 pack --tree "$work/built" sgengine
    rocks install --tree "$work/packed" sgengine-scm-1.*.rock
    use "$work/packed"
}

git_url() {
    unpack "$work/sgengine"
    cd "$work/sgengine"
    git init -q
    git add .
    git -c user.name=test -c user.email=test@localhost commit -qm Test
    sed "s|git+file://.|git+file://$work/sgengine|" sgengine-scm-1.rockspec >"$work/sgengine-scm-1.rockspec"
    cd "$work"
    rocks install --tree "$work/cloned" sgengine-scm-1.rockspec
    use "$work/cloned"
}

# Installs with pip into a fresh environment, and runs the main job and verify with nothing else on the PATH.
use_with_pip() {
    cd "$(mktemp -d -p "$work")"
    python3 -m venv env
    env/bin/pip install --quiet --constraint "$root/tests/conformance/onnx_runtime/requirements.txt" "$1"
    cp "$root/tests/models/vit.onnx" .
    export ORT_DISABLE_TELEMETRY=1
    PATH=/nowhere env/bin/sgengine run pointwise vit.onnx -o out.onnx --split pieces --host
    PATH=/nowhere env/bin/sgengine verify vit.onnx pieces
    PATH=/nowhere env/bin/python -c 'import sgengine; assert sgengine.run("pointwise", "vit.onnx")["subgraphs"]'
    env/bin/sgengine survey pointwise vit.onnx --json >survey.json
    env/bin/sgengine survey pointwise vit.onnx --baseline survey.json
    [ "$(ldd env/bin/sgengine | grep -cE 'lua|yajl|nanopb')" = 0 ]
    local for_mxnet
    for_mxnet=$(env/bin/python -c 'import sgengine; print(sgengine.mxnet_library())')
    [ "$(ldd "$for_mxnet" | grep -E 'lua|yajl|nanopb' | grep -vc site-packages)" = 0 ]
    env/bin/python -c 'import ctypes, sys; assert ctypes.CDLL(sys.argv[1])._opVersion() == 11' "$for_mxnet"
    for library in lua lua-cjson argparse yajl nanopb; do
        grep -qi copyright env/lib/*/site-packages/sgengine/licenses/$library.txt
    done
}

wheel() {
    python3 -m venv "$work/builder"
    "$work/builder/bin/pip" wheel --quiet --no-deps --wheel-dir "$work/wheels" "$work/source"
    use_with_pip "$(echo "$work"/wheels/*.whl)[onnx]"
}

pip_git_url() { use_with_pip "sgengine[onnx] @ git+file://localhost$work/sgengine"; }

pip_editable() {
    cd "$(mktemp -d -p "$work")"
    python3 -m venv env
    env/bin/pip install --quiet --editable "$work/source"
    env/bin/python -c 'import ctypes, sgengine; assert ctypes.CDLL(sgengine.mxnet_library())._opVersion() == 11'
}

passed=0
failed=0
# The first case leaves the built source that others install from, and git_url leaves a repository.
for case in source_archive make_install packed_rock wheel git_url pip_git_url pip_editable; do
    # Inside a condition, set -e would have no effect.
    (set -e; "$case") >"$work/log" 2>&1
    status=$?
    if [ "$status" -eq 0 ]; then passed=$((passed + 1)); else failed=$((failed + 1)); echo "$case failed:"; cat "$work/log"; fi
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
