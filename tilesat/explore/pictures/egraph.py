"""The part of the e-graph around one value: a box for each class, and a row for each of its equal nodes."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from tilesat.explore.display.answer import Shown
from tilesat.explore.display.blocks import Code, counted
from tilesat.explore.display.drawing import Graph, dot_text
from tilesat.explore.spelling import spell, spell_layout
from tilesat.explore.subject import BOUNDARIES, Subject, depth_of, width_of
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.terms.logical import Box, Carried, Contract, Final, Reduce, Reindex
from tilesat.rewrites.terms.machine import Slice, Slices

_MOST_ROWS, _WIDTH = 4, 46
_GREEN, _EXTRACTED, _GREY = "#1a7f37", "#c9f0d1", "#8c959f"
_HEADERS = {False: "#dbe9f8", True: "#fdf0cf"}  # of registers, and of logical values


class _Row(NamedTuple):
    words: str
    price: str
    extracted: bool
    children: list[int]


class _Box(NamedTuple):
    title: list[str]
    logical: bool
    rows: list[_Row]
    hidden: int


def _lines(words: str) -> str:
    """For a label: escaped, and broken where that reads well."""
    glued = re.sub(r"\[.*?\]|\{.*?\}", lambda inside: inside[0].replace(" ", "\xa0"), words)
    lines = textwrap.wrap(glued, _WIDTH, subsequent_indent="  ", max_lines=4, break_long_words=False)
    return "".join(f'{dot_text(line)} <br align="left"/>' for line in lines)


class _Drawing:
    def __init__(self, subject: Subject, everything: bool) -> None:
        self.subject, self.notation, self.everything = subject, subject.notation, everything
        self.boxes: dict[int, _Box] = {}
        self.drawn: set[tuple[int, int]] = set()  # the rows whose operands have boxes

    def register_box(self, c: int) -> _Box:
        subject, notation = self.subject, self.notation
        viewed = {value for _, value in notation.views[c]}

        def is_detour(node: Node) -> bool:
            """Whether it only rearranges the same value."""
            return any(value in viewed for x in node.children for _, value in notation.views[x])

        nodes = [option.node for option in subject.optimized.problem.options[c]]
        nodes.sort(key=lambda node: (node != subject.chosen.get(c), is_detour(node), notation.kind(node)))
        rows = [
            _Row(
                notation.line(node),
                f"{subject.price(node):.3g}" * subject.is_instruction(node),
                node == subject.chosen.get(c),
                [] if node.op in BOUNDARIES else notation.operands(node),
            )
            for _, alike in groupby(nodes, notation.kind)
            for node in [next(alike)]
            if node is nodes[0] or node.op not in (Slices, Slice) or not is_detour(node)
        ][:_MOST_ROWS]
        view = notation.view(c)
        layout = spell_layout(view[0]) if view else ""
        title = [f"{notation.holds(c)} : {view[0].type}" if view else "", f"as {layout}" * bool(layout)]
        return _Box([line for line in title if line], False, rows, len(nodes) - len(rows))

    def value_box(self, c: int, follow: bool) -> _Box:
        graph, names = self.subject.graph, self.notation.names

        def behind(x: int) -> int:
            """A reindexing is written in its user's row, and has no box."""
            nodes = graph.classes[x]
            return (
                nodes[0].children[0] if len(nodes) == 1 and nodes[0].op is Reindex and x not in names else x
            )

        def progress(node: Node) -> tuple[bool, int, int]:
            """The term as it was written comes first, and the deepest and narrowest sum last."""
            if node.op is not Contract:
                return node != written, 0, 0
            return node != written, depth_of(node) * (not node.attribute.masked), -width_of(node)

        rows, written = [], c in self.notation.inputs and self.notation.node_of(self.notation.inputs[c])
        for node in sorted(graph.classes[c], key=progress):
            if node.op not in (Contract, Reduce) or depth_of(node):
                inner = map(behind, node.children if follow and node.op not in (Carried, Final) else ())
                operands = [x for x in inner if all(other.op is not Box for other in graph.classes[x])]
                rows.append(_Row(spell(self.notation.opened(node)), "", False, operands))
        shown = rows if follow and len(rows) <= _MOST_ROWS else rows[:1] + rows[1:][-1:]
        types = (f"{value} : {value.type}" for value, x in self.notation.values.items() if x == c)
        return _Box([next(types, "")], True, shown, len(rows) - len(shown))

    def raw_box(self, c: int) -> _Box:
        rows = [
            _Row(f"{x.op}({x.attribute})", "", x == self.subject.chosen.get(c), list(x.children))
            for x in self.subject.graph.classes[c]
        ]
        return _Box([f"class {c} {self.notation.names.get(c, '')}"], not self.notation.views[c], rows, 0)

    def box(self, c: int) -> _Box:
        if self.everything:
            return self.raw_box(c)
        return (
            self.register_box(c) if c in self.subject.optimized.problem.options else self.value_box(c, True)
        )

    def grow(self, root: int, most: int) -> None:
        """Breadth first, with the extracted nodes before the others."""
        self.boxes[root] = self.box(root)
        pending = [(False, 0, root, n) for n in range(len(self.boxes[root].rows))]
        while pending:
            pending.sort(key=lambda x: (x[0] or not self.boxes[x[2]].rows[x[3]].extracted, x[1]))
            astray, depth, c, position = pending.pop(0)
            row = self.boxes[c].rows[position]
            new = [x for x in dict.fromkeys(row.children) if x not in self.boxes]
            if len(self.boxes) + len(new) <= most:
                self.drawn.add((c, position))
                for x in new:
                    self.boxes[x] = self.box(x)
                    off = astray or not row.extracted
                    pending += [(off, depth + 1, x, n) for n in range(len(self.boxes[x].rows))]

    def words(self, c: int, position: int) -> str:
        row = self.boxes[c].rows[position]
        return row.words + " …" * bool(row.children and (c, position) not in self.drawn)

    def label(self, c: int) -> str:
        box = self.boxes[c]
        title = "".join(map(_lines, box.title))
        rows = [f'<tr><td colspan="2" align="left" bgcolor="{_HEADERS[box.logical]}">{title}</td></tr>']
        rows = rows if title else []
        for n, row in enumerate(box.rows):
            colour, words = _EXTRACTED if row.extracted else "white", _lines(self.words(c, n))
            words = f"<b>{words}</b>" if row.extracted else words
            rows.append(
                f'<tr><td align="left" bgcolor="{colour}">{words}</td>'
                f'<td align="right" port="p{n}" bgcolor="{colour}"> {row.price}</td></tr>'
            )
        if box.hidden:
            more = f'<font color="{_GREY}">and {box.hidden} more</font>'
            rows.append(f'<tr><td colspan="2" align="left">{more}</td></tr>')
        style = f'border="1" cellborder="0" cellspacing="0" cellpadding="3" color="{_GREY}"'
        return f"<<table {style}>{''.join(rows)}</table>>"

    def edges(self) -> Iterator[tuple[int, int, int]]:
        for c, position in sorted(self.drawn):
            yield from ((c, position, x) for x in dict.fromkeys(self.boxes[c].rows[position].children))

    def text(self) -> str:
        numbers, lines = {c: f"#{n}" for n, c in enumerate(self.boxes)}, []
        for c, box in self.boxes.items():
            lines.append(f"{numbers[c]} {' '.join(box.title)}".rstrip())
            for n, row in enumerate(box.rows):
                operands = " ".join(numbers[x] for x in row.children) if (c, n) in self.drawn else ""
                lines.append(f"   {'*' if row.extracted else ' '} {self.words(c, n)} {operands}".rstrip())
        return "\n".join(lines)


