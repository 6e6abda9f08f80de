"""Accepting pgmpy's models as systems."""

from __future__ import annotations

from typing import Any

from ..errors import InfoFlowError
from ..graphs.conversion import is_pgmpy
from .base import System, TimedSystem


def as_system(system: Any) -> System:
    """The system itself, or a snapshot of a pgmpy model as one."""
    if isinstance(system, System):
        return system
    if is_pgmpy(system, "CausalInference"):
        return as_system(system.model)
    raise InfoFlowError(
        f"a {type(system).__name__} is not a system. Give a pgmpy network with its CPDs, "
        "Observations(data, graph) or TimeSeries(data)."
    )


def as_timed_system(system: Any, measure: str) -> TimedSystem:
    system = as_system(system)
    if not isinstance(system, TimedSystem):
        raise InfoFlowError(
            f"{measure} needs time: give a TimeSeries, a DynamicBayesianNetwork or stationary() of one"
        )
    return system
