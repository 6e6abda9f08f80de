"""A measure that is asked for by name, as a query."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from ..errors import InfoFlowError
from ..queries import Estimate, Query
from ..systems.base import System
from ..systems.conversion import as_timed_system
from ..variables import Names, as_group, labels
from .pairs import MEASURES

Measure: TypeAlias = str | Callable[..., Estimate]


def measure_name(measure: Measure, do: Names, given: Names) -> str:
    name = str(getattr(measure, "__name__", measure))
    if name not in MEASURES:
        raise InfoFlowError(f"measure must be one of {labels(MEASURES)}, not {name!r}")
    if as_group(given if name == "information_flow" else do):
        raise InfoFlowError("a flow takes do=, and the other measures take given=")
    return name


def named_query(
    system: System, name: str, source: Names, target: Names, do: Names, given: Names
) -> Query:
    if name == "information_flow":
        return system.query(source, target, do, causal=True)
    if name == "mutual_information":
        return system.query(source, target, given, causal=False)
    return as_timed_system(system, "transfer entropy").transfer_query(source, target, given)
