"""The linalg ops that tilesat compiles. The named ones keep no region: their names imply it."""

from tilesat.ir.attribute_kinds import MAP, TEXT, ArrayOf, Choice
from tilesat.ir.attributes import AffineMap
from tilesat.ir.builder import Builder
from tilesat.ir.constraints import is_float, is_integer, with_element
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.declarations import DECLARATIONS, declare
from tilesat.ir.dialects.common import (
    Iterators,
    block_problem,
    check_operands,
    held_by,
    is_projection,
    mismatch,
    shape_of,
    traits,
    types_of,
)
from tilesat.ir.syntax.formats import ARROW_RESULTS, ATTRIBUTES, Draft, Piece, silent
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.types import I1, INDEX, MemRefType, ScalarType, TensorType, element_of

# The iterators in order, then those of each operand.
_SUBSCRIPTS = {
    "linalg.matmul": "mnk mk kn mn",
    "linalg.batch_matmul": "bmnk bmk bkn bmn",
    "linalg.mmt4d": "MNKmnk MKmk NKnk MNmn",
    "linalg.matvec": "mk mk k m",
}
_MAPS = ArrayOf(MAP).optional()


def _default_maps(op: Op) -> tuple[AffineMap, ...]:
    if op.name == "linalg.fill":
        rank = len(shape_of(op.operands[1]))
        return AffineMap.selecting(rank, ()), AffineMap.selecting(rank, tuple(range(rank)))
    iterators, *operands = _SUBSCRIPTS[op.name].split()
    return tuple(AffineMap.selecting(len(iterators), tuple(map(iterators.index, used))) for used in operands)


def indexing_maps(op: Op) -> tuple[AffineMap, ...]:
    """From the op's iterators to each operand. Those that the output lacks are reduced."""
    return op.attrs.get("indexing_maps") or _default_maps(op)


def cast_operand(builder: Builder, value: Value, element: ScalarType, unsigned: bool) -> Value:
    """Converts a scalar or vector as linalg converts an input to the output's element type."""
    old = element_of(value.type)
    if old == element:
        return value
    sign = "ui" if unsigned else "si"
    if old.is_float and element.is_float:
        name = "extf" if element.bits > old.bits else "truncf"
    elif old.is_float or element.is_float:
        name = f"fpto{sign}" if old.is_float else f"{sign}tofp"
    elif INDEX in (old, element):
        name = "index_cast"
    else:
        name = f"ext{sign}" if element.bits > old.bits else "trunci"
    return builder.value(f"arith.{name}", [value], with_element(value.type, element))


def _body(op: Op) -> Block:
    builder = Builder(Block([Value(element_of(value.type)) for value in op.operands]))
    *inputs, total = builder.block.args
    element, unsigned = element_of(total.type), op.attrs.get("cast") == "cast_unsigned"
    result, *others = (cast_operand(builder, value, element, unsigned) for value in inputs)
    if others:
        multiply, add = (
            ("mulf", "addf") if element.is_float else ("andi", "ori") if element == I1 else ("muli", "addi")
        )
        result = builder.arith(add, total, builder.arith(multiply, result, others[0]))
    builder.op("linalg.yield", [result])
    return builder.block


def _containers(op: Op, shaped: list[Value]) -> str | None:
    if any(not isinstance(v.type, MemRefType | TensorType) or v.type.shape is None for v in shaped):
        return "needs ranked memrefs or tensors"
    if len({type(value.type) for value in shaped}) > 1:
        return "cannot mix memrefs and tensors"
    tensors = [value.type for value in op.many("outputs") if isinstance(value.type, TensorType)]
    return mismatch("its results", types_of(op.results), tensors)


def _sizes(op: Op, maps: tuple[AffineMap, ...]) -> str | None:
    extents: dict[int, int] = {}
    for value, map_ in zip(op.operands, maps, strict=True):
        shape = shape_of(value) if isinstance(value.type, MemRefType | TensorType) else ()
        if len(map_.results) != len(shape):
            return f"needs {value!r} to have {len(map_.results)} dimensions"
        for dim, size in zip(map_.picks, shape, strict=True):
            if dim is not None and size is not None and extents.setdefault(dim, size) != size:
                return f"has operands whose sizes disagree: {extents[dim]} and {size}"
    return None


def _operands(op: Op) -> str | None:
    inputs, outputs, fills = op.many("inputs"), op.many("outputs"), op.name == "linalg.fill"
    if (len(inputs), len(outputs)) != (1 if fills else 2, 1):
        return f"needs {'one input' if fills else 'two inputs'} and one output"
    shaped = outputs if fills else op.operands
    if problem := _containers(op, shaped):
        return problem
    elements = [inputs[0].type, held_by(outputs[0])] if fills else [held_by(value) for value in shaped]
    if not all(is_integer(element) or is_float(element) for element in elements):
        return "needs signless integers or floats"
    new = element_of(elements[-1])
    for old in map(element_of, elements):
        between_floats = old.is_float and new.is_float and old.bits == new.bits
        if old != new and (
            fills or between_floats or (INDEX in (old, new) and (old.is_float or new.is_float))
        ):
            return f"cannot convert {old} to {new}"
    return None


