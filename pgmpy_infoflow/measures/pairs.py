"""One measure between every ordered pair of variables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..errors import InfoFlowError, TooLargeError
from ..queries import MAX_UNSUPPORTED, Options, Query, Seed
from ..systems.base import System, TimedSystem
from ..systems.conversion import as_system, as_timed_system
from ..variables import Name, labels, without
from .rows import FIGURES, answer_all, names_column, table_of, with_q_values

MEASURES = ("information_flow", "mutual_information", "transfer_entropy", "granger")
MAX_VARIABLES = 3_000


def pairwise(
    system: Any,
    measure: str = "information_flow",
    *,
    conditional: bool = False,
    n_resamples: int | None = None,
    rng: Seed = 0,
    max_unsupported: float = MAX_UNSUPPORTED,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """A row for each ordered pair, equal to the single query.

    Parameters
    ----------
    measure
        "information_flow", "mutual_information", "transfer_entropy" or "granger".
    conditional
        Whether to rule out indirect routes. A flow imposes the target's other parents; everything
        else, and any measure on series, takes all the other variables as imposed or given.

    Returns
    -------
    DataFrame
        `source`, `target`, `bits`, `low`, `high`, `p_value`, `q_value` (the false-discovery rate)
        and `note`. A pair without an answer holds NaN and its reason.
    """
    measure = getattr(measure, "__name__", measure)
    if measure not in MEASURES:
        raise InfoFlowError(f"measure must be one of {labels(MEASURES)}, not {measure!r}")
    options = Options(n_resamples, rng, max_unsupported, n_jobs)
    if measure == "granger":
        from .granger import granger_pairs

        return with_q_values(granger_pairs(system, conditional, options))
    timed = measure == "transfer_entropy"
    system = as_timed_system(system, "transfer entropy") if timed else as_system(system)
    names = system.variables
    if len(names) > MAX_VARIABLES:
        raise TooLargeError(
            f"a table of all pairs takes up to {MAX_VARIABLES:,} variables, not {len(names):,}. "
            "Ask about edges or single pairs."
        )

    shared = system.all_pairs(measure, conditional, options)
    sources, targets = np.nonzero(~np.eye(len(names), dtype=bool))
    blank = np.full(len(sources), np.nan)
    ends = names_column(names).array
    table = pd.DataFrame(
        {"source": ends.take(sources), "target": ends.take(targets)}
        | dict.fromkeys(FIGURES, blank)
        | {"bits": blank if shared is None else shared[sources, targets], "note": ""}
    )
    left = np.flatnonzero(table["bits"].isna())
    if len(left):
        pairs = [(names[sources[row]], names[targets[row]]) for row in left]
        queries = [_query(system, measure, conditional, *pair) for pair in pairs]
        answers = table_of(answer_all(system, queries, options, "pairs"))
        for column in answers:
            table.loc[left, column] = answers[column].to_numpy()
    return with_q_values(table)


def _query(system: System, measure: str, conditional: bool, source: Name, target: Name) -> Query:
    causal = measure == "information_flow"
    others: list[Name] = []
    if conditional and causal and not isinstance(system, TimedSystem):
        system.graph.require_directed("a flow imposing the target's other parents")
        others = list(without(system.measured_graph.parents[target], [source]))
    elif conditional:
        others = list(without(system.variables, [source, target]))
    if isinstance(system, TimedSystem) and measure == "transfer_entropy":
        return system.transfer_query([source], [target], others)
    return system.query([source], [target], others, causal=causal)
