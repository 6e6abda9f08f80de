"""Gathering the analyses that the report shows."""

from __future__ import annotations

import platform
import shlex
from argparse import Namespace
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import pgmpy_infoflow as pif

from ..errors import InfoFlowError
from ..plot.page import Page
from .commands import pair, resampling
from .inputs import load_inputs
from .names import conditions

_LIBRARIES = ("pgmpy_infoflow", "pgmpy", "numpy", "scipy", "pandas", "statsmodels")
_MODEL = ["The model's edges are causes and its tables are exact, so there is no sampling error."]
_ROWS = [
    "The graph is right: it has every common cause of its variables, measured or marked as hidden.",
    "The rows are independent draws from one population, and values are missing at random.",
    "Intervals are 95% intervals for sampling error. They do not allow for a wrong graph.",
]
_SERIES = [
    "No cause lies further back than the lags, and no unmeasured series drives both source and "
    "target across steps.",
    "The process is the same at every step and in every trial.",
    "Transfer entropy, Granger causality and mutual information measure prediction, not cause.",
]


def build_report(arguments: Namespace) -> Page:
    if bool(arguments.source) != bool(arguments.target) or (arguments.do and not arguments.source):
        raise InfoFlowError("give both --source and --target, or neither and no --do")
    loaded = load_inputs(arguments)
    system: Any = loaded.system
    options = resampling(arguments, gaps=True)
    do = conditions(arguments.do, system)
    asked = pair(arguments, system) if arguments.source else None
    is_series = isinstance(system, pif.TimeSeries)
    page = Page("Information flow report")

    def section(heading: str, fill: Callable[[], None]) -> None:
        page.heading(heading)
        try:
            fill()
        except InfoFlowError as error:
            page.warning(f"No answer: {error}")

    def flow() -> None:
        assert asked is not None
        result = pif.information_flow(*asked, do=do, **options)
        page.result(result)
        page.picture(lambda: pif.plot.estimate(result))

    def comparison() -> None:
        assert asked is not None
        table = pif.compare(*asked, given=do, **options)
        page.table(table, lambda: pif.plot.comparison(table))

    def edges() -> None:
        if system.graph.undirected:
            page.picture(lambda: pif.plot.graph(system.graph, do=do))
        table = pif.edge_flows(system, **options)
        graph = system.measured_graph if is_series else system.graph
        drawn = table[
            [edge in graph.edges for edge in zip(table.source, table.target, strict=True)]
        ]
        page.paragraph(
            "An edge's width and bits are its direct flow, which imposes the target's other "
            "parents. total_bits counts every route, and strength is the cost of cutting the edge."
        )
        page.table(table, lambda: pif.plot.graph(graph, drawn, do=do))

    def all_series() -> None:
        table = pif.pairwise(system, **options)
        page.table(table, lambda: pif.plot.heatmap(table))

    def check() -> None:
        page.table(pif.check_graph(system, **resampling(arguments)))

    section("What was read", lambda: page.items(loaded.notes))
    if asked:
        section("The flow", flow)
        section("Flow beside prediction", comparison)
    if arguments.graph or not is_series:
        section("The graph and its edges", edges)
    elif not asked:
        section("Flows between the series", all_series)
    assumptions = _SERIES if is_series else _MODEL
    if isinstance(system, pif.Observations):
        section("Does the graph fit the data?", check)
        assumptions = _ROWS
    section("Assumptions", lambda: page.items(assumptions))
    page.heading("To repeat this")
    page.code(shlex.join(["infoflow", *arguments.words]))
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    page.paragraph(f"Seed {arguments.seed}. Python {platform.python_version()}, {versions}.")
    return page
