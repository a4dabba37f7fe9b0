"""Runs the sgengine command, and the pieces that it writes. docs/python.md is the manual."""

from sgengine import torch as torch  # It is not in __all__, where it would hide PyTorch from a star import.
from sgengine._command import mxnet_library, run, verify
from sgengine._errors import Error
from sgengine._pieces import Piece, Pieces, Runner

__all__ = ["Error", "Piece", "Pieces", "Runner", "mxnet_library", "run", "verify"]
