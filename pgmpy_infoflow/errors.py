"""The errors that the package raises on purpose."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence


class InfoFlowError(ValueError):
    """A question that cannot be answered. The message names the cause."""


class NotIdentifiableError(InfoFlowError):
    """Hidden causes in the graph leave the effect open, however many rows there are."""


class UnknownNameError(InfoFlowError):
    """A name that the data, the graph or the model does not have."""


class TooLargeError(InfoFlowError):
    """The input or the work is past a stated limit."""


class PositivityError(InfoFlowError):
    """Too much of the answer rests on configurations that the data never show.

    Attributes
    ----------
    unsupported
        The share of the intervened distribution that rests on them.
    bounds
        The range of the answer, in bits, over every way of filling them in.
    missing
        The first of the configurations, each as a mapping from variable to state.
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
