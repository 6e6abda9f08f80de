"""The parts of a question that the commands and the report share."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import pgmpy_infoflow as pif

from ..errors import InfoFlowError
from ..systems.base import System
from ..systems.observations import Observations
from ..variables import Names
from .names import conditions, population, variables

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Keywords: TypeAlias = dict[str, Any]  # passed on to a public function, which checks them
# An answer, and a function that draws it.
Answer: TypeAlias = "tuple[pif.Result | pd.DataFrame | str, Callable[[], Axes | Figure]]"


def resampling(arguments: Namespace, *, gaps: bool = False) -> Keywords:
    """The keywords that the measures share; with `gaps`, those of a flow."""
    options = {"n_resamples": arguments.resamples, "rng": arguments.seed, "n_jobs": arguments.jobs}
    return options | (limit_on_gaps(arguments) if gaps else {})


def limit_on_gaps(arguments: Namespace) -> Keywords:
    limit = arguments.max_unsupported
    return {} if limit is None else {"max_unsupported": limit}


def pair(arguments: Namespace, system: System) -> tuple[Any, Names, Names]:
    """A measure's first arguments. It is for the measure to refuse a system of the wrong kind."""
    known = system.variables
    return system, variables(arguments.source, known), variables(arguments.target, known)


def intervention(arguments: Namespace, system: System) -> Keywords:
    """The keywords that say what is imposed, and in which rows."""
    return {"do": conditions(arguments.do, system), "among": population(arguments.among, system)}


def save_overlap(arguments: Namespace, system: System) -> None:
    """The picture is written before the analysis, since it is wanted most when that is refused."""
    if not isinstance(system, Observations):
        raise InfoFlowError("--overlap-plot is for a table of independent rows, with a graph")
    source, target = (
        list(conditions(words, system)) for words in (arguments.source, arguments.target)
    )
    ax = pif.plot.overlap(system, source, target, **intervention(arguments, system))
    pif.plot.save(ax, arguments.overlap_plot, [arguments.file, arguments.graph])
