"""One self-contained HTML page. Everything that is added to it is escaped."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InfoFlowError
from ..measures.result import sentence
from ..measures.wording import capitalised
from ..variables import Group
from .cells import shown_cells, summary_of
from .export import svg
from .mathml import typeset

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_ROWS = 300  # about six printed pages
_HEADINGS = {
    "p_value": "p-value",
    "p-value": "p-value",
    "q_value": "q-value",
    "total_bits": "By all routes",
    "value": "Set to",
}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white; max-width: 52rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.8rem; line-height: 1.2 }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccc }
h3 { margin: 1.8rem 0 0.4rem }
img { display: block; max-width: 100%; margin: 1rem 0 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 0.9rem; font-variant-numeric: tabular-nums;
        overflow-wrap: normal; margin: 0.5rem 0 }
th, td { text-align: left; vertical-align: top; padding: 0.2rem 1rem 0.2rem 0;
         border-bottom: 1px solid #e5e5e5 }
td.figure { white-space: nowrap }
dl { display: grid; grid-template-columns: 11rem minmax(0, 1fr); gap: 0.5rem 1rem }
dt { font-weight: 600 }
dd { margin: 0 }
.lead { font-size: 1.25rem }
.lead + dl { background: #f1f6fa; border-left: 4px solid #0072b2; padding: 1rem }
.note { font-size: 0.85rem; color: #555; margin: 0.3rem 0 }
.warning { border-left: 4px solid #d55e00; padding-left: 1rem }
.formula { line-height: 2.2; margin: 0.8rem 0 0.8rem 1rem }
math { font-family: "Latin Modern Math", "Cambria Math", "STIX Two Math", math, serif }
.letter { font-style: italic }
munder > mo { font-size: 1.4em }
.set { font-weight: bold }
pre { background: #f5f5f5; padding: 0.8rem; white-space: pre-wrap }
@media screen and (max-width: 36rem) {
  h1 { font-size: 1.4rem }
  dl { display: block }
  dd + dt { margin-top: 0.6rem }
  table { font-size: 0.75rem }
  th, td { padding-right: 0.5rem }
}
@media print {
  body { font-size: 10.5pt; margin: 0; max-width: none }
  h2, h3, h3 + p { break-after: avoid }
  img, tr, dl, .formula { break-inside: avoid }
  img { max-height: 9cm }
  table { font-size: 8.5pt; overflow-wrap: anywhere }
  .scroll { overflow: visible }
}
"""


def _tag(name: str, text: str, style: str = "") -> str:
    return f"<{name}{style and f' class={style}'}>{escape(text)}</{name}>"


def _heading(name: str) -> str:
    return _HEADINGS.get(name, capitalised(name))


class Page:
    def __init__(self, title: str) -> None:
        self._title, self._parts = title, [_tag("h1", title)]
        self._heading = title
        self.last_picture: Axes | None = None

    def heading(self, text: str, level: int = 2) -> None:
        self._heading = text
        self._parts.append(_tag(f"h{level}", text))

    @contextmanager
    def section(self, heading: str) -> Iterator[None]:
        """A subsection, in which a refusal is shown in place of the answer."""
        self.heading(heading, 3)
        try:
            yield
        except InfoFlowError as error:
            self.paragraph(f"No answer: {error}", "warning")

    def paragraph(self, text: str, style: str = "") -> None:
        self._parts.append(_tag("p", text, style))

    def code(self, text: str) -> None:
        self._parts.append(_tag("pre", text))

    def items(self, texts: Iterable[str]) -> None:
        self._parts.append(f"<ul>{''.join(_tag('li', text) for text in texts)}</ul>")

    def facts(self, pairs: Iterable[tuple[str, str]]) -> None:
        lines = (_tag("dt", _heading(name)) + _tag("dd", text) for name, text in pairs)
        self._parts.append(f"<dl>{''.join(lines)}</dl>")

    def formula(self, line: str, variables: Group) -> None:
        self._parts.append(f'<p class="formula scroll">{typeset(line, variables)}</p>')

    def picture(self, draw: Callable[[], Axes], *, has_title: bool = True) -> None:
        try:
            ax = self.last_picture = draw()
        except InfoFlowError as error:
            self.paragraph(f"No picture: {error}", "warning")
            return
        if not has_title:
            ax.title.set_text("")
        # As an image, each picture keeps its own identifiers and styles.
        source = "data:image/svg+xml;base64," + b64encode(svg(ax).encode()).decode()
        self._parts.append(f'<img alt="{escape(self._heading)}" src="{source}">')

    def table(self, table: pd.DataFrame, draw: Callable[[], Axes] | None = None) -> None:
        """A table's summary, its picture, and its rows with each interval in one cell."""
        if summary := summary_of(table):
            self.paragraph(summary)
        if table.empty:
            return
        if draw is not None:
            self.picture(draw, has_title=False)
        header, rows, notes = shown_cells(table.head(_MOST_ROWS))
        for at in reversed([at for at, name in enumerate(header) if name.endswith("low")]):
            header[at : at + 2] = ["95% interval"]
            for row in rows:
                row[at : at + 2] = [" to ".join(filter(None, row[at : at + 2]))]
        lines = ["".join(_tag("th", _heading(name)) for name in header)]
        lines += [
            "".join(
                _tag("td", cell, "figure" * (cell[-1:].isdigit() and len(cell) < 30))
                for cell in row
            )
            for row in rows
        ]
        body = "".join(f"<tr>{line}</tr>" for line in lines)
        self._parts.append(f"<div class=scroll><table>{body}</table></div>")
        if len(table) > _MOST_ROWS:
            notes.append(f"The first {_MOST_ROWS} of {len(table):,} rows are shown.")
        for note in notes:
            self.paragraph(sentence(note), "note")

    def html(self) -> str:
        head = [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"{_tag('title', self._title)}\n<style>{_STYLE}</style>\n</head>\n<body>",
        ]
        return "\n".join([*head, *self._parts, "</body>\n</html>\n"])
