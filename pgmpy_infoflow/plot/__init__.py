"""Pictures of graphs and results. Each function takes `ax=None` and returns the Axes."""

from .confounding import sensitivity
from .courses import message, sweep
from .effects import effect
from .estimates import check, comparison, estimate, null
from .export import save, svg
from .link_network import links
from .matrices import heatmap
from .network import graph
from .portions import shares
from .positivity import overlap
from .profiles import delays, groups, subjects, windows

__all__ = [
    "check",
    "comparison",
    "delays",
    "effect",
    "estimate",
    "graph",
    "groups",
    "heatmap",
    "links",
    "message",
    "null",
    "overlap",
    "save",
    "sensitivity",
    "shares",
    "subjects",
    "svg",
    "sweep",
    "windows",
]
