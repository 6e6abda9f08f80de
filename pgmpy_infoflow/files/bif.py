"""The Bayesian Interchange Format. pgmpy's reader takes seconds, and can drop the last table."""

from __future__ import annotations

import re
from math import prod

import numpy as np

from ..errors import InfoFlowError
from ..limits import require_memory
from ..systems.probability_tables import Table
from ..variables import Name, require_known

# Quoted text is matched so that what looks like a comment inside it is kept.
_IGNORED = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_PROPERTY = re.compile(r'(?<=[{;])\s*property\s(?!\s*[,}])(?:"[^"\n]*"|[^;{}"])*;')
_BLOCK = re.compile(r"\s*(network|variable|probability)\b([^{}]*)\{([^{}]*(?:\{[^{}]*\}[^{}]*)?)\}")
_TYPE = re.compile(r"\s*type\s+discrete\s*\[\s*(\d{1,9})\s*\]\s*\{(.*)\}\s*;?\s*", re.DOTALL)
_ROW = re.compile(r"\s*(?:\((.*)\)|(table|default)\b)([^()]*)", re.DOTALL)
_WORD = re.compile(r'"([^"]*)"|([^\s,|"]+)')


def parse_bif(text: str) -> dict[Name, Table]:
    """The table of each variable, in the order of their declarations."""
    text = _PROPERTY.sub("", _IGNORED.sub(lambda match: match[1] or " ", text)).rstrip()
    states: dict[Name, list[str]] = {}
    bodies: dict[Name, tuple[list[str], str]] = {}
    position = 0
    while position < len(text):
        block = _BLOCK.match(text, position)
        if block is None:
            raise InfoFlowError(
                "expected a complete network, variable or probability block at "
                + _excerpt(text[position:])
            )
        position = block.end()
        kind, head, body = block.groups()
        if kind == "network":
            continue
        names = _words(
            head.strip().removeprefix("(").removesuffix(")") if kind != "variable" else head
        )
        if not names or (kind == "variable" and len(names) > 1):
            raise InfoFlowError(f"expected a variable's name at {_excerpt(block[0])}")
        if names[0] in (states if kind == "variable" else bodies):
            raise InfoFlowError(f"{names[0]} has two {kind} blocks")
        if kind == "variable":
            states[names[0]] = _states(names[0], body)
        else:
            bodies[names[0]] = names, body
    for names, _ in bodies.values():
        require_known(names, states, "a declared variable")
    for name in states:
        if name not in bodies:
            raise InfoFlowError(f"{name} has no probability block")
    return {name: _table(*bodies[name], states) for name in states}


def _words(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(text)]


def _state_names(text: str, count: int) -> list[str]:
    """Commas part the names, which may then hold spaces; older files use spaces alone."""
    names = [name.strip() for name in text.split(",")]
    return names if len(names) == count and '"' not in text else _words(text)


def _excerpt(text: str) -> str:
    return repr(" ".join(text.lstrip()[:200].split())[:40])


def _states(name: str, body: str) -> list[str]:
    declared = _TYPE.fullmatch(body)
    if declared is None:
        raise InfoFlowError(f"{name} needs a line such as: type discrete [ 2 ] {{ no, yes }};")
    count = int(declared[1])
    states = _state_names(declared[2], count)
    if not 0 < count == len(states) == len(set(states)):
        raise InfoFlowError(f"{name} declares {count} states, and must name each of them once")
    return states


def _table(names: list[str], body: str, states: dict[Name, list[str]]) -> Table:
    node, *parents = names
    n_states, *sizes = (len(states[name]) for name in names)
    if len(set(names)) < len(names):
        raise InfoFlowError(f"the probability block of {node} names a variable twice")
    require_memory(3 * n_states * prod(sizes), f"the table of {node}", "Give it fewer parents")
    codes = [{state: code for code, state in enumerate(states[name])} for name in parents]
    values = np.zeros((n_states, *sizes))
    by_column = np.moveaxis(values, 0, -1)
    is_given = np.zeros(sizes, dtype=bool)
    default = None
    for statement in filter(str.strip, body.split(";")):
        row = _ROW.fullmatch(statement)
        try:
            if row is None:
                raise ValueError
            numbers = [*map(float, row[3].replace(",", " ").split())]
            if len(numbers) != (values.size if row[2] == "table" else n_states):
                raise ValueError
            if row[2] == "default":
                default = numbers
            elif row[2] == "table":
                values[...], is_given[...] = np.reshape(numbers, values.shape), True
            else:
                listed = _state_names(row[1], len(parents))
                column = tuple([known[s] for known, s in zip(codes, listed, strict=True)])
                if is_given[column]:
                    raise ValueError
                by_column[column], is_given[column] = numbers, True
        except (KeyError, ValueError):
            raise InfoFlowError(
                f"cannot read {_excerpt(statement)} in the table of {node}: a row is a new "
                f"configuration of its parents' states, then {n_states} numbers"
            ) from None
    if not is_given.all():
        if default is None:
            first = np.unravel_index(is_given.argmin(), sizes)
            listed = [states[name][code] for name, code in zip(parents, first, strict=True)]
            raise InfoFlowError(f"the table of {node} has no row for ({', '.join(listed)})")
        by_column[~is_given] = default
    return Table(names, values, {name: states[name] for name in names})
