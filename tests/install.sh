#!/usr/bin/env bash
# Installs sgengine in each way outside the checkout, and uses it as a newcomer would: install.sh [CASE...]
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

# Takes the words that start the command.
run_on_each_format() {
    cd "$(mktemp -d -p "$work")"
    for model in scripts/examples/{resnet18-symbol,plain}.json tests/models/{vit.onnx,mobilenet-int8.tflite}; do
        cp "$root/$model" .
        PATH=/nowhere "$@" run npu "${model##*/}" -o "out.${model##*.}"
        PATH=/nowhere "$@" info "out.${model##*.}" | grep '^Subgraphs: [1-9]'
    done
}

use() {
    run_on_each_format "$1/bin/sgengine"
    "$1/bin/sgengine" new board
    echo 'it("has the shipped ones", function() assert(require("sgengine").find_partitioner("npu")) end)' >>board_spec.lua
    grep -F "$1/" .busted
    busted
}

as_plain_user() {
    if [ "$(id -u)" = 0 ]; then setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; else "$@"; fi
}

rocks() { luarocks --lua-version=5.4 "$@" --deps-mode=none; }

source_archive() {
    chmod -R a+rwX "$work/source"
    as_plain_user make -C "$work/source" deps demo
    cd "$work/source/build"
    as_plain_user ./sgengine new board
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

# Takes the Python, and then arguments for pip. It leaves the shell beside the new environment `env` and the models.
install_with_pip() {
    local env
    env=$(mktemp -d -p "$work")
    "$1" -m venv "$env"
    "$env/bin/pip" install --quiet "${@:2}"
    use "$env"
    ln -s "$env" env
    PATH=/nowhere env/bin/python -c 'import sgengine; assert sgengine.run("pointwise", "vit.onnx")["subgraphs"]'
}

# Takes the model.
verify_pieces() {
    PATH=/nowhere env/bin/sgengine run pointwise "$1" -o "out-$1" --split pieces --host
    PATH=/nowhere ORT_DISABLE_TELEMETRY=1 env/bin/sgengine verify "$1" pieces
}

use_with_pip() {
    install_with_pip python3 --constraint "$root/tests/conformance/onnx_runtime/requirements.txt" "$1"
    verify_pieces vit.onnx
    env/bin/sgengine survey pointwise vit.onnx --json >survey.json
    env/bin/sgengine survey pointwise vit.onnx --baseline survey.json
    env/bin/python -c 'import ctypes, sgengine; assert ctypes.CDLL(sgengine.mxnet_library())._opVersion() == 11'
    for library in lua lua-cjson argparse yajl nanopb; do
        grep -qi copyright env/lib/*/site-packages/sgengine/licenses/$library.txt
    done
}

wheel() {
    local tools=$root/build/wheel-tools/bin tag
    "$tools/pip" wheel --quiet --no-deps --wheel-dir "$work/wheels" "$work/source"
    tag=manylinux_2_17_$(uname -m)
    "$tools/auditwheel" show "$work"/wheels/*-"$tag".whl | tr '\n' ' ' | grep "following platform tag: \"$tag\""
    use_with_pip "$(echo "$work"/wheels/*.whl)[onnx]"
}

from_conda() { micromamba create --quiet --yes --prefix "$work/$1" --channel conda-forge "$1=$2"; }

# Takes the version, and the wheel's extras in brackets.
wheel_in_python() {
    from_conda python "$1"
    install_with_pip "$work/python/bin/python" "$(echo "$work"/wheels/*.whl)${2:-}"
}

oldest_python() {
    wheel_in_python 3.10 '[tflite]'
    verify_pieces mobilenet-int8.tflite
}

# No runtime has a wheel for it yet.
newest_python() { wheel_in_python 3.15; }

# The other two libraries are loaded too, with each of their symbols looked up.
oldest_glibc() {
    from_conda sysroot_linux-64 2.17
    python3 -m zipfile --extract "$work"/wheels/*.whl "$work/unpacked"
    local old=$work/sysroot_linux-64/x86_64-conda-linux-gnu/sysroot/lib64
    run_on_each_format /usr/bin/env LD_BIND_NOW=1 LD_PRELOAD="$(find "$work/unpacked" -name '*.so' -printf '%p ')" \
        "$old/ld-linux-x86-64.so.2" --library-path "$old" "$work"/unpacked/*.data/scripts/sgengine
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
unpack "$work/source"
# source_archive builds what others install, wheel leaves a wheel, and git_url leaves a repository.
[ $# -gt 0 ] || set -- source_archive make_install packed_rock wheel git_url pip_git_url pip_editable
for case in "$@"; do
    SECONDS=0
    # Inside a condition, set -e would have no effect.
    (set -e; "$case") >"$work/log" 2>&1
    status=$?
    echo "$case: $SECONDS s"
    if [ "$status" -eq 0 ]; then passed=$((passed + 1)); else failed=$((failed + 1)); echo "$case failed:"; cat "$work/log"; fi
done
echo "$passed passed, $failed failed"
[ "$failed" -eq 0 ]
