"""How much of a flow a confounder that nobody measured could explain."""

from __future__ import annotations

import math
from collections.abc import Iterable
from numbers import Real

import numpy as np
import pandas as pd

from ..design.interventions import with_natural_source
from ..design.sample import Sample
from ..errors import InfoFlowError
from ..estimators import choice
from ..estimators.linear.kernels import LinearModel
from ..queries import MAX_UNSUPPORTED, Options, Query
from ..systems.linear_sensitivity import LinearSensitivity
from ..systems.observations import Observations
from ..systems.odds_sensitivity import OddsSensitivity, in_quarters
from ..variables import Group, Name, Names, as_group, label, labels, require_known, without

# By default there are this many strengths, up to half as far again as the robustness, and at least
# as far as a modest confounder: one that explains a twentieth of each, or adds half to the odds.
_N_STRENGTHS, _PAST = 10, 1.5
# Defaults reach at least a confounder as strong as an ordinary covariate.
_MODEST_SHARE, _MODEST_ODDS = 0.05, 1.5
# Defaults stop short of a confounder that explains everything.
_LARGEST_SHARE, _LARGEST_ODDS = 0.99, 100.0

Analysis = LinearSensitivity | OddsSensitivity


def sensitivity(
    observations: Observations,
    source: Name,
    target: Name,
    *,
    do: Names = (),
    strengths: Iterable[float] | float | None = None,
    benchmark: Names = None,
    max_unsupported: float = MAX_UNSUPPORTED,
) -> pd.DataFrame:
    """The range of the flow if a hidden cause of a given strength confounds source and target.

    Parameters
    ----------
    observations
        Rows whose graph identifies the flow by back-door adjustment.
    source, target
        One variable each.
    strengths
        With a linear fit, the confounder's partial R squared with both, from 0 to below 1.
        Otherwise, for a discrete source, the most that it multiplies the source's odds, from 1.
    benchmark
        Measured confounders. Each adds a row for a hidden one that is as strong.
    do, max_unsupported
        As in `information_flow`.

    Returns
    -------
    DataFrame
        A row per `strength`: the estimated range `least` to `most` in bits, and `low` to `high`,
        which allows for sampling error too. `attrs["robustness"]` is the strength that takes the
        flow to zero, `attrs["robustness_significant"]` the one that takes its significance, and
        `attrs["summary"]` says so in a sentence. `attrs["scale"]` names the strength, and
        `attrs["benchmark"]` holds that of each benchmark.

    References
    ----------
    Cinelli and Hazlett (2020), Making sense of sensitivity: extending omitted variable bias.
    Tan (2006), A distributional approach for causal inference using propensity scores.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> counts = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [80, 20, 50, 50]})
    >>> table = pif.sensitivity(pif.Observations(counts, [("x", "y")], weights="n"), "x", "y")
    >>> round(table.attrs["robustness"], 1)
    2.5
    """
    if not isinstance(observations, Observations):
        raise InfoFlowError("sensitivity asks what the rows leave out, so it needs Observations")
    query = observations.query(source, target, do, causal=True)
    if len(query.source + query.target) > 2:
        raise InfoFlowError("sensitivity takes one source and one target")
    names = as_group(observations.listed(benchmark))
    analysis = _analysis(observations, query, names, Options(max_unsupported=max_unsupported))
    robustness, marks = analysis.robustness(), {name: analysis.benchmark((name,)) for name in names}
    chosen = _default(analysis, robustness) if strengths is None else _checked(analysis, strengths)
    rows = [(strength, "") for strength in chosen]
    rows += [(strength, f"as strong as {label(name)}") for name, strength in marks.items()]
    table = pd.DataFrame(
        [(s, *analysis.range_at(s), note) for s, note in sorted(rows)],
        columns=["strength", "low", "high", "least", "most", "note"],
    )
    significant = analysis.robustness_significant(robustness)
    table = table if marks else table.drop(columns="note")
    table.attrs.update(
        scale=analysis.scale,
        robustness=robustness,
        robustness_significant=significant,
        benchmark=marks,
        summary=_sentence(analysis, query, robustness, significant, marks),
    )
    return table


