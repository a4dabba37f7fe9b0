"""Verifies a folder that lacks the host's pieces. Each piece runs on the original's values, and its outputs decide."""

import math
from collections.abc import Mapping, Sequence

from sgengine._errors import Error, counted, listed
from sgengine._flow import leading_to, passed_types
from sgengine._pieces import Piece
from sgengine._trials import Trial
from sgengine._verify.bench import Bench
from sgengine._verify.chain import Case, Chain
from sgengine._verify.compare import Gap
from sgengine._verify.isolate import culprits
from sgengine._verify.judge import Judge, Kind
from sgengine._verify.verdict import Finding, Tally

Cases = Mapping[Piece, Sequence[Case]]  # One for each trial.


def locate(bench: Bench, chain: Chain, trial: Trial, outputs: list[Finding]) -> list[Finding]:
    """Only in the pieces whose outputs differ."""
    try:
        findings = bench.worker.call(chain.compare_nodes, trial.feed, bench.request.tolerance)
    except Error:
        return outputs
    findings = [each for each in findings if any(each.subgraph == output.subgraph for output in outputs)]
    return culprits(findings, outputs, leading_to((each.value for each in outputs), chain.steps))


def verify_pieces(bench: Bench, chain: Chain, cases: Cases) -> None:
    names = [each[0] for runs in cases.values() for case in runs for each in case.originals if each]
    if not names:
        raise Error("no output of the pieces has the name of a value in the original, so nothing can be compared")
    types = passed_types(chain, bench.original.operators)
    ends = (pair for piece, runs in cases.items() for pair in zip(piece.outputs, runs[0].originals))
    result_types = {original[0]: types[end.value] for end, original in ends if original}
    judge = Judge(
        bench.original, names, bench.worker, bench.request.tolerance, result_types, bool(bench.original.draws)
    )
    tally, unpaired = Tally(), dict[str, None]()
    bench.verdict.compared = counted(len(judge.names), "value")
    for number, trial in enumerate(bench.trials):
        differing = []
        for piece, runs in cases.items():
            for end, actual, original in zip(piece.outputs, runs[number].outputs, runs[number].originals):
                if not original:
                    unpaired[end.value] = None
                    continue
                outcome = judge.judge(trial.feed, original[0], [original[1]], actual)
                tally.add(end.value, outcome, trial, original[1], actual)
                if outcome.kind is Kind.DIFFERENT:
                    differing.append(Finding(Gap(math.inf, outcome.words), end.value, piece.name))
        if differing:
            bench.verdict.differences = locate(bench, chain, trial, differing)
            bench.verdict.notes.insert(0, f"That was in {trial.words}.")
            return
    tally.conclude(bench.verdict)
    if unpaired:
        bench.verdict.notes.append(f"The original lacks {listed(unpaired)}, so that was not compared; use --host.")
