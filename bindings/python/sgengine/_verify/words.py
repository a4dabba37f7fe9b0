"""A verdict as text, and as data."""

from typing import Any

from sgengine._verify.verdict import Finding, Verdict

MOST_FURTHER = 5


def facts_of(finding: Finding) -> dict[str, Any]:
    place = {"subgraph": finding.subgraph, "node": finding.node, "op": finding.op, "value": finding.value}
    return place | {"detail": finding.gap.words}


def facts(verdict: Verdict) -> dict[str, Any]:
    differences = [facts_of(each) for each in verdict.differences]
    first = {key: differences[0][key] if differences else None for key in ("subgraph", "node", "value")}
    return {"format": 1, "equal": not differences, **first, "differences": differences, "notes": verdict.notes}


def place_of(finding: Finding) -> str:
    subgraph = f"subgraph '{finding.subgraph}', " if finding.subgraph else ""
    return f"{subgraph}node '{finding.node}' ({finding.op})" if finding.node else f"the output '{finding.value}'"


def lines(verdict: Verdict) -> list[str]:
    if not verdict.differences:
        return [f"Equal: compared {verdict.compared}.", *verdict.notes]
    first = verdict.differences[0]
    further = list(dict.fromkeys(map(place_of, verdict.differences)))[1:]
    text = [f"Different, first at {place_of(first)}", f"  '{first.value}': {first.gap.words}"]
    text += [f"Also at {place}" for place in further[:MOST_FURTHER]]
    if further[MOST_FURTHER:]:
        text.append(f"and at {len(further) - MOST_FURTHER} more; --json lists them")
    return text + verdict.notes
