"""Which lanes of each vector anything observes."""

from tilesat.ir.code import Forms
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import Dim, VectorType
from tilesat.rewrites.shaping.access import WRITES, Access, Box, access_of, padding_of
from tilesat.rewrites.sums import Picks, sum_of

# Each lane of the result comes from that lane of the operands, and no operand is undefined behaviour.
_ARITH = """addi subi muli andi ori xori shli shrsi shrui minsi maxsi minui maxui addf subf mulf negf minimumf
maximumf minnumf maxnumf extsi extui extf trunci truncf sitofp uitofp select cmpi cmpf"""
_LANEWISE = frozenset({"vector.fma", *(f"arith.{name}" for name in _ARITH.split())})


def _lane_map(op: Op) -> list[Picks] | None:
    """Names the dimensions of each operand and of the result, alike where they are the same lanes."""
    if op.name not in ("vector.transpose", "vector.shape_cast"):
        sum_ = sum_of(op)
        return sum_ and [*sum_.picks, *[sum_.result] * (sum_.acc is not None), sum_.result]
    source = tuple(range(op.operands[0].vector.rank))
    if op.name == "vector.transpose":
        return [source, op.attrs["permutation"]]
    before, after = ([dim for dim in x.vector.dims if dim != Dim(1)] for x in (op.operands[0], op.result))
    if before != after:
        return None
    long = (d for d, dim in enumerate(op.operands[0].vector.dims) if dim != Dim(1))
    return [source, tuple(None if dim == Dim(1) else next(long) for dim in op.result.vector.dims)]


def _common(first: Box, second: Box) -> Box:
    return tuple(tuple(x for x in mine if x in theirs) for mine, theirs in zip(first, second, strict=True))


def beyond(box: Box, demanded: Box) -> Box:
    """The limits that keep out lanes which are observed."""
    return tuple(
        tuple(x for x in mine if x not in theirs) for mine, theirs in zip(box, demanded, strict=True)
    )


class Demand:
    """Maps each vector to a box outside which its lanes reach neither memory nor a result."""

    def __init__(self, function: Op, known: Forms) -> None:
        self.known = known
        self.boxes: dict[Value, Box] = {}
        if len(function.regions[0]) == 1:
            self._block(function.body)

    def of(self, value: Value) -> Box:
        everything = ((),) * value.type.rank if isinstance(value.type, VectorType) else ()
        return self.boxes.get(value, everything)

    def covers(self, read: Op, access: Access) -> bool:
        """Whether the lanes that a read pads are never observed, or may hold anything."""
        padding = padding_of(read)
        if padding is not None and padding.op is not None and padding.op.name == "ub.poison":
            return True
        return not any(beyond(access.box, self.of(read.result)))

    def _use(self, value: Value, box: Box | None = None) -> None:
        if isinstance(value.type, VectorType):
            box = ((),) * value.type.rank if box is None else box
            self.boxes[value] = _common(self.boxes[value], box) if value in self.boxes else box

    def _block(self, block: Block, yielded: list[Box] | None = None) -> None:
        for position, value in enumerate(block.ops[-1].operands):
            self._use(value, yielded[position] if yielded else None)
        for op in reversed(block.ops[:-1]):
            self._op(op)

    def _op(self, op: Op) -> None:
        boxes: list[Box | None] = []
        if op.name == "scf.for":
            boxes = [None] * 3 + [*self._loop(op)]
        elif op.name == "scf.if":
            for block in op.blocks():
                self._block(block, [self.of(result) for result in op.results])
        elif op.name == "vector.mask" and len(op.body.ops) == 2 and op.results:
            self._use(op.body.ops[0].result, None if op.maybe("passthru") else self.of(op.result))
            self._op(op.body.ops[0])
        elif op.regions:
            for inner in op.walk():
                for operand in inner.operands:
                    self._use(operand)
        elif op.name in WRITES and (access := access_of(op, self.known)):
            boxes = [access.box]
        elif op.name in _LANEWISE:
            boxes = [self.of(op.result)] * len(op.operands)
        elif names := _lane_map(op):
            limits = dict(zip(names[-1], self.of(op.result), strict=True))
            boxes = [tuple(limits.get(dim, ()) for dim in picks) for picks in names[:-1]]
        for position, operand in enumerate(op.operands):
            self._use(operand, boxes[position] if position < len(boxes) else None)

    def _loop(self, loop: Op) -> list[Box]:
        """Assumes that the carried values are observed no more than the results, until that holds."""
        boxes = [self.of(result) for result in loop.results]
        while True:
            self._block(loop.body, boxes)
            carried = loop.body.args[1:]
            found = [_common(box, self.boxes.get(x, box)) for box, x in zip(boxes, carried, strict=True)]
            if found == boxes:
                return boxes
            boxes = found
