"""Reading the table that the command's options describe."""

from __future__ import annotations

import io
import os
import re
import sys
from argparse import Namespace
from collections.abc import Hashable
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import pandas as pd

from ..errors import InfoFlowError, UnknownNameError
from ..files.cells import TOO_LARGE
from ..files.graph_sketch import split_lag
from ..files.scan import scan_table
from ..files.source import read_bytes
from ..files.tables import is_parquet, read_table
from ..limits import memory_limit
from ..variables import Group, Name, require_known, untimed, without
from .names import asked_words, assignment, column_of, matched, typed_value

if TYPE_CHECKING:
    import dask.dataframe as dd

Frame: TypeAlias = "pd.DataFrame | dd.DataFrame"

_READ_OPTIONS = (
    *("columns", "missing", "keep", "text", "floats", "skip", "header", "dayfirst"),
    *("ignore_case", "decimal", "separator", "encoding", "sheet"),
)
ROLES = ("weights", "regime", "cluster", "strata")
_ON_NAMED_COLUMNS = ("information", "transfer", "granger", "spectrum", "feature")
# Beyond these, a table of a few columns nears the default limit on memory, and is streamed.
_LARGE_BYTES, _LARGE_ROWS = 400_000_000, 20_000_000


class Table(NamedTuple):
    """The rows to analyse, sentences on what was read, and the columns that nobody asked for."""

    data: Frame
    notes: list[str]
    spare: list[Name]


def group_columns(arguments: Namespace) -> list[str]:
    return [name for name in (arguments.subject, getattr(arguments, "by", None)) if name]


def load_table(
    arguments: Namespace, nodes: Group | None, *, times: bool = False, unused: bool = False
) -> Table:
    """`nodes` are the graph's, if any. With `times`, columns that may order the rows are kept.

    With `unused`, a table in memory keeps every column, since one may name clusters or counts.
    """
    renames = dict(assignment(text, "--rename") for text in arguments.rename)
    roles = [
        *filter(None, (getattr(arguments, role) for role in ROLES)),
        *arguments.time,
        *arguments.trial,
        *group_columns(arguments),
    ]
    is_picked = nodes is None and (arguments.use or arguments.command in _ON_NAMED_COLUMNS)
    words = [*asked_words(arguments), *roles, *arguments.where]
    needed: list[Name] | None = None
    if nodes is not None:
        needed = list(map(untimed, nodes))
        needed += [*roles, *(assignment(text, "--where", needed)[0] for text in arguments.where)]
    elif is_picked and not any("=" in word or split_lag(word)[0] != word for word in words):
        needed = [*words]

    data, notes = _read(arguments, needed, renames, nodes is not None, times, unused)
    spare: list[Name] = []
    if is_picked:
        picked = list(without((column_of(word, data.columns) for word in words), ()))
        spare = list(without(data.columns, picked)) if times else []
        data = data[picked + spare]
    if not isinstance(data, pd.DataFrame):
        if arguments.rows:
            raise InfoFlowError("--rows needs the table in memory; use --where on a streamed one")
        return Table(_filtered(data, arguments.where), notes, spare)
    data.index += 1  # Messages about a row then count as people do.
    if arguments.rows:
        data = data.iloc[_row_range(arguments.rows, len(data))]
    if arguments.rows or arguments.where:
        data = _filtered(data, arguments.where)
        notes.append(f"Kept {len(data):,} of the rows.")
    return Table(data, notes, spare)


def _read(
    arguments: Namespace,
    needed: list[Name] | None,
    renames: dict[str, str],
    is_for_graph: bool,
    times: bool,
    unused: bool,
) -> tuple[Frame, list[str]]:
    options = {name: getattr(arguments, name) for name in _READ_OPTIONS}
    if len(options["columns"]) == 1:
        options["columns"] = options["columns"][0].split(",")
    if needed is not None:
        before = {new.casefold(): old for old, new in renames.items()}
        names = [before.get(str(name).casefold(), name) for name in needed]
        # Column positions count every column of the file.
        options["spelling" if arguments.regime_positions else "needed"] = names
    streamed = arguments.stream or (_is_large(arguments.file) and find_spec("dask"))
    read = _read_whole if unused and "needed" in options else read_table
    try:
        data = (scan_table if streamed else read)(arguments.file, times=times, **options)
    except UnknownNameError as error:
        if is_for_graph:
            error.args = (f"{error} --rename OLD=NEW gives a column the graph's name.",)
        raise
    notes = [f"Streamed {arguments.file} in pieces."] if streamed else list(data.attrs["read"])
    spellings = {str(name).casefold(): name for name in needed or ()}
    new_names = {
        matched(old, data.columns): spellings.get(new.casefold(), new)
        for old, new in renames.items()
    }
    replaced = [name for name in without(new_names.values(), new_names) if name in data.columns]
    return data.drop(columns=replaced if unused else []).rename(columns=new_names), notes


def _read_whole(path: str, needed: list[Name], **options: object) -> pd.DataFrame:
    """Every column; or the needed ones alone, so that a fault in another stops nothing."""
    if path == "-":
        # A pipe cannot be read twice.
        sys.stdin = io.TextIOWrapper(io.BytesIO(read_bytes(path, memory_limit() / 2, TOO_LARGE)))
    try:
        data = read_table(path, spelling=needed, **options)
        require_known(needed, data.columns, "a column of the file")
    except InfoFlowError as error:
        if path == "-":
            sys.stdin.seek(0)
        data = read_table(path, needed=needed, **options)
        data.attrs["read"].append(f"The other columns were not checked for clusters: {error}")
    return data


def _filtered(data: Frame, conditions: list[str]) -> Frame:
    """The rows that have, in each named column, one of the values given for it."""
    wanted: dict[Name, list[Hashable]] = {}
    for text in conditions:
        name, typed = assignment(text, "--where", data.columns)
        column = data[matched(name, data.columns)]
        value = typed_value(typed, column)
        if isinstance(column, pd.Series):
            require_known([value], column.dropna().unique().tolist(), f"a value of {column.name}")
        wanted.setdefault(column.name, []).append(value)
    for key, values in wanted.items():
        data = data[data[key].isin(values)]
    return data


def _is_large(path: str) -> bool:
    if is_parquet(path):
        import pyarrow.dataset

        try:
            return bool(pyarrow.dataset.dataset(os.path.abspath(path)).count_rows() > _LARGE_ROWS)
        except (OSError, ValueError):
            return False  # The reader will say what is wrong with it.
    is_package = path.lower().endswith((".dta", ".sav", ".xpt", ".sas7bdat", ".rds", ".rdata"))
    return not is_package and os.path.isfile(path) and os.path.getsize(path) > _LARGE_BYTES


def _row_range(text: str, n_rows: int) -> slice:
    match = re.fullmatch(r"(?:(\d*)[:-])?(\d*)", text)
    first, last = (int(match[1] or 1), int(match[2] or n_rows)) if match else (0, 0)
    if not 1 <= first <= last <= n_rows:
        raise InfoFlowError(f"--rows takes LAST or FIRST:LAST from 1 to {n_rows:,}, not {text!r}")
    return slice(first - 1, last)
