"""The command's options. This module imports nothing slow, so that `--help` answers at once."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import NoReturn, TypeAlias, TypedDict

from .. import __version__

_Options: TypeAlias = argparse._ActionsContainer


class _Many(TypedDict):
    nargs: str
    action: str
    default: list[str]


_MANY = _Many(nargs="+", action="extend", default=[])
_MEASURES = ("information_flow", "mutual_information", "transfer_entropy", "granger")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="infoflow",
        description="How much does A drive B? Causal information flow, in bits.",
        epilog="Example: infoflow flow t.csv --graph 'Z -> X -> Y; Z -> Y' --source X --target Y",
    )
    parser.add_argument("--version", action="version", version=f"infoflow {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *groups: Callable[[_Options], None]) -> _Options:
        subparser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        question = subparser.add_argument_group("the question")
        for add in groups:
            add(question if add in (_pair, _do, _given, _population) else subparser)
        return question

    on_file = (_system, _reading, _resampling, _output)
    flow = command(
        "flow", "the causal flow from a source to a target", _pair, _do, _population, *on_file
    )
    flow.add_argument("--by-state", action="store_true", help="the flow at each imposed state")
    flow.add_argument("--sweep-bins", type=int, metavar="N", help="repeat with 2 to N bins")
    flow.add_argument("--through", **_MANY, metavar="NAME", help="only the routes through these")
    flow.add_argument("--avoiding", **_MANY, metavar="NAME", help="only the routes around these")
    flow.add_argument(
        "--source-distribution", **_MANY, metavar="uniform|STATE=P", help="a policy for the source"
    )
    flow.add_argument("--source-sd", type=float, metavar="SD", help="a normal policy, if linear")

    unsampled = (_system, _reading, _output)
    effect = command(
        "effect", "the average effect, in the target's units", _do, _population, *unsampled
    )
    effect.add_argument("--source", nargs=1, required=True, metavar="NAME", help="what is set")
    effect.add_argument(
        "--target",
        nargs=1,
        required=True,
        metavar="NAME",
        help="NAME=STATE gives that state's risk",
    )
    _gaps(effect)

    sensitivity = command(
        "sensitivity", "could a hidden confounder explain the flow?", _pair, _do, *unsampled
    )
    sensitivity.add_argument(
        "--strengths", nargs="+", type=float, metavar="X", help="partial R squared, or odds ratios"
    )
    sensitivity.add_argument(
        "--benchmark", **_MANY, metavar="NAME", help="measured confounders to compare with"
    )
    _gaps(sensitivity)

    attribute = command("attribute", "each cause's share of the flow into a target", *on_file)
    attribute.add_argument("--target", **_MANY, required=True, metavar="NAME")
    attribute.add_argument(
        "--source", "--sources", **_MANY, metavar="NAME", help="default: the target's parents"
    )

    decompose = command(
        "decompose", "two sources' unique, redundant and synergistic flow", _pair, _do, *on_file
    )
    decompose.add_argument("--redundancy", choices=("broja", "min"), default="broja")

    command("capacity", "the most flow that a policy for the source can give", _pair, _do, *on_file)

    compare = command(
        "compare", "flow beside measures of prediction, both ways", _pair, _given, *on_file
    )
    compare.add_argument(
        "--message", **_MANY, metavar="NAME", help="a column constant in each trial"
    )
    compare.add_argument("--sweep-lags", type=int, metavar="N", help="repeat with 1 to N lags")

    command("information", "the mutual information of two variables", _pair, _given, *on_file)

    transfer = command("transfer", "the transfer entropy between series", _pair, _given, *on_file)
    transfer.add_argument("--source-history", type=int, metavar="N", help="default: --lags")
    transfer.add_argument("--target-history", type=int, metavar="N", help="default: --lags")
    transfer.add_argument(
        "--delay", type=int, default=1, metavar="N", help="the source's first lag"
    )
    transfer.add_argument("--theiler", type=int, default=0, metavar="N", help="the Theiler window")

    granger = command("granger", "the Granger causality between series", _pair, _given, *on_file)
    granger.add_argument("--pooled", action="store_true", help="one model for many short trials")
    granger.add_argument(
        "--plain", action="store_true", help="the textbook F test, whatever the checks say"
    )

    pairwise = command("pairwise", "one measure between all pairs", *on_file)
    pairwise.add_argument(
        "--measure", choices=(*_MEASURES, "spectral_granger"), default=_MEASURES[0]
    )
    pairwise.add_argument("--conditional", action="store_true", help="rule out indirect routes")

    command("edges", "the direct flow, total flow and strength of each edge", *on_file)

    discover = command("discover", "which series drives which, and at what lag", *on_file)
    discover.add_argument(
        "--max-lag", type=int, metavar="N", help="default: from the data, 5 to 31"
    )
    discover.add_argument(
        "--alpha", type=float, default=0.05, help="the false-discovery rate; default %(default)s"
    )
    discover.add_argument("--save-graph", metavar="FILE", help="write the graph, for --graph")

    on_pair = (_pair, _do, _given, *on_file)
    delays = command("delays", "a measure at each delay, and its peak", *on_pair)
    delays.add_argument("--min-delay", type=int, default=1, metavar="N", help="default: 1")
    delays.add_argument("--max-delay", type=int, default=20, metavar="N", help="default: 20")
    windows = command("windows", "a measure over time, and whether it changes", *on_pair)
    windows.add_argument("--width", type=int, required=True, metavar="N", help="a window's steps")
    windows.add_argument("--step", type=int, metavar="N", help="between windows; default: --width")
    contrast = command("contrast", "whether a measure differs between groups", *on_pair)
    contrast.add_argument("--by", required=True, metavar="COLUMN", help="names each row's group")
    for question in (delays, windows, contrast):
        question.add_argument("--measure", choices=_MEASURES, default=_MEASURES[0])

    message = command("message", "when signals carry information about a message", _given, *on_file)
    message.add_argument(
        "--message", **_MANY, required=True, metavar="NAME", help="constant in each trial"
    )
    message.add_argument("--signal", **_MANY, metavar="NAME", help="default: search all signals")
    message.add_argument("--max-given", type=int, metavar="N", help="the largest subset to search")

    spectrum = command("spectrum", "Granger causality by frequency", _pair, _given, *on_file)
    for question in (spectrum, pairwise):
        question.add_argument("--sampling-rate", type=float, metavar="HZ", help="steps a second")
        question.add_argument("--bands", **_MANY, metavar="NAME=LOW:HIGH", help="totals to give")
    feature = command("feature", "the transfer that is about a message", _pair, *on_file)
    feature.add_argument(
        "--message", **_MANY, required=True, metavar="NAME", help="constant in each trial"
    )
    feature.add_argument("--max-delay", type=int, metavar="N", help="default: a third of a trial")
    feature.add_argument("--by-delay", action="store_true", help="a row for each time and delay")

    command("check", "test what the graph implies against the data", *on_file)

    identify = command("identify", "the formula for an effect, from a graph alone")
    identify.add_argument(
        "graph_file", nargs="?", metavar="GRAPH", help="a file, or the graph typed"
    )
    identify.add_argument("--graph", help="the same, as an option")
    identify.add_argument("--target", **_MANY, required=True, metavar="NAME")
    identify.add_argument(
        "--do", "--source", **_MANY, metavar="NAME", help="the variables that are set"
    )
    identify.add_argument("--latex", action="store_true", help="print LaTeX")
    identify.add_argument("--json", action="store_true", help="print JSON")
    identify.add_argument("--plot", metavar="FILE", help="draw the graph: .png, .svg or .pdf")

    report = command(
        "report",
        "write one self-contained HTML page",
        _do,
        _population,
        _system,
        _reading,
        _resampling,
    )
    report.add_argument("--source", **_MANY, metavar="NAME")
    report.add_argument("--target", **_MANY, metavar="NAME")
    report.add_argument(
        "-o",
        "--output",
        "--out",
        metavar="FILE",
        help="default: report.html, or report-2.html if that exists",
    )
    report.add_argument("--plot", metavar="FILE", help="also save the page's last picture")

    command("reproduce", "recompute every number in the two papers", _output)
    return parser


def _whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number from 0, not {text!r}")
    return int(text)


def _pair(group: _Options) -> None:
    group.add_argument(
        "--source", **_MANY, required=True, metavar="NAME", help="one name or several"
    )
    group.add_argument(
        "--target", **_MANY, required=True, metavar="NAME", help="X[-1] is a lag of X"
    )


def _do(group: _Options) -> None:
    group.add_argument("--do", **_MANY, metavar="NAME", help="impose these; NAME=STATE fixes one")


def _population(group: _Options) -> None:
    group.add_argument(
        "--among",
        **_MANY,
        metavar="overlap|treated|NAME=STATE",
        help="ask about some of the rows; NAME=LOW:HIGH is a range",
    )
    group.add_argument(
        "--overlap-plot", metavar="FILE", help="draw the overlap, even if the answer is refused"
    )


def _given(group: _Options) -> None:
    group.add_argument("--given", **_MANY, metavar="NAME", help="take these as known")


def _system(parser: _Options) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a table, a model (.bif, .json), or - for stdin"
    )
    add = parser.add_argument_group("the graph and the rows").add_argument
    add("--graph", help="a graph file, or edges such as 'Z -> X -> Y; Z -> Y'")
    add("--learn-graph", action="store_true", help="learn the graph from the data")
    add("--weights", metavar="COLUMN", help="how many observations each row stands for")
    add("--weight-type", choices=("frequency", "survey"), help="needed if the rows are individuals")
    add("--cluster", metavar="COLUMN", help="the groups that were sampled or assigned together")
    add("--strata", metavar="COLUMN", help="the strata within which they were sampled")
    add("--regime", metavar="COLUMN", help="the variables that an experiment set in each row")
    add("--regime-positions", action="store_true", help="--regime holds column numbers; 0 is none")
    add("--rows", metavar="[FIRST:]LAST", help="use only these rows, counted from 1")
    add("--where", **_MANY, metavar="COLUMN=VALUE", help="use only the rows with these values")
    add(
        "--use",
        **_MANY,
        metavar="COLUMN",
        help="without a graph: the variables, if not all columns",
    )

    add = parser.add_argument_group("time series (any of these makes the table one)").add_argument
    add("--lags", metavar="auto|N|aic|bic", help="how far back a cause may lie; default auto")
    add(
        "--time-effects",
        **_MANY,
        metavar="auto|none|TERM",
        help="held fixed: periods, trend, shifts, day, week, month, year, levels, response",
    )
    add("--time", **_MANY, metavar="COLUMN", help="what orders the rows, such as: year month")
    add("--trial", **_MANY, metavar="COLUMN", help="what splits the rows into trials")
    add("--subject", metavar="COLUMN", help="fit each subject, and infer about their population")

    add = parser.add_argument_group("the estimator").add_argument
    add(
        "--estimator",
        default="auto",
        choices=("auto", "discrete", "gaussian", "copula", "nonlinear"),
    )
    add("--bins", **_MANY, metavar="[COLUMN=]N|EDGES", help="such as 4, or age=30,50,70")
    add("--discrete", **_MANY, metavar="COLUMN", help="treat these columns as states")
    add("--continuous", **_MANY, metavar="COLUMN", help="treat these columns as measurements")


def _reading(parser: _Options) -> None:
    add = parser.add_argument_group("reading the table").add_argument
    add("--columns", **_MANY, metavar="NAME", help="the column names of a file without a header")
    add("--rename", **_MANY, metavar="OLD=NEW", help="give columns the graph's names")
    add("--missing", **_MANY, metavar="CODE", help="values that mean missing, such as -200")
    add("--keep", **_MANY, metavar="LABEL", help="real values that look missing, such as NA")
    add("--text", **_MANY, metavar="COLUMN", help="read these columns as labels")
    add("--floats", **_MANY, metavar="COLUMN", help="read these columns as floats")
    add("--skip", **_MANY, metavar="LINE", help="lines to leave out, counted from 1")
    for flag, name, value, meaning in [
        ("--header", "header", True, "the first row holds names"),
        ("--no-header", "header", False, "it holds data"),
        ("--dayfirst", "dayfirst", True, "01/02/2024 is in February"),
        ("--monthfirst", "dayfirst", False, "it is in January"),
        ("--ignore-case", "ignore_case", True, "labels Aa and aa are one"),
        ("--match-case", "ignore_case", False, "they are two"),
    ]:
        add(flag, dest=name, action="store_const", const=value, help=meaning)
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--separator", metavar="CHARACTER", help="what lies between cells")
    add("--encoding", help="the text encoding, such as cp1252")
    add("--sheet", help="an Excel sheet by name or number, or a data frame of an R workspace")
    add("--stream", action="store_true", help="read in pieces, as is done for a large file")


def _resampling(parser: _Options) -> None:
    add = (group := parser.add_argument_group("uncertainty")).add_argument
    add(
        "--resamples",
        "--n-resamples",
        type=int,
        metavar="N",
        help="0 skips bias, interval and test",
    )
    add("--seed", type=_whole, default=0, help="default: %(default)s")
    add("--jobs", type=int, metavar="N", help="workers; -1 for all cores")
    _gaps(group)


def _gaps(group: _Options) -> None:
    group.add_argument(
        "--max-unsupported",
        type=float,
        metavar="SHARE",
        help="the share that may rest on gaps; default 0.05",
    )


def _output(parser: _Options) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--json", action="store_true", help="print JSON")
    add("-o", "--output", metavar="FILE", help="write the answer: .csv or .json")
    add("--plot", metavar="FILE", help="draw the answer: .png, .svg or .pdf")
