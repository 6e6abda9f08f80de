"""Estimates beside one another, and beside their null."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..measures.result import Result
from ..measures.rows import FIGURES
from ..measures.wording import capitalised, ordinary_name
from ..queries import LEVEL
from ..rounding import p_is
from ..variables import Names, describe_states
from . import style
from .fonts import in_any_script
from .style import COLOURS, GREY, LITERAL, MARKERS, PALE, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_ROWS = 30  # as many as fit on a page
_key = partial(style.marker_key, linestyle="none")


def measure_name(measure: str) -> str:
    return capitalised(ordinary_name(measure))


def direction(source: Names, target: Names) -> str:
    return " → ".join(style.wrapped(style.name_of(end), 60, 1) for end in (source, target))


@in_any_script
def comparison(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table from `compare`: each measure in each direction, with its interval.

    Parameters
    ----------
    table
        The table from `compare`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> series = pif.TimeSeries.from_arrays(np.random.default_rng(0).integers(2, size=(200, 2)))
    >>> pif.plot.comparison(pif.compare(series, 0, 1)).get_xlabel()
    'bits, with 95% intervals'
    """
    style.require_table(table, ["measure", "source", "target", "bits"], "compare")
    measures = list(dict.fromkeys(table["measure"]))
    table = table.iloc[np.argsort([measures.index(m) for m in table["measure"]], kind="stable")]
    group = np.array([measures.index(measure) for measure in table["measure"]])
    pairs = [direction(*pair) for pair in zip(table["source"], table["target"], strict=True)]
    ways = list(dict.fromkeys(pairs))
    texts = [style.wrapped(way, 64, 3) for way in ways]
    y = np.arange(len(table)) + 0.7 * group
    ax = style.axes(ax, 7, 1.2 + 0.27 * y[-1] + (len(ways) + 1) * style.inches(texts)[1])
    _rows(ax, y, table, [ways.index(pair) for pair in pairs])
    centres = [y[group == k].mean() for k in range(len(measures))]
    ax.set_yticks(centres, [style.wrapped(measure_name(m), 22) for m in measures], **LITERAL)
    for line in y[1:][np.diff(group) > 0]:
        ax.axhline(line - 0.85, color=PALE, linewidth=0.8)
    entries = [(_key(k), text) for k, text in enumerate(texts)]
    if (style.floats(table, "p_value") > LEVEL).any():
        entries.append((_key(0, color=GREY, markerfacecolor="white"), f"open: p > {LEVEL}"))
    style.legend(ax, entries, below=True, ncols=3 if style.inches(texts)[0] < 1.3 else 1)
    return ax


@in_any_script
def estimate(result: Result, *, by_state: bool = True, ax: Axes | None = None) -> Axes:
    """Draw one result with its interval, above its value in each imposed or given state.

    Parameters
    ----------
    result
        The answer to a flow or another single question.
    by_state
        Whether to add a row for each state.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> flow = pif.information_flow(pif.papers.example_3(), "W", "Z", do="Y")
    >>> pif.plot.estimate(flow).get_title()
    'Information flow I(W -> Z | do(Y))'
    """
    _require_result(result)
    low, high = result.interval or (np.nan, np.nan)
    table = pd.DataFrame({"bits": [result.bits], "low": low, "high": high})
    names, note = ["estimate" if result.n_samples else "exact value"], ""
    if by_state and result.condition and not result.fixed and result.state_table is not None:
        states = result.by_state()
        if len(states) > MAX_ROWS:
            note = f"; the {MAX_ROWS} likeliest of {len(states):,} states"
            states = states.nlargest(MAX_ROWS, "probability")
        names = ["all states", *_state_names(states)]
        table = pd.concat([table, states.filter(["bits", "low", "high"])], ignore_index=True)
    ax = named_rows(ax, names, table, [0] + [1] * (len(table) - 1))
    if len(table) > 1:
        ax.axhline(0.5, color=PALE, linewidth=0.8)
    ax.set_xlabel(style.wrapped(ax.get_xlabel() + note, 70))
    style.titled(ax, result.title)
    return ax


def _state_names(states: pd.DataFrame) -> list[str]:
    shares = states["probability"]
    states = states.drop(columns=["probability", "raw_bits", *FIGURES], errors="ignore")
    states = states if len(states.columns) else states.index.to_frame(index=False)
    return [
        f"{describe_states(row)} ({share:.0%})"
        for row, share in zip(states.to_dict("records"), shares, strict=True)
    ]


