"""The passes that go through the e-graph: which ops each concerns, and its rules and legal terms."""

from collections.abc import Callable
from typing import NamedTuple

from tilesat.ir.core import Op, Value
from tilesat.ir.dialects.arith import EXTENSIONS
from tilesat.ir.types import BF16, I1, I8, Dim, VectorType, element_of
from tilesat.passes.shapes import is_illegal, tile_grid, vectors_of
from tilesat.rewrites.egraph import Node
from tilesat.rewrites.encode.memory import WRITES
from tilesat.rewrites.sums import masked_op, sum_of
from tilesat.rewrites.terms.dialect import Outer
from tilesat.rewrites.terms.language import Constructor
from tilesat.rewrites.terms.machine import Dot, Gather, Load, Mmla, Op1, Scatter, Shuffle, Slices, WithSlice
from tilesat.targets import TARGETS, Target

SME = Target("arm_sme", TARGETS["sme2"].features | {"dialect"})
_COMMON = "reindexing contractions masks views arguments shuffles predicates"
_SLICES = f"{_COMMON} loads stores za"
_TILES = f"{_SLICES} outer-products dialect"
_PICKING = (
    "vector.extract",
    "vector.scalable.extract",
    "vector.shape_cast",
    "vector.broadcast",
    "arith.negf",
)
_LOOK_BACK = 8
_DEAR = 100


def _never(*_: object) -> bool:
    return False


class Stage(NamedTuple):
    """An op that the stage `concerns` is replaced, if its new form has a node that is `wanted`.

    Its term takes in the producers that the stage `folds`, and those that it `chains`, which must
    have no other user. All other operands arrive whole. `splits` asks for tiles in place of
    vectors of several.
    """

    target: Target
    fp: str
    groups: str
    concerns: Callable[[Op], bool]
    folds: Callable[[Op], bool]
    chains: Callable[[Op], bool] = _never
    wanted: Callable[[Node], bool] | None = None
    splits: bool = False
    dear: tuple[Constructor, ...] = ()
    illegal: tuple[Constructor, ...] = ()

    def cost(self, node: Node) -> float | None:
        """None for what upstream's dialects cannot say, or cannot lower in streaming mode."""
        op, attribute, _ = node
        if op.cost is None or op in (Gather, Scatter, Dot, *self.illegal):
            return None
        if op is Load and attribute.period > 1:
            return None
        if op in (Slices, WithSlice) and attribute.tile.element == I1:
            return None
        return _DEAR if op in self.dear else op.cost(attribute, self.target)


def _gives(op: Op, kind: Callable[[VectorType], object]) -> bool:
    return any(isinstance(result.type, VectorType) and kind(result.type) for result in op.results)


def _is_trivial(op: Op) -> bool:
    """Constants, splats and masks, which cost nothing to make again in another shape."""
    if op.name == "vector.broadcast":
        return not isinstance(op.operands[0].type, VectorType)
    if op.name in ("arith.constant", "vector.create_mask", "vector.constant_mask"):
        return True
    return _gives(op, lambda type_: type_.element == I1 and any(dim.scalable for dim in type_.dims[:-1]))


def _has_no_register(op: Op) -> bool:
    return _gives(op, lambda type_: is_illegal(type_) and not tile_grid(type_)) and not sum_of(op)


def _folds_into_tiles(op: Op) -> bool:
    return _is_trivial(op) or _has_no_register(op)


def _is_vector_op_on_tiles(op: Op) -> bool:
    if op.name.startswith(("arm_sme.", "tilesat.", "scf.", "cf.", "func.")):
        return False
    if masked_op(op).name in WRITES:
        source = masked_op(op).one("valueToStore").op
        if source and source.name == "vector.extract" and source.operands[0].type.is_tile:
            return True
    if op.name == "vector.extract" and op.operands[0].op and _is_trivial(op.operands[0].op):
        return op.operands[0].vector.dims[0].scalable and op.operands[0].vector.rank == 2
    return any(value.type.is_tile for value in vectors_of(op))


def _chains_on_tiles(op: Op) -> bool:
    return _is_vector_op_on_tiles(op) and not sum_of(op) and op.name != "vector.insert"


VECTOR_TO_SME = Stage(
    SME, "exact", _TILES, _is_vector_op_on_tiles, _folds_into_tiles, _chains_on_tiles, illegal=(Outer,)
)
SME_TO_SCF = Stage(
    SME, "exact", _SLICES, lambda op: op.name in ("arm_sme.tile_load", "arm_sme.tile_store"), _is_trivial
)


def _needs_legalizing(op: Op) -> bool:
    vectors, name = [value.vector for value in vectors_of(op)], masked_op(op).name
    if any(map(tile_grid, vectors)):
        return not op.name.startswith(("scf.", "cf.", "func."))
    if not any(map(is_illegal, vectors)):
        return False
    if name == "vector.transfer_read":
        return op.result.vector.dims[1:] == (Dim(1),)
    moves = name in (*WRITES, "vector.transpose", "vector.extract", "vector.shape_cast")
    return moves and not _gives(op, is_illegal)


def _chains_on_grids(op: Op) -> bool:
    return _gives(op, tile_grid) and not sum_of(op)


LEGALIZATION = Stage(
    SME, "exact", _TILES, _needs_legalizing, _folds_into_tiles, _chains_on_grids, splits=True
)


def _narrow_source(value: Value) -> Value | None:
    """What was extended to make a value, or a vector that it is part of."""
    for _ in range(_LOOK_BACK):
        if value.op is None or value.op.name not in (*EXTENSIONS, *_PICKING):
            break
        if value.op.name in EXTENSIONS:
            return value.op.operands[0]
        value = value.op.operands[0]
    return None


def _is_extended(op: Op) -> bool:
    return _gives(op, bool) and _narrow_source(op.result) is not None


def _is_widening_link(op: Op) -> bool:
    return op.name == "arm_sme.outerproduct" and all(map(_narrow_source, op.operands[:2]))


def _packs(node: Node) -> bool:
    """Only a widening product has its operands shuffled together."""
    return node.op is Shuffle and node.attribute.kind != "half"


FUSION = Stage(
    SME,
    "finite",
    f"{_COMMON} fusion outer-products za interleaving",
    _is_widening_link,
    _is_extended,
    _is_widening_link,
    _packs,
    dear=(Op1,),  # the extensions that an unfused product keeps
)


def matrix_multiplies(sve: bool, neon: bool, i8mm: bool, bf16: bool) -> Stage:
    """Contractions of 8-bit or bf16 operands, as the MMLA instructions that are enabled."""
    sources = [I8] * i8mm + [BF16] * bf16

    def concerns(op: Op) -> bool:
        if masked_op(op).name != "vector.contract" or not isinstance(op.result.type, VectorType):
            return False
        factors = (_narrow_source(value) or value for value in masked_op(op).operands[:2])
        return (sve if op.result.type.scalable else neon) and all(
            element_of(x.type) in sources for x in factors
        )

    def folds(op: Op) -> bool:
        return _is_trivial(op) or _is_extended(op)

    target, groups = TARGETS["sve" if sve else "neon"], f"{_COMMON} fusion i8mm"
    return Stage(target, "fast", groups, concerns, folds, wanted=lambda node: node.op is Mmla)
