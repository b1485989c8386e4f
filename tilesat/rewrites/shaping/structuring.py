"""Branches and `scf.while` loops become `scf.for` and `scf.if`, across which vectors stay in registers."""

from collections import Counter

from tilesat.ir import is_pure
from tilesat.ir.code import Code, at_most
from tilesat.ir.core import Block, Op, Region, Value
from tilesat.ir.dialects.cf import branch_edges
from tilesat.ir.dominance import postorder, successors_of
from tilesat.ir.editing import inline, rewrite
from tilesat.ir.linear import Linear, linear_of
from tilesat.ir.types import INDEX

_MOST_NESTING = 12  # Branches nest without limit, and passes recurse into regions.


def _counter_of(head: Block) -> tuple[int, Op] | None:
    """The argument that a loop's test holds below an invariant bound, and the comparison."""
    *ops, end = head.ops
    test = end.operands[0].op
    if test is None or test.name != "arith.cmpi" or test.attrs["predicate"] != "slt":
        return None
    varying = set(head.args)
    for op in ops:
        if op.regions or not is_pure(op):
            return None
        if not varying.isdisjoint(op.operands):
            varying.update(op.results)
    counter, bound = test.operands
    is_counted = counter in head.args and counter.type == INDEX and bound not in varying
    return (head.args.index(counter), test) if is_counted else None


def _tested(code: Code, head: Block, arguments: list[Value]) -> dict[Value, Value]:
    """Copies a loop's test, and returns the copy of each of its values."""
    values = dict(zip(head.args, arguments, strict=True))
    code.block.ops += [op.clone(values) for op in head.ops[:-1]]
    return values


def _counted(
    code: Code, head: Block, body: Block, entering: list[Value], starts: list[Value]
) -> list[Value] | None:
    """Builds the loop as an `scf.for`, and returns the arguments of the test that ends it."""
    found = _counter_of(head)
    # A buffer lives until the function returns, but only for one turn of an `scf.for`.
    if found is None or any(op.name == "memref.alloca" for outer in body.ops for op in outer.walk()):
        return None
    position, test = found
    turn = Block([Value(start.type) for start in starts])
    values = _tested(Code(turn, code.location), head, turn.args)
    values |= {arg: values.get(x, x) for arg, x in zip(body.args, entering, strict=True)}
    turn.ops += [op.clone(values) for op in body.ops[:-1]]
    nexts = [values.get(x, x) for x in body.ops[-1].operands]
    step = linear_of(nexts.pop(position)) - Linear.of(turn.args[position])
    if not at_most(1, step):
        return None
    code.inside(turn).op("scf.yield", [nexts])
    turn.args.insert(0, turn.args.pop(position))
    carried, bound = list(starts), test.operands[1]
    lower, upper = carried.pop(position), _tested(code, head, starts).get(bound, bound)
    loop = code.op("scf.for", [lower, upper, code.index(step), carried], [x.type for x in carried])
    loop.regions = [[turn]]
    length = code.greatest(Linear.of(upper), Linear.of(lower)) - Linear.of(lower)
    last = code.index(Linear.of(lower) + code.round_up(length, step))
    return [*loop.results[:position], last, *loop.results[position:]]


def _count_while(op: Op, code: Code) -> list[Value] | None:
    if op.name != "scf.while":
        return None
    head, body = op.blocks()
    forwarded = head.ops[-1].operands[1:]
    finals = _counted(code, head, body, forwarded, op.operands)
    if finals is None:
        return None
    values = _tested(code, head, finals)
    return [values.get(x, x) for x in forwarded]


class _Reducer:
    """Takes blocks into the one that alone leads to them, innermost first."""

    def __init__(self, region: Region) -> None:
        self.order = postorder(region[0])
        self.entries = Counter(successor for block in self.order for successor in successors_of(block))
        self.nesting = dict.fromkeys(self.order, 0)  # of the blocks that are left
        self.replaced: dict[Value, Value] = {}

    def resolve(self, ops: list[Op]) -> None:
        for op in (inner for outer in ops for inner in outer.walk()):
            while not self.replaced.keys().isdisjoint(op.operands):
                op.operands = [self.replaced.get(x, x) for x in op.operands]

    def take(self, block: Block, inner: Block, deeper: int = 1) -> None:
        self.nesting[block] = max(self.nesting[block], self.nesting.pop(inner) + deeper)

    def is_arm(self, block: Block) -> bool:
        return (
            self.entries[block] == 1 and block.ops[-1].name == "cf.br" and self.nesting[block] < _MOST_NESTING
        )

    def join(self, block: Block) -> bool:
        end = block.ops[-1]
        if end.name != "cf.br" or self.entries[following := end.successors[0]] != 1:
            return False
        self.replaced.update(zip(following.args, end.operands, strict=True))
        block.ops[-1:] = following.ops
        self.take(block, following, deeper=0)
        return True

    def loop(self, head: Block) -> bool:
        body, following = head.ops[-1].successors
        if not self.is_arm(body) or body.ops[-1].successors[0] is not head:
            return False
        self.resolve([*head.ops, *body.ops])
        (_, entering), (_, leaving) = branch_edges(head.ops[-1])
        code, starts = Code(location=head.ops[-1].location), [Value(arg.type) for arg in head.args]
        finals = _counted(code, head, body, entering, starts)
        if finals is None:
            return False
        self.replaced.update(zip(head.args, finals, strict=True))
        code.block.ops += head.ops[:-1]
        code.op("cf.br", [leaving]).successors = [following]
        head.args, head.ops = starts, code.block.ops
        self.entries[head] -= 1
        self.take(head, body)
        return True

    def choice(self, block: Block) -> bool:
        end = block.ops[-1]
        first, second = branch_edges(end)
        goals = [x.ops[-1].successors[0] if self.is_arm(x) else x for x in end.successors]
        if goals[0] is not goals[1]:
            return False
        code = Code(location=end.location)

        def arm(inner: Block, passed: list[Value]) -> list[Value]:
            if inner is goals[0]:
                return passed
            self.resolve(inner.ops)
            self.take(block, inner)
            return inline(code, inner, passed)

        results = code.either(end.operands[0], lambda: arm(*first), lambda: arm(*second))
        code.op("cf.br", [results]).successors = goals[:1]
        block.ops[-1:] = code.block.ops
        self.entries[goals[0]] -= 1
        return True

    def reduce(self, block: Block) -> bool:
        if block.ops[-1].name == "cf.cond_br":
            return self.loop(block) or self.choice(block)
        return self.join(block)

    def reduced(self) -> Region:
        for block in self.order:
            while block in self.nesting and self.reduce(block):
                pass
        region = [block for block in reversed(self.order) if block in self.nesting]
        self.resolve([op for block in region for op in block.ops])
        return region


def structured(function: Op) -> Op:
    """A copy, in which what is no counted loop and no choice between two arms stays as it is."""
    function = function.clone()
    if len(function.regions[0]) > 1:
        function.regions[0] = _Reducer(function.regions[0]).reduced()
    for _ in range(_MOST_NESTING):
        if not rewrite(function, _count_while):
            break
    return function
