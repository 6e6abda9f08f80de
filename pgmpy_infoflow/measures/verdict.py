"""One plain sentence on where causation and prediction agree."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from .rows import Row
from .wording import SHARED_SOURCE, ZERO_BITS

# A sentence says "much less" only of a value under half the other.
_MUCH_LESS = 0.5
_NAMES = {
    "transfer_entropy": "transfer entropy",
    "granger": "Granger causality",
    "mutual_information": "mutual information",
}


def verdict(
    rows: Mapping[str, tuple[Row, Row]], ways: Sequence[tuple[str, str]], given: str
) -> str:
    """`rows` holds each measure in the two directions that `ways` names."""
    flows = rows["information_flow"]
    if any(_is_untested(row) for pair in rows.values() for row in pair):
        return "No test was run, so chance may account for any of these values."
    rivals = [m for m in ("transfer_entropy", "granger") if m in rows] or ["mutual_information"]
    others = "a shared cause or a reverse link"
    if given:
        others = f"a shared cause, a reverse link or a shared effect on {given}"
    clauses = [
        _clause(*way, flows[side], {_NAMES[m]: rows[m][side] for m in rivals}, others)
        for side, way in enumerate(ways)
    ]
    certain_zeros = [flow.bits == 0 and not flow.high > 0 for flow in flows]
    if "transfer_entropy" not in rows and any(certain_zeros):
        # Mutual information is the same both ways, so one direction says it all.
        side = int(not certain_zeros[1])
        is_assumed = flows[1 - side].estimator == "graph"
        back = "the graph assumes no flow" if is_assumed else "there is no flow"
        clauses = [clauses[side], f"{back} the other way"]
    shared = [SHARED_SOURCE in flow.note for flow in flows]
    if all(shared):
        clauses = [
            "{} and {} predict each other, but one hidden source that both measure would explain "
            "that as well, so no direction is shown".format(*ways[0])
        ]
    is_two_way = all(flow.is_found for flow in flows) and not any(shared)
    if is_two_way and abs(flows[0].bits - flows[1].bits) > ZERO_BITS:
        side = int(flows[1].bits > flows[0].bits)
        overlap = ", though the intervals overlap" * (flows[side].low <= flows[1 - side].high)
        clauses.append("{} -> {} is the stronger flow".format(*ways[side]) + overlap)
    return "By these measures, " + "; ".join(clauses) + "."


def _is_untested(row: Row) -> bool:
    return 0 < row.bits < math.inf and not row.is_exact and math.isnan(row.high)


def _clause(source: str, target: str, flow: Row, rivals: Mapping[str, Row], others: str) -> str:
    answered = {name: row for name, row in rivals.items() if not math.isnan(row.bits)}
    seeing = " and ".join(name for name, row in answered.items() if row.is_found)
    predicts = f"{source} predicts {target} ({seeing})"
    if flow.estimator == "graph":
        assumed = f"the graph assumes that {source} does not drive {target}"
        return f"{predicts}, while {assumed}" if seeing else assumed
    if not flow.is_found and math.isnan(flow.bits):
        if not seeing:
            return f"whether {source} drives {target} is left open"
        return f"{predicts}, but whether it drives it is left open"
    if not flow.is_found:
        if not seeing:
            return f"nothing shows that {source} drives or predicts {target}"
        if flow.high >= min(row.bits for row in answered.values() if row.is_found):
            return f"{predicts}, but the data are too few to tell whether it drives it"
        return f"{predicts} but shows no sign of driving it, which points to {others}"
    if SHARED_SOURCE in flow.note:
        return (
            f"{source} predicts {target}, but a hidden source that both measure with noise would "
            "explain that as well"
        )
    if not answered:
        return f"{source} drives {target}"
    if not seeing:
        return f"{source} drives {target}, unseen by {' and '.join(answered)}"
    name, rival = next(iter(answered.items()))
    if rival.bits < _MUCH_LESS * flow.bits and not rival.high >= flow.low:
        mask = "a shared cause" if name == _NAMES["mutual_information"] else "their shared past"
        return f"{source} drives {target} much more than {name} shows, as {mask} masks it"
    if flow.bits < _MUCH_LESS * rival.bits and not flow.high >= rival.low:
        return f"{source} drives {target} much less than {name} suggests, which points to {others}"
    return f"{source} drives {target} and predicts it too ({seeing})"
