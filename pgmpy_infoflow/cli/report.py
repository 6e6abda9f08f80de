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
from .inputs import load_inputs
from .questions import intervention, pair, resampling, save_overlap

_LIBRARIES = ("pgmpy_infoflow", "pgmpy", "numpy", "scipy", "pandas", "statsmodels")
_MODEL = ["The model's edges are causes and its tables are exact, so there is no sampling error."]
_ROWS = [
    "The graph is right: it has every common cause of its variables, measured or marked as hidden.",
    "The rows, or the clusters that are named, are independent, and values are missing at random.",
    "Intervals are 95% intervals for sampling error. They do not allow for a wrong graph.",
]
_SERIES = [
    "No cause lies further back than the lags, and no unmeasured series drives both source and "
    "target across steps.",
    "Apart from the time effects that are named, the process is the same at every step and trial.",
    "Transfer entropy, Granger causality and mutual information measure prediction, not cause.",
]


def build_report(arguments: Namespace) -> Page:
    if bool(arguments.source) != bool(arguments.target):
        raise InfoFlowError("give both --source and --target, or neither")
    if not arguments.source and (arguments.do or arguments.among or arguments.overlap_plot):
        raise InfoFlowError("--do, --among and --overlap-plot need both --source and --target")
    loaded = load_inputs(arguments)
    system: Any = loaded.system
    options = resampling(arguments, gaps=True)
    imposed = intervention(arguments, system)
    do = imposed["do"]
    if arguments.overlap_plot:
        save_overlap(arguments, system)
    _, source, target = pair(arguments, system)
    is_series = isinstance(system, pif.TimeSeries)
    page = Page("Information flow report")

    def section(heading: str, fill: Callable[[], None]) -> None:
        page.heading(heading)
        try:
            fill()
        except InfoFlowError as error:
            page.warning(f"No answer: {error}")

    def flow() -> None:
        result = pif.information_flow(system, source, target, **imposed, **options)
        page.result(result)
        page.picture(lambda: pif.plot.estimate(result))

    def effect() -> None:
        gaps = {name: options[name] for name in options.keys() & {"max_unsupported"}}
        table = pif.average_effect(system, source, target, **imposed, **gaps)
        page.table(table, lambda: pif.plot.effect(table))

    def sensitivity() -> None:
        gaps = {name: options[name] for name in options.keys() & {"max_unsupported"}}
        table = pif.sensitivity(system, source, target, do=do, **gaps)
        page.paragraph(table.attrs["summary"], "lead")
        page.picture(lambda: pif.plot.sensitivity(table))

    def overlap() -> None:
        page.picture(lambda: pif.plot.overlap(system, source, target, **imposed))

    def comparison() -> None:
        table = pif.compare(system, source, target, given=do, **options)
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
    if source:
        section("The flow", flow)
        if isinstance(system, pif.Observations):
            if len(source) == len(target) == 1:
                section("The average effect", effect)
            section("Overlap", overlap)
        if arguments.among:
            page.paragraph("--among applies up to here. What follows is about all the rows.")
        if isinstance(system, pif.Observations) and len(source) == len(target) == 1:
            section("Could a hidden confounder explain it?", sensitivity)
        section("Flow beside prediction", comparison)
    if arguments.graph or not is_series:
        section("The graph and its edges", edges)
    elif not source:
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
