"""The package's one exception, and words for messages."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

MOST_NAMES = 6


class Error(Exception):
    """Bad input, a failed strategy, or a model that does not run. The message says which."""


@contextmanager
def failing_as(context: object) -> Iterator[None]:
    """The runtimes and the readers of files raise many types that have no common base."""
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as fault:
        raise Error(f"{context}: {str(fault).strip()}") from fault


def first_line(fault: Exception) -> str:
    return str(fault).splitlines()[0]


def visible(line: str) -> str:
    """A name from a model may hold characters that a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: f"\\x{ord(found[0]):02x}", line)


def listed(names: Iterable[str], quote: str = "'") -> str:
    quoted = [f"{quote}{name}{quote}" for name in names]
    return ", ".join(quoted[:MOST_NAMES]) + (f" and {len(quoted) - MOST_NAMES} more" if quoted[MOST_NAMES:] else "")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
