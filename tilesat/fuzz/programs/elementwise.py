"""Constants, masks, arithmetic and conversions."""

from tilesat.fuzz.programs.draft import (
    FLOATS,
    INTEGERS,
    LEAVES,
    PRODUCERS,
    Draft,
    among,
    is_passable,
    size_of,
)
from tilesat.ir.attributes import Constant
from tilesat.ir.core import Value
from tilesat.ir.numbers import to_bits
from tilesat.ir.types import I1, I8, I16, I32, INDEX, Dim, ScalarType, VectorType

_INTEGER_OPS = "addi addi subi muli andi ori xori maxsi minsi maxui minui".split()
_PARTIAL_OPS = "shli shrsi shrui divsi divui remsi remui ceildivsi floordivsi".split()
_FLOAT_OPS = "addf addf subf mulf mulf maximumf minimumf".split()
_BOUNDS = (-(1 << 40), -3, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 9, 13, 17, 1 << 33, (1 << 63) - 1)


@among(LEAVES)
def _constant(d: Draft, type_: VectorType) -> Value:
    count = 1 if type_.scalable or d.chance(0.6) else size_of(type_.dims)
    bits = tuple(to_bits(d.number(type_.element), type_.element) for _ in range(count))
    return d.value(
        "arith.constant", (), type_, value=Constant(type_, bits if len(set(bits)) > 1 else bits[:1])
    )


@among(LEAVES)
def _splat(d: Draft, type_: VectorType) -> Value:
    return d.value("vector.broadcast", [d.scalar(type_.element)], type_)


@among(LEAVES)
def _parameter(d: Draft, type_: VectorType) -> Value | None:
    if type_.element != I1:
        return d.parameter(type_) if is_passable(type_) else None
    first = not any(isinstance(x.type, VectorType) and x.type.element == I1 for x in d.parameters)
    return d.parameter(type_) if first and is_passable(type_, 4) else None


def _bound(d: Draft, dim: Dim) -> Value:
    if d.loop_ends and d.chance(0.4):
        return d.loop_ends[-1]
    if d.chance(0.3):
        return d.extent(dim)
    return d.parameter(INDEX, _BOUNDS) if d.chance(0.7) else d.constant(d.pick(*_BOUNDS))


@among(LEAVES, 8)
@among(PRODUCERS, 8)
def _box(d: Draft, type_: VectorType) -> Value | None:
    if type_.element != I1:
        return None
    if type_.rank and d.chance(0.2):
        sizes = tuple(dim.size if dim.scalable else d.random.randint(1, dim.size) for dim in type_.dims)
        return d.value("vector.constant_mask", (), type_, mask_dim_sizes=sizes)
    return d.value("vector.create_mask", [[_bound(d, dim) for dim in type_.dims or (Dim(1),)]], type_)


@among(LEAVES, 2)
@among(PRODUCERS, 4)
def _comparison(d: Draft, type_: VectorType) -> Value | None:
    if type_.element != I1:
        return None
    element = d.pick(I8, I32, d.element())
    name, predicates = ("cmpf", "olt oge une ueq ord") if element.is_float else ("cmpi", "slt sge ugt ule ne")
    sides = [d.vector(type_.of(element)) for _ in range(2)]
    return d.value(f"arith.{name}", sides, type_, predicate=d.pick(*predicates.split()))


def limited(d: Draft, type_: VectorType, name: str) -> Value:
    """A second operand for which a shift or a division is defined."""
    operand = d.arith("andi", d.vector(type_), d.constant(7, type_))
    return operand if name.startswith("sh") else d.arith("addi", operand, d.constant(1, type_))


