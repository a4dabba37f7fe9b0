"""Builds the wheel's command, Lua module and library for MXNet, and adds the licences of the libraries in them."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# The oldest that pip has a tag for on both x86-64 and Arm.
GLIBC = "2.17"

# The Debian package that has the licence of each library.
LIBRARIES = {
    "lua": "liblua5.4-dev",
    "lua-cjson": "lua-cjson-dev",
    "argparse": "lua-argparse",
    "yajl": "libyajl-dev",
    "nanopb": "libnanopb-dev",
}


class BuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        system, _, machine = sysconfig.get_platform().partition("-")
        if system != "linux":
            raise SystemExit("sgengine's wheel is built on Debian. docs/install.md says how to build it with make.")
        build = f"build/wheel-{machine}"
        self.make(build, f"{machine}-linux-gnu.{GLIBC}")
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{GLIBC.replace('.', '_')}_{machine}"
        build_data["shared_scripts"][f"{build}/files/bin/sgengine"] = "sgengine"
        for folder in ("lib", "share"):
            build_data["shared_data"][f"{build}/files/{folder}"] = folder
        build_data["force_include"][f"{build}/lib/libsgengine_mxnet.so"] = "sgengine/lib/libsgengine_mxnet.so"
        for name, package in LIBRARIES.items():
            licence = Path("/usr/share/doc", package, "copyright")
            build_data["force_include"][str(licence)] = f"sgengine/licenses/{name}.txt"

    def make(self, build: str, target: str) -> None:
        # A Lua file that has left the checkout must leave the wheel too.
        shutil.rmtree(Path(self.root, build, "files"), ignore_errors=True)
        compiler = shlex.join([sys.executable, "-m", "ziglang", "cc", "-target", target])
        command = ["make", "--silent", f"--jobs={len(os.sched_getaffinity(0))}", "--file=scripts/wheel.mk"]
        if subprocess.run([*command, f"BUILD={build}", f"CC={compiler}"], cwd=self.root).returncode:
            raise SystemExit("sgengine did not build. `make deps` in its checkout installs the packages that it needs.")
