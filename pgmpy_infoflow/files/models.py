"""Reading a model from a file, without the seconds that importing pgmpy takes."""

from __future__ import annotations

import gzip
import json
import math
import os
import zlib
from pathlib import Path

from ..errors import InfoFlowError, TooLargeError
from ..systems.discrete_network import DiscreteNetwork
from ..systems.gaussian_network import Equation, GaussianNetwork
from ..systems.network import Network
from ..variables import Name, require_known
from .bif import parse_bif

MODEL_SUFFIXES = (".bif", ".bif.gz", ".json")
MAX_MODEL_CHARACTERS = 200_000_000


def read_model(path: str | os.PathLike[str]) -> Network:
    """Read a discrete network in BIF (`.bif`, `.bif.gz`) or a linear Gaussian one in pgmpy's JSON.

    The result is a system for any measure, and its `graph` is a graph for `Observations`.
    """
    path = Path(path)
    name = path.name.lower()
    if not name.endswith(MODEL_SUFFIXES):
        raise InfoFlowError(f"{path} is not a model file: {', '.join(MODEL_SUFFIXES)}")
    try:
        with (gzip.open if name.endswith(".gz") else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            text = file.read(MAX_MODEL_CHARACTERS + 1)
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InfoFlowError(f"cannot read {path}: {reason}") from None
    if len(text) > MAX_MODEL_CHARACTERS:
        raise TooLargeError(f"{path} is past the limit of {MAX_MODEL_CHARACTERS:,} characters")
    try:
        network = _from_json(text) if name.endswith(".json") else _from_bif(text)
        if not network.variables:
            raise InfoFlowError("the model has no variables")
        network.check(network.variables)
    except InfoFlowError as error:
        raise type(error)(f"{path}: {error}") from None
    return network


def _from_bif(text: str) -> Network:
    tables = parse_bif(text)
    return DiscreteNetwork({name: table.variables[1:] for name, table in tables.items()}, tables)


def _from_json(text: str) -> Network:
    equations: dict[Name, Equation] = {}
    try:
        model = json.loads(text)
        parents: dict[Name, list[Name]] = {node: [] for node in model["nodes"]}
        arcs = dict.fromkeys((parent, node) for parent, node in model["arcs"])
        for node, cpd in model["cpds"].items():
            beta = [cpd["coefficients"][term][0] for term in ["(Intercept)", *cpd["parents"]]]
            equations[node] = Equation(list(cpd["parents"]), beta, math.sqrt(cpd["variance"][0]))
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InfoFlowError(f"not a linear Gaussian network as pgmpy saves one: {reason}") from None
    for parent, node in arcs:
        require_known((parent, node), parents, "among the nodes")
        parents[node].append(parent)
    return GaussianNetwork(parents, equations)
