"""Ay and Polani's causal information flow."""

from __future__ import annotations

from dataclasses import replace
from functools import cache, partial

from ..queries import MAX_UNSUPPORTED, Among, Options, Seed
from ..systems.conversion import SystemLike, as_system
from ..variables import Names
from .average import effect_in_words, population_query
from .result import Result


def information_flow(
    system: SystemLike,
    source: Names,
    target: Names,
    *,
    do: Names = (),
    among: Among = None,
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
        If hidden causes leave the flow open.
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
    system = as_system(system)
    query = population_query(system, source, target, do, among)
    options = Options(n_resamples, rng, max_unsupported, n_jobs)
    found = system.information(query, options)
    # The effect takes a fit of its own, so it waits until the result is printed.
    line = cache(partial(effect_in_words, system, query, options))
    return Result.of("information_flow", query, replace(found, effect_line=line))
