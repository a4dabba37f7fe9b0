"""What the parts of the benchmark share. Times are CPU seconds, user and system."""

import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from release import Comparison

HERE = Path(__file__).parent
STACK_BYTES = 256 * 1024

Command = list[str | Path]


@dataclass(order=True)
class Cost:
    seconds: float
    megabytes: float


def cost_of(command: Command, small_stack: bool = True) -> Cost:
    def limit_stack() -> None:
        resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, STACK_BYTES))

    # Warnings would come once for each round, so they are shown only after a failure.
    with tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=messages, preexec_fn=limit_stack if small_stack else None
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            messages.seek(0)
            error = subprocess.CalledProcessError(process.returncode, command)
            error.add_note(messages.read())
            raise error
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


# bench.py puts the comparison with the last release here.
watchers: list[Callable[[Command], None]] = []


def time_once(command: Command, small_stack: bool = True) -> Cost:
    for watcher in watchers:
        watcher(command)
    return cost_of(command, small_stack)


def best_of(rounds: int, *commands: Command) -> list[Cost]:
    """The commands take turns, so that a slow spell of the machine does not fall on one of them."""
    return [min(runs) for runs in zip(*([time_once(command) for command in commands] for _ in range(rounds)))]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'| --- ' * len(columns)}|")


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.02 else 0}f}"


@dataclass
class Bench:
    build: Path
    folder: Path
    in_memory: Path  # For many small files. On a disk, their cost depends on how many were deleted just before.
    comparison: Comparison
    misses: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def sgengine(self, *arguments: str | Path) -> Command:
        return [self.build / "sgengine", *arguments]

    def strategy(self, case: str) -> Command:
        return [HERE / "list.lua"] if case == "list" else [HERE / "cases.lua", "--backend", case]

    def run(self, case: str, graph: Path, *flags: str | Path) -> Command:
        """The output is discarded: the kernel's cost of caching a file varies more than ours of making it."""
        return self.sgengine("run", "-q", *self.strategy(case), graph, "-o", os.devnull, *flags)

    def graph(self, shape: str, size: int, suffix: str = ".json") -> Path:
        path = self.folder / f"{shape}-{size}{suffix}"
        if not path.exists():
            # In a process of its own, since a child's peak memory starts at its parent's.
            subprocess.run([sys.executable, HERE / "graphs.py", shape, str(size), path], check=True)
        return path

    def expect(self, holds: bool, miss: str) -> None:
        """A goal, which depends on the machine. To miss it fails nothing."""
        if not holds:
            self.misses.append(miss)

    def demand(self, holds: bool, failure: str) -> None:
        if not holds:
            self.failures.append(failure)
