"""Pictures of graphs and results. Each function takes `ax=None` and returns the Axes."""

from .courses import message, sweep
from .effects import effect
from .estimates import check, comparison, estimate, null
from .export import save, svg
from .matrices import heatmap
from .network import graph
from .positivity import overlap

__all__ = [
    "check",
    "comparison",
    "effect",
    "estimate",
    "graph",
    "heatmap",
    "message",
    "null",
    "overlap",
    "save",
    "svg",
    "sweep",
]
