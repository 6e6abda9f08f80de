"""Model files, without the seconds that pgmpy's readers take: BIF, and linear Gaussian JSON."""

from __future__ import annotations

import json
import math
import re

import numpy as np

from ..errors import InfoFlowError
from ..limits import memory_limit, require_memory
from ..systems.discrete_network import DiscreteNetwork
from ..systems.gaussian_network import Equation, GaussianNetwork
from ..systems.network import Network
from ..systems.probability_tables import Table
from ..variables import Name, require_known
from .options import shown
from .source import Path, decode, failing_as, file_name, read_bytes

MODEL_SUFFIXES = (".bif", ".bif.gz", ".json")

# Quoted text is matched so that what looks like a comment inside it is kept.
_IGNORED = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_PROPERTY = re.compile(r'(?<=[{;])\s*property\s(?!\s*[,}])(?:"[^"\n]*"|[^;{}"])*;')
_BLOCK = re.compile(r"(network|variable|probability)\b([^{}]*)\{([^{}]*(?:\{[^{}]*\}[^{}]*)?)\}")
_TYPE = re.compile(r"\s*type\s+discrete\s*\[\s*(\d{1,9})\s*\]\s*\{(.*)\}\s*;?\s*", re.DOTALL)
_ROW = re.compile(r"^(?:\((.*)\)|(table|default))([^()]*)$", re.DOTALL)


def read_model(path: Path) -> Network:
    """Read a network as a system for any measure. Its `graph` is a graph for `Observations`.

    Parameters
    ----------
    path
        A discrete network in BIF (`.bif`, `.bif.gz`), or a linear Gaussian one in pgmpy's JSON.

    Examples
    --------
    >>> from importlib.resources import files
    >>> read_model(files("pgmpy") / "utils/example_models/asia.bif.gz").graph.parents["either"]
    ['lung', 'tub']
    """
    name = file_name(path).lower()
    if not name.endswith(MODEL_SUFFIXES):
        raise InfoFlowError(f"{path} is not a model file: {', '.join(MODEL_SUFFIXES)}")
    text = decode(read_bytes(path, memory_limit() / 10, "Check that it is a model"))[0]
    try:
        network = _from_json(text) if name.endswith(".json") else parse_bif(text)
        if not network.variables:
            raise InfoFlowError("the model has no variables")
        network.check(network.variables)
    except InfoFlowError as error:
        raise type(error)(f"{path}: {error}") from None
    return network


@failing_as("not a linear Gaussian network as pgmpy saves one")
def _from_json(text: str) -> Network:
    model, equations = json.loads(text), dict[Name, Equation]()
    parents: dict[Name, list[Name]] = {node: [] for node in model["nodes"]}
    for parent, node in dict.fromkeys(map(tuple, model["arcs"])):
        require_known((parent, node), parents, "among the nodes")
        parents[node].append(parent)
    for node, cpd in model["cpds"].items():
        beta = [cpd["coefficients"][term][0] for term in ["(Intercept)", *cpd["parents"]]]
        equations[node] = Equation(list(cpd["parents"]), beta, math.sqrt(cpd["variance"][0]))
    return GaussianNetwork(parents, equations)


def parse_bif(text: str) -> DiscreteNetwork:
    parts = _BLOCK.split(_PROPERTY.sub("", _IGNORED.sub(lambda match: match[1] or " ", text)))
    if stray := "".join(parts[::4]).strip():
        raise InfoFlowError(f"expected a complete variable or probability block at {shown(stray)}")
    states, bodies = dict[Name, list[str]](), dict[Name, tuple[list[str], str]]()
    for kind, head, body in zip(parts[1::4], parts[2::4], parts[3::4], strict=True):
        names = _words(re.sub(r"(?s)^\((.*)\)$", r"\1", head.strip())) or [""]
        if names[0] in (states if kind == "variable" else bodies) and kind != "network":
            raise InfoFlowError(f"{names[0]} has two {kind} blocks")
        if kind == "variable":
            states[" ".join(names)] = _states(" ".join(names), body)
        elif kind == "probability":
            bodies[names[0]] = names, body
    require_known([n for names, _ in bodies.values() for n in names], states, "a declared variable")
    if lacking := [name for name in states if name not in bodies]:
        raise InfoFlowError(f"{lacking[0]} has no probability block")
    tables = {name: _table(*bodies[name], states) for name in states}
    return DiscreteNetwork({name: table.variables[1:] for name, table in tables.items()}, tables)


def _words(text: str, count: int = 0) -> list[str]:
    """Commas part `count` names, which may then hold spaces; older files use spaces alone."""
    if len(names := [name.strip() for name in text.split(",")]) == count and '"' not in text:
        return names
    return [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|([^\s,|"]+)', text)]


def _states(name: str, body: str) -> list[str]:
    if not (declared := _TYPE.fullmatch(body)):
        raise InfoFlowError(f"{name} needs a line such as: type discrete [ 2 ] {{ no, yes }};")
    states = _words(declared[2], count := int(declared[1]))
    if not 0 < count == len(states) == len(set(states)):
        raise InfoFlowError(f"{name} declares {count} states, and must name each of them once")
    return states


def _table(names: list[str], body: str, states: dict[Name, list[str]]) -> Table:
    (node, *parents), shape = names, [len(states[name]) for name in names]
    if len(set(names)) < len(names):
        raise InfoFlowError(f"the probability block of {node} names a variable twice")
    require_memory(3 * math.prod(shape), f"the table of {node}", "Give it fewer parents")
    rows, default = np.full([*shape[1:], shape[0]], np.nan), np.full(shape[0], np.nan)
    for statement in filter(None, map(str.strip, body.split(";"))):
        try:
            ((listed, word, figures),) = _ROW.findall(statement)
            numbers = [*map(float, figures.replace(",", " ").split())]
            if word == "table":
                rows = np.moveaxis(np.reshape(numbers, shape), 0, -1)
            elif word == "default":
                default = np.reshape(numbers, shape[0])
            else:
                given = zip(parents, _words(listed, len(parents)), strict=True)
                row = rows[tuple([states[name].index(state) for name, state in given])]
                if len(numbers) != len(row) or not math.isnan(row[0]):
                    raise ValueError
                row[:] = numbers
        except ValueError:
            raise InfoFlowError(
                f"cannot read {shown(statement)} in the table of {node}: a row is a new "
                f"configuration of its parents' states, then {shape[0]} numbers"
            ) from None
    rows[is_lacking := np.isnan(rows[..., 0])] = default
    if math.isnan(default[0]) and is_lacking.any():
        first = zip(parents, np.argwhere(is_lacking)[0], strict=True)
        lacking = ", ".join(states[name][code] for name, code in first)
        raise InfoFlowError(f"the table of {node} has no row for ({lacking})")
    return Table(names, np.moveaxis(rows, -1, 0).copy(), {name: states[name] for name in names})
