"""Checks that IR is well formed: each op by its declaration, then blocks, dominance and symbols."""

from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.declarations import COMPLETE_DIALECTS, DECLARATIONS, TERMINATORS, Declaration
from tilesat.ir.dominance import dominator_tree
from tilesat.ir.signatures import check_declaration


def verify(op: Op) -> None:
    """Raises TilesatError at the first fault. Symbols are looked up only inside a module."""
    _Verifier(op, fill_defaults=False).run()


def complete_and_verify(op: Op) -> None:
    """Also gives each op the attributes that it has by default."""
    _Verifier(op, fill_defaults=True).run()


class _Verifier:
    def __init__(self, root: Op, fill_defaults: bool) -> None:
        self.root, self.fill_defaults = root, fill_defaults
        self.visible: set[Value] = set()
        self.symbols: dict[str, Op] | None = None
        self.references: list[tuple[Op, Declaration, dict[str, Op]]] = []

    def run(self) -> None:
        self.visible.update(self.root.operands)
        self.check_op(self.root, None)
        # Last, so that a rule may trust the definition that it is given.
        for op, declaration, symbols in self.references:
            assert declaration.refers is not None
            attribute, rule = declaration.refers
            name = op.attrs[attribute]
            problem = (
                rule(op, symbols[name]) if name in symbols else f"refers to @{name}, which is not defined"
            )
            if problem:
                raise op.error(problem)

    def check_op(self, op: Op, parent: Op | None) -> None:
        if not self.visible.issuperset(op.operands):
            hidden = next(value for value in op.operands if value not in self.visible)
            raise op.error(f"uses {hidden!r}, whose definition does not dominate it")
        declaration = DECLARATIONS.get(op.name)
        if declaration is None:
            if op.name.partition(".")[0] in COMPLETE_DIALECTS:
                raise op.error("is not an op of its dialect")
            symbols, self.symbols = self.symbols, _symbols_of(op) or self.symbols
            for region in op.regions:
                self.check_region(region, op, ordered=len(region) > 1)
            self.symbols = symbols
            return
        check_declaration(op, declaration)
        if declaration.parents and parent is not None and not _may_hold(parent, op, declaration):
            raise op.error(f"must be directly inside {' or '.join(declaration.parents)}")
        if self.fill_defaults and (declaration.defaults or declaration.constant_defaults):
            op.attrs = declaration.attributes_of(op)
        if op.regions:
            self.check_inside(op, declaration)
        if declaration.rule is not None and (problem := declaration.rule(op)):
            raise op.error(problem)
        if declaration.refers is not None and self.symbols is not None:
            self.references.append((op, declaration, self.symbols))

    def check_inside(self, op: Op, declaration: Declaration) -> None:
        visible, symbols = self.visible, self.symbols
        is_module = op.name == "builtin.module"
        if declaration.isolated:
            self.visible = set()
        if is_module:
            self.symbols = _symbols_of(op)
        for region in op.regions:
            self.check_region(region, op, ordered=not is_module)
        self.visible, self.symbols = visible, symbols

    def check_region(self, region: Region, parent: Op, ordered: bool) -> None:
        """In a region that is not `ordered`, a value may be used anywhere and a block may just end."""
        if not region:
            return
        _check_branches(region, parent, ordered)
        tree = dominator_tree(region) if len(region) > 1 else {region[0]: []} if ordered else {}
        pending = [(region[0], True)] if tree else []
        while pending:
            block, entering = pending.pop()
            if entering:
                self.check_block(block, parent)
                pending += [(block, False), *((child, True) for child in tree[block])]
            else:
                self.visible.difference_update(_definitions(block))
        if len(tree) < len(region):
            everything = [value for block in region for value in _definitions(block)]
            self.visible.update(everything)
            for block in region:
                if block not in tree:
                    self.check_block(block, parent)
            self.visible.difference_update(everything)

    def check_block(self, block: Block, parent: Op) -> None:
        visible = self.visible
        visible.update(block.args)
        last = block.ops[-1] if block.ops else None
        for op in block.ops:
            self.check_op(op, parent)
            visible.update(op.results)
            if op is not last and (op.successors or op.name in TERMINATORS):
                raise op.error("must be the last op of its block")


def _may_hold(parent: Op, op: Op, declaration: Declaration) -> bool:
    """An undeclared op might be a table of symbols, or take its own dialect's terminator."""
    if parent.name in DECLARATIONS:
        return parent.name in declaration.parents
    return "sym_name" in op.attrs or parent.name.partition(".")[0] == op.name.partition(".")[0]


def _definitions(block: Block) -> list[Value]:
    return block.args + [value for op in block.ops for value in op.results]


def _check_branches(region: Region, parent: Op, needs_terminators: bool) -> None:
    targets = set(region[1:])
    for block in region:
        if not block.ops:
            if needs_terminators:
                raise parent.error("has an empty block, which needs a terminator")
            continue
        last = block.ops[-1]
        if needs_terminators and last.name in DECLARATIONS and last.name not in TERMINATORS:
            raise last.error("ends a block, and is not a terminator")
        if not targets.issuperset(last.successors):
            raise last.error("may branch only to a block of its own region, and not to the first")


def _symbols_of(table: Op) -> dict[str, Op]:
    symbols: dict[str, Op] = {}
    for block in table.blocks():
        for op in block.ops:
            name = op.attrs.get("sym_name")
            if isinstance(name, str) and symbols.setdefault(name, op) is not op:
                raise op.error(f"defines @{name} a second time")
    return symbols
