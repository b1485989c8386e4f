"""An e-graph's classes by the names that the kernel gave them, and registers by what they hold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from tilesat.explore.spelling import Tree, applied, head, is_all_true, is_optional_mask, letter, spell_view
from tilesat.ir.core import Op, Value
from tilesat.ir.types import VectorType
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.egraph import EGraph, Firing, Node
from tilesat.rewrites.encode.function import Encoded
from tilesat.rewrites.terms.language import Term, Var
from tilesat.rewrites.terms.logical import Box, Contract, Lanes, Splat, View
from tilesat.rewrites.terms.machine import Op1, Part

_DEPTH = 4  # of a term that has no name


def _values(function: Op) -> Iterable[Value]:
    for op in function.walk():
        yield from op.results
        yield from (value for block in op.blocks() for value in block.args)


def name_values(function: Op) -> None:
    """Gives each value a name of its own. Shaping copies some names, and makes values with none."""
    values = list(_values(function))
    reserved, taken, last = {value.name for value in values}, set(), Counter[str]()
    for value in values:
        stem = f"{value.name}_" if value.name else "v"
        if value.name in taken:
            value.name = None
        while value.name is None:
            last[stem] += 1
            value.name = None if f"{stem}{last[stem]}" in reserved else f"{stem}{last[stem]}"
        taken.add(value.name)


class Notation:
    """`values` has the class of each vector of the function, and `views` what each register holds."""

    def __init__(self, graph: EGraph, encoded: Encoded) -> None:
        self.graph = graph
        terms = encoded.context.terms
        self.values = {value: graph.class_of[t] for value, t in terms.items() if t in graph.class_of}
        self.names = {c: str(value) for value, c in reversed(self.values.items())}
        self.inputs = {c: term for term, c in graph.class_of.items()}
        self.views = defaultdict[int, list[tuple[Window, int]]](list)
        for c, nodes in enumerate(graph.classes):
            self.views[c] = [(node.attribute, node.children[0]) for node in nodes if node.op is View]
        self._sums = {
            node.children: name
            for c, name in self.names.items()
            for node in graph.classes[c]
            if node.op is Contract and node.attribute.depth
        }

    def type_of(self, named: int) -> VectorType:
        return next(value.vector for value, c in self.values.items() if c == named)

    def view(self, c: int) -> tuple[Window, int] | None:
        """The plainest description of a register."""
        for op, typed, children in () if self.views[c] else self.graph.classes[c]:
            if op is Op1 and typed.operation.widens and (narrow := self.view(children[0])):
                return narrow[0].of(typed.operation.result), narrow[1]
        return min(self.views[c], key=lambda view: view[1] not in self.names, default=None)

    def tree(self, c: int, depth: int = _DEPTH) -> Tree:
        nodes = self.graph.classes[c]
        for node in nodes:
            # These read better as themselves than by a name.
            leaf = Term(node.op, node.attribute, ())
            if node.op is Splat or (node.op in (Box, Lanes) and is_all_true(leaf)):
                return leaf
            if node.op is Box and c not in self.names:
                return leaf
        if c in self.names:
            return self.names[c]
        if view := self.view(c):
            return View(view[0], self.tree(view[1], depth))
        for op, product, children in nodes:
            if op is Contract and children in self._sums:
                return f"{self._sums[children]}{{{letter(len(product.shape))} < {product.depth}}}"
        return self.opened(nodes[0], depth - 1) if depth else "…"

    def node_of(self, term: Term) -> Node:
        """Of a term of the input."""
        return Node(term.op, term.attribute, tuple(self.graph.class_of[x] for x in term.children))

    def opened(self, node: Node, depth: int = _DEPTH) -> Term:
        return Term(node.op, node.attribute, tuple(self.tree(child, depth) for child in node.children))

    def side(self, pattern: Term | Var, firing: Firing) -> Tree:
        """A side of a rule, as it fired."""
        if isinstance(pattern, Var):
            return self.tree(firing.bindings[pattern.name])
        attribute = pattern.attribute
        attribute = firing.bindings[attribute.name] if isinstance(attribute, Var) else attribute
        return Term(pattern.op, attribute, tuple(self.side(child, firing) for child in pattern.children))

    def holds(self, c: int) -> str:
        """What a register holds, or nothing for a class that is no register."""
        view = self.view(c)
        return spell_view(view[0], self.tree(view[1])) if view else ""

    def operands(self, node: Node) -> list[int]:
        """Without masks that are all true."""
        pairs = zip(node.op.children, node.children, strict=True)
        return [
            c for role, c in pairs if not (is_optional_mask(node.op, role) and is_all_true(self.tree(c, 0)))
        ]

    def _first_window(self, node: Node) -> Window | None:
        view = self.view(node.children[0]) if node.children else None
        return view[0] if view else None

    def kind(self, node: Node) -> str:
        """A machine node's instruction."""
        return head(node.op, node.attribute, self._first_window(node))[0]

    def line(self, node: Node, name: Callable[[int], str] | None = None) -> str:
        """A machine node, with its operands if there are names for them."""
        if node.op is Part:
            group = name(node.children[0]) if name else self.kind(self.graph.classes[node.children[0]][0])
            return f"part {node.attribute} of {group}"
        operands = list(map(name, self.operands(node))) if name else []
        return applied(node.op, node.attribute, operands, self._first_window(node))
