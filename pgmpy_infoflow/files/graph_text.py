"""Edge lists, dagitty and DOT: one grammar of names, arrows, groups and attributes."""

from __future__ import annotations

import re
from itertools import product

from ..errors import InfoFlowError
from .graph_sketch import LAG, Sketch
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
_HIDDEN = ("latent", "latents", "hidden", "unobserved")


_TIMED = rf"[ ]?(?:{LAG})|_\{{t[-+\d]*\}}"
_UNIT = rf"\[(?!\s*(?:{'|'.join(_HIDDEN)})\b)[^\]\[=\n]*\]"
# What is left in a name of a mistyped arrow, or of one with a circle.
_ARROW_PIECE = re.compile(r"[<>]|^[-*•] | -( |$)|@-|-@|^[@-]$|\so-|\so$")
_DECLARATION = re.compile(rf"(?i)({'|'.join(_HIDDEN)})(\s*:| +(?=\w[\w, ]*(?:[;\n]|$)))")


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


def parse_graph(text: str) -> Sketch:
    """Read an edge list, or the body of a dagitty or DOT graph."""
    return _Parser(text).parse()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.sketch = text, Sketch()
        self.block = BLOCK.match(text)
        self.is_dot = self.block is not None and "graph" in self.block[1].lower()
        self.pattern = _BLOCK_TOKENS if self.block else _LIST_TOKENS
        self.start = self.end = self.block.end() if self.block else 0
        self.kind = self.value = ""
        self.node_labels: dict[str, str] = {}
        self.edge_defaults: dict[str, str] = {}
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
        return self.relabelled()

    def statements(self, depth: int) -> list[str]:
        """Read up to the closing brace, or the end at depth 0. Returns the nodes met."""
        if depth > _MAX_DEPTH:
            raise self.error("nests its braces too deeply")
        met: list[str] = []
        defaults = self.edge_defaults
        while self.kind != "stop" and self.value != "}":
            if self.kind == "end" or self.value == ",":
                self.advance()
            else:
                met += self.statement(depth)
        if (self.value == "}") != bool(depth):
            raise self.error("lacks a closing brace" if depth else "has an unmatched }")
        self.advance()
        self.edge_defaults = defaults
        return list(dict.fromkeys(met))

    def statement(self, depth: int) -> list[str]:
        if self.kind == "name":
            word = self.value.lower()
            if self.is_dot and word in ("node", "edge", "graph"):
                self.advance()
                attributes = self.attributes()
                self.edge_defaults = self.edge_defaults | (attributes if word == "edge" else {})
                return []
            if not self.block and (declared := _DECLARATION.match(self.text, self.start)):
                self.end = declared.end()
                self.advance()
                hidden = self.group(depth)
                self.sketch.latents += hidden
                return hidden
        if self.block and re.compile(r"\s*=(?!=*>)").match(self.text, self.end):
            for _ in ("key", "=", "value"):
                self.advance()
            return []
        groups, arrows = [self.group(depth)], []
        if self.kind != "arrow" or not self.is_dot:
            self.annotate(groups[0], self.attributes())
        attributes = {}
        while self.kind == "arrow":
            arrows.append(_plain_arrow(self.advance()))
            groups.append(self.group(depth, follows_arrow=True))
            attributes = self.attributes()
            if "lag" in attributes:
                raise self.error("gives a lag as an attribute; write it as X[-1] -> Y")
            self.annotate(groups[-1], {k: v for k, v in attributes.items() if k in _HIDDEN})
        if not (self.block or depth) and self.kind not in ("end", "stop") and self.value != ",":
            raise self.error(f"has {shown(self.value)} where an arrow or a new line should be")
        for causes, arrow, effects in zip(groups, arrows, groups[1:], strict=False):
            arrow = self.drawn(arrow, self.edge_defaults | attributes)
            for first, second in product(causes, effects) if arrow else ():
                self.sketch.link(first, arrow, second)
        return [name for group in groups for name in group]

    def drawn(self, arrow: str, attributes: dict[str, str]) -> str:
        """The arrow that DOT would draw; empty for an edge that only serves the layout."""
        if attributes.get("style", "").startswith("invis"):
            return ""
        if attributes.get("arrowhead") == "none" and "dir" not in attributes:
            return "--"
        directions = {"both": "<->", "back": "<-", "none": "--", "forward": "->"}
        return directions.get(attributes.get("dir", ""), arrow)

    def group(self, depth: int, follows_arrow: bool = False) -> list[str]:
        """Names parted by commas, or the nodes inside braces."""
        if self.is_dot and self.value == "subgraph":
            self.advance()
            if self.value != "{":
                self.advance()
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
        elif self.is_dot:
            name = name.partition(":")[0]
        elif depth and not self.block and len(name.split()) > 1:
            raise self.error("has a blank inside braces. Part names with commas, or quote the name")
        if not (name := tidy(name)):
            raise self.error("has an empty name")
        self.sketch.nodes[name] = None
        self.advance()
        return name

    def attributes(self) -> dict[str, str]:
        found = {}
        while self.kind == "attributes":
            for key, value in re.findall(
                rf"(\w+)(?:\s*=\s*({_QUOTED}|[^\s,;\]]*))?", self.advance()
            ):
                found[key.lower()] = value.strip('"')
        return found

    def annotate(self, names: list[str], attributes: dict[str, str]) -> None:
        marks = [attributes[key].lower() for key in _HIDDEN if key in attributes]
        unobserved = attributes.get("observed", "").lower() in ("no", "false")
        if unobserved or any(mark not in ("no", "false", "0") for mark in marks):
            self.sketch.latents += names
        if self.is_dot and attributes.get("label", "\\N") not in ("\\N", ""):
            self.node_labels.update(dict.fromkeys(names, attributes["label"]))

    def relabelled(self) -> Sketch:
        """The sketch under its labels, when a program has only numbered its nodes."""
        old, names = self.sketch, self.node_labels
        numbered = all(re.fullmatch(r"(n|node)?\d+", node) for node in old.nodes)
        if not numbered or len(set(names.values())) != len(old.nodes):
            return old
        return old.renamed(names)


def _plain_arrow(arrow: str) -> str:
    back, forward = arrow[0] in "<←↔", arrow[-1] in ">→⟶↔"
    return "<->" if back and forward else "<-" if back else "->" if forward else "--"
