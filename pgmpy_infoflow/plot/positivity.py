"""Whether each value of the source occurs among the rows that it is set in."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from ..design import overlap as support
from ..design.overlap import Contrast, Overlap
from ..design.regressions import Regressions
from ..design.sample import Sample
from ..errors import InfoFlowError, TooLargeError
from ..queries import Among
from ..regression.discrete import level_probabilities
from ..systems.observations import Observations
from ..variables import Names, label, labels
from . import style
from .fonts import in_any_script
from .style import BLUE, GREY, LITERAL, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_VALUES = 30  # Each has a lane of its own, and more do not fit on a page.
# More points than this make a blot, and a heavy file.
_MOST_POINTS = 3_000
# Smaller propensities are drawn here, so that a few rows cannot squeeze the rest.
_LEAST_PROPENSITY = 1e-4
_TICKS = (0.0001, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 0.9999)
_ENDS = {_TICKS[0]: "≤", _TICKS[-1]: "≥"}
_SHADE: style.Look = {"color": VERMILION, "alpha": 0.15, "linewidth": 0}


@in_any_script
def overlap(
    observations: Observations,
    source: Names,
    target: Names,
    *,
    do: Names = (),
    among: Among = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how well the confounders leave room for each value of the source.

    A discrete source gets histograms of its propensity, and a continuous one is drawn against its
    prediction. The region that the rows do not support is shaded. The flow need not be answerable.

    Parameters
    ----------
    observations
        The rows and their graph.
    source, target, do, among
        As in `information_flow`. Of several sources, the least supported is drawn.
    ax
        The Axes to draw in; new ones by default.

    References
    ----------
    Rosenbaum and Rubin (1983), The central role of the propensity score, Biometrika 70.

    Examples
    --------
    >>> import numpy as np, pandas as pd, pgmpy_infoflow as pif
    >>> age, chance, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = pd.DataFrame({"age": age, "drug": age > chance, "pain": age + noise})
    >>> edges = [("age", "drug"), ("age", "pain"), ("drug", "pain")]
    >>> pif.plot.overlap(pif.Observations(data, edges), "drug", "pain").get_xlabel()
    'propensity of drug=True'
    """
    if not isinstance(observations, Observations):
        raise InfoFlowError(f"this picture takes Observations, not {type(observations).__name__}")
    observations.graph.require_directed("a picture of the overlap")
    query = observations.causal_query(source, target, do, among)
    if (analysis := next(observations.analyses(query), None)) is None:
        raise InfoFlowError(f"the graph assumes that {query} is zero, so it needs no overlap")
    plan, sample = analysis[0], analysis[1].data
    if not isinstance(sample, Sample):
        raise InfoFlowError("a picture of the overlap needs the rows in memory")
    regressions, population = Regressions(sample), plan.population(sample.regime)
    unadjusted = Contrast(plan.terms[-1], plan.query.source[0], (), ())
    judged = []
    for contrast in [*support.contrasts(plan)] or [unadjusted]:
        rows = plan.counts_for(contrast.term, sample.regime)
        judged.append((contrast, rows, support.overlap(regressions, contrast, rows, population)))
    contrast, rows, found = max(judged, key=lambda item: item[2].unsupported.max())
    if len(regressions.input(contrast.name).levels) == 1:
        raise InfoFlowError(f"{label(contrast.name)} has one value, so there is no overlap to draw")
    if found.ratios is None:
        ax = _against_prediction(ax, regressions, contrast, rows)
    else:
        asked = regressions.weights * (1 if population is None else population)
        ax = _propensities(ax, regressions, contrast, rows, found, asked / asked.sum())
    given = labels(contrast.strata, 4) or "nothing"
    share = f"{found.unsupported.max():.1%} unsupported"
    style.titled(ax, f"Overlap of {label(contrast.name)} given {given}: {share}")
    return ax


