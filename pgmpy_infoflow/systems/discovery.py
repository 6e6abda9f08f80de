"""Learning a graph from data with pgmpy, for users who have none yet."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from ..design.sample import Sample
from ..errors import InfoFlowError, TooLargeError
from ..graphs.causal_graph import CausalGraph
from ..variables import labels, without
from .observations import Observations

# Past either of these, pgmpy's PC algorithm takes many minutes.
MAX_LEARNED_VARIABLES = 100
MAX_LEARNED_ROWS = 5_000_000
# pgmpy's own default, which is strict because the tests are many.
_LEVEL = 0.01
# Quartiles show a trend or a bend, and leave the strata full.
_MIXED_BINS = 4
_MOST_GIVEN = 5  # the tests grow in number and lose power with each variable held fixed


def learn_graph(observations: Observations, level: float = _LEVEL) -> tuple[CausalGraph, str]:
    """The graphs that the PC algorithm cannot tell apart, and what that assumes, in words.

    Only the variables of `observations` are used, not its edges.
    """
    names = observations.variables
    sample = observations.select(names, [0] if observations.regimes else None).data
    if not isinstance(sample, Sample) or sample.is_distribution:
        raise InfoFlowError("learning a graph needs rows or counts, held in memory")
    if len(names) > MAX_LEARNED_VARIABLES or sample.total > MAX_LEARNED_ROWS:
        raise TooLargeError(
            f"a graph is learned from up to {MAX_LEARNED_VARIABLES} columns and "
            f"{MAX_LEARNED_ROWS:,} observations"
        )
    constant = [name for name in names if np.ptp(sample.columns[name].values) == 0]
    names = without(names, constant)
    if len(names) < 2:
        raise InfoFlowError("learning a graph needs two columns that are not constant")
    sample = replace(sample, columns={name: sample.columns[name] for name in names})
    kinds = {column.is_discrete for column in sample.columns.values()}
    if len(kinds) > 1:
        typing = replace(observations.typing, estimator="auto", bins=_MIXED_BINS)
        graph, assumptions = learn_graph(observations.retyped(typing), level)
        return graph, f"{assumptions} Continuous columns were cut into {_MIXED_BINS} bins for it."

    test, tests = ("chi_square", "chi-squared tests")
    if kinds == {False}:
        test, tests = ("pearsonr", "tests of rank correlation, which see only monotone links")
        sample = sample.ranked()
    repeats = 1 if sample.frequencies is None else np.rint(sample.frequencies).astype(int)
    # Numbered columns keep the search's order, and so its result, the same from run to run.
    columns = (np.repeat(column.values, repeats) for column in sample.columns.values())
    data = pd.DataFrame(dict(enumerate(columns)))
    with warnings.catch_warnings():
        # pgmpy's own deprecations are nothing that our users can act on.
        warnings.simplefilter("ignore", FutureWarning)
        from pgmpy.causal_discovery import PC

        search = PC(
            "stable",
            test,
            significance_level=level,
            max_cond_vars=_MOST_GIVEN,
            n_jobs=1,
            show_progress=False,
        )
        learned = search.fit(data).causal_graph_
    graph = CausalGraph(
        [(names[a], names[b]) for a, b in sorted(learned.directed_edges)],
        nodes=names,
        undirected=[(names[a], names[b]) for a, b in sorted(learned.undirected_edges)],
    )
    return graph, (
        f"The graph comes from the PC algorithm, with {tests} at the {100 * level:g}% level, "
        f"given up to {_MOST_GIVEN} other variables: an edge that only more would explain "
        "stays. It assumes no hidden common causes, no cycles, and no effects that cancel. The "
        "interval does not allow for errors in the graph."
        + (f" Constant columns were left out: {labels(constant)}." if constant else "")
    )
