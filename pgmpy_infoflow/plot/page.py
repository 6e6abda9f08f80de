"""One self-contained HTML page. Everything that is added to it is escaped."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InfoFlowError
from ..measures.result import Result
from .cells import shown_cells
from .export import svg

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 300
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 60rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
img { display: block; max-width: 100%; margin: 1rem 0 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums;
        overflow-wrap: normal }
th, td { text-align: left; vertical-align: top; padding: 0.2rem 1rem 0.2rem 0;
         border-bottom: 1px solid #eee }
.lead { font-size: 1.15rem; font-weight: 600 }
.note { font-size: 0.85rem; color: #555; margin: 0.3rem 0 }
.warning { border-left: 4px solid #d55e00; padding-left: 0.8rem }
pre { background: #f5f5f5; padding: 0.8rem; white-space: pre-wrap }
"""


def _tag(name: str, text: str, style: str = "") -> str:
    return f"<{name}{style and f' class={style}'}>{escape(text)}</{name}>"


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts = title, [_tag("h1", title)]
        self._heading = title
        self.last_picture: Axes | Figure | None = None

    def heading(self, text: str) -> None:
        self._heading = text
        self._parts.append(_tag("h2", text))

    def paragraph(self, text: str, style: str = "") -> None:
        self._parts.append(_tag("p", text, style))

    def warning(self, text: str) -> None:
        self.paragraph(text, "warning")

    def code(self, text: str) -> None:
        self._parts.append(_tag("pre", text))

    def items(self, texts: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(_tag('li', text) for text in texts)}</ul>")

    def picture(self, draw: Callable[[], Axes | Figure]) -> None:
        try:
            self.last_picture = draw()
            # As an image, each picture keeps its own identifiers and styles.
            image = b64encode(svg(self.last_picture).encode()).decode()
        except InfoFlowError as error:
            self.warning(f"No picture: {error}")
        else:
            source = f"data:image/svg+xml;base64,{image}"
            self._parts.append(f'<img alt="{escape(self._heading)}" src="{source}">')

    def result(self, result: Result) -> None:
        self.paragraph(result.headline, "lead")
        self._grid([], result.details())

    def table(self, table: pd.DataFrame, draw: Callable[[], Axes | Figure] | None = None) -> None:
        if "summary" in table.attrs:
            self.paragraph(table.attrs["summary"], "lead")
        if table.empty:
            return
        if draw is not None:
            self.picture(draw)
        header, rows, notes = shown_cells(table.head(_MOST_ROWS))
        self._grid(header, rows)
        if len(table) > _MOST_ROWS:
            notes.append(f"The first {_MOST_ROWS} of {len(table):,} rows are shown.")
        for note in notes:
            self.paragraph(note, "note")

    def _grid(self, header: list[str], rows: Iterable[Iterable[str]]) -> None:
        lines = ["".join(_tag("th", cell) for cell in header)] if header else []
        lines += ["".join(_tag("td", cell) for cell in row) for row in rows]
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        self._parts.append(f"<div class=scroll><table>{body}</table></div>")

    def html(self) -> str:
        head = [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"{_tag('title', self._title)}\n<style>{_STYLE}</style>\n</head>\n<body>",
        ]
        return "\n".join([*head, *self._parts, "</body>\n</html>\n"])
