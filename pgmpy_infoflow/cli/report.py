"""The report: the finding first, then its evidence, then what it rests on."""

from __future__ import annotations

import math
import platform
import shlex
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import TypeVar

import pandas as pd

import pgmpy_infoflow as pif

from ..errors import InfoFlowError, NotIdentifiableError
from ..measures.result import Result, sentence
from ..measures.wording import capitalised, listed
from ..plot.cells import summary_of
from ..plot.page import Page
from ..rounding import figure, p_is, percent, span
from ..systems.base import System
from ..variables import labels
from .inputs import load_inputs
from .questions import intervention, limit_on_gaps, pair, resampling, save_overlap

Found = TypeVar("Found")

_LIBRARIES = ("pgmpy", "numpy", "scipy", "pandas", "statsmodels")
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
# Each edge takes three analyses, so a report on one pair measures the edges of a small graph only.
_MOST_EDGES = 10
# The lines of a printed result that the finding, or the formula, gives in its own way.
_SAID = ("95% interval", "effect", "share", "formula", "note")
_ADJUSTMENTS = ("adjusted for", "columns")


def build_report(arguments: Namespace) -> Page:
    if bool(arguments.source) != bool(arguments.target):
        raise InfoFlowError("give both --source and --target, or neither")
    if not arguments.source and (arguments.do or arguments.among or arguments.overlap_plot):
        raise InfoFlowError("--do, --among and --overlap-plot need both --source and --target")
    loaded = load_inputs(arguments)
    if arguments.overlap_plot:
        save_overlap(arguments, loaded.system)
    report = _Report(arguments, loaded.system)
    page = report.page
    if report.source:
        report.finding()
        report.evidence()
        report.adjustments()
    else:
        report.overview()
    report.graph()
    page.heading("Assumptions")
    page.items(_ROWS if report.has_rows else _SERIES if report.is_series else _MODEL)
    page.heading("What was read")
    page.items(loaded.notes)
    page.heading("To repeat this")
    page.code(shlex.join(["infoflow", *arguments.words]))
    versions = "".join(f", {name} {version(name)}" for name in _LIBRARIES)
    page.paragraph(
        f"Seed {arguments.seed}. Python {platform.python_version()}, "
        f"pgmpy_infoflow {pif.__version__}{versions}."
    )
    return page


def _kept(
    ask: Callable[..., Found], /, *arguments: object, **keywords: object
) -> Callable[[], Found]:
    """Ask when first called. Later calls give the same answer, or the same refusal."""
    outcome: list[Found | InfoFlowError] = []

    def answer() -> Found:
        if not outcome:
            try:
                outcome.append(ask(*arguments, **keywords))
            except InfoFlowError as error:
                outcome.append(error)
        if isinstance(found := outcome[0], InfoFlowError):
            raise found
        return found

    return answer


def _summary(ask: Callable[[], pd.DataFrame]) -> str:
    try:
        return summary_of(ask())
    except InfoFlowError as error:
        return sentence(f"Not assessed: {error}")


