"""Writing results: whole or not at all, never over an input, and with names kept as text."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, TypeAlias

from ..errors import InfoFlowError
from ..variables import is_timed, label, labels
from .source import Path, failing_as

if TYPE_CHECKING:
    import pandas as pd

Inputs: TypeAlias = Path | Iterable[Path | None]

# A spreadsheet may also start a cell after a semicolon or a tab.
_FORMULA = re.compile(r"""(^|[;\t\n])(?=[\s"]*[=+\-@＝＋－＠])""")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def require_writable(path: Path, inputs: Inputs = ()) -> None:
    """Refuse an output that is one of `inputs` under any name, or that has no folder to go in."""
    inputs = [inputs] if isinstance(inputs, (str, os.PathLike)) else inputs
    if any(_is_same_file(path, source) for source in inputs if source):
        raise InfoFlowError(f"{path} is an input, so it is not overwritten; choose another name")
    if os.path.exists(path) and not os.path.isfile(path):
        raise InfoFlowError(f"cannot write {path}: it is not an ordinary file")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise InfoFlowError(f"cannot write {path}: its folder does not exist")


def _is_same_file(path: Path, source: Path) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(0) if source == "-" else os.stat(source))
    except (OSError, ValueError, TypeError):  # An input may be a typed graph.
        return False


def write_output(path: Path, content: bytes | str, inputs: Inputs = ()) -> None:
    """Write a file in one step, so that a failure leaves what was there. Text becomes UTF-8."""
    require_writable(path, inputs)
    folder = os.path.dirname(target := os.path.realpath(path))
    with failing_as(f"cannot write {path}"), TemporaryDirectory("", ".infoflow-", folder) as drafts:
        with open(draft := os.path.join(drafts, "draft"), "xb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(target):
            shutil.copymode(target, draft)
        os.replace(draft, target)


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """A table with its index among its columns, if that has a name."""
    is_named = any(name is not None for name in frame.index.names)
    return frame.reset_index(allow_duplicates=True) if is_named else frame


def table_to_csv(frame: pd.DataFrame) -> str:
    """A table as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    cells = (frame := flat(frame)).astype(object).map(_as_text)
    header = [_as_text(label(name)) for name in frame.columns]
    return cells.to_csv(index=False, header=header, lineterminator="\n")


def _as_text(cell: object) -> object:
    if is_timed(cell):
        cell = label(cell)
    elif isinstance(cell, (tuple, list)):
        cell = labels(cell, len(cell))
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    return _FORMULA.sub(r"\1'", cell.replace("\r", "\n"))
