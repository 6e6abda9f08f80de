"""Turning many questions into the rows of a table."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..inference.multiple import q_values
from ..queries import LEVEL, Estimate, Options
from ..tasks import Item, run_all
from .result import sentence
from .wording import ZERO_BITS

FIGURES = ["bits", "low", "high", "p_value"]
# A table has no line for dropped rows, so a note gives them if they pass this share of those used.
_MANY_DROPPED = 0.25
# Twenty times the usual draws, which resolve the correction for 500 tests.
_MOST_REFINING_DRAWS = 19_999


@dataclass(frozen=True)
class Row:
    """One answer, or NaN and the reason. `smallest_p` is the least that its draws could show."""

    bits: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p_value: float = math.nan
    note: str = ""
    smallest_p: float = 0.0
    estimator: str = ""
    is_exact: bool = False

    @property
    def is_found(self) -> bool:
        """Whether there is information: by the test, or by the value itself if that is exact."""
        if self.is_exact or self.bits == math.inf:
            return self.bits > ZERO_BITS
        return self.p_value < LEVEL

    @classmethod
    def of(cls, ask: Callable[[], Estimate]) -> Row:
        try:
            found = ask()
        except InfoFlowError as error:
            return cls(note=sentence(str(error)))
        ends = found.interval or (found.bounds if math.isnan(found.bits) else None)
        low, high = ends or (math.nan, math.nan)
        # A zero that the graph assumes was not tested, and must not dilute the tests that were.
        p_value = math.nan if found.p_value is None or found.estimator == "graph" else found.p_value
        # A p-value from draws stops at their resolution, or at twice that after a search.
        smallest_p = 0.0
        if found.null is not None and p_value * (len(found.null) + 1) >= 1:
            smallest_p = 2 / (len(found.null) + 1)
        note = " ".join(map(sentence, found.notes))
        if found.n_samples and found.n_dropped > _MANY_DROPPED * found.n_samples:
            note = (
                f"Only {found.n_samples:,.0f} of {found.n_samples + found.n_dropped:,.0f} "
                f"observations have every value that this needs. {note}"
            ).strip()
        is_exact = found.n_samples is None
        return cls(found.bits, low, high, p_value, note, smallest_p, found.estimator, is_exact)


def shared_seed(options: Options) -> Options:
    """Options under which each row is what its own query would give, on any worker."""
    seed = options.rng
    if not isinstance(seed, Integral):
        seed = int(options.generator().integers(2**63))
    return replace(options, rng=seed, n_jobs=None)


def answer_all(
    ask: Callable[[Item, Options], Estimate], queries: Sequence[Item], options: Options, what: str
) -> list[Row]:
    """A row for each query, with p-values fine enough to survive correction for their number."""
    single = shared_seed(options)
    rows = run_all(partial(_answer, ask, single), queries, what, options.n_jobs)
    return refined(rows, ask, queries, replace(single, n_jobs=options.n_jobs), what)


def refined(
    rows: list[Row],
    ask: Callable[[Item, Options], Estimate],
    queries: Sequence[Item],
    options: Options,
    what: str,
) -> list[Row]:
    """The rows, after more draws for any p-value that too few of them hold back."""
    p_values = np.array([row.p_value for row in rows])
    held_back = (p_values <= [row.smallest_p for row in rows]) & (q_values(p_values) > LEVEL)
    if options.n_resamples is None and held_back.any():
        n_draws = math.ceil(2 * np.isfinite(p_values).sum() / LEVEL / held_back.sum())
        finer = replace(options, n_resamples=min(n_draws, _MOST_REFINING_DRAWS), n_jobs=None)
        again = np.flatnonzero(held_back).tolist()
        asked = [queries[number] for number in again]
        redrawn = run_all(partial(_answer, ask, finer), asked, what, options.n_jobs)
        for number, row in zip(again, redrawn, strict=True):
            rows[number] = replace(rows[number], p_value=row.p_value)
    return rows


def _answer(ask: Callable[[Item, Options], Estimate], options: Options, query: Item) -> Row:
    return Row.of(partial(ask, query, options))


def table_of(rows: Sequence[Row], **keys: Sequence[object]) -> pd.DataFrame:
    """The rows under the given leading columns."""
    figures = {name: np.array([getattr(row, name) for row in rows], float) for name in FIGURES}
    leading = {name: names_column(values) for name, values in keys.items()}
    return pd.DataFrame({**leading, **figures, "note": [row.note for row in rows]})


def names_column(names: Sequence[object]) -> pd.Series:
    """Names of any kind, tuples included, each in one cell."""
    return pd.Series(np.fromiter(names, object, len(names))).infer_objects()


def with_q_values(table: pd.DataFrame) -> pd.DataFrame:
    position = table.columns.get_loc("p_value") + 1
    table.insert(position, "q_value", q_values(table["p_value"].to_numpy(float)))
    return table
