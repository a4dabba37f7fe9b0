"""Calls `verify` in this process and with one child for all calls, which saves the start of Python and the runtime."""

import functools

from sgengine._request import Request
from sgengine._verify import verify_with, words
from sgengine._worker import Worker


@functools.cache
def shared_worker():
    return Worker(Request.timeout)


def facts_of(original, result, **flags):
    """A runner gets a child of its own. A _CachedOp needs the command."""
    request = Request("verify", str(original), str(result), **flags)
    device_worker = Worker(request.timeout)
    try:
        return words.facts(verify_with(request, shared_worker(), shared_worker(), device_worker))
    finally:
        device_worker.stop()