@in_any_script
def check(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table from `check_graph`: how far the data are from each claim of the graph.

    Parameters
    ----------
    table
        The table from `check_graph`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> counts = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [80, 20, 50, 50]})
    >>> import networkx as nx
    >>> apart = pif.Observations(counts, nx.DiGraph({"x": [], "y": []}), weights="n")
    >>> pif.plot.check(pif.check_graph(apart)).get_title()
    'The data contradict 1 of 1 implications'
    """
    style.require_table(table, ["implication", "bits", "contradicted"], "check_graph")
    failed = table["contradicted"].astype("boolean").fillna(False).to_numpy(bool)
    order = np.lexsort([-np.nan_to_num(style.floats(table, "bits"), nan=-1), ~failed])
    order = order[: np.clip(failed.sum(), MAX_ROWS // 2, MAX_ROWS)]
    shown = table.assign(p_value=1.0 * ~failed).iloc[order]  # Open what is not contradicted.
    names = [str(text) for text in shown["implication"]]
    ax = named_rows(ax, names, shown, failed[order].astype(int).tolist(), 0.3)
    ax.set_xlabel("bits, where the graph implies 0")
    title = f"The data contradict {failed.sum():,} of {len(table):,} implications"
    style.titled(ax, title + f"; {len(order)} are shown" * (len(table) > len(order)))
    entries = [(_key(1), "contradicted"), (_key(0, markerfacecolor="white"), "not contradicted")]
    style.legend(ax, entries, below=True, ncols=2)
    return ax


@in_any_script
def null(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the uncorrected estimate against the values that chance alone gives.

    Parameters
    ----------
    result
        An answer from data, with its test.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> counts = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [80, 20, 50, 50]})
    >>> flow = pif.information_flow(pif.Observations(counts, [("x", "y")], weights="n"), "x", "y")
    >>> pif.plot.null(flow).get_ylabel()
    'draws'
    """
    _require_result(result)
    if result.null is None or not np.isfinite(result.null).any():
        raise InfoFlowError(
            "this result has no null draws to plot: it is exact, its test is a formula, or "
            "n_resamples was 0. Use plot.estimate for it."
        )
    draws = np.asarray(getattr(result, "null_bits", result.null), float)
    draws = draws[np.isfinite(draws)]
    ax = style.axes(ax, 6.4, 3.8)
    low, high = draws.min(), draws.max()
    reach = np.ptp([low, high, result.raw_bits if np.isfinite(result.raw_bits) else 0]) or 1
    # Bars stay visible when the estimate lies far out.
    n_bins = int(np.clip(120 * (high - low) / reach, 1, 30))
    edges = np.linspace(low, max(high, low + reach / 120), n_bins + 1)
    ax.hist(draws, edges.tolist(), color=GREY)
    if np.isfinite(result.raw_bits):
        ax.axvline(result.raw_bits, color=VERMILION, linewidth=2)
    seen = f"observed: {style.number(result.raw_bits)}"
    seen += "" if result.p_value is None else f" ({p_is(result.p_value)})"
    entries = [
        (style.key(GREY, linewidth=7), f"{len(draws):,} null draws"),
        (style.key(VERMILION, linewidth=2), seen),
    ]
    ax.set(xlabel="bits, before the correction for bias", ylabel="draws")
    ax.locator_params(axis="x", nbins=6)
    style.legend(ax, entries, below=True, ncols=2)
    style.titled(ax, result.title)
    return ax


def _require_result(result: object) -> None:
    if not isinstance(result, Result):
        raise InfoFlowError(f"this picture takes a Result, not {type(result).__name__}")


def named_rows(
    ax: Axes | None,
    names: list[str],
    table: pd.DataFrame,
    kinds: Sequence[int] = (),
    footer: float = 0,
) -> Axes:
    names = [style.wrapped(name, 48, 3) for name in names]
    width, height = style.inches(names)
    shown = min(len(names), style.MOST_TICKS)
    ax = style.axes(ax, 5.6 + width, 1.2 + footer + (height + 0.1) * shown)
    _rows(ax, np.arange(len(names)), table, kinds or [0] * len(names))
    style.name_rows(ax, names)
    return ax


def _rows(ax: Axes, y: np.ndarray, table: pd.DataFrame, kinds: Sequence[int]) -> None:
    """A point and an interval per row, with its number. An open point may be zero."""
    is_open = style.floats(table, "p_value") > LEVEL
    bits, low, high = (style.floats(table, column) for column in ("bits", "low", "high"))
    values = np.r_[bits, low, high]
    right = 1.08 * style.largest(values)
    left = np.min(values[np.isfinite(values)], initial=0) - 0.03 * right
    ax.axvline(0, color=GREY, linewidth=0.8)
    for row, kind in enumerate(kinds):
        colour = COLOURS[kind % 6]
        ax.plot(np.clip([low[row], high[row]], left, right), [y[row]] * 2, color=colour)
        ax.plot(
            np.clip(bits[row], left, right),
            y[row],
            marker=">" if bits[row] == np.inf else MARKERS[kind % 6],
            color=colour,
            markerfacecolor="white" if is_open[row] else colour,
            clip_on=bool(np.isnan(bits[row])),
        )
        if row % style.tick_step(len(y)) == 0:
            style.in_margin(ax, y[row], style.number(bits[row], (low[row], high[row])))
    ax.set_xlim(left, right)
    ax.set_xlabel(style.bits_axis(table))
    style.as_rows(ax, y[-1])
