"""Causal information flow in bits, on pgmpy networks and from observational data."""

from __future__ import annotations

from importlib import import_module

from .errors import InfoFlowError, NotIdentifiableError, PositivityError, TooLargeError

# The command cannot handle Ctrl-C until this module has loaded, so it does not wait for `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import papers, plot
    from .files.graphs import read_graph
    from .files.models import read_model
    from .files.scan import scan_table
    from .files.tables import read_table
    from .graphs.identification import identify
    from .graphs.separation import is_ud_separated, layers
    from .measures.attribution import attribute
    from .measures.average import average_effect
    from .measures.capacity import causal_capacity
    from .measures.comparison import compare
    from .measures.contrast import contrast
    from .measures.decomposition import decompose
    from .measures.delays import sweep_delays
    from .measures.discover import discover
    from .measures.edges import edge_flows
    from .measures.effect import causal_effect, is_causally_independent
    from .measures.feature import feature_transfer
    from .measures.flow import information_flow
    from .measures.granger import granger
    from .measures.graph_check import check_graph
    from .measures.information import mutual_information
    from .measures.message import message_flow, message_information
    from .measures.pairs import pairwise
    from .measures.result import Result
    from .measures.sensitivity import sensitivity
    from .measures.spectral import spectral_granger
    from .measures.sweeps import sweep_bins, sweep_lags
    from .measures.transfer import transfer_entropy
    from .measures.windows import sweep_windows
    from .systems.dynamic import stationary
    from .systems.observations import Observations
    from .systems.series import TimeSeries

__version__ = "0.2.0"

__all__ = [
    "InfoFlowError",
    "NotIdentifiableError",
    "Observations",
    "PositivityError",
    "Result",
    "TimeSeries",
    "TooLargeError",
    "attribute",
    "average_effect",
    "causal_capacity",
    "causal_effect",
    "check_graph",
    "compare",
    "decompose",
    "contrast",
    "discover",
    "edge_flows",
    "feature_transfer",
    "granger",
    "identify",
    "information_flow",
    "is_causally_independent",
    "is_ud_separated",
    "layers",
    "message_flow",
    "message_information",
    "mutual_information",
    "pairwise",
    "papers",
    "plot",
    "read_graph",
    "read_model",
    "read_table",
    "scan_table",
    "sensitivity",
    "spectral_granger",
    "stationary",
    "sweep_bins",
    "sweep_delays",
    "sweep_lags",
    "sweep_windows",
    "transfer_entropy",
]

# Names load on first use, so that `infoflow --help` waits for neither pandas nor pgmpy.
_HOMES = {
    "Observations": "systems.observations",
    "Result": "measures.result",
    "TimeSeries": "systems.series",
    "attribute": "measures.attribution",
    "average_effect": "measures.average",
    "causal_capacity": "measures.capacity",
    "causal_effect": "measures.effect",
    "check_graph": "measures.graph_check",
    "compare": "measures.comparison",
    "decompose": "measures.decomposition",
    "contrast": "measures.contrast",
    "discover": "measures.discover",
    "edge_flows": "measures.edges",
    "feature_transfer": "measures.feature",
    "granger": "measures.granger",
    "identify": "graphs.identification",
    "information_flow": "measures.flow",
    "is_causally_independent": "measures.effect",
    "is_ud_separated": "graphs.separation",
    "layers": "graphs.separation",
    "message_flow": "measures.message",
    "message_information": "measures.message",
    "mutual_information": "measures.information",
    "pairwise": "measures.pairs",
    "read_graph": "files.graphs",
    "read_model": "files.models",
    "read_table": "files.tables",
    "scan_table": "files.scan",
    "sensitivity": "measures.sensitivity",
    "spectral_granger": "measures.spectral",
    "stationary": "systems.dynamic",
    "sweep_bins": "measures.sweeps",
    "sweep_delays": "measures.delays",
    "sweep_lags": "measures.sweeps",
    "sweep_windows": "measures.windows",
    "transfer_entropy": "measures.transfer",
}


def __getattr__(name: str) -> object:
    if name in ("papers", "plot"):
        return import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
