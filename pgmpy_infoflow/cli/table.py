"""Reading the table that the command's options describe."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from importlib.util import find_spec
from typing import Any

from ..errors import InfoFlowError
from ..files.tables import read_table, scan_table
from ..variables import Group, is_timed, without
from .names import asked_columns, assignment, matched, typed_value

_READ_OPTIONS = (
    *("columns", "missing", "keep", "text", "floats", "skip", "header", "dayfirst"),
    *("ignore_case", "decimal", "separator", "encoding", "sheet"),
)
_LARGE_BYTES = 400_000_000
_LARGE_ROWS = 20_000_000


def load_table(arguments: Namespace, nodes: Group | None) -> tuple[Any, list[str]]:
    """The rows to analyse, and sentences on what was read. `nodes` are the graph's, if any."""
    options = {name: getattr(arguments, name) for name in _READ_OPTIONS}
    if len(options["columns"]) == 1:
        options["columns"] = options["columns"][0].split(",")
    renames = dict(assignment(text, "--rename") for text in arguments.rename)
    filters = [assignment(text, "--where") for text in arguments.where]
    needed = _needed(arguments, nodes)
    if needed is not None:
        roles = [arguments.weights, arguments.regime, arguments.time, arguments.trial]
        needed = without([*needed, *filter(None, roles), *(name for name, _ in filters)], ())
        before = {new.casefold(): old for old, new in renames.items()}
        options["spelling"] = [before.get(str(name).casefold(), name) for name in needed]

    streamed = arguments.stream or (_is_large(arguments.file) and find_spec("dask"))
    read = scan_table if streamed else read_table
    if not arguments.regime_positions:
        options["needed"] = options.get("spelling")
    try:
        data = read(arguments.file, **options)
    except InfoFlowError as error:
        if nodes is not None and "is not a column" in str(error):
            error.args = (f"{error} --rename OLD=NEW gives a column the graph's name.",)
        raise
    notes = list(getattr(data, "attrs", {}).get("read", [f"Streamed {arguments.file} in pieces."]))
    spellings = {str(name).casefold(): name for name in needed or ()}
    data = data.rename(
        columns={
            matched(old, data.columns): spellings.get(new.casefold(), new)
            for old, new in renames.items()
        }
    )

    if not streamed:
        data.index += 1  # Messages about a row then count as people do.
    if arguments.rows:
        if streamed:
            raise InfoFlowError("--rows needs the table in memory; use --where on a streamed one")
        data = data.iloc[_row_range(arguments.rows, len(data))]
    for name, text in filters:
        column = data[matched(name, data.columns)]
        data = data[(column == typed_value(text, column)).fillna(False)]
    if (arguments.rows or filters) and not streamed:
        notes.append(f"Kept {len(data):,} of the rows.")
    return data, notes


def _needed(arguments: Namespace, nodes: Any) -> Group | None:
    """The columns that the question can involve; None for all."""
    if nodes is not None:
        return tuple(node[0] if is_timed(node) else node for node in nodes)
    if arguments.use or arguments.command in ("information", "transfer", "granger"):
        return (*arguments.use, *asked_columns(arguments))
    return None


def _is_large(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if path.lower().endswith((".parquet", ".pq")):
        import pyarrow.parquet

        try:
            return bool(pyarrow.parquet.read_metadata(path).num_rows > _LARGE_ROWS)
        except (OSError, ValueError):
            return False  # The reader will say what is wrong with it.
    return os.path.getsize(path) > _LARGE_BYTES


def _row_range(text: str, n_rows: int) -> slice:
    match = re.fullmatch(r"(?:(\d*)[:-])?(\d*)", text)
    first, last = (int(match[1] or 1), int(match[2] or n_rows)) if match else (0, 0)
    if not 1 <= first <= last <= n_rows:
        raise InfoFlowError(f"--rows takes LAST or FIRST:LAST from 1 to {n_rows:,}, not {text!r}")
    return slice(first - 1, last)
