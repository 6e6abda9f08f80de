"""The errors that the package raises on purpose."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence


class InfoFlowError(ValueError):
    """A question that cannot be answered. The message names the cause.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.layers([("X", "Y"), ("Y", "X")])
    Traceback (most recent call last):
    pgmpy_infoflow.errors.InfoFlowError: the graph has a cycle: ...
    """


class NotIdentifiableError(InfoFlowError):
    """Hidden causes in the graph leave the effect open, however many rows there are.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.identify(pif.read_graph("X -> Y; X <-> Y"), "Y", do="X")
    Traceback (most recent call last):
    pgmpy_infoflow.errors.NotIdentifiableError: ...
    """


class UnknownNameError(InfoFlowError):
    """A name that the data, the graph or the model does not have."""


class TooLargeError(InfoFlowError):
    """The input or the work is past a stated limit.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> chain = pif.papers.scenario(1)
    >>> pif.information_flow(pif.stationary(chain), ("X", -10**6), ("Y", 0))
    Traceback (most recent call last):
    pgmpy_infoflow.errors.TooLargeError: unrolling ...
    """


class PositivityError(InfoFlowError):
    """Too much of the answer rests on configurations that the data never show.

    Attributes
    ----------
    unsupported
        The largest share, over the source's values, of its effect that rests on them.
    bounds
        The range of the answer, in bits, over every way of filling them in.
    missing
        The first of the configurations, each as a mapping from variable to state.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> import pandas as pd
    >>> copies = pd.DataFrame({"Z": [0, 1], "X": [0, 1], "Y": [0, 1], "n": [500, 500]})
    >>> table = pif.Observations(copies, [("Z", "X"), ("Z", "Y"), ("X", "Y")], weights="n")
    >>> try:
    ...     pif.information_flow(table, "X", "Y")
    ... except pif.PositivityError as error:
    ...     print(error.unsupported)
    0.5
    """

    def __init__(
        self,
        message: str,
        *,
        unsupported: float = 1.0,
        bounds: tuple[float, float] | None = None,
        missing: Sequence[Mapping[Hashable, object]] = (),
    ) -> None:
        super().__init__(message)
        self.unsupported = unsupported
        self.bounds = bounds
        self.missing = tuple(missing)