class _Report:
    def __init__(self, arguments: Namespace, system: System) -> None:
        self.arguments, self.system = arguments, system
        self.question = pair(arguments, system)
        _, self.source, self.target = self.question
        self.has_rows = isinstance(system, pif.Observations)
        self.is_series = isinstance(system, pif.TimeSeries)
        self.imposed = imposed = intervention(arguments, system)
        self.options = options = resampling(arguments, gaps=True)
        self.do, gaps = imposed["do"], limit_on_gaps(arguments)
        self.flow = _kept(pif.information_flow, *self.question, **imposed, **options)
        self.effect = _kept(pif.average_effect, *self.question, **imposed, **gaps)
        self.sensitivity = _kept(pif.sensitivity, *self.question, do=self.do, **gaps)
        self.check = _kept(pif.check_graph, system, **resampling(arguments))
        self.edges = _kept(pif.edge_flows, system, **options)
        self.pairs = _kept(pif.pairwise, system, **options)
        self.has_graph = bool(arguments.graph) or not self.is_series
        verb = "Does" if len(self.source) == 1 else "Do"
        asked = f"{verb} {listed(self.source)} drive {listed(self.target)}?"
        self.page = Page(asked if self.source else "What drives what?")

    @cached_property
    def result(self) -> Result | None:
        """The flow, if the data give one that the graph does not settle by itself."""
        try:
            return None if self.flow().estimator == "graph" else self.flow()
        except InfoFlowError:
            return None

    @cached_property
    def is_confounded(self) -> bool:
        """Whether hidden causes leave no formula, so that only an instrument can answer."""
        with suppress(InfoFlowError):
            try:
                self.sensitivity()
            except NotIdentifiableError:
                return True
        return False

    def finding(self) -> None:
        try:
            flow = self.flow()
        except InfoFlowError as error:
            self.page.paragraph("These data cannot say.", "lead")
            self.page.paragraph(sentence(capitalised(str(error))), "warning")
        else:
            self.page.paragraph(flow.summary, "lead")
            if self.result is not None:
                self.page.facts(self._figures(flow))
            for note in flow.notes:
                self.page.paragraph(sentence(note), "warning")
        self._doubts()

    def _figures(self, flow: Result) -> list[tuple[str, str]]:
        is_range = math.isnan(flow.bits) and flow.bounds is not None
        size = span(flow.bounds or ()) if is_range else figure(flow.bits, flow.interval)
        doubts = [f"95% interval {span(flow.interval)}"] if flow.interval else []
        doubts += [] if flow.p_value is None else [p_is(flow.p_value)]
        facts = [
            ("size", f"{size} bits of information flow" + f" ({'; '.join(doubts)})" * bool(doubts))
        ]
        lines = dict(flow.details())
        if "effect" in lines:
            facts.append(("direction", capitalised(lines["effect"])))
        if "share" in lines:
            left = f"the {'remaining ' * bool(flow.condition)}uncertainty in {labels(self.target)}"
            facts.append(("share", f"{percent(flow.share or 0)} of {left}"))
        if self.has_rows and self.is_confounded:
            facts.append(
                ("hidden confounding", "The graph has some, and the figures allow for it.")
            )
        elif self.has_rows:
            scope = " This is for all the rows." * bool(self.arguments.among)
            facts.append(("hidden confounding", _summary(self.sensitivity) + scope))
        elif self.is_series:
            risk = "Not assessed: an unrecorded series that drives both would count as flow."
            facts.append(("hidden confounding", risk))
        return facts

    def _doubts(self) -> None:
        with suppress(InfoFlowError):
            if self.has_rows and self.check()["contradicted"].any():
                self.page.paragraph(
                    f"{summary_of(self.check())} They are listed under the graph. An arrow that is "
                    "missing between two variables that are both adjusted for does no harm.",
                    "warning",
                )

    def overview(self) -> None:
        self.page.paragraph(_summary(self.edges if self.has_graph else self.pairs), "lead")
        self._doubts()
        if not self.has_graph:
            with self.page.section("Flows between the series"):
                self.page.table(self.pairs(), lambda: pif.plot.heatmap(self.pairs()))

    def evidence(self) -> None:
        page, flow = self.page, self.result
        page.heading("The evidence")
        if flow is not None:
            page.facts(line for line in flow.details() if line[0] not in _SAID + _ADJUSTMENTS)
        if flow is not None and flow.subjects:
            with page.section("Each subject"):
                page.picture(lambda: pif.plot.subjects(flow), has_title=False)
        elif flow is not None and self.do and not flow.fixed and flow.state_table is not None:
            with page.section("The flow in each imposed state"):
                page.picture(lambda: pif.plot.estimate(flow), has_title=False)
        has_formula = self.has_rows and not self.is_confounded
        if has_formula and flow is not None and len(self.source) == len(self.target) == 1:
            with page.section("The average effect"):
                page.table(self.effect(), lambda: pif.plot.effect(self.effect()))
        if has_formula:
            with page.section("Is each value of the source seen in every kind of row?"):
                page.picture(lambda: pif.plot.overlap(*self.question, **self.imposed))
        if self.arguments.among:
            page.paragraph(
                "--among applies up to here. The rest of the evidence is about all the rows."
            )
        with suppress(InfoFlowError):  # The finding has given the reason.
            if self.has_rows and flow is not None:
                table = self.sensitivity()
                page.heading("Could a hidden confounder explain it?", 3)
                page.paragraph(summary_of(table))
                page.picture(lambda: pif.plot.sensitivity(table), has_title=False)
        with page.section("Flow beside prediction"):
            measures = pif.compare(*self.question, given=self.do, **self.options)
            page.table(measures, lambda: pif.plot.comparison(measures))

    def adjustments(self) -> None:
        if (flow := self.result) is None:
            return
        self.page.heading("The formula" if flow.n_samples is None else "What was adjusted for")
        self.page.paragraph(
            "The flow is the information that the target holds about the source when the source is "
            "set at random, whatever its usual causes. It was worked out from:"
        )
        for line in flow.estimand.splitlines():
            self.page.formula(line, (*self.system.variables, *flow.source, *flow.target))
        self.page.facts(line for line in flow.details() if line[0] in _ADJUSTMENTS)

    def graph(self) -> None:
        if not self.has_graph:
            return
        page, system = self.page, self.system
        graph = system.measured_graph if self.is_series else system.graph
        is_measured = not self.source or len(graph.edges) <= _MOST_EDGES
        page.heading("The graph")
        if graph.undirected or not is_measured:
            page.picture(lambda: pif.plot.graph(graph, do=self.do))
        if not is_measured:
            page.paragraph("The command infoflow edges gives the flow along each edge.", "note")
        elif not graph.undirected or not self.source:
            with page.section("The flow along each edge"):
                table = self.edges()
                ends = zip(table.source, table.target, strict=True)
                drawn = table[[edge in graph.edges for edge in ends]]
                page.table(table, lambda: pif.plot.graph(graph, drawn, do=self.do))
                page.paragraph(
                    "An edge's width and bits are its direct flow, with the target's other causes "
                    "held fixed. Its strength is the cost, in bits, of cutting it.",
                    "note",
                )
        if self.has_rows:
            with page.section("Does the graph fit the data?"):
                table = self.check().drop(columns="kind")
                page.table(table.sort_values(["contradicted", "bits"], ascending=False))
