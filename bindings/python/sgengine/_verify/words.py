"""A verdict as text, and as data."""

from typing import Any

from sgengine._verify.verdict import Finding, Verdict

MOST_FURTHER, MOST_FURTHER_UNITS = 5, 30


def facts_of(finding: Finding) -> dict[str, Any]:
    place = {"subgraph": finding.subgraph, "node": finding.node, "op": finding.op, "value": finding.value}
    return place | {"detail": finding.gap.words}


def facts(verdict: Verdict) -> dict[str, Any]:
    differences = [facts_of(each) for each in verdict.differences]
    first = {key: differences[0][key] if differences else None for key in ("subgraph", "node", "value")}
    head = {"format": 1, "verdict": verdict.word, "equal": verdict.word == "equal", "trials": verdict.trials}
    return head | first | {"differences": differences, "notes": verdict.not_shown + verdict.notes}


def place_of(finding: Finding) -> str:
    parts = [f"subgraph '{finding.subgraph}'"] if finding.subgraph else []
    parts.append(f"node '{finding.node}' ({finding.op})" if finding.node else f"the output '{finding.value}'")
    return ", ".join(parts)


def lines(verdict: Verdict) -> list[str]:
    if verdict.word == "equal":
        return [f"Equal: compared {verdict.compared}.", *verdict.notes]
    if verdict.word == "inconclusive":
        return ["Inconclusive: no fault was found, but one could hide.", *verdict.not_shown, *verdict.notes]
    first = verdict.differences[0]
    text = [f"Different, {'worst' if first.is_unit else 'first'} at {place_of(first)}"]
    text += [f"  {line}" for line in f"'{first.value}': {first.gap.words}".splitlines()]
    details = {
        place_of(each): each.gap.words.partition(";")[0] if each.is_unit else "" for each in verdict.differences[::-1]
    }
    further = list(dict.fromkeys(map(place_of, verdict.differences)))[1:]
    most = MOST_FURTHER_UNITS if first.is_unit else MOST_FURTHER
    text += [f"Also at {place}{details[place] and ': '}{details[place]}" for place in further[:most]]
    if further[most:]:
        text.append(f"and at {len(further) - most} more; --json lists them")
    return text + verdict.notes
