"""The Python half of `sgengine verify` and `sgengine record`. The command starts it with a request in JSON."""

import json
import re
import signal
import sys
from collections.abc import Iterable
from typing import TextIO

from sgengine._errors import Error
from sgengine._request import Request

DIFFERS = 3


def show(lines: Iterable[str], stream: TextIO) -> None:
    """A name from a model may hold characters that a terminal would obey."""
    for line in lines:
        print(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: f"\\x{ord(found[0]):02x}", line), file=stream)


def serve(request: Request) -> int:
    try:
        from sgengine._record import record
        from sgengine._verify import verify, words
    except ModuleNotFoundError as fault:
        raise Error(f"{request.verb} needs a runtime; install one with: pip install onnx onnxruntime") from fault
    if request.verb == "record":
        show(record(request), sys.stderr)
        return 0
    verdict = verify(request)
    show([json.dumps(words.facts(verdict))] if request.json else words.lines(verdict), sys.stdout)
    return DIFFERS if verdict.differences else 0


def main(text: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        return serve(Request(**json.loads(text)))
    except Error as fault:
        show(f"sgengine: {fault}".splitlines(), sys.stderr)
        return 1
