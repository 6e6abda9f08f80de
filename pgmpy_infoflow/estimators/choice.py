"""The one place that decides which estimator answers a plan."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..design.clusters import has_few_clusters
from ..design.columns import Bins
from ..design.counts import Cells
from ..design.design import Design
from ..design.frame import Typing
from ..design.plan import Plan
from ..design.sample import Sample
from ..errors import InfoFlowError
from ..graphs.formula import Conditional, Formula, Probability, Sum
from ..laws.gaussian import GaussianLaw
from ..laws.law import BITS_PER_NAT
from ..laws.sample import SampleLaw
from ..queries import Options
from ..variables import Group, Name, labels
from .counting import estimator as counting
from .fit import Fit, MeanFit, Settings
from .linear import estimator as linear

if TYPE_CHECKING:
    from .flexible.fitted import FittedPlan

# For each estimator, the kind that it takes every number as, if it does not go by the values.
_NUMBERS = {
    "auto": None,
    "discrete": "discrete",
    "gaussian": "continuous",
    "copula": "continuous",
    "nonlinear": None,
}
LINEAR = tuple(name for name, kind in _NUMBERS.items() if kind == "continuous")
# A regression reads at most this many observations, which is enough for three digits; and fewer,
# down to the second figure, if all the regressions' columns would pass the third.
_MOST_ROWS, _FEWEST_ROWS, _MOST_NUMBERS = 500_000, 5_000, 20_000_000
# Two fits whose flows differ by less than this many standard errors lie in each other's intervals.
_CLOSE = 1.5
# Long histories of a slow series occur in a few bursts each, which counts would take as many rows.
_MOST_COUNTED_LAGS = 2


def typing_for(
    estimator: str,
    bins: Bins | Mapping[Name, Bins] | None = None,
    types: Mapping[Name, str] | None = None,
) -> Typing:
    """How columns are to be read for an estimator."""
    if estimator not in tuple(_NUMBERS):
        raise InfoFlowError(f"estimator must be one of {labels(_NUMBERS)}, not {estimator!r}")
    return Typing(estimator, bins, dict(types or {}), _NUMBERS[estimator], estimator == "copula")


def fit(estimator: str, plan: Plan, design: Design, options: Options) -> Fit:
    """The simplest model that suits the columns, unless `estimator` names one."""
    scored, sample = options.n_resamples != 0, design.data
    if (cells := _cells_to_count(estimator, plan, design)) is not None:
        assert isinstance(sample, Sample)
        return counting.fit(plan, sample, cells)
    if estimator == "copula":
        return linear.fit(plan, linear.ranked(design), scored, "copula")
    if is_linear(estimator, plan, design):
        return linear.fit(plan, design, scored)
    from .flexible import estimator as flexible
    from .neighbours import textbook_fit

    textbook = textbook_fit(plan, design, options)
    if textbook is not None and not scored:
        return textbook
    single = _as_single_rows(plan, replace(design, notes=()))
    found = flexible.fit(plan, single, scored)
    found = replace(found, notes=found.notes + single.notes)
    if textbook is None:
        return found
    return replace(found, textbook_bits=textbook.textbook_bits, local_bits=textbook.local_bits)


def fit_table(estimator: str, plan: Plan, design: Design, options: Options) -> Fit:
    """A fit whose law is a `TableLaw`, which holds the target's distribution at each setting."""
    if counts(estimator, plan, design):
        return fit(estimator, plan, design, options)
    if continuous := _continuous(plan, design):
        raise needs_states(continuous)
    if is_gaussian(estimator, plan, design):
        raise InfoFlowError(
            "this question reads the effect of each state of the source, which a Gaussian law does "
            'not hold. Use estimator="auto", or bins.'
        )
    from .flexible.channel import fit_channel

    return fit_channel(plan, _as_single_rows(plan, design))


def fit_table_or_gaussian(estimator: str, plan: Plan, design: Design, options: Options) -> Fit:
    needs_gaussian = is_gaussian(estimator, plan, design) or _continuous(plan, design)
    if counts(estimator, plan, design) or not needs_gaussian:
        return fit_table(estimator, plan, design, options)
    found = fit_gaussian_if_close(estimator, plan, design, options)
    if not isinstance(found.law, GaussianLaw):
        raise InfoFlowError(
            "this question needs a discrete or a Gaussian law, but the best fit with the "
            f"continuous {labels(_continuous(plan, design))} is not Gaussian. Set bins, or assume "
            'estimator="gaussian" or "copula".'
        )
    return found


def fit_gaussian_if_close(estimator: str, plan: Plan, design: Design, options: Options) -> Fit:
    """The usual fit, or the linear one if what the search added hardly changes the flow."""
    found = fit(estimator, plan, design, options)
    if not isinstance(found.law, SampleLaw):
        return found
    plain = linear.fit(plan, design, options.n_resamples != 0)
    searched, bits = found.law.bits()[0], plain.law.bits()[0]
    error = BITS_PER_NAT * math.sqrt((1 - 4**-bits + 1 / design.data.total) / design.data.total)
    return plain if abs(searched - bits) < _CLOSE * error else found


def fit_normal(estimator: str, plan: Plan, design: Design, options: Options) -> Fit:
    """A linear fit in the source's own units, as a normal policy needs."""
    if not assumes_lines(estimator) or plan.query.source[0] not in _continuous(plan, design):
        raise InfoFlowError('a normal policy needs a continuous source and estimator="gaussian"')
    return fit(estimator, plan, design, options)


