"""Runs Lua strategies on PyTorch's graphs. docs/pytorch.md is the manual.

PyTorch and ExecuTorch load only when a name that needs them is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sgengine.torch._backend import backend
    from sgengine.torch._executorch import ExecuTorchPartitioner
    from sgengine.torch._partition import Partitioned, describe, partition
    from sgengine.torch._stand_in import CapabilityBasedPartitioner
else:
    _HOMES = {
        "backend": "_backend",
        "ExecuTorchPartitioner": "_executorch",
        "Partitioned": "_partition",
        "describe": "_partition",
        "partition": "_partition",
        "CapabilityBasedPartitioner": "_stand_in",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = ["CapabilityBasedPartitioner", "ExecuTorchPartitioner", "Partitioned", "backend", "describe", "partition"]
