"""Accepting pgmpy's models as systems."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from ..errors import InfoFlowError
from ..graphs.conversion import is_pgmpy
from .base import System, TimedSystem
from .discrete_network import DiscreteNetwork
from .dynamic import DynamicNetwork
from .gaussian_network import GaussianNetwork

if TYPE_CHECKING:
    from pgmpy.base import DAG
    from pgmpy.inference import CausalInference

# A pgmpy model with its CPDs, `Observations`, a `TimeSeries` or a `stationary` chain.
SystemLike: TypeAlias = "System | DAG | CausalInference"


def as_system(system: SystemLike) -> System:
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


def as_timed_system(system: SystemLike, measure: str) -> TimedSystem:
    system = as_system(system)
    if not isinstance(system, TimedSystem):
        raise InfoFlowError(
            f"{measure} needs time: give a TimeSeries, a DynamicBayesianNetwork or "
            "stationary() of one"
        )
    return system


def _network(kind: type[DiscreteNetwork | GaussianNetwork], model: DAG) -> System:
    return kind(model.pred, {cpd.variable: cpd for cpd in model.cpds}, model.latents)
