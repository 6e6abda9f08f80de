"""Edge lists and dagitty: one grammar of names, arrows, groups and attributes."""

from __future__ import annotations

import re
from itertools import product

from ..errors import InfoFlowError
from .graph_sketch import HIDDEN, LAG, Sketch
from .options import shown, tidy

_MAX_DEPTH = 20

# The start of a dagitty or DOT graph, after any comments.
BLOCK = re.compile(
    r"""(?:\s|(?://|\#)[^\n]*\n|/\*.*?\*/)*+(?:strict\s+)?(digraph|graph|dag|pdag|mag|pag|admg)\b
    \s*(?:"[^"]*"|\w+)?\s*\{""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
ARROW = r"<-++>|<=+>|↔|[-–—]++>|=+>|→|⟶|<-++|←|--++|—"
_QUOTED = r""""(?:[^"\\]|\\.)*"|“[^”\n]*”"""
_SHORT_FORMS = {"u": "latent", "l": "latent", "s": "selected"}  # dagitty's
_TIMED = rf"[ ]?(?:{LAG})|_\{{t[-+\d]*\}}"
_UNIT = rf"\[(?!\s*(?:selected|{'|'.join(HIDDEN)})\b)[^\]\[=\n]*\]"
# What is left in a name of a mistyped arrow, or of one with a circle.
_ARROW_PIECE = re.compile(r"[<>]|^[-*•] | -( |$)|@-|-@|^[@-]$|\so-|\so$")
_DECLARATION = re.compile(rf"(?i)({'|'.join(HIDDEN)})(\s*:| +(?=\w[\w, ]*(?:[;\n]|$)))")


