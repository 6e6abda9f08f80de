"""Figures as files and as SVG text. Neither needs a display."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING

from ..errors import InfoFlowError
from ..files.output import Inputs, write_output
from ..files.source import Path
from .fonts import glyphs_unchecked, warn_of_boxes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Without a date, the same figure gives the same bytes.
FORMATS = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}, "jpg": None}
_MAX_PIXELS = 4e7  # 160 MB while it is drawn; a larger picture gets fewer dots an inch


def picture_format(path: Path) -> str:
    """The format that a file's name asks for."""
    form = os.path.splitext(path)[1][1:].lower().replace("jpeg", "jpg")
    if form not in FORMATS:
        raise InfoFlowError(f"a picture's name must end in .png, .svg, .pdf or .jpg, not {path}")
    return form


def save(ax_or_figure: Axes | Figure, path: Path, inputs: Inputs = ()) -> None:
    """Write a picture, whole or not at all, and never over one of `inputs`.

    Parameters
    ----------
    ax_or_figure
        The picture.
    path
        A name that ends in .png, .svg, .pdf or .jpg.
    inputs
        Files that must be left as they are.

    Examples
    --------
    >>> import tempfile, pgmpy_infoflow as pif
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     pif.plot.save(pif.plot.graph("x -> y"), f"{folder}/graph.png")
    """
    write_output(path, _render(ax_or_figure, picture_format(path)), inputs)


def svg(ax_or_figure: Axes | Figure) -> str:
    """An `<svg>` element for a web page. Names in it are escaped text.

    Parameters
    ----------
    ax_or_figure
        The picture.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.plot.svg(pif.plot.graph("x -> y"))[:4]
    '<svg'
    """
    text = _render(ax_or_figure, "svg").decode()
    return text[text.index("<svg") :]


def _render(ax_or_figure: Axes | Figure, form: str) -> bytes:
    import matplotlib

    figure = ax_or_figure.figure.figure
    dpi = min(200, (_MAX_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    buffer = io.BytesIO()
    with matplotlib.rc_context(), glyphs_unchecked():
        matplotlib.rc("svg", fonttype="none", hashsalt="infoflow")
        matplotlib.rc("pdf", fonttype=42)
        figure.savefig(buffer, format=form, dpi=dpi, bbox_inches="tight", metadata=FORMATS[form])
    if form != "svg":
        warn_of_boxes(figure)
    return buffer.getvalue()
