"""Writing a causal effect in terms of observed probabilities."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import InfoFlowError, NotIdentifiableError
from ..variables import Group, Names, as_group, labels, require_disjoint
from .adjustment import adjustment_set, front_door_set
from .causal_graph import CausalGraph
from .conversion import GraphLike, as_causal_graph
from .districts import factorised
from .formula import Formula, Probability, Sum, summed
from .notation import LATEX, TEXT


@dataclass(frozen=True, repr=False)
class Identified:
    """p(target | do) as a formula over observed probabilities, and the method that found it."""

    target: Group
    do: Group
    formula: Formula
    method: str

    def __repr__(self) -> str:
        return TEXT.equation(self.target, self.do, self.formula)

    def to_latex(self) -> str:
        """The equation in LaTeX, without dollar signs."""
        return LATEX.equation(self.target, self.do, self.formula)

    def _repr_latex_(self) -> str:
        return f"${self.to_latex()}$"


def identify(graph: GraphLike, target: Names, *, do: Names) -> Identified:
    """The simplest formula for p(target | do) that holds in every model with this graph.

    It prints as text, and `to_latex()` gives LaTeX.

    Parameters
    ----------
    graph
        Any graph that `Observations` takes.
    target, do
        A name, or a list of names.

    Raises
    ------
    NotIdentifiableError
        If there is no such formula. The message names the hidden causes that prevent it.

    References
    ----------
    Tian and Pearl (2002), A general identification condition for causal effects.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.identify([("Z", "X"), ("Z", "Y"), ("X", "Y")], "Y", do="X")
    P(Y | do(X)) = sum_{Z} P(Z) P(Y | X, Z)
    """
    graph = as_causal_graph(graph)
    target, do = as_group(target, graph.parents), as_group(do, graph.parents)
    if not target:
        raise InfoFlowError("the target must name at least one variable")
    graph.require_directed("identification")
    require_measured(graph, target + do)
    require_disjoint(target=target, do=do)
    return next(identifications(graph, target, do))


def require_measured(graph: CausalGraph, names: Group) -> None:
    graph.require_nodes(names)
    hidden = [name for name in names if name in graph.latents]
    if hidden:
        raise NotIdentifiableError(f"{labels(hidden)} is latent, so data say nothing about it")


def identifications(
    graph: CausalGraph, target: Group, do: Group, under: Group = ()
) -> Iterator[Identified]:
    """Formulas for p(target | do), simplest first, from rows in which `under` was randomised.

    They agree on the true distribution but need different configurations to have been seen.
    """
    measured = graph.projected.edited(cut=under) if under else graph.projected
    ancestors = measured.ancestors(target, cut=do)
    acting = tuple(node for node in do if node in ancestors)

    adjusted = adjustment_set(measured, target, acting) if acting else ()
    if adjusted is not None:
        factors = [Probability(adjusted, (), under), Probability(target, acting + adjusted, under)]
        method = "adjustment" if adjusted else "no adjustment needed"
        yield Identified(target, do, summed(adjusted, factors), method)
    elif measured.bidirected and (mediators := front_door_set(measured, target, acting)):
        outcome = Probability(target, acting + mediators, under)
        onward = Sum(acting, (Probability(acting, (), under), outcome))
        formula = Sum(mediators, (Probability(mediators, acting, under), onward))
        yield Identified(target, do, formula, "front door")

    try:
        general = factorised(measured, target, acting, under)
    except NotIdentifiableError as error:
        hidden = graph.ordered(graph.latents & graph.ancestors(target))
        named = f" The latent nodes upstream are {labels(hidden)}." if hidden else ""
        raise NotIdentifiableError(f"{error}{named}") from None
    confounded = any(measured.spouses[node] for node in ancestors)
    yield Identified(target, do, general, "ID algorithm" if confounded else "g-formula")
