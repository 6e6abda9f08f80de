"""Ay and Polani's causal information flow."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from ..design.policy import Policy, SourceDistribution
from ..errors import InfoFlowError
from ..graphs.routes import Routes
from ..queries import MAX_UNSUPPORTED, Among, Options, Query, Seed, Sequel
from ..systems.base import System, TimedSystem
from ..systems.conversion import SystemLike, as_system
from ..variables import Names, as_group
from .average import effect_in_words
from .result import Result
from .wording import SHARED_SOURCE


def information_flow(
    system: SystemLike,
    source: Names,
    target: Names,
    *,
    do: Names = (),
    among: Among = None,
    through: Names = (),
    avoiding: Names = (),
    source_distribution: SourceDistribution | None = None,
    n_resamples: int | None = None,
    rng: Seed = 0,
    max_unsupported: float = MAX_UNSUPPORTED,
    n_jobs: int | None = None,
) -> Result:
    """How much setting `source` tells about `target` while `do` is imposed, in bits.

    This is I(A : B | S) of the distribution p(s) p(a | do s) p(b | do a, do s).

    Parameters
    ----------
    system
        A pgmpy model, `Observations`, a `TimeSeries` or a `stationary` chain.
    source, target
        A name, or a list or set of names.
    do
        Names, whose states are averaged over, or a mapping from names to states.
    among
        For `Observations`: "overlap", "treated", or a mapping to states of variables that the
        source does not affect. The flow is then that in this part of the population.
    through, avoiding
        Keep to the routes that pass through any of the first names and none of the second, while
        the other routes get an independent draw of the source (Avin, Shpitser and Pearl 2005). The
        flows along some routes and along the rest need not add up to the total.
    source_distribution
        A policy in place of p(a | do s): "uniform", a dict from states to probabilities, a dict of
        those for each state of `do`, or `scipy.stats.norm(...)` for a linear model.
    n_resamples
        Draws from the null distribution. None picks a number; 0 skips bias, interval and test.
    rng
        A seed or a NumPy generator.
    max_unsupported
        The largest share of the answer that may rest on configurations never seen.
    n_jobs
        Workers for the resamples, as in joblib. The numbers do not depend on it.

    Raises
    ------
    NotIdentifiableError
        If hidden causes leave the flow open, or a recanting witness that along the routes.
    PositivityError
        If more than `max_unsupported` rests on configurations never seen.

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, equation 9.

    Examples
    --------
    In the diamond W -> X, Y -> Z, X predicts Y perfectly and does not drive it.

    >>> import pgmpy_infoflow as pif
    >>> diamond = pif.papers.example_3()
    >>> pif.mutual_information(diamond, "X", "Y").bits, pif.information_flow(diamond, "X", "Y").bits
    (1.0, 0.0)
    """
    system, do = as_system(system).holding(do)
    query = system.causal_query(source, target, do, among)
    options = Options(n_resamples, rng, max_unsupported, n_jobs)
    if as_group(through) or as_group(avoiding):
        if source_distribution is not None:
            raise InfoFlowError("a flow along routes takes the source's own distribution")
        return _along_routes(system, query, through, avoiding, options)
    if source_distribution is not None:
        return _under_policy(system, query, source_distribution, options)
    options = replace(options, sequel=Sequel())
    found = system.information(query, options)
    if isinstance(system, TimedSystem):
        from .shared_source import may_share_a_source  # Tables need not wait for its imports.

        if may_share_a_source(system, query, found):
            found = replace(found, notes=(*found.notes, SHARED_SOURCE))
    # The effect takes a fit of its own, so it waits until the result is printed.
    line = cache(partial(effect_in_words, system, query, options))
    return Result.of("information_flow", query, replace(found, effect_line=line))


def _along_routes(
    system: System, query: Query, through: Names, avoiding: Names, options: Options
) -> Result:
    from ..systems.routes import route_flow

    groups = [as_group(system.listed(names)) for names in (through, avoiding)]
    if isinstance(system, TimedSystem):
        groups = [system.past(names, system.lags) for names in groups]
    routes = Routes(*groups)
    found = route_flow(system, query, routes, options)
    return replace(Result.of("information_flow", query, found), routes=str(routes))


def _under_policy(
    system: System, query: Query, chosen: SourceDistribution, options: Options
) -> Result:
    from ..systems.fitted import policy_law

    policy = Policy(query, chosen)
    fitted = policy_law(system, policy, options)
    found = fitted.estimate(options) if fitted else system.information(query, options)
    return replace(Result.of("information_flow", query, found), source_distribution=policy.shown)
