"""Accepting pgmpy's models as systems."""

from __future__ import annotations

from typing import Any

from ..errors import InfoFlowError
from ..graphs.conversion import is_pgmpy
from .base import System, TimedSystem
from .discrete_network import DiscreteNetwork
from .dynamic import DynamicNetwork
from .gaussian_network import GaussianNetwork


def as_system(system: Any) -> System:
    """The system itself, or a pgmpy model as one, which serves until the model is edited."""
    if isinstance(system, System):
        return system
    if is_pgmpy(system, "CausalInference"):
        return as_system(system.model)
    if is_pgmpy(system, "DynamicBayesianNetwork"):
        return DynamicNetwork(system)
    if is_pgmpy(system, "LinearGaussianBayesianNetwork"):
        return _network(GaussianNetwork, system)
    # A functional network is a discrete one by inheritance only.
    if is_pgmpy(system, "DiscreteBayesianNetwork") and not is_pgmpy(
        system, "FunctionalBayesianNetwork"
    ):
        return _network(DiscreteNetwork, system)
    raise InfoFlowError(
        f"a {type(system).__name__} is not a system. Give a discrete, linear Gaussian or "
        "dynamic pgmpy network with its CPDs, Observations(data, graph) or TimeSeries(data)."
    )


def as_timed_system(system: Any, measure: str) -> TimedSystem:
    system = as_system(system)
    if not isinstance(system, TimedSystem):
        raise InfoFlowError(
            f"{measure} needs time: give a TimeSeries, a DynamicBayesianNetwork or "
            "stationary() of one"
        )
    return system


def _network(kind: type[DiscreteNetwork | GaussianNetwork], model: Any) -> System:
    # The public `pred` wraps each look-up in a view, at a twentieth of a small query's time.
    return kind(model._pred, {cpd.variable: cpd for cpd in model.cpds}, model.latents)
