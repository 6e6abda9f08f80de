"""Matching typed words to variables, states and numbers."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Collection, Sequence
from typing import Any

from ..errors import InfoFlowError
from ..variables import Name, is_timed, require_known

_LAGGED = re.compile(r"(.+)\[(-?\d+)\]")


def matched(text: str, known: Collection[Name], what: str = "a column of the data") -> Any:
    """The known name that was typed, in any letter case if that leaves just one."""
    alike = [name for name in known if str(name).casefold() == text.strip().casefold()]
    if text not in known and len(alike) == 1:
        return alike[0]
    require_known([text], known, what)
    return text


def variable(text: str, known: Collection[Name]) -> Name:
    """A known name, or `(name, step)` for text such as `X[-1]`."""
    lagged = _LAGGED.fullmatch(text)
    if lagged and text not in known:
        return matched(lagged[1], known, "a variable"), int(lagged[2])
    return matched(text, known, "a variable")


def variables(texts: Sequence[str], known: Collection[Name]) -> list[Name]:
    return [variable(text, known) for text in texts]


def conditions(texts: Sequence[str], system: Any) -> dict[Name, Any]:
    """Names with their states, for `NAME=STATE`, or else with `...`."""
    found: dict[Name, Any] = {}
    for text in texts:
        if "=" not in text or text in system.variables:
            found[variable(text, system.variables)] = ...
            continue
        word, state = assignment(text, "a condition")
        name: Any = variable(word, system.variables)
        column = name[0] if is_timed(name) else name
        if hasattr(system, "data"):
            is_binned = system.typing.bins is not None and state.startswith(("(", "["))
            found[name] = state if is_binned else typed_value(state, system.data[column])
        else:
            is_gaussian = hasattr(system.cpds[column], "beta")
            found[name] = numbers(state, text, count=False)[0] if is_gaussian else state
    return found


def asked_columns(arguments: Namespace) -> list[str]:
    """The columns that the question names, without their lags and states."""
    roles = ("source", "target", "do", "given", "message", "signal")
    texts = [text.split("=")[0] for role in roles for text in getattr(arguments, role, ())]
    return [lagged[1] if (lagged := _LAGGED.fullmatch(text)) else text for text in texts]


def assignment(text: str, option: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name:
        raise InfoFlowError(f"{option} takes NAME=VALUE, not {text!r}")
    return name, value


def typed_value(text: str, column: Any) -> Any:
    """Typed text as a value of the column's type."""
    if column.dtype.kind == "b":
        truth = {"true": True, "1": True, "false": False, "0": False}
        require_known([text.lower()], truth, f"a value of {column.name}")
        return truth[text.lower()]
    if column.dtype.kind in "iuf":
        return numbers(text, str(column.name), count=False)[0]
    return text


def numbers(text: str, what: str, *, count: bool = True) -> Any:
    """A list of numbers between commas; with `count`, one whole number stands alone."""
    if count and text.isdecimal():
        return int(text)
    try:
        return [float(part) for part in text.split(",") if part or not text]
    except ValueError:
        raise InfoFlowError(f"{what} takes numbers, not {text!r}") from None
