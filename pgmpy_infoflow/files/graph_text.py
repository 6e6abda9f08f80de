"""Edge lists and dagitty: one grammar of names, arrows, groups and attributes."""

from __future__ import annotations

import re
from itertools import product

from ..errors import InfoFlowError
from .graph_sketch import HIDDEN, LAG, Sketch
from .options import shown, tidy

_MAX_DEPTH = 20  # far more than people write, and far below Python's limit on recursion

ARROW = r"<-++>|<=+>|↔|[-–—]++>|=+>|→|⟶|<-++|←|--++|—"
_QUOTED = r""""(?:[^"\\]|\\.)*"|“[^”\n]*”"""
_SHORT_FORMS = {"u": "latent", "l": "latent", "s": "selected"}  # dagitty's
_UNIT = rf"\[(?!\s*(?:selected|{'|'.join(HIDDEN)})\b)[^\]\[=\n]*\]"
# What is left in a name of a mistyped arrow, or of one with a circle.
_ARROW_PIECE = re.compile(r"[<>]|^[-*•] | -( |$)|@-|-@|^[@-]$|\so-|\so$")
_TOKENS = rf"""(?P<blank>[^\S\n]+|(?://|\#|%%(?=\s))[^\n]*|/\*(?s:.*?)\*/|%s)
    |(?P<arrow>{ARROW})|(?P<quoted>(?:{_QUOTED}|'[^'\n]*'(?!\w))(?:{LAG})?)
    |(?P<attributes>\[(?:{_QUOTED}|[^\]"])*+\])
    |(?P<name>(?:[ ]?(?:{LAG})|_\{{t[-+\d]*\}}|(?!{ARROW})%s)++)|(?P<mark>(?s:.)|\Z)"""
# In an edge list a name runs up to the next arrow, so it may hold blanks and units in brackets.
_LIST_TOKENS = _TOKENS % ("(?!)", rf"""(?!\s(?:\#|//))(?:[^;\n{{}},="\[\]]|{_UNIT})""")
_SETTING = rf"\w+\s*=(?!=*>)\s*(?:{_QUOTED}|[^\s;}}]*)"  # such as dagitty's bb="0,0,1,1"
_DAGITTY_TOKENS = _TOKENS % (rf"\n|{_SETTING}", r"""(?!//|/\*)[^\s;{},="\[\]]""")
_DECLARATION = (
    rf"(?im)(^|;) *(?:{'|'.join(HIDDEN)})(?:\s*:| +(?=\w[\w, ]*(?:;|$)))([^;\n#]*?)(?=;|#|//|$)"
)


class GraphText:
    """A reader of an edge list, or of the body of a dagitty graph from `start` on."""

    def __init__(self, text: str, start: int = 0) -> None:
        self.is_dagitty, self.sketch = bool(start), Sketch()
        if not start:
            text = re.sub(r"(?m)^ *(\d+[.)]|[-*•]) +(?=[\w\"])", "", text)  # bullets
            text = re.sub(_DECLARATION, r"\1\2 [latent]", text)
        pattern = re.compile(_DAGITTY_TOKENS if start else _LIST_TOKENS, re.VERBOSE)
        self.tokens = (t for t in pattern.finditer(text, start) if t.lastgroup != "blank")
        self.statements(depth=int(self.is_dagitty))
        for token in self.tokens:
            if token[0].strip(";"):
                raise _error(token, "comes after the end of the graph")

    def statements(self, depth: int) -> list[str]:
        """Read up to the closing brace, or the end at depth 0. Returns the nodes met."""
        met, causes, group = list[str](), list[str](), list[str]()
        arrow = last = ""
        for token in self.tokens:
            kind, value = token.lastgroup, token[0]
            if kind in ("name", "quoted") or value == "{":
                if last == "name" and not (self.is_dagitty or depth):
                    raise _error(
                        token, f"has {shown(value)} where an arrow or a new line should be"
                    )
                if depth > _MAX_DEPTH:
                    raise _error(token, "nests its braces too deeply")
                causes, group = ([], []) if last == "name" else (causes, group)
                names = self.statements(depth + 1) if value == "{" else [self.name(token, depth)]
                for cause, effect in product(causes, names):
                    self.sketch.link(cause, arrow, effect)
                met += names
                group, last = group + names, "name"
            elif last == "arrow" or (kind in ("arrow", "attributes") and last != "name"):
                raise _error(token, f"lacks a name next to an arrow, or has an unmatched {value}")
            elif kind == "arrow":
                back, forward = value[0] in "<←↔", value[-1] in ">→⟶↔"
                arrow = "<->" if back and forward else "<-" if back else "->" if forward else "--"
                causes, group, last = group, [], "arrow"
            elif kind == "attributes":
                self.annotate(token, group, is_edge=bool(causes))
            elif value == ("}" if depth else ""):
                break
            elif value not in (",", ";", "\n"):
                raise _error(
                    token, f"has an unmatched {value}" if value else "lacks a closing brace"
                )
            else:
                # In `A -> B, C -> D` the comma ends a statement; in `A -> B, C` it makes a group.
                following = re.compile(rf"[^,;\n]*?(?:{ARROW})")
                if value != "," or (causes and following.match(token.string, token.end())):
                    causes, group = [], []
                last = ""
        return list(dict.fromkeys(met))

    def name(self, token: re.Match[str], depth: int) -> str:
        name, is_circle = token[0], token.string.startswith("-o ", token.start() - 1)
        if token.lastgroup == "quoted":
            close = name.rindex("”" if name[0] == "“" else name[0])
            name = name[1:close].replace('\\"', '"') + name[close + 1 :]
        elif is_circle or _ARROW_PIECE.search(re.sub(LAG, "", name)):
            raise _error(token, "has an unknown arrow. Use ->, <-, <-> or --, or quote the name")
        elif depth and not self.is_dagitty and len(name.split()) > 1:
            raise _error(token, "has a blank inside braces. Part names with commas, or quote them")
        if not (name := tidy(name)):
            raise _error(token, "has an empty name")
        self.sketch.nodes[name] = None
        return name

    def annotate(self, token: re.Match[str], names: list[str], is_edge: bool) -> None:
        pairs = re.findall(rf"(\w+)(?:\s*=\s*({_QUOTED}|[^\s,;\]]*))?", token[0])
        short = _SHORT_FORMS if self.is_dagitty and not is_edge else {}
        attributes = {short.get(key, key): value.strip('"') for key, value in pairs}
        if "lag" in attributes or "dir" in attributes:
            raise _error(token, "gives a direction or a lag as an attribute; write X[-1] -> Y")
        for name in names:
            self.sketch.declare(name, attributes)


def _error(token: re.Match[str], cause: str) -> InfoFlowError:
    number = token.string.count("\n", 0, token.start())
    line = token.string.split("\n")[number].strip()
    return InfoFlowError(f"line {number + 1} of the graph, {shown(line)}, {cause}")
