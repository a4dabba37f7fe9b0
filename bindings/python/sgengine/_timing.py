"""Times calls by the clock, as a user would see them."""

import hashlib
import os
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sgengine._formats import Model, Runtime, Values
from sgengine._worker import Worker

# A runtime's threads spin for a while after its run. This lets the last one's come to rest, and fills the caches.
WARM_UP_SECONDS = 0.05
BLOCK_SECONDS, ROUNDS = 0.15, 7
BUSY_TEST_SECONDS, LEAST_FREE = 0.1, 0.75


def time_block(call: Callable[[], Any]) -> list[float]:
    """The seconds of as many calls as fit into a block, and of one at least."""
    start = time.perf_counter()
    while time.perf_counter() - start < WARM_UP_SECONDS:
        call()
    stamps = [time.perf_counter()]
    while stamps[-1] - stamps[0] < BLOCK_SECONDS:
        call()
        stamps.append(time.perf_counter())
    return [later - earlier for earlier, later in zip(stamps, stamps[1:])]


def turns_of(blocks: Sequence[Callable[[], list[float]]]) -> list[tuple[list[float], ...]]:
    """For each, the seconds of its calls in each turn. They take turns, so that a slow spell does not fall on one."""
    return list(zip(*([block() for block in blocks] for _ in range(ROUNDS))))


def in_turns(blocks: Sequence[Callable[[], list[float]]]) -> list[list[float]]:
    """For each, the seconds of all its calls."""
    return [[seconds for turn in turns for seconds in turn] for turns in turns_of(blocks)]


def calmest(blocks: Sequence[Callable[[], list[float]]]) -> list[float]:
    """For each, the median of its quickest turn. Noise only adds time, and a placement would cut by that."""
    return [min(map(statistics.median, turns)) for turns in turns_of(blocks)]


def time_model(model: Model, feed: Values) -> list[float]:
    return time_block(lambda: model.run(feed))


def host_block(model: Model, worker: Worker, feed: Values) -> Callable[[], list[float]]:
    """Each call times a block of runs with the runtime's defaults."""
    as_users_do = model.using(Runtime(optimize=True, is_alone=True))
    return lambda: worker.do(as_users_do, time_model, feed)


def host_time(model: Model, worker: Worker, feed: Values) -> float:
    return calmest([host_block(model, worker, feed)])[0]


def host_times(model: Model, worker: Worker, feed: Values) -> dict[str, float]:
    """Seconds by the first output of each node. They add up to `host_time`."""
    shares = worker.call(model.time_steps, feed)
    scale = host_time(model, worker, feed) / (sum(shares.values()) or 1)
    return {name: float(f"{share * scale:.3g}") for name, share in shares.items()}


def busy_warnings() -> list[str]:
    """It keeps every core busy for a moment, and sees how much of them it gets. Hashing lets other threads run."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    block, start, used = bytes(2**18), time.perf_counter(), time.process_time()

    def spin(_: int) -> None:
        while time.perf_counter() - start < BUSY_TEST_SECONDS:
            hashlib.sha256(block)

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(spin, range(cores)))
    free = (time.process_time() - used) / (time.perf_counter() - start) / cores
    words = f"the machine is too busy for true times; only {free:.0%} of its processors was free"
    return [words] if free < LEAST_FREE else []