def _tokens(name: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<blank>[^\S\n]+|(?://|\#|%(?=\s))[^\n]*|/\*(?s:.*?)\*/)
        |(?P<end>[;\n])|(?P<arrow>{ARROW})|(?P<mark>[{{}},=]|/\*)
        |(?P<quoted>(?:{_QUOTED}|'[^'\n]*'(?!\w))(?:{LAG})?)
        |(?P<attributes>\[(?:{_QUOTED}|[^\]"])*+\])|(?P<name>(?:{_TIMED}|{name})++)""",
        re.VERBOSE,
    )


# In an edge list a name runs up to the next arrow, so it may hold blanks and units in brackets.
_LIST_TOKENS = _tokens(rf"""(?!{ARROW}|\s(?:\#|//))(?:[^;\n{{}},="\[\]]|{_UNIT})""")
_BLOCK_TOKENS = _tokens(rf"""(?!{ARROW}|//|/\*)[^\s;{{}},="\[\]]""")


class GraphText:
    """A reader of an edge list, or of the body of a dagitty graph."""

    def __init__(self, text: str) -> None:
        self.text, self.sketch, self.block = text, Sketch(), BLOCK.match(text)
        self.pattern = _BLOCK_TOKENS if self.block else _LIST_TOKENS
        self.start = self.end = self.block.end() if self.block else 0
        self.kind = self.value = ""
        self.advance()

    def advance(self) -> str:
        """Move to the next token, and return the one that was current."""
        passed = self.value
        while self.end < len(self.text):
            self.start = self.end
            match = self.pattern.match(self.text, self.start)
            if match is None:
                raise self.error(f"has an unmatched {self.text[self.start]}")
            self.kind, self.value, self.end = match.lastgroup or "", match[0], match.end()
            if self.kind != "blank" and not (self.block and self.value == "\n"):
                return passed
        self.kind, self.value = "stop", ""
        return passed

    def error(self, cause: str) -> InfoFlowError:
        number = self.text.count("\n", 0, self.start)
        line = self.text.split("\n")[number].strip()
        return InfoFlowError(f"line {number + 1} of the graph, {shown(line)}, {cause}")

    def parse(self) -> Sketch:
        self.statements(depth=1 if self.block else 0)
        while self.kind == "end":
            self.advance()
        if self.kind != "stop":
            raise self.error("comes after the end of the graph")
        return self.sketch

    def statements(self, depth: int) -> list[str]:
        """Read up to the closing brace, or the end at depth 0. Returns the nodes met."""
        if depth > _MAX_DEPTH:
            raise self.error("nests its braces too deeply")
        met: list[str] = []
        while self.kind != "stop" and self.value != "}":
            if self.kind == "end" or self.value == ",":
                self.advance()
            else:
                met += self.statement(depth)
        if (self.value == "}") != bool(depth):
            raise self.error("lacks a closing brace" if depth else "has an unmatched }")
        self.advance()
        return list(dict.fromkeys(met))

    def statement(self, depth: int) -> list[str]:
        declared = self.kind == "name" and _DECLARATION.match(self.text, self.start)
        if declared and not self.block:
            self.end = declared.end()
            self.advance()
            self.sketch.latents += (hidden := self.group(depth))
            return hidden
        if self.block and re.compile(r"\s*=(?!=*>)").match(self.text, self.end):
            for _ in ("key", "=", "value"):
                self.advance()
            return []
        met = causes = self.annotated(self.group(depth))
        while self.kind == "arrow":
            arrow = _plain_arrow(self.advance())
            effects = self.annotated(self.group(depth, follows_arrow=True), follows_arrow=True)
            for cause, effect in product(causes, effects):
                self.sketch.link(cause, arrow, effect)
            met, causes = met + effects, effects
        if not (self.block or depth) and self.kind not in ("end", "stop") and self.value != ",":
            raise self.error(f"has {shown(self.value)} where an arrow or a new line should be")
        return met

    def group(self, depth: int, follows_arrow: bool = False) -> list[str]:
        """Names parted by commas, or the nodes inside braces."""
        if self.value == "{":
            self.advance()
            return self.statements(depth + 1)
        names = [self.name(depth)]
        # In `A -> B, C -> D` the comma ends a statement; in `A -> B, C` it makes a group.
        following = re.compile(rf"[^,;\n]*?(?:{ARROW})")
        while self.value == "," and not (follows_arrow and following.match(self.text, self.end)):
            self.advance()
            if self.kind in ("end", "stop"):
                break
            names.append(self.name(depth))
        return names

    def name(self, depth: int) -> str:
        if self.kind not in ("name", "quoted"):
            raise self.error("lacks a name next to an arrow or a comma")
        name = self.value
        if self.kind == "quoted":
            close = name.rindex("”" if name[0] == "“" else name[0])
            name = name[1:close].replace('\\"', '"') + name[close + 1 :]
        elif _ARROW_PIECE.search(re.sub(LAG, "", name)) or self.text.startswith(
            "-o ", self.start - 1
        ):
            raise self.error("has an unknown arrow. Use ->, <-, <-> or --, or quote the name")
        elif depth and not self.block and len(name.split()) > 1:
            raise self.error("has a blank inside braces. Part names with commas, or quote the name")
        if not (name := tidy(name)):
            raise self.error("has an empty name")
        self.sketch.nodes[name] = None
        self.advance()
        return name

    def annotated(self, names: list[str], follows_arrow: bool = False) -> list[str]:
        """The names, once any attributes that follow them are read."""
        while self.kind == "attributes":
            pairs = re.findall(rf"(\w+)(?:\s*=\s*({_QUOTED}|[^\s,;\]]*))?", self.value)
            short = _SHORT_FORMS if self.block and not follows_arrow else {}
            attributes = {short.get(key, key): value.strip('"') for key, value in pairs}
            if "lag" in attributes or "dir" in attributes:
                raise self.error("gives a direction or a lag as an attribute; write X[-1] -> Y")
            for name in names:
                self.sketch.declare(name, attributes)
            self.advance()
        return names


def _plain_arrow(arrow: str) -> str:
    back, forward = arrow[0] in "<←↔", arrow[-1] in ">→⟶↔"
    return "<->" if back and forward else "<-" if back else "->" if forward else "--"