def _propensities(
    ax: Axes | None,
    regressions: Regressions,
    contrast: Contrast,
    rows: np.ndarray | None,
    found: Overlap,
    asked: np.ndarray,
) -> Axes:
    """For each value, the rows that have it above a line, and the others below."""
    assert found.ratios is not None
    name, column = label(contrast.name), regressions.sample.columns[contrast.name]
    values = [style.value_of(column.state_of(v)) for v in regressions.input(contrast.name).levels]
    if len(values) > MAX_VALUES:
        raise TooLargeError(
            f"this picture holds {MAX_VALUES} values of {name}, not {len(values):,}"
        )
    model = regressions.propensity(contrast.name, contrast.strata, rows)
    odds = logit(level_probabilities(model).clip(_LEAST_PROPENSITY, 1 - _LEAST_PROPENSITY))
    # With two values, one's propensity is the other's mirror image.
    is_binary = len(values) == 2
    lanes = [1] if is_binary else list(range(len(values)))
    edges = np.linspace(min(odds[lanes].min(), -2.3), max(odds[lanes].max(), 0) + 0.1, 51)
    ax = style.axes(ax, 7, 3.2 + 0.7 * len(lanes))
    for y, level in enumerate(lanes):
        has_value = model.outcome == level
        for chosen, colour, side in ((has_value, BLUE, -0.45), (~has_value, GREY, 0.45)):
            heights = np.histogram(odds[level], edges, weights=model.weights * chosen)[0]
            ax.stairs(
                y + side * heights / heights.max(), edges, baseline=y, fill=True, color=colour
            )
        for lacking in (0, 1) if is_binary else (level,):
            # The unsupported rows are those in which the value is rarest.
            order = np.argsort(found.ratios[lacking])
            order = order[asked[order] > 0]
            gap = odds[level, order[asked[order].cumsum() <= found.unsupported[lacking] + 1e-12]]
            if len(gap):
                ends = (edges[0], gap.max()) if lacking == level else (gap.min(), edges[-1])
                ax.fill_betweenx([y - 0.5, y + 0.5], min(ends) - 0.1, max(ends) + 0.1, **_SHADE)
    reach = edges[-1] - edges[0]
    ticks = [t for t in _TICKS if reach < 8 or t not in (0.25, 0.75)]
    ax.set_xticks(logit(ticks), [_ENDS.get(tick, "") + f"{tick:g}" for tick in ticks])
    ax.set(xlim=(edges[0] - 0.1, edges[-1] + 0.1), ylim=(len(lanes) - 0.5, -0.5))
    names = [style.wrapped(f"{name}={value}", 24, 2) for value in values]
    ax.set_yticks(range(len(lanes) * (not is_binary)), [] if is_binary else names, **LITERAL)
    ax.set_ylabel("rows, scaled to each group's peak")
    of = f"{name}={values[1]}" if is_binary else "each value"
    ax.set_xlabel(style.wrapped(f"propensity of {of}", 70, 1), **LITERAL)
    groups = names[::-1] if is_binary else ["rows with the value", "other rows"]
    keys = [style.key(colour, linewidth=7) for colour in (BLUE, GREY)]
    _legend(ax, [*zip(keys, groups, strict=True)])
    return ax


def _against_prediction(
    ax: Axes | None, regressions: Regressions, contrast: Contrast, rows: np.ndarray | None
) -> Axes:
    full, usual = (
        regressions.propensity(contrast.name, parents, rows)
        for parents in (contrast.strata, contrast.usual)
    )
    own, name = regressions.input(contrast.name), style.wrapped(label(contrast.name), 40, 1)
    spread, whole = (
        np.average(m.scores[0] ** 2, weights=full.weights) ** 0.5 for m in (full, usual)
    )
    limit = support.SEEN_SPREADS * spread + support.CURVE_REACH * whole
    # The regression is on a standard scale, which is one of ranks for a source with outliers.
    centre, scale = (0, 1) if own.has_outliers else (own.values.mean(), own.values.std())
    shown = np.flatnonzero(full.weights)
    shown = shown[:: -(-len(shown) // _MOST_POINTS)]
    predicted, values = (centre + scale * v[shown] for v in (full.predictors[0], full.outcome))
    ax = style.axes(ax, 6, 5)
    ax.plot(predicted, values, ".", color=BLUE, markersize=3, alpha=0.5)
    x, y = np.array(ax.get_xlim()), ax.get_ylim()
    for sign, edge in zip((-1, 1), y, strict=True):
        bound = x + sign * limit * scale
        ax.fill_between(x, bound, edge + sign * (np.ptp(x) + limit * scale), **_SHADE)
    ax.set(xlim=tuple(x), ylim=y)
    unit = " (normal scores)" * own.has_outliers
    ax.set_xlabel(f"predicted {name}{unit}", **LITERAL)
    ax.set_ylabel(name + unit, **LITERAL)
    _legend(ax, [(style.key(BLUE, marker=".", linestyle="none"), "rows")])
    return ax


def _legend(ax: Axes, entries: list[style.Entry]) -> None:
    shade = style.key(VERMILION, alpha=0.15, linewidth=7)
    style.legend(ax, [*entries, (shade, "unsupported")], below=True, ncols=3)