@among(PRODUCERS, 5)
def _binary(d: Draft, type_: VectorType) -> Value:
    first = d.vector(type_)
    if type_.element == I1:
        return d.arith(d.pick("andi", "andi", "ori", "xori"), first, d.vector(type_))
    if type_.element.is_float:
        name = d.pick(*_FLOAT_OPS, d.pick("maxnumf", "minnumf") if d.whole else "divf")
        flags = {"fastmath": frozenset({"contract"})} if d.whole and d.chance(0.3) else {}
        return d.value(f"arith.{name}", [first, d.vector(type_)], type_, **flags)
    if d.chance(0.15):
        name = d.pick(*_PARTIAL_OPS)
        return d.arith(name, first, limited(d, type_, name))
    return d.arith(d.pick(*_INTEGER_OPS), first, d.vector(type_))


@among(PRODUCERS, 2)
def _function(d: Draft, type_: VectorType) -> Value | None:
    if type_.element in INTEGERS:
        return d.value(d.pick("math.absi", "math.ctpop", "math.ctlz"), [d.vector(type_)], type_)
    if not type_.element.is_float:
        return None
    if type_.rank and d.chance(0.4):
        return d.value("vector.fma", [d.vector(type_) for _ in range(3)], type_)
    name = d.pick("arith.negf", "math.absf", "math.floor", "math.roundeven" if d.whole else "math.sqrt")
    return d.value(name, [d.vector(type_)], type_)


@among(PRODUCERS, 2)
def _select(d: Draft, type_: VectorType) -> Value:
    condition = d.condition() if d.chance(0.2) else d.vector(type_.of(I1))
    return d.arith("select", condition, d.vector(type_), d.vector(type_))


def extended(d: Draft, value: Value, element: ScalarType, signed: bool) -> Value:
    if value.vector.element == element:
        return value
    name = "extf" if element.is_float else "extsi" if signed else "extui"
    return d.value(f"arith.{name}", [value], value.vector.of(element))


@among(PRODUCERS, 3)
def _conversion(d: Draft, type_: VectorType) -> Value | None:
    element = type_.element
    if element.is_float and d.chance(0.2):
        source = d.vector(type_.of(d.pick(I1, I8, I16, I32)))
        if d.whole:
            source = d.arith("andi", source, d.constant(1, source.type))
        return d.value(d.pick("arith.sitofp", "arith.uitofp"), [source], type_)
    if element in INTEGERS and d.chance(0.15):
        floats = d.vector(type_.of(d.pick(*FLOATS)))
        size, limit = d.value("math.absf", [floats], floats.type), d.constant(100, floats.type)
        fits = d.value("arith.cmpf", [size, limit], type_.of(I1), predicate="olt")
        return d.value("arith.fptosi", [d.arith("select", fits, floats, limit)], type_)
    other = d.pick(*(FLOATS if element.is_float else (*INTEGERS, I1, INDEX)))
    if other == element or (other.bits == element.bits and element.is_float):
        return None
    source = d.vector(type_.of(other))
    if INDEX in (other, element):
        return d.value("arith.index_cast", [source], type_)
    if other.bits < element.bits:
        return extended(d, source, element, d.chance(0.5))
    return d.value("arith.truncf" if element.is_float else "arith.trunci", [source], type_)


@among(LEAVES, 3)
def _step(d: Draft, type_: VectorType) -> Value | None:
    if type_.rank != 1 or not (type_.element == INDEX or (type_.element in INTEGERS and d.chance(0.1))):
        return None
    step = d.value("vector.step", (), type_.of(INDEX))
    return step if type_.element == INDEX else d.value("arith.index_cast", [step], type_)


@among(PRODUCERS)
def _bitcast(d: Draft, type_: VectorType) -> Value | None:
    other = d.pick(*INTEGERS)
    if type_.element not in INTEGERS or not type_.rank:
        return None
    *outer, (size, scalable) = type_.dims
    if size * type_.element.bits % other.bits:
        return None
    dims = (*outer, Dim(size * type_.element.bits // other.bits, scalable))
    return d.value("vector.bitcast", [d.of(dims, other)], type_) if d.fits(dims) else None
