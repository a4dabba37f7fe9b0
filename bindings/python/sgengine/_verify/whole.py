"""Verifies a result that runs as a whole: a model, or pieces with the host's. Its outputs decide."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sgengine._errors import Error, counted, first_line, listed
from sgengine._flow import leading_to, passed_types
from sgengine._formats import Model, NotLoaded, Runnable, Runtime, Values
from sgengine._progress import show_progress
from sgengine._trials import Trial
from sgengine._verify.bench import Bench
from sgengine._verify.chain import Chain
from sgengine._verify.compare import Gap, is_same
from sgengine._verify.isolate import Reference, culprits
from sgengine._verify.judge import Judge, Kind, Outcome
from sgengine._verify.states import verify_later_runs
from sgengine._verify.units import find_units, wrong_units_in
from sgengine._verify.verdict import Finding, Tally
from sgengine._worker import Stopped, Worker

RUNS_TO_SHOW_A_RACE = 3

Runs = list[list[Any]] | Error  # The outputs of each run, or why there are none.


def misnamed_outputs(original: Model, result: Runnable) -> list[Finding]:
    expected, actual = original.outputs, result.outputs
    if actual == expected or (len(actual) == len(expected) and not original.names_outputs):
        return []
    if not original.names_outputs:
        return [
            Finding(Gap(math.inf, f"the result has {counted(len(actual), 'output')}, not {len(expected)}"), expected[0])
        ]
    words = {name: "the result has no such output" for name in expected if name not in actual}
    words |= {name: "the original has no such output" for name in actual if name not in expected}
    moved = next((old for old, new in zip(expected, actual) if old != new), expected[-1])
    words = words or {
        moved: f"the result's outputs are {listed(actual)}, in that order, and should be {listed(expected)}"
    }
    return [Finding(Gap(math.inf, text), name) for name, text in words.items()]


def broken_promises(original: Model, result: Runnable) -> list[Finding]:
    """Pieces are called through their manifest, and so promise nothing themselves."""
    if not isinstance(result, Model):
        return []
    kept = result.promises()
    return [
        Finding(Gap(math.inf, f"{subject} is {kept.get(subject, 'missing')}, and should be {words}"), result.outputs[0])
        for subject, words in original.promises().items()
        if kept.get(subject) != words
    ]


def run_times(model: Runnable, feed: Values, count: int) -> list[list[Any]]:
    return [model.run(feed) for _ in range(count)]


def run_all(model: Runnable, worker: Worker, feeds: Sequence[Values], count: int, words: str) -> list[Runs]:
    runs: list[Runs] = []
    for number, feed in enumerate(feeds):
        show_progress(f"running {words}, trial {number + 1} of {len(feeds)}")
        try:
            runs.append(worker.do(model, run_times, feed, count))
        except Stopped as fault:
            return runs + [Error(f"the runtime {fault}")] * (len(feeds) - number)
        except NotLoaded as fault:
            return [fault] * len(feeds)
        except Error as fault:
            runs.append(fault)
    return runs


def compare_nodes(
    result: Runnable, original: Model, feeds: tuple[Values, Values], tolerance: float | None
) -> list[Finding]:
    """`feeds` are the original's and the result's."""
    if isinstance(result, Chain):
        return result.compare_nodes(feeds[0], tolerance)
    assert isinstance(result, Model)
    reference = Reference(original, feeds[0], result.steps, dict(zip(result.outputs, original.outputs)))
    return reference.compare_nodes(result, feeds[1], tolerance)


def judge_units(result: Runnable, original: Model, feeds: tuple[Values, Values]) -> list[Finding]:
    if isinstance(result, Chain):
        return result.judge_units(feeds[0])
    assert isinstance(result, Model)
    names = list(find_units(original))
    return wrong_units_in(result, feeds[1], original.run_steps(feeds[0], None, names)) if names else []


class Whole:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.tally, self.names = bench, Tally(), bench.original.outputs
        types = passed_types(bench.result, bench.original.operators)
        values = (
            [end.value for end in bench.result.pieces.output_ends]
            if isinstance(bench.result, Chain)
            else bench.result.outputs
        )
        self.result_values = dict(zip(self.names, values))
        self.result_types = {name: types[value] for name, value in self.result_values.items()}

    def feeds_of(self, trial: Trial) -> tuple[Values, Values]:
        return trial.feed, self.bench.for_result(trial.feed)

    def locate(self, result: Runnable, worker: Worker, trial: Trial, outputs: list[Finding]) -> list[Finding]:
        show_progress("looking for the node that is wrong")
        try:
            findings = worker.do(
                result, compare_nodes, self.bench.original, self.feeds_of(trial), self.bench.request.tolerance
            )
        except Error as fault:
            self.bench.verdict.notes.append(f"The nodes could not be compared: {first_line(fault)}")
            return outputs
        values = (self.result_values.get(each.value, each.value) for each in outputs)
        return culprits(findings, outputs, leading_to(values, result.steps))

    def wrong_nodes(self, result: Runnable, worker: Worker, trial: Trial, names: Sequence[str]) -> list[Finding]:
        """If the allowance is unknown, a node that is wrong by itself still counts."""
        outputs = [Finding(Gap(math.inf, "it is beyond its tolerance"), name) for name in names]
        found = self.locate(result, worker, trial, outputs)
        may_only_round = {name for step in result.steps if step.holds_nodes for name in step.outputs}
        return [each for each in found if each.op and each.gap.differs and each.value not in may_only_round]

    def check_operators_exist(self, result: Runnable, fault: Error) -> None:
        """What `compile` has made may be right, though only its device can run it. So there is no verdict."""
        op = self.bench.original.lacking_operator(fault)
        if op and not result.runtime.is_device:
            raise Error(
                f"{self.bench.request.result} cannot be run, so nothing was compared: the runtime lacks its operator "
                f"'{op}'; verify the pieces that --split writes"
            )

    def failure(self, result: Runnable, worker: Worker, trial: Trial, fault: Error) -> list[Finding]:
        """A node that gives a wrong shape makes a later one fail. Otherwise the runtime may have named the node."""
        self.check_operators_exist(result, fault)
        words = first_line(fault)
        finding = Finding(Gap(math.inf, words), self.names[0])
        named = [
            step for step in result.steps if step.name and (f"'{step.name}'" in words or f"({step.name})" in words)
        ]
        if named:
            finding = Finding(
                finding.gap, next(iter(named[0].outputs), ""), named[0].subgraph, named[0].name, named[0].op
            )
        found = [each for each in self.locate(result, worker, trial, [finding]) if each.gap.differs]
        if found != [finding]:
            self.bench.verdict.notes.append(words)
        # A missing provider is not the result's fault.
        elif isinstance(fault, NotLoaded) and result.runtime.is_device:
            raise fault
        return found

    def wrong_units(self, result: Runnable, worker: Worker, trial: Trial) -> list[Finding]:
        """ONNX Runtime's own optimizer has faults with some units, which are not the result's."""
        if result.runtime.optimize and not result.runtime.is_device:
            return []
        try:
            return worker.do(result, judge_units, self.bench.original, self.feeds_of(trial))
        except Error as fault:
            self.bench.verdict.notes.append(f"The units could not be judged one by one: {first_line(fault)}")
            return []

    def has_lost_its_draw(self, judge: Judge, trial: Trial, name: str) -> bool:
        if not judge.always_varies(trial.feed, name):
            return False
        result, feed, position = self.bench.result, self.bench.for_result(trial.feed), self.names.index(name)
        twins = (result.using(replace(result.runtime, redraw=number)) for number in (1, 2, 3))
        first, *others = (self.bench.worker.call(twin.run, feed)[position] for twin in twins)
        return all(is_same(first, each) for each in others)

    def judge_run(
        self, judge: Judge, trial: Trial, expected: Sequence[Sequence[Any]], actual: Sequence[Any]
    ) -> dict[str, Outcome]:
        outcomes = {}
        for name, value, *rights in zip(self.names, actual, *expected):
            outcome = judge.judge(trial.feed, name, rights, value)
            if outcome.kind is Kind.DRAWN and self.has_lost_its_draw(judge, trial, name):
                outcome = Outcome(Kind.DIFFERENT, "it is the same in every run, and should be random")
            self.tally.add(name, outcome, trial, rights[0], value)
            outcomes[name] = outcome
        return outcomes

    def differences(
        self, result: Runnable, worker: Worker, trial: Trial, outcomes: Mapping[str, Outcome]
    ) -> list[Finding]:
        differing = [
            Finding(Gap(math.inf, each.words), name) for name, each in outcomes.items() if each.kind is Kind.DIFFERENT
        ]
        took_allowance = not all(each.kind.is_plain for each in outcomes.values())
        asks_units = took_allowance and (result.runtime.is_device or not differing)
        if units := asks_units and self.wrong_units(result, worker, trial):
            return units
        if differing:
            return self.locate(result, worker, trial, differing)
        unmeasured = [name for name, each in outcomes.items() if each.kind is Kind.UNMEASURED]
        return self.wrong_nodes(result, worker, trial, unmeasured) if unmeasured else []

    def check(self, runtime: Runtime, worker: Worker, originals: Sequence[Runs] | None, words: str) -> bool:
        """Runs the result in one way, and gives whether it agrees. `originals` are the original's runs in that way."""
        bench, count = self.bench, RUNS_TO_SHOW_A_RACE if runtime.optimize and self.bench.original.may_race else 1
        result = bench.result.using(replace(runtime, seeds=bench.result.runtime.seeds))
        draws_match = bool(bench.original.draws) and not runtime.is_device
        judge = Judge(bench.original, self.names, bench.worker, bench.request.tolerance, self.result_types, draws_match)
        results = run_all(
            result, worker, [bench.for_result(each.feed) for each in bench.trials], count, f"the result {words}"
        )
        for trial, runs, others in zip(bench.trials, results, originals or [[]] * len(results)):
            if isinstance(runs, Error):
                # What fails in the original too is not the result's fault.
                if isinstance(others, Error) and not (runtime.is_device or bench.request.optimize):
                    continue
                bench.verdict.differences = self.failure(result, worker, trial, runs)
            for actual in [] if isinstance(runs, Error) else runs:
                expected = [trial.outputs, *([] if isinstance(others, Error) else others)]
                outcomes = self.judge_run(judge, trial, expected, actual)
                bench.verdict.differences = self.differences(result, worker, trial, outcomes)
                if bench.verdict.differences:
                    break
            if bench.verdict.differences:
                bench.verdict.notes.insert(0, f"That was in {trial.words}, {words}.")
                return False
        if judge.narrowed_to and bench.request.tolerance is None:
            bench.verdict.notes.append(f"The result computes in {judge.narrowed_to}, so it got that type's tolerance.")
        return True

    def run_original_as_users_do(self) -> list[Runs]:
        bench, count = self.bench, RUNS_TO_SHOW_A_RACE if self.bench.original.may_race else 1
        original = bench.original.using(replace(bench.original.runtime, optimize=True))
        runs = run_all(
            original, bench.users_worker, [each.feed for each in bench.trials], count, "the original as users do"
        )
        fault = next((each for each in runs if isinstance(each, Error)), None)
        if fault:
            bench.verdict.notes.append(f"With the runtime's defaults, the original fails: {first_line(fault)}")
        judge = Judge(bench.original, self.names, bench.worker, bench.request.tolerance, {}, True)
        changed = {
            name: None
            for trial, outputs in zip(bench.trials, runs)
            for actual in ([] if isinstance(outputs, Error) or trial.is_extreme else outputs)
            for name, plain, value in zip(self.names, trial.outputs, actual)
            if not judge.within_tolerance(name, plain, value)
        }
        if changed:
            note = f"The original disagrees with itself in {listed(changed)}, with the runtime's defaults and without."
            bench.verdict.notes.append(note)
        return runs

    def verify(self, runtime: Runtime) -> None:
        """`runtime` is what the user has asked for. Without that, the result runs plainly, and then as users run it."""
        bench, verdict = self.bench, self.bench.verdict
        verdict.compared = counted(len(self.names), "output")
        if runtime.is_plain and not self.check(runtime, bench.worker, None, "without optimizations"):
            return
        words = f"on {runtime.provider}" if runtime.is_device else "with the runtime's defaults"
        originals = self.run_original_as_users_do()
        if not self.check(replace(runtime, optimize=True), bench.users_worker, originals, words):
            if bench.users_worker is not bench.worker:
                verdict.notes.append("It is right with MXNET_ENGINE_TYPE=NaiveEngine, which a _CachedOp needs.")
            return
        if bench.users_worker is not bench.worker:
            verdict.notes.append(
                "A _CachedOp may go wrong in any other run, unless MXNET_ENGINE_TYPE=NaiveEngine is set."
            )
        if bench.original.has_states:
            kinds = (outcome.kind for outcomes in self.tally.outcomes.values() for outcome, _ in outcomes)
            verify_later_runs(
                bench, not all(kind.is_plain for kind in kinds) or any(step.is_random for step in bench.original.steps)
            )
        self.tally.conclude(verdict)
