"""One plain sentence on where causation and prediction agree."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from ..uncertainty.inference import LEVEL
from .rows import Row

_ZERO_BITS = 1e-9
_MUCH_LESS = 0.5
_NAMES = {
    "transfer_entropy": "transfer entropy",
    "granger": "Granger causality",
    "mutual_information": "mutual information",
}


def verdict(rows: Mapping[str, tuple[Row, Row]], ways: Sequence[tuple[str, str]]) -> str:
    """`rows` holds each measure in the two directions that `ways` names."""
    flows = rows["information_flow"]
    rivals = [m for m in ("transfer_entropy", "granger") if m in rows] or ["mutual_information"]
    clauses = [
        _clause(*way, flows[side], {_NAMES[m]: rows[m][side] for m in rivals})
        for side, way in enumerate(ways)
    ]
    certain_zeros = [flow.bits == 0 and not flow.high > 0 for flow in flows]
    if "transfer_entropy" not in rows and any(certain_zeros):
        # Mutual information is the same both ways, so one direction says it all.
        clauses = [clauses[int(not certain_zeros[1])], "nothing can flow the other way"]
    if all(map(_found, flows)) and flows[0].bits != flows[1].bits:
        side = int(flows[1].bits > flows[0].bits)
        overlap = (
            ", though the intervals overlap" if flows[side].low <= flows[1 - side].high else ""
        )
        clauses.append("{} -> {} is the stronger flow".format(*ways[side]) + overlap)
    return "By these measures, " + "; ".join(clauses) + "."


def _found(row: Row) -> bool:
    if math.isnan(row.p_value):
        return row.bits > _ZERO_BITS
    return row.p_value <= LEVEL


def _clause(source: str, target: str, flow: Row, rivals: Mapping[str, Row]) -> str:
    answered = {name: row for name, row in rivals.items() if not math.isnan(row.bits)}
    seeing = " and ".join(name for name, row in answered.items() if _found(row))
    if math.isnan(flow.bits):
        if not seeing:
            return f"whether {source} drives {target} is left open"
        return f"{source} predicts {target} ({seeing}), but whether it drives it is left open"
    if not _found(flow):
        if not seeing:
            return f"nothing shows that {source} drives or predicts {target}"
        return (
            f"{source} predicts {target} ({seeing}) but shows no sign of driving it, which points "
            "to a shared cause or a reverse link"
        )
    if not answered:
        return f"{source} drives {target}"
    if not seeing:
        return f"{source} drives {target}, which {' and '.join(answered)} cannot see"
    name, rival = next(iter(answered.items()))
    if rival.bits < _MUCH_LESS * flow.bits and not rival.high >= flow.low:
        hidden_by = (
            "a shared cause" if name == _NAMES["mutual_information"] else "their shared past"
        )
        return f"{source} drives {target} much more than {name} shows, as {hidden_by} masks it"
    if flow.bits < _MUCH_LESS * rival.bits and not flow.high >= rival.low:
        return f"{source} drives {target} much less than {name} suggests, as they also share causes"
    return f"{source} drives {target} and predicts it too ({seeing})"
