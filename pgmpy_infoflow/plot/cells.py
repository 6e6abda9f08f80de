"""A table's cells as short text, for the terminal and the report."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..variables import label
from .style import name_of


def shown_cells(table: pd.DataFrame) -> tuple[list[str], list[list[str]], list[str]]:
    """The header, the rows, and the numbered notes that the rows refer to.

    Columns that are empty throughout are left out.
    """
    notes = list(dict.fromkeys(filter(None, table["note"].fillna("")))) if "note" in table else []
    marks = {note: f"[{number}]" for number, note in enumerate(notes, 1)}
    columns = [
        (label(name), [marks.get(cell, "") if name == "note" else _text(cell) for cell in cells])
        for name, cells in table.items()
    ]
    kept = [(name, cells) for name, cells in columns if any(cells) or name == "bits"]
    rows = [list(row) for row in zip(*(cells for _, cells in kept), strict=True)]
    return [name for name, _ in kept], rows, [f"{marks[note]} {note}" for note in notes]


def _text(cell: object) -> str:
    if isinstance(cell, (list, tuple)):
        return name_of(cell)
    if isinstance(cell, (bool, np.bool_)):
        return "yes" if cell else "no"
    if pd.isna(cell):
        return ""
    if isinstance(cell, float):
        return f"{cell:.0f}" if abs(cell) >= 1000 else f"{cell:.4g}"
    return str(cell)