def needs_states(names: Group) -> InfoFlowError:
    return InfoFlowError(
        f"this question needs states, but {labels(names)} is continuous. Cut it into bins, fix "
        "it if it is imposed, or give a flow the source_distribution=scipy.stats.norm(...)."
    )


def _continuous(plan: Plan, design: Design) -> Group:
    """The continuous variables among those that are set."""
    data, names = design.data, plan.query.averaged + plan.query.source
    return tuple(
        n for n in names if not isinstance(data, Sample) or not data.columns[n].is_discrete
    )


def fit_means(
    estimator: str, plan: Plan, design: Design, settings: Settings, flow: Fit | None = None
) -> MeanFit:
    """The target's means. The plan's `flow`, if it was fitted, lends its propensity models."""
    cells, sample = _cells_to_count(estimator, plan, design), design.data
    if cells is not None and len(plan.query.source) == 1:
        assert isinstance(sample, Sample)
        return counting.fit_means(plan, sample, cells, settings)
    # Ranks have no units, so the copula's means are the default estimator's.
    if is_linear(estimator, plan, design):
        return linear.fit_means(plan, design, settings)
    from .flexible.means import fit_means as regressed_means

    return regressed_means(_flexible(plan, design, flow), settings)


def _flexible(plan: Plan, design: Design, flow: Fit | None) -> FittedPlan:
    from .flexible.fitted import FittedPlan

    return (flow and flow.flexible) or FittedPlan.of(plan, _as_single_rows(plan, design))


def fit_strength(
    estimator: str, edge: Plan, design: Design, options: Options, flow: Fit | None = None
) -> Fit | float:
    """The strength of an edge, from the plan of its source given the target's other parents."""
    apart = replace(edge, source=Probability(edge.query.source))
    if is_gaussian(estimator, edge, design):
        # In a linear model it is the information that an independent copy of the source carries.
        return fit(estimator, apart, design, options)
    if counts(estimator, apart, design):
        from .counting.effects import causal_strength

        assert isinstance(design.data, Sample)
        return causal_strength(edge, design.data, options)
    from .flexible.estimator import fit_strength as simulated_strength

    return simulated_strength(_flexible(edge, design, flow), options.n_resamples != 0)


def counts(estimator: str, plan: Plan, design: Design) -> bool:
    return _cells_to_count(estimator, plan, design) is not None


def _cells_to_count(estimator: str, plan: Plan, design: Design) -> Cells | None:
    sample, source = design.data, plan.query.source
    if not isinstance(sample, Sample) or estimator in LINEAR:
        return None
    if not all(column.is_discrete for column in sample.columns.values()):
        return None
    if estimator != "discrete" and not design.is_series and has_few_clusters(sample, source):
        return None
    cells = Cells.of(sample)
    # With one given column a regression has nothing to pool, and textbook values are counted.
    is_plain = (
        plan.is_observational and design.is_textbook and (design.is_series or len(plan.strata) < 2)
    )
    if estimator == "discrete" or sample.is_distribution or is_plain or _has_ratio(plan):
        return cells
    if not design.is_textbook and len(plan.strata) > _MOST_COUNTED_LAGS:
        return None
    return cells if counting.has_full_strata(plan, cells) else None


def is_linear(estimator: str, plan: Plan, design: Design) -> bool:
    return assumes_lines(estimator) or not isinstance(design.data, Sample) or _has_ratio(plan)


def is_gaussian(estimator: str, plan: Plan, design: Design) -> bool:
    """Whether the law is Gaussian, in the columns or in their ranks, unless they are counted."""
    return estimator == "copula" or is_linear(estimator, plan, design)


def assumes_lines(estimator: str) -> bool:
    """Whether the user vouches that every effect is linear in the columns' own units."""
    return estimator == "gaussian"


def has_avoidable_gaps(found: Fit) -> bool:
    """Whether another formula may need only configurations that were seen."""
    return bool(found.gaps.unsupported) and found.estimator == counting.NAME


def _has_ratio(plan: Plan) -> bool:
    """Whether a formula divides one sum by another, which only tables and Gaussians can do."""

    def divides(formula: Formula) -> bool:
        if isinstance(formula, Sum):
            return any(map(divides, formula.factors))
        return isinstance(formula, Conditional)

    return any(map(divides, (plan.condition, plan.source, plan.target)))


def _as_single_rows(plan: Plan, design: Design) -> Design:
    """The design with a row for each observation, or for an evenly spaced share of very many."""
    sample, query = design.data, plan.query
    assert isinstance(sample, Sample)
    n_columns = len(plan.variables) * (len(query.source) + len(query.target))
    most = int(np.clip(_MOST_NUMBERS // n_columns, _FEWEST_ROWS, _MOST_ROWS))
    if sample.is_distribution or (sample.frequencies is None and sample.n_rows <= most):
        return design
    frequencies = np.ones(sample.n_rows) if sample.frequencies is None else sample.frequencies
    count = min(round(sample.total), most)
    # A fixed place in each stride could fall in step with the order of the rows.
    places = np.random.default_rng(0).random(count) if sample.total > most else 0.5
    rows = np.searchsorted(frequencies.cumsum(), (np.arange(count) + places) * sample.total / count)
    notes = (f"The regressions read {most:,} evenly spaced observations.",) * (sample.total > most)
    return replace(design, data=replace(sample.take(rows), frequencies=None), notes=notes)
