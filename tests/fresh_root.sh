#!/usr/bin/env bash
# Follows the manual's set-up word for word, in a Debian root that has nothing installed: fresh_root.sh [SUITE]
# It needs root and debootstrap, and tests the last commit.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

# The lines of a page's sh blocks.
commands_of() { awk '/^```/ { is_shell = ($0 == "```sh"); next } is_shell' "$1"; }

# Runs standard input as a user in the root $1. The mounts end with the command.
inside() {
    cat >"$1/home/user/commands"
    # shellcheck disable=SC2016
    unshare --mount bash -c 'mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc" &&
        chroot "$0" su --login user -c "cd sgengine && bash -ex ~/commands"' "$1" </dev/null
}

make_root() {
    debootstrap --variant=minbase --include=make,sudo,ca-certificates "$2" "$1" >/dev/null
    cp /etc/hosts "$1/etc"
    # Downloads must trust what this machine trusts.
    cp -r /usr/local/share/ca-certificates "$1/usr/local/share"
    chroot "$1" update-ca-certificates
    chroot "$1" useradd --create-home --shell /bin/bash user
    echo 'user ALL=(ALL) NOPASSWD: ALL' >"$1/etc/sudoers.d/user"
    git archive --prefix=sgengine/ HEAD | tar -x -C "$1/home/user"
    chroot "$1" chown -R user: /home/user
}

make_root "$work/full" "${1:-bookworm}"
cp -a "$work/full" "$work/bare"

commands_of README.md | inside "$work/full"

{
    commands_of docs/tutorial.md
    commands_of docs/lua.md | sed '1i cd ~/sgengine'
    # shellcheck disable=SC2016
    echo 'SGENGINE=$(command -v sgengine) SGENGINE_PAGES=docs/tutorial.md lua5.4 /usr/bin/busted tests/docs_spec.lua'
} | inside "$work/full"

{
    echo 'sudo apt-get install -y luarocks; . build/tutorial/bin/activate; PREFIX=~/.local'
    commands_of docs/install.md
    echo 'pip wheel --no-deps --wheel-dir ~/wheels .'
} | inside "$work/full"

# The wheel needs none of the packages that built it. MXNet itself needs the two libraries, and Python 3.11.
cp -a "$work/full/home/user/wheels" "$work/bare/home/user"
inside "$work/bare" <<'END'
sudo apt-get update && sudo apt-get install -y --no-install-recommends python3-venv libgomp1 libquadmath0
wheel=$(echo ~/wheels/*.whl)
python3 -m venv ~/onnx && ~/onnx/bin/pip install "$wheel[onnx]"
~/onnx/bin/sgengine run pointwise tests/models/vit.onnx -o out.onnx --split pieces --host
~/onnx/bin/sgengine verify tests/models/vit.onnx pieces
sudo apt-get install -y --no-install-recommends lua5.4 lua-cjson lua-busted
(mkdir ~/specs && cd ~/specs && ~/onnx/bin/sgengine new board && busted)
python3 -c 'import sys; sys.exit(sys.version_info[:2] != (3, 11))' || exit 0
python3 -m venv ~/mxnet && ~/mxnet/bin/pip install "$wheel[mxnet]"
echo 'io.stderr:write("loaded") return { supported_ops = { "sin", "exp" } }' >loud.lua
~/mxnet/bin/python -c '
import mxnet as mx, sgengine
mx.library.load(sgengine.mxnet_library())
network = mx.sym.exp(mx.sym.sin(mx.sym.var("x")))
assert "__subgraph__" in network.optimize_for("sgengine", strategy="loud.lua").tojson()' 2>errors
grep loaded errors
END
echo "4 passed, 0 failed"
