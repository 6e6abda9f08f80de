"""The commands that find links, sweep delays and windows, and contrast groups."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, TypedDict

import pgmpy_infoflow as pif

from ..errors import InfoFlowError
from ..files.output import require_writable, write_output
from ..graphs.conversion import as_causal_graph
from ..variables import Names
from .names import conditions, matched, variables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Table: TypeAlias = "tuple[pd.DataFrame, Callable[[], Axes]]"
Data: TypeAlias = "pif.Observations | pif.TimeSeries"


class _Question(TypedDict):
    source: Names
    target: Names
    measure: str
    do: Names
    given: Names
    n_resamples: int | None
    rng: int
    n_jobs: int | None


def _question(arguments: Namespace, system: Data) -> _Question:
    return _Question(
        source=variables(arguments.source, system.variables),
        target=variables(arguments.target, system.variables),
        measure=arguments.measure,
        do=conditions(arguments.do, system),
        given=conditions(arguments.given, system),
        n_resamples=arguments.resamples,
        rng=arguments.seed,
        n_jobs=arguments.jobs,
    )


def discover(arguments: Namespace, system: Data) -> Table:
    if arguments.graph:
        raise InfoFlowError("discover finds the graph, so it takes no --graph; --use picks columns")
    if arguments.save_graph:
        require_writable(arguments.save_graph, [arguments.file])
    table = pif.discover(
        system,
        max_lag=arguments.max_lag,
        alpha=arguments.alpha,
        n_resamples=arguments.resamples,
        rng=arguments.seed,
        n_jobs=arguments.jobs,
    )
    if arguments.save_graph:
        text = repr(as_causal_graph(table.attrs["graph"]))
        write_output(arguments.save_graph, text + "\n", [arguments.file])
    return table, lambda: pif.plot.links(table)


def delays(arguments: Namespace, system: pif.TimeSeries) -> Table:
    asked = range(arguments.min_delay, arguments.max_delay + 1)
    table = pif.sweep_delays(system, delays=asked, **_question(arguments, system))
    return table, lambda: pif.plot.delays(table)


def windows(arguments: Namespace, system: pif.TimeSeries) -> Table:
    question = _question(arguments, system)
    table = pif.sweep_windows(system, width=arguments.width, step=arguments.step, **question)
    return table, lambda: pif.plot.windows(table)


def contrast(arguments: Namespace, system: Data) -> Table:
    by = matched(arguments.by, system.data.columns)
    table = pif.contrast(system, by=by, **_question(arguments, system))
    return table, lambda: pif.plot.groups(table)
