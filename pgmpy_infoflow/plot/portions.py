"""A joint flow split among its sources, or into parts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import style
from .estimates import MAX_ROWS, named_rows
from .fonts import in_any_script

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@in_any_script
def shares(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw each source's share or each part, with its interval.

    Parameters
    ----------
    table
        The table from `attribute`, of which the 30 largest rows are drawn, or from `decompose`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> ax = pif.plot.shares(pif.attribute(pif.papers.example_3(), "Z"))
    >>> [text.get_text() for text in ax.get_yticklabels()]
    ['X', 'Y']
    """
    column = "part" if "part" in getattr(table, "columns", ()) else "source"
    style.require_table(table, [column, "bits"], "attribute or decompose")
    shown = table if column == "part" else table.nlargest(MAX_ROWS, "bits")
    names = [style.name_of(name) for name in shown[column]]
    if column == "part":
        names[:2] = [f"unique to {name}" for name in names[:2]]
    ax = named_rows(ax, names, shown)
    style.titled(ax, table.attrs.get("summary", ""))
    return ax