def _analysis(system: Observations, query: Query, benchmark: Group, options: Options) -> Analysis:
    system.graph.require_directed("sensitivity")
    plan, design = next(system.analyses(query), (None, None))
    if plan is None or design is None:
        raise InfoFlowError(f"the graph assumes that {query} is zero, so no confounder explains it")
    if plan.tested is None or plan.regimes or plan.tested.under:
        raise InfoFlowError(
            f"sensitivity needs back-door adjustment on observed rows, and {query} has none"
        )
    later = system.graph.descendants(query.source)
    require_known(benchmark, without(plan.strata, later), "a confounder that is adjusted for")
    data, estimator = design.data, system.estimator
    is_discrete = isinstance(data, Sample) and data.columns[query.source[0]].is_discrete
    if is_discrete and not choice.is_gaussian(estimator, plan, design):
        best = system.best_fit(
            query, iter([with_natural_source(plan, design)]), options, choice.fit_table
        )
        assert best is not None
        coarse, plan, design = best
        if coarse.entropy is None:
            coarse = choice.fit_table(
                estimator, plan, in_quarters(design, query.target[0]), options
            )
        return OddsSensitivity(*best, coarse)
    best = system.best_fit(query, iter([(plan, design)]), options, choice.fit_gaussian_if_close)
    assert best is not None
    if not isinstance(best[0].model, LinearModel):
        raise InfoFlowError(
            f"sensitivity needs a linear fit or a discrete source, and {labels(query.source)} has "
            'neither. Assume estimator="gaussian" or "copula", or cut it into bins.'
        )
    return LinearSensitivity(*best, tuple(name for name in query.condition if name in later))


def _default(analysis: Analysis, robustness: float) -> list[float]:
    if isinstance(analysis, LinearSensitivity):
        last = np.clip(_PAST * robustness, _MODEST_SHARE, _LARGEST_SHARE)
        return sorted({float(f"{s:.2g}") for s in np.linspace(0, last, _N_STRENGTHS)})
    last = np.clip(robustness**_PAST, _MODEST_ODDS, _LARGEST_ODDS)
    return sorted({float(f"{s:.3g}") for s in np.geomspace(1, last, _N_STRENGTHS)})


def _checked(analysis: Analysis, strengths: Iterable[float] | float) -> list[float]:
    listed = list(strengths) if isinstance(strengths, Iterable) else [strengths]
    least, most = analysis.limits
    for strength in listed or [math.nan]:
        if not isinstance(strength, Real) or not least <= float(strength) < most:
            span = "from 1" if math.isinf(most) else "from 0 to below 1"
            raise InfoFlowError(
                f"with this fit a strength is the {analysis.scale}, {span}, and not {strength!r}"
            )
    return [*map(float, listed)]


def _sentence(
    analysis: Analysis,
    query: Query,
    robustness: float,
    significant: float,
    marks: dict[Name, float],
) -> str:
    source, target = labels(query.source), labels(query.target)
    if robustness == analysis.limits[0]:
        return f"The rows show no flow from {source} to {target} to explain away."
    if isinstance(analysis, LinearSensitivity):
        shown = "{:.1%}".format
        needed = f"explain {shown(robustness)} of what is left of both {source} and {target}"
    else:
        shown = "{:.3g}".format
        needed = f"change the odds of {source} by a factor of {shown(robustness)}"
    text = f"A hidden confounder would have to {needed} to explain the flow away"
    if math.isinf(robustness):
        text = f"No hidden confounder that leaves {source} some chance explains the flow away"
    if significant == analysis.limits[0]:
        text += ", and it is not significant even without one"
    elif significant < robustness:
        text += f", and {shown(significant)} would take its significance"
    reached = (f"; one as strong as {label(n)} reaches {shown(s)}" for n, s in marks.items())
    return f"{text}{''.join(reached)}."
