"""Pictures of graphs and results. Each function takes `ax=None` and returns the Axes."""

from .courses import message, sweep
from .estimates import check, comparison, estimate, null
from .export import save, svg
from .matrices import heatmap
from .network import graph

__all__ = [
    "check",
    "comparison",
    "estimate",
    "graph",
    "heatmap",
    "message",
    "null",
    "save",
    "svg",
    "sweep",
]
