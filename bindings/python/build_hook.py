"""Builds the wheel's command and its library for MXNet, and adds the licences of the libraries in them."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COMMAND = "build/standalone/sgengine"
LIBRARY_FOLDER = "build/standalone/lib"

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
        if subprocess.run(
            ["make", "--silent", f"--jobs={os.cpu_count()}", "BUILD=build", COMMAND], cwd=self.root
        ).returncode:
            raise SystemExit("sgengine did not build. `make deps` in its checkout installs the packages that it needs.")
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
        build_data["shared_scripts"][COMMAND] = "sgengine"
        build_data["force_include"][LIBRARY_FOLDER] = "sgengine/lib"
        for name, package in LIBRARIES.items():
            licence = Path("/usr/share/doc", package, "copyright")
            build_data["force_include"][str(licence)] = f"sgengine/licenses/{name}.txt"
