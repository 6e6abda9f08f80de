"""Matching typed words to variables, states and numbers."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import pandas as pd

from ..errors import InfoFlowError
from ..files.graph_sketch import split_lag
from ..queries import Among
from ..systems.base import System
from ..systems.observations import Observations
from ..variables import Name, require_known, untimed


def _alike(text: str, known: Collection[Name]) -> list[Name]:
    if text in known:
        return [text]
    return [name for name in known if str(name).casefold() == text.strip().casefold()]


def matched(text: str, known: Collection[Name], what: str = "a column of the data") -> Name:
    """The known name that was typed, in any letter case if that leaves just one."""
    alike = _alike(text, known)
    if len(alike) != 1:
        require_known([text], known, what)
    return alike[0]


def variable(text: str, known: Collection[Name]) -> Name:
    """A known name, or `(name, step)` for text such as `X[-1]`."""
    name, step = split_lag(text)
    if name == text or _alike(text, known):
        return matched(text, known, "a variable")
    return matched(name, known, "a variable"), step


def variables(texts: Sequence[str], known: Collection[Name]) -> list[Name]:
    return [variable(text, known) for text in texts]


def conditions(texts: Sequence[str], system: System) -> dict[Name, Hashable]:
    """Names with their states, for `NAME=STATE`, or else with `...`."""
    found: dict[Name, Hashable] = {}
    for text in texts:
        word, typed = _name_and_state(text, system.variables)
        name = variable(word, system.variables)
        state = ... if typed is None else _state(typed, name, system)
        if found.setdefault(name, state) != state:
            raise InfoFlowError(f"{word} is given twice, in different ways; --by-state shows each")
    return found


def population(texts: Sequence[str], system: System) -> Among:
    """`--among` as the argument of the same name."""
    if len(texts) == 1 and texts[0].lower() in ("overlap", "treated"):
        return texts[0].lower()
    if not all("=" in text for text in texts):
        raise InfoFlowError("--among takes overlap, treated, or any number of NAME=STATE")
    found: dict[Name, Hashable] = {}
    for text in texts:
        word, typed = assignment(text, "--among", system.variables)
        if (name := variable(word, system.variables)) in found:
            raise InfoFlowError(f"--among names {word} twice; a range is {word}=LOW:HIGH")
        is_number = isinstance(system, Observations) and system.data[name].dtype.kind in "iuf"
        found[name] = (
            _range(typed, name) if is_number and ":" in typed else _state(typed, name, system)
        )
    return found or None


def _range(text: str, name: Name) -> pd.Interval:
    first, _, last = text.partition(":")
    low, high = _number(first or "-inf", name), _number(last or "inf", name)
    if not low <= high:
        raise InfoFlowError(f"a range of {name} runs from low to high, not {text}")
    return pd.Interval(low, high, "both")


def _state(text: str, name: Name, system: Any) -> Hashable:
    column = untimed(name)
    if not hasattr(system, "data"):
        return _number(text, column) if hasattr(system.cpds[column], "beta") else text
    is_bin = system.typing.bins is not None and text.startswith(("(", "["))
    return text if is_bin else typed_value(text, system.data[column])


def _name_and_state(text: str, known: Collection[Name]) -> tuple[str, str | None]:
    if "=" not in text or _alike(text, known):
        return text, None
    return assignment(text, "a condition", known)


def asked_words(arguments: Namespace) -> list[str]:
    roles = ("use", "source", "target", "do", "given", "message", "signal")
    return [text for role in roles for text in getattr(arguments, role, ())]


def column_of(text: str, known: Collection[Name]) -> Name:
    """The column that a word names, without its lag and its state."""
    return untimed(variable(_name_and_state(text, known)[0], known))


def assignment(text: str, option: str, known: Collection[Name] = ()) -> tuple[str, str]:
    """`NAME=VALUE` in two. A known name may itself hold `=`."""
    splits = [(text[:at], text[at + 1 :]) for at, mark in enumerate(text) if mark == "=" and at]
    if not splits:
        raise InfoFlowError(f"{option} takes NAME=VALUE, not {text!r}")
    return next((split for split in splits[::-1] if _alike(split[0], known)), splits[0])


def typed_value(text: str, column: pd.Series) -> Hashable:
    """Typed text as a value of the column's type."""
    if column.dtype.kind == "b":
        truth = {"true": True, "1": True, "false": False, "0": False}
        require_known([text.lower()], truth, f"a value of {column.name}")
        return truth[text.lower()]
    if column.dtype.kind in "mM":
        return _time(text, column)
    return _number(text, column.name) if column.dtype.kind in "iuf" else text


def _time(text: str, column: pd.Series) -> pd.Timestamp | pd.Timedelta:
    try:
        if column.dtype.kind == "m":
            return pd.Timedelta(text + ":00" * (text.count(":") == 1))
        return pd.Timestamp(text, tz=getattr(column.dtype, "tz", None))
    except ValueError:
        raise InfoFlowError(f"{column.name} takes 2024-01-31 or 8:05, not {text!r}") from None


def _number(text: str, what: object) -> float:
    try:
        return int(text) if text.removeprefix("-").isdecimal() else float(text)
    except ValueError:
        raise InfoFlowError(f"{what} takes a number with a decimal point, not {text!r}") from None


def bins(text: str) -> int | list[float]:
    """A count of bins, or edges between commas."""
    if text.isdecimal():
        return int(text)
    return [_number(part, "--bins") for part in text.split(",") if part]
