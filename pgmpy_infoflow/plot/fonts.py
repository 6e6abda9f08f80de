"""Names in any script: each letter is drawn by an installed font that has it."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from typing import TYPE_CHECKING, ParamSpec

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.font_manager import FontEntry, FontProperties

Arguments = ParamSpec("Arguments")


def in_any_script(draw: Callable[Arguments, Axes]) -> Callable[Arguments, Axes]:
    """Give the texts of a picture the fonts that their letters need."""

    @wraps(draw)
    def drawn(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Axes:
        from matplotlib.text import Text

        ax = draw(*arguments, **keywords)
        for text in ax.findobj(Text):
            if not text.get_text().isascii():
                text.set_fontproperties(font_for(text.get_text(), text.get_fontproperties()))
        return ax

    return drawn


def font_for(text: str, font: FontProperties) -> FontProperties:
    """The font, with others behind it for the letters that it lacks."""
    from matplotlib.font_manager import findfont

    if text.isascii():
        return font
    lacking = (letter for letter in text if not _has(findfont(font), letter) and letter != "\n")
    families = filter(None, map(_family_with, lacking))
    font = font.copy()
    font.set_family(list(dict.fromkeys([*font.get_family(), *families])))
    return font


@contextmanager
def glyphs_unchecked() -> Iterator[None]:
    """Without matplotlib's warning for each letter that no font has. `warn_of_boxes` gives one."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        yield


def warn_of_boxes(figure: Figure) -> None:
    from matplotlib.text import Text

    letters = dict.fromkeys("".join(text.get_text() for text in figure.findobj(Text)))
    if boxes := "".join(c for c in letters if c > "~" and c.isprintable() and not _family_with(c)):
        warnings.warn(
            f"no installed font has the letters {boxes[:20]}, so the picture shows boxes. Install "
            "one that has, such as Noto, or save as .svg, which uses the viewer's fonts.",
            stacklevel=4,
        )


@cache
def _family_with(letter: str) -> str | None:
    return next((font.name for font in _installed() if _has(font.fname, letter)), None)


@cache
def _installed() -> list[FontEntry]:
    """The upright fonts, with any that were installed after matplotlib made its list."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    for path in set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError):
            fontManager.addfont(path)
    # matplotlib's own Last Resort font has a box for every letter.
    fonts = (f for f in fontManager.ttflist if f.style == "normal" and "Last" not in f.name)
    return sorted(fonts, key=lambda font: (font.weight != 400, font.name))


def _has(path: str, letter: str) -> bool:
    return ord(letter) in _letters(path)


@cache
def _letters(path: str) -> frozenset[int]:
    from matplotlib.font_manager import get_font

    with suppress(OSError, RuntimeError):  # matplotlib's list of fonts can be out of date.
        return frozenset(get_font(path).get_charmap())
    return frozenset()
