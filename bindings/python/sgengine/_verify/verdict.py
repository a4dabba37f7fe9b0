"""What a verification has found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sgengine._errors import counted
from sgengine._verify.compare import Gap

# A node that is within this part of its tolerance only rounds differently.
ROUNDING = 0.1


@dataclass(frozen=True)
class Finding:
    """One value beside the original's, and where it is made."""

    gap: Gap
    value: str
    subgraph: str | None = None
    node: str | None = None
    op: str | None = None


@dataclass
class Verdict:
    compared: str  # Such as "3 outputs".
    differences: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def harmless_cause(findings: Sequence[Finding], is_random: bool, is_plain: bool) -> str | None:
    """Why outputs may differ though every node agrees when it is given the original's inputs.

    Only a plain run is the sum of its nodes. An optimizer or a provider may go wrong where it fuses them."""
    if is_random:
        return "The model draws random numbers, so each node was compared on the original's draws."
    if is_plain and 0 < max((each.gap.excess for each in findings), default=0) <= ROUNDING:
        return (
            "The outputs differ, but each node by itself is within rounding of the original. The model magnifies that."
        )
    return None


def narrow(outputs: list[Finding], findings: Sequence[Finding], is_random: bool, is_plain: bool) -> Verdict:
    """`outputs` are those that differ, and `findings` compares each node by itself."""
    verdict = Verdict(counted(len(findings), "value"), [each for each in findings if each.gap.differs])
    if verdict.differences:
        return verdict
    reason = harmless_cause(findings, is_random, is_plain) if findings else None
    if reason:
        verdict.notes.append(reason)
        return verdict
    furthest = max(findings, key=lambda each: each.gap.excess, default=None)
    if furthest and furthest.gap.excess:
        words = f"alone it is within the tolerance, but no value is further off, and '{outputs[0].value}' differs"
        verdict.differences.append(
            Finding(Gap(furthest.gap.excess, words), furthest.value, furthest.subgraph, furthest.node, furthest.op)
        )
    verdict.differences += outputs
    return verdict
