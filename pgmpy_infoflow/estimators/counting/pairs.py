"""Transfer entropy between all pairs of discrete series, counting several sources at once."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ...design.counts import joint_codes, tally
from ...design.sample import Column
from ...laws.table import TableLaw

# A table this small stays in the cache, where counting into it costs no more than into a tiny one.
_LARGEST_TABLE = 2**12


def all_transfers(
    columns: Sequence[Column], rows: Sequence[np.ndarray | slice]
) -> np.ndarray | None:
    """Plain estimates from each series (rows) to each other; None if the tables are too large.

    `rows[k]` picks the values that lie k steps back.
    """
    n_rows, lags = len(columns[0].values[rows[0]]), len(rows) - 1
    n_states = max(len(column.states or ()) for column in columns)
    n_pasts = n_states**lags
    if not n_rows or n_pasts**2 * n_states > max(n_rows, _LARGEST_TABLE):
        return None
    pasts = [joint_codes([(c.values[r], n_states) for r in rows[1:]], n_rows) for c in columns]
    n_own = n_pasts * n_states
    at_once = max(int(math.log(_LARGEST_TABLE / n_own, max(n_pasts, 2)) + 1e-9), 1)
    groups = [pasts[start : start + at_once] for start in range(0, len(pasts), at_once)]
    packed = [
        joint_codes([*group, (np.zeros(n_rows, np.uint8), n_own)], n_rows) for group in groups
    ]

    bits = np.empty((len(columns), len(columns)))
    for target, column in enumerate(columns):
        own, _ = joint_codes([pasts[target], (column.values[rows[0]], n_states)], n_rows)
        tables = []
        for group, (codes, size) in zip(groups, packed, strict=True):
            counts = tally(codes + own, size)
            for source in range(len(group)):
                apart = counts.reshape(n_pasts**source, n_pasts, -1, n_pasts, n_states)
                tables.append(np.einsum("iajsb->sab", apart))
        bits[:, target] = TableLaw.of_joint(np.array(tables)).bits()
    return bits
