"""Causal effects, and their absence."""

from __future__ import annotations

from ..errors import InfoFlowError
from ..systems.base import TimedSystem, split_condition
from ..systems.conversion import SystemLike, as_system
from ..systems.cpds import Cpd
from ..systems.dynamic import UnrolledNetwork
from ..systems.network import Network
from ..variables import Names, as_group, require_disjoint


def causal_effect(system: SystemLike, target: Names, *, do: Names) -> Cpd:
    """The distribution of `target` when `do` is set by intervention, as a pgmpy CPD.

    Parameters
    ----------
    system
        A pgmpy model, `Observations`, a `TimeSeries` or a `stationary` chain.
    target
        A name, or a list of names. Several discrete targets become one variable whose states are
        tuples; several Gaussian ones give a list of CPDs, each conditional on those before it.
    do
        Names, which become the CPD's evidence, or a mapping from names to the states to set.
        On a series, a bare name is its last `lags` values.

    References
    ----------
    Pearl (2009), Causality, section 3.2.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.causal_effect(pif.papers.example_3(), "Y", do={"X": 0}).values.tolist()
    [0.5, 0.5]
    """
    system = as_system(system)
    outcomes = as_group(system.listed(target))
    causes, fixed = split_condition(system.listed(do))
    if isinstance(system, TimedSystem):
        outcomes = system.past(outcomes, 1, delay=0)
        fixed = {node: fixed[name] for name in fixed for node in system.past((name,), system.lags)}
        causes = system.past(causes, system.lags)
    if not outcomes:
        raise InfoFlowError("the target must name at least one variable")
    require_disjoint(target=outcomes, do=causes)
    return system.effect(outcomes, causes, fixed)


def is_causally_independent(
    model: SystemLike, source: Names, target: Names, do: Names = ()
) -> bool:
    """Whether setting `source` leaves `target` as it is, at every state of `source` and `do`.

    This is Ay and Polani's equation 6. It covers states that never occur, so it can fail where the
    flow is zero, and it needs a model: data cannot show it.

    Parameters
    ----------
    model
        A pgmpy network with its CPDs.
    source, target, do
        As in `information_flow`.

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks, equation 6.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.is_causally_independent(pif.papers.example_3(), "X", "Y")
    True
    """
    system = as_system(model)
    if not isinstance(system, (Network, UnrolledNetwork)):
        raise InfoFlowError(
            "causal independence is a property of a model's mechanisms; from data, read the "
            "p-value and interval of information_flow"
        )
    return system.is_causally_independent(system.query(source, target, do, causal=True))
