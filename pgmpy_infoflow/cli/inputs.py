"""Building the system that the command's options describe."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..design.columns import FEW_VALUES
from ..errors import InfoFlowError
from ..files.graphs import load_graph
from ..files.models import MODEL_SUFFIXES, read_model
from ..graphs.causal_graph import CausalGraph
from ..systems.base import System
from ..systems.observations import Observations
from ..variables import Group, Name, is_timed, labels, untimed, without
from .names import asked_words, assignment, bins, column_of, matched
from .ordering import counters, time_columns
from .questions import Keywords
from .table import ROLES, Frame, group_columns, load_table

_OVER_TIME = ("transfer", "granger", "message", "delays", "windows", "spectrum", "feature")
_ON_ROWS = ("check", "discover", "contrast")
_NEEDS_NO_GRAPH = ("information", "mutual_information")
_TABLE_OPTIONS = (
    *("graph", "learn_graph", "weights", "regime", "rows", "where", "use", "rename", "missing"),
    *("lags", "time", "trial", "bins", "discrete", "continuous", "sweep_bins", "sweep_lags"),
    *("weight_type", "cluster", "strata", "time_effects", "among", "subject"),
)
_ROW_NUMBER = "row number"


@dataclass
class Inputs:
    """A system, and sentences on what was read and assumed to build it."""

    system: System
    notes: list[str] = field(default_factory=list)


def load_inputs(arguments: Namespace) -> Inputs:
    if arguments.file.lower().endswith(MODEL_SUFFIXES):
        for option in _TABLE_OPTIONS:
            if getattr(arguments, option, None):
                flag = "--" + option.replace("_", "-")
                raise InfoFlowError(f"{flag} is for a table, but {arguments.file} is a model")
        if arguments.estimator != "auto" or arguments.command in (*_OVER_TIME, *_ON_ROWS):
            asked = arguments.command if arguments.estimator == "auto" else "--estimator"
            raise InfoFlowError(f"{asked} is for a table, but {arguments.file} is a model")
        model = read_model(arguments.file)
        return Inputs(
            model, [f"Read a model of {len(model.variables):,} variables from {arguments.file}."]
        )
    if arguments.graph and arguments.learn_graph:
        raise InfoFlowError("give --graph or --learn-graph, not both")
    if arguments.regime_positions and not arguments.regime:
        raise InfoFlowError("--regime-positions needs --regime COLUMN")
    if arguments.command in ("message", "feature") and not arguments.trial:
        raise InfoFlowError(f"{arguments.command} needs --trial COLUMN, as it compares trials")
    graph = load_graph(arguments.graph) if arguments.graph else None
    if _is_series(arguments, graph):
        return _series(arguments, graph)
    return _observations(arguments, graph)


def _is_series(arguments: Namespace, graph: CausalGraph | None) -> bool:
    timed = (arguments.lags, arguments.time, arguments.trial, arguments.time_effects)
    if any(timed) or arguments.subject or arguments.command in _OVER_TIME:
        return True
    if getattr(arguments, "measure", None) in ("transfer_entropy", "granger", "spectral_granger"):
        return True
    if graph is not None:
        return any(map(is_timed, graph.nodes))
    wants_time = arguments.command in ("compare", "discover")
    return wants_time and not any(getattr(arguments, name) for name in (*ROLES, "learn_graph"))


def _typing(arguments: Namespace, columns: pd.Index) -> Keywords:
    types = {matched(name, columns): "discrete" for name in arguments.discrete}
    types |= {matched(name, columns): "continuous" for name in arguments.continuous}
    chosen: object = None
    if arguments.bins and all("=" in text for text in arguments.bins):
        pairs = (assignment(text, "--bins", columns) for text in arguments.bins)
        chosen = {matched(name, columns): bins(text) for name, text in pairs}
    elif arguments.bins:
        chosen = bins(",".join(arguments.bins))
    return {"estimator": arguments.estimator, "bins": chosen, "types": types}


def _observations(arguments: Namespace, graph: CausalGraph | None) -> Inputs:
    needs_graph = getattr(arguments, "measure", arguments.command) not in _NEEDS_NO_GRAPH
    if graph is None and needs_graph and not arguments.learn_graph:
        raise InfoFlowError(
            "a table needs a graph of what causes what: give --graph FILE, type one as in --graph "
            "'Z -> X -> Y; Z -> Y', use --learn-graph, or give --lags if the rows are steps in time"
        )
    nodes = None if graph is None else without(graph.nodes, graph.latents)
    data, notes, _ = load_table(arguments, nodes, unused=graph is not None)
    roles = {
        role: matched(name, data.columns) for role in ROLES if (name := getattr(arguments, role))
    }
    options = {
        **roles,
        **_typing(arguments, data.columns),
        "regime_positions": arguments.regime_positions,
        "weight_type": arguments.weight_type,
    }
    if graph is None:
        graph = CausalGraph(nodes=_variables(arguments, data, list(roles.values())))
    if arguments.learn_graph and arguments.command != "discover":
        from ..systems.discovery import learn_graph

        graph, assumptions = learn_graph(Observations(data, graph, **options))
        notes += [f"Learned graph: {graph!r}" if repr(graph) else "Learned no edges.", assumptions]
    observations = Observations(data, graph, **options)
    observations.require_single_rows()
    return Inputs(observations, notes)


def _series(arguments: Namespace, graph: CausalGraph | None) -> Inputs:
    from ..systems.series import TimeSeries  # A table of rows need not wait for its imports.

    for option in (*ROLES, "weight_type", "learn_graph"):
        if getattr(arguments, option):
            raise InfoFlowError(f"--{option.replace('_', '-')} is for independent rows, not series")
    nodes = None if graph is None else without(graph.nodes, graph.latents)
    data, notes, spare = load_table(arguments, nodes, times=not arguments.time)
    times, trials = (
        [matched(n, data.columns) for n in names] for names in (arguments.time, arguments.trial)
    )
    subject = arguments.subject and matched(arguments.subject, data.columns)
    trials = list(without([subject] * bool(subject) + trials, ()))
    is_streamed = not isinstance(data, pd.DataFrame)
    dates = [name for name, dtype in data.dtypes.items() if dtype.kind == "M"]
    others = [
        *trials,
        *dates,
        *spare,
        *(matched(n, data.columns) for n in group_columns(arguments)),
    ]
    if not times:
        top = data.partitions[0].compute() if is_streamed else data
        asked = [column_of(word, data.columns) for word in asked_words(arguments)]
        asked += map(untimed, nodes or ())
        times = time_columns(top, trials, asked)
        others += counters(top.drop(columns=asked, errors="ignore"))
        if not (is_streamed or set(times) & set(dates) or arguments.lags or trials or nodes):
            _require_unsorted(data[list(without(data.columns, [*others, *times]))], asked)
    if not times and arguments.where:
        if is_streamed:
            raise InfoFlowError(
                "name the column that orders the rows of this streamed file with --time"
            )
        # The rows that were filtered out are holes in time.
        data, times = data.assign(**{_ROW_NUMBER: data.index}), [_ROW_NUMBER]
    notes.append(f"The rows are steps in time, in the order of {labels(times) or 'the file'}.")
    lags = (arguments.lags or "auto").lower()
    series = TimeSeries(
        data,
        graph,
        lags=int(lags) if lags.isdecimal() else lags,
        time_effects=_time_effects(arguments.time_effects),
        time=times or None,
        trial=trials or None,
        subject=subject or None,
        sampling_rate=getattr(arguments, "sampling_rate", None),
        series=list(_variables(arguments, data, [*times, *others])),
        **_typing(arguments, data.columns),
    )
    chosen = f"{series.lags}" + f", chosen by {lags.upper()}" * (lags in ("aic", "bic"))
    chosen = "chosen for each question" if series.chooses_lags else chosen
    fewer = " (--use picks fewer)" if graph is None and len(series.variables) > 2 else ""
    notes.append(f"Series: {labels(series.variables)}{fewer}. Lags: {chosen}.")
    return Inputs(series, notes)


def _time_effects(words: list[str]) -> list[str | float] | None:
    terms = [word.lower() for word in words] or ["auto"]
    if "none" in terms:
        if len(terms) > 1:
            raise InfoFlowError("--time-effects none takes no other terms")
        return None
    return [float(term) if term.replace(".", "", 1).isdecimal() else term for term in terms]


def _require_unsorted(data: pd.DataFrame, asked: list[Name]) -> None:
    """Refuse rows grouped by their values, whose order says nothing about time."""
    states = data.loc[:, data.head(2000).nunique() <= FEW_VALUES]
    if set(asked or data) <= set(states) and len(states) > 1:
        configurations = pd.util.hash_pandas_object(states, index=False).to_numpy()
        if len(pd.unique(configurations)) > np.count_nonzero(np.diff(configurations)):
            raise InfoFlowError(
                "the rows are grouped by their values, so they do not look like steps in time. "
                "Give --graph for independent rows, or --lags 1 if they are steps."
            )


def _variables(arguments: Namespace, data: Frame, others: list[Name]) -> Group:
    filters = [
        matched(assignment(text, "--where", data.columns)[0], data.columns)
        for text in arguments.where
    ]
    return without(data.columns, others + filters)
