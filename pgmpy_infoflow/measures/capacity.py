"""The most flow that any policy for the source can give."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np

from ..design.policy import Policy
from ..estimators.fit import Replicates
from ..inference.capacity import infer_capacity
from ..laws.capacity import best_source
from ..laws.law import share_of
from ..laws.table import TableLaw
from ..limits import require_memory
from ..queries import MAX_UNSUPPORTED, Options, Seed
from ..systems.conversion import SystemLike, as_system
from ..systems.fitted import Fitted, policy_law
from ..variables import Group, Names
from .result import Result

# The search leaves traces of probability on the states that the best policy never uses.
_DECIMALS = 9
# Each Newton step holds about this many arrays of its size.
_COPIES = 4


def causal_capacity(
    system: SystemLike,
    source: Names,
    target: Names,
    *,
    do: Names = (),
    n_resamples: int | None = None,
    rng: Seed = 0,
    max_unsupported: float = MAX_UNSUPPORTED,
) -> Result:
    """How much `target` could be steered by `source`: the flow under the best policy, in bits.

    Over several steps of a dynamic network this is empowerment.

    Parameters
    ----------
    source
        One or more discrete variables, which the policy sets together.
    do
        As in `information_flow`. Each state that is averaged over gets its own policy.
    system, target, n_resamples, rng, max_unsupported
        As in `information_flow`.

    Returns
    -------
    Result
        Its `source_distribution` is a best policy, in the form that `information_flow` takes.

    References
    ----------
    Klyubin, Polani and Nehaniv (2005), Empowerment: a universal agent-centric measure of control.

    Examples
    --------
    A channel that loses half its ones is best used with fewer ones than zeros.

    >>> import pgmpy_infoflow as pif
    >>> lossy = pif.papers.markov_chain([0.5, 0.5], [[1, 0], [0.5, 0.5]])
    >>> best = pif.causal_capacity(lossy, ("X", 0), ("X", 1))
    >>> round(best.bits, 6), round(best.source_distribution[1], 6)
    (0.321928, 0.4)
    """
    system, options = as_system(system), Options(n_resamples, rng, max_unsupported)
    query = system.query(source, target, do, causal=True)
    # Any value may turn out best, so positivity is judged under a policy that uses them all.
    fitted = policy_law(system, Policy(query, "uniform"), options)
    if fitted is None:
        return Result.of("causal_capacity", query, system.information(query, options))
    fit, law = fitted.fit, fitted.fit.law
    assert isinstance(law, TableLaw)
    size = law.source.size * sum(law.target.shape[-2:])
    count = options.n_draws(size) if fitted.is_tested(options) else 1
    require_memory(_COPIES * count * size, "this capacity", "Use fewer variables or states")
    best = replace(law, source=best_source(law.target))
    entropy = None if fit.entropy is None else float(best.target_entropy()[0])
    plain = replace(
        fit, law=best, entropy=entropy, states=None, gaps=replace(fit.gaps, bounds=None)
    )
    found = replace(fitted, fit=plain).estimate(Options(n_resamples=0))
    if fitted.is_tested(options):
        replicates = cast(Replicates[TableLaw], fit.replicates())
        # What gaps leave open under the uniform policy is taken to be open under the best.
        raw = best.bits()[0]
        ends = fit.open_range and np.array(fit.open_range()) + raw - law.bits()[0]
        inferred, null = infer_capacity(
            raw,
            replicates,
            fitted.search_weight,
            options.generator(),
            count,
            None if ends is None else (ends[0], ends[1]),
        )
        bits, low, high = np.minimum(
            [inferred.bits, inferred.low, inferred.high], fit.ceiling
        ).tolist()
        found = replace(
            found,
            bits=bits,
            interval=(low, high),
            p_value=float(inferred.p_value),
            null=null.values,
            null_hypothesis="no flow under any policy, by the multiplier bootstrap",
            share=share_of(bits, entropy),
        )
    result = Result.of("causal_capacity", fitted.query, replace(found, bounds=None))
    return replace(result, source_distribution=_policy(fitted, best.source[0]))


def _policy(fitted: Fitted, table: np.ndarray) -> dict[Hashable, object]:
    def keys(names: Group) -> list[Hashable]:
        return [s[0] if len(s) == 1 else s for s in product(*(fitted.states[n] for n in names))]

    query = fitted.query
    rows = [
        dict(zip(keys(query.source), row, strict=True)) for row in table.round(_DECIMALS).tolist()
    ]
    return dict(zip(keys(query.averaged), rows, strict=True)) if query.averaged else rows[0]
