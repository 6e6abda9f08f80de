"""The figures of the two papers. Each computes its table unless it is given one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import papers
from . import style
from .style import BLUE, COLOURS, FONT_SIZE, GREY, INK, MARKERS, VERMILION

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def example_7(table: pd.DataFrame | None = None, *, ax: Axes | None = None) -> Axes:
    """Ay and Polani's flow and transfer entropy against beta, from `papers.example_7_curves`.

    Parameters
    ----------
    table
        The table from `papers.example_7_curves`; computed by default.
    ax
        The Axes to draw in; new ones by default.

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, Example 7.

    Examples
    --------
    >>> from pgmpy_infoflow.plot import papers
    >>> papers.example_7().get_ylabel()
    'bits from Y to X'
    """
    table = papers.example_7_curves() if table is None else table
    style.require_table(table, ["information_flow", "transfer_entropy"], "example_7_curves")
    ax = style.axes(ax, 5, 4.2)
    looks = {"information_flow": (BLUE, "-"), "transfer_entropy": (VERMILION, "--")}
    entries: list[style.Entry] = []
    for column, (colour, dashes) in looks.items():
        (line,) = ax.plot(table.index, table[column], color=colour, linestyle=dashes)
        entries.append((line, column.replace("_", " ")))
    ax.set(xlabel="inverse temperature β", ylabel="bits from Y to X")
    return _finish(ax, "Example 7: flow grows while transfer entropy fades", entries)


def figure_1b(table: pd.DataFrame | None = None, *, ax: Axes | None = None) -> Axes:
    """Granger influence against the noise ratio, with its null, from `papers.figure_1b`.

    Parameters
    ----------
    table
        The table from `papers.figure_1b`; computed by default.
    ax
        The Axes to draw in; new ones by default.

    References
    ----------
    Differentiating Granger causal influence and stimulus-related information flow (anonymous
    manuscript), Figure 1b.

    Examples
    --------
    >>> from pgmpy_infoflow.plot import papers
    >>> import pgmpy_infoflow as pif
    >>> papers.figure_1b(pif.papers.figure_1b([0.1])).get_xlabel()
    'feedback noise / forward noise'
    """
    table = papers.figure_1b() if table is None else table
    style.require_table(table, ["ratio", "influence", "null"], "figure_1b")
    ax = style.axes(ax, 5.5, 4.2)
    ratios = np.unique(table["ratio"])
    entries: list[style.Entry] = []
    for kind, ((source, target), rows) in enumerate(table.groupby(["source", "target"])):
        at = np.searchsorted(ratios, rows["ratio"]) + 0.36 * (kind - 0.5)
        before = len(ax.collections)
        ax.violinplot(list(rows["null"]), at, widths=0.34, showextrema=False)
        for body in ax.collections[before:]:
            body.set(facecolor=COLOURS[kind], alpha=0.35)
        look: style.Look = {"color": COLOURS[kind], "marker": MARKERS[kind], "markersize": 4}
        bars = ax.errorbar(at, rows["influence"], rows["standard_error"], ls="none", **look)
        entries.append((bars, f"{source.title()} → {target.title()}"))
    entries.append((style.key(GREY, linewidth=7, alpha=0.5), "trials permuted"))
    ax.set_xticks(range(len(ratios)), [f"{ratio:g}" for ratio in ratios])
    ax.set_yscale("log")
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_yticks([tick for tick in (0.1, 0.2, 0.5, 1, 2, 5) if tick < ax.get_ylim()[1]])
    ax.minorticks_off()
    ax.set(xlabel="feedback noise / forward noise", ylabel="mean influence ± standard error")
    return _finish(ax, "Figure 1b: Granger causality points from Bob to Alice", entries)


def figure_1c(table: pd.DataFrame | None = None, *, ax: Axes | None = None) -> Axes:
    """Information about the message at each step, estimated and exact, from `papers.figure_1c`.

    Parameters
    ----------
    table
        The table from `papers.figure_1c`; computed by default.
    ax
        The Axes to draw in; new ones by default.

    References
    ----------
    Differentiating Granger causal influence and stimulus-related information flow (anonymous
    manuscript), Figure 1c.

    Examples
    --------
    >>> from pgmpy_infoflow.plot import papers
    >>> papers.figure_1c().get_xlabel()
    'step'
    """
    table = papers.figure_1c() if table is None else table
    style.require_table(table, ["curve", "time", "bits", "exact"], "figure_1c")
    ax = style.axes(ax, 5.5, 4.2)
    entries: list[style.Entry] = []
    for colour, (curve, rows) in zip(COLOURS, table.groupby("curve", sort=False), strict=False):
        bits, low, high, exact = (
            style.finite(style.floats(rows, column)) for column in ("bits", "low", "high", "exact")
        )
        ax.fill_between(rows["time"], low, high, color=colour, alpha=0.2, linewidth=0)
        entries.append((ax.plot(rows["time"], bits, color=colour)[0], curve.replace("theta", "θ")))
        ax.plot(rows["time"], exact, color=INK, linestyle=":", linewidth=1)
    entries.append((style.key(linestyle=":"), "exact"))
    ax.set(xlabel="step", ylabel="bits, with 95% intervals")
    return _finish(ax, "Figure 1c: the message moves from Alice to Bob", entries)


def figures() -> Figure:
    """One Figure with all three.

    Examples
    --------
    >>> from pgmpy_infoflow.plot import papers
    >>> len(papers.figures().axes)  # doctest: +SKIP
    3
    """
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 3, figsize=(15, 4.6), layout="constrained")
    for draw, ax in zip((example_7, figure_1b, figure_1c), axes, strict=True):
        draw(ax=ax)
    return figure


def _finish(ax: Axes, title: str, entries: list[style.Entry]) -> Axes:
    ax.set_title(title, fontsize=FONT_SIZE + 1.5)
    style.legend(ax, entries, below=True, ncols=2)
    return ax
