"""Ay and Polani's causal information flow."""

from __future__ import annotations

from typing import Any

from ..queries import MAX_UNSUPPORTED, Options, Seed
from ..systems.conversion import as_system
from ..variables import Names
from .result import Result


def information_flow(
    system: Any,
    source: Names,
    target: Names,
    *,
    do: Names = (),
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
    n_resamples
        Draws for the bias, interval and test. None picks a number; 0 skips them.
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
    """
    system = as_system(system)
    query = system.query(source, target, do, causal=True)
    options = Options(n_resamples, rng, max_unsupported, n_jobs)
    return Result.of("information_flow", query, system.information(query, options))