def egraph(subject: Subject, value: int, register: int | None, classes: int, bookkeeping: bool) -> Shown:
    """Of a register of the value, or of the value's logical terms."""
    drawing = _Drawing(subject, bookkeeping)
    if register is not None and not bookkeeping:
        drawing.boxes[value] = drawing.value_box(value, follow=False)
    drawing.grow(value if register is None else register, classes)

    def draw(graph: Any) -> None:
        graph.attr(rankdir="LR", nodesep="0.14", ranksep="0.4")
        for c in drawing.boxes:
            graph.node(f"c{c}", drawing.label(c), shape="plain")
        for c, position, child in drawing.edges():
            bold = drawing.boxes[c].rows[position].extracted
            style = dict(color=_GREEN, penwidth="1.6") if bold else dict(color=_GREY)
            graph.edge(f"c{c}:p{position}:e", f"c{child}", arrowsize="0.6", **style)
        if register is not None and not bookkeeping:
            with graph.subgraph(graph_attr={"rank": "same"}) as column:
                column.edge(f"c{value}", f"c{register}", style="dashed", color=_GREY, arrowsize="0.6")

    sizes = f"{len(drawing.boxes)} of {counted(len(subject.graph.classes), 'class', 'classes')}"
    marks = " Green (*) is what extraction chose, and a number is a node's cost." * (register is not None)
    caption = f"{sizes}. The rows of a box are equal.{marks}"
    return Shown(caption, Graph("the e-graph", Code(drawing.text(), coloured=False), draw))
