"""Sends what is written to a standard stream elsewhere, also from C code and from other programs."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def flush() -> None:
    sys.stdout.flush()
    ctypes.CDLL(None).fflush(None)


@contextmanager
def diverted(descriptor: int, target: int) -> Iterator[None]:
    flush()
    saved = os.dup(descriptor)
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        flush()
        os.dup2(saved, descriptor)
        os.close(saved)
