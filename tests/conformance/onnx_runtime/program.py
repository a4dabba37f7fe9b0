"""The fastest placement as an integer program, which SciPy solves. Nothing here uses sgengine."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array


@dataclass
class Problem:
    times: list[list[float | None]]  # For each node and device, the host first; None where it cannot run.
    edges: set[tuple[int, int]]
    values: list[tuple[set[int], bool, list[float]]]  # Its pins, whether the host is one, and each device's transfer.
    launches: list[float]


class Program:
    def __init__(self):
        self.costs, self.most, self.is_whole, self.entries, self.lower, self.upper = [], [], [], [], [], []

    def variable(self, cost=0.0, most=np.inf, is_whole=False):
        self.costs.append(cost)
        self.most.append(most)
        self.is_whole.append(is_whole)
        return len(self.costs) - 1

    def require(self, terms, lower=0, upper=np.inf):
        self.entries += [(len(self.lower), variable, factor) for factor, variable in terms]
        self.lower.append(lower)
        self.upper.append(upper)

    def solve(self):
        rows, columns, factors = zip(*self.entries)
        matrix = coo_array((factors, (rows, columns)), shape=(len(self.lower), len(self.costs)))
        scale = 1e4 / sum(self.costs)  # The solver's tolerances are absolute.
        result = milp(
            np.multiply(self.costs, scale),
            constraints=LinearConstraint(matrix, self.lower, self.upper),
            bounds=Bounds(0, self.most),
            integrality=self.is_whole,
            options={"mip_rel_gap": 1e-4},
        )
        assert result.success, result.message
        return result.fun / scale


def add_transfers(program, problem, on, device):
    for pins, is_at_host, transfers in problem.values:
        crosses, first = program.variable(transfers[device]), on[min(pins)][device]
        for pin in pins:
            if is_at_host:
                program.require([(1, crosses), (-1, on[pin][device])])
            elif pin != min(pins):
                program.require([(1, crosses), (-1, on[pin][device]), (1, first)])
                program.require([(1, crosses), (1, on[pin][device]), (-1, first)])


def add_launches(program, problem, on, device):
    """`entries` is at least how often a path up to each node has entered the device."""
    count, entries = program.variable(problem.launches[device]), [program.variable() for _ in on]
    for node, entry in enumerate(entries):
        program.require([(1, entry), (-1, on[node][device])])
        program.require([(1, count), (-1, entry)])
    for first, second in problem.edges:
        program.require([(1, entries[second]), (-1, entries[first])])
        program.require([(1, entries[second]), (-1, entries[first]), (-1, on[second][device]), (1, on[first][device])])


def optimum(problem):
    program = Program()
    on = [[program.variable(time or 0, int(time is not None), True) for time in times] for times in problem.times]
    for choices in on:
        program.require([(1, choice) for choice in choices], 1, 1)
    for device in range(1, len(problem.launches)):
        add_transfers(program, problem, on, device)
        add_launches(program, problem, on, device)
    return program.solve()