def _contraction(op: Op) -> str | None:
    if problem := _operands(op):
        return problem
    maps, defaults = indexing_maps(op), _default_maps(op)
    if maps != defaults and "indexing_maps" not in DECLARATIONS[op.name].attrs:
        return "cannot have indexing_maps"
    if len(maps) != 3 or op.attrs.get("linalg.memoized_indexing_maps", maps) != maps:
        return "needs three indexing maps"
    for map_, default in zip(maps, defaults, strict=True):
        if not is_projection(map_, default.dims) or not set(map_.picks) <= set(default.picks):
            return "can only transpose or broadcast its operands with its indexing maps"
    reduced = set(defaults[0].picks) - set(defaults[2].picks)
    if len(maps[2].picks) != len(defaults[2].picks) or not all(reduced <= set(m.picks) for m in maps[:2]):
        return "cannot broadcast its output, or an input along the reduction"
    return _sizes(op, maps)


def _read_maps(parser: Parser, draft: Draft) -> None:
    if parser.accept("indexing_maps"):
        parser.expect("=")
        start = parser.start
        parser.set_attribute(draft.attrs, "indexing_maps", _MAPS, _MAPS.read(parser), start)


def _write_maps(printer: Printer, op: Op) -> str:
    maps = indexing_maps(op)
    return "" if maps == _default_maps(op) else f" indexing_maps = {_MAPS.text(maps)}"


def _generic(op: Op) -> str | None:
    maps, count, outputs = op.attrs["indexing_maps"], len(op.attrs["iterator_types"]), op.many("outputs")
    shaped = [value for value in op.operands if isinstance(value.type, MemRefType | TensorType)]
    if problem := _containers(op, shaped + outputs):
        return problem
    if len(maps) != len(op.operands) or any((map_.dims, map_.symbols) != (count, 0) for map_ in maps):
        return f"needs a map from its {count} iterators for each operand"
    if not {pick for map_ in maps for pick in map_.picks} >= set(range(count)):
        return "has an iterator whose extent no operand gives"
    elements = [held_by(value) if value in shaped else value.type for value in op.operands]
    if problem := _sizes(op, maps) or block_problem(op.regions[0], elements, "linalg.yield"):
        return problem
    check_operands(op.body.ops[-1], op.body.ops[-1].operands, [held_by(value) for value in outputs])
    return None


def _read_generic_tail(parser: Parser, draft: Draft) -> None:
    if parser.accept("attrs"):
        parser.expect("=")
        parser.op_attributes(draft.attrs, draft.declaration)
    draft.regions.append(parser.region())


def _write_generic_tail(printer: Printer, op: Op) -> str:
    attrs = printer.other_attributes(op, " attrs =")
    return f"{attrs} {printer.region(op.regions[0])}"


_SIGNATURE = "inputs*:any outputs*:any -> result_tensors*:tensor"
_SYNTAX = (
    "{} ins($inputs : @inputs) outs($outputs : @outputs)",
    silent(ATTRIBUTES.read),
    ARROW_RESULTS,
)
_EFFECT = "reads:inputs reads:outputs writes:outputs"

declare(
    "linalg.{matmul batch_matmul}",
    _SIGNATURE,
    (Piece(_read_maps, _write_maps, ("indexing_maps",)), *_SYNTAX),
    {"indexing_maps": _MAPS, "cast": Choice("#linalg.type_fn<{}>", "cast_signed cast_unsigned").optional()},
    _contraction,
    effect=_EFFECT,
    defaults=lambda op: {"indexing_maps": _default_maps(op)},
    segments=True,
    implied_body=_body,
)
declare(
    "linalg.{mmt4d matvec}",
    _SIGNATURE,
    _SYNTAX,
    rule=_contraction,
    effect=_EFFECT,
    segments=True,
    implied_body=_body,
)
declare(
    "linalg.fill",
    _SIGNATURE,
    _SYNTAX,
    rule=_operands,
    effect="writes:outputs",
    segments=True,
    implied_body=_body,
)
declare(
    "linalg.generic",
    _SIGNATURE,
    (
        traits("indexing_maps", "iterator_types"),
        "<< ins($inputs : @inputs)>><< outs($outputs : @outputs)>>",
        Piece(_read_generic_tail, _write_generic_tail),
        ARROW_RESULTS,
    ),
    {
        "indexing_maps": ArrayOf(MAP),
        "iterator_types": Iterators("linalg"),
        "doc": TEXT.optional(),
        "library_call": TEXT.optional(),
    },
    _generic,
    effect=_EFFECT,
    segments=True,
    regions=1,
)
declare(
    "linalg.yield",
    "values*:any",
    "{}<< $values : @values>>",
    effect="terminator",
    parents=("linalg.generic",),
)
