"""The vector dialect's arithmetic, masks and printing."""

from tilesat.ir.attribute_kinds import BOOLEAN, INT64, INTEGERS, MAP, TEXT, ArrayOf, Choice
from tilesat.ir.constraints import is_any_integer, is_float, lane
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.declarations import declare
from tilesat.ir.dialects.arith import FASTMATH, FASTMATH_SYNTAX
from tilesat.ir.dialects.common import (
    YIELD,
    Iterators,
    block_problem,
    is_projection,
    mismatch,
    result_must_be,
    traits,
    types_of,
)
from tilesat.ir.dialects.vector_memory import transfer_mask_type
from tilesat.ir.syntax.formats import ARROW_RESULTS, Draft, Piece, silent
from tilesat.ir.syntax.parser import Parser
from tilesat.ir.syntax.printer import Printer
from tilesat.ir.types import I1, INDEX, Dim, ScalarType, Type, VectorType

_INTEGER_KINDS = "minui minsi maxui maxsi and or xor"
_FLOAT_KINDS = "minnumf maxnumf minimumf maximumf"
_KIND = Choice("#vector.kind<{}>", f"add mul {_INTEGER_KINDS} {_FLOAT_KINDS}")

# What `vector.print` writes after its value.
PUNCTUATION = {"no_punctuation": "", "newline": "\n", "comma": ", ", "open": "( ", "close": " )"}


def _kind_suits(op: Op, element: Type) -> str | None:
    kind = op.attrs.get("kind", "add")
    unsuitable = _INTEGER_KINDS if is_float(element) else _FLOAT_KINDS if is_any_integer(element) else kind
    return f"cannot combine {element} with {kind}" if kind in unsuitable.split() else None


def _shaped(dims: tuple[Dim, ...], element: ScalarType) -> Type:
    return VectorType(dims, element) if dims else element


def _dims(value: Value) -> tuple[Dim, ...]:
    return value.type.dims if isinstance(value.type, VectorType) else ()


def _extents(op: Op) -> dict[int, Dim]:
    """Of a contraction's iterators."""
    maps = op.attrs["indexing_maps"]
    pairs = (zip(maps[side].picks, _dims(op.operands[side]), strict=True) for side in (1, 0))
    return {pick: dim for side in pairs for pick, dim in side}


def _contract(op: Op) -> str | None:
    maps, iterators = op.attrs["indexing_maps"], op.attrs["iterator_types"]
    if len(maps) != 3:
        return "needs three indexing maps"
    for name, map_, value in zip(("lhs", "rhs", "acc"), maps, op.operands, strict=True):
        if not is_projection(map_, len(iterators)) or len(map_.results) != len(_dims(value)):
            return f"needs a map from its {len(iterators)} iterators to the distinct dimensions of its {name}"
    extents, lhs, rhs = _extents(op), set(maps[0].picks), set(maps[1].picks)
    if len(extents) != len(iterators):
        return "has an iterator that neither lhs nor rhs uses"
    contracted = [dim for dim in lhs & rhs if iterators[dim] == "reduction"]
    if not contracted:
        return "needs a reduction iterator that both lhs and rhs use"
    if (len(contracted) < len(iterators)) != isinstance(op.result.type, VectorType) or (
        isinstance(op.result.type, VectorType) and not op.result.type.dims
    ):
        return "needs a scalar acc when all iterators are contracted, and a vector otherwise"
    for name, map_, value in zip(("lhs", "rhs", "acc"), maps, op.operands, strict=True):
        needed = [extents[dim].size for dim in map_.picks]
        if [dim.size for dim in _dims(value)] != needed:
            return f"needs its {name} to have the sizes {needed}, to go with the other operands"
    element = op.operands[0].vector.element
    if element != op.operands[1].vector.element or element.name[0] in "su":
        return "needs lhs and rhs to have one element type, without a sign"
    return _kind_suits(op, lane(op.result.type))


def check_scalable_iterators(op: Op) -> None:
    """MLIR lets a contraction's iterator be scalable in only some operands, which means nothing."""
    extents = _extents(op)
    for map_, value in zip(op.attrs["indexing_maps"], op.operands, strict=True):
        if _dims(value) != tuple(extents[dim] for dim in map_.picks):
            raise op.error("has a dimension that is scalable in only some of its operands")


def _skip_acc_type(parser: Parser, draft: Draft) -> None:
    if parser.accept(","):
        parser.types()


def _read_printed(parser: Parser, draft: Draft) -> None:
    """After a bare `vector.print`, a value is the next op's result."""
    if parser.token[:1] == "%":
        start = parser.start
        parser.advance()
        typed = parser.accept(":") and not parser.token[:1].isdigit()
        parser.seek(start)
        if typed:
            draft.groups["source"] = [parser.operand()]
            parser.expect(":")
            parser.check_types(draft.groups["source"], (parser.type(),), start)


def _write_printed(printer: Printer, op: Op) -> str:
    """MLIR's parser would misread a bare `vector.print`, as above."""
    if op.operands:
        return f" {printer.values(op.operands)} : {printer.types(op.operands)}"
    bare = "stringLiteral" not in op.attrs and op.attrs.get("punctuation", "newline") == "newline"
    return " punctuation <newline>" if bare else ""


def _product_type(lhs: Type, rhs: Type) -> VectorType | None:
    if not isinstance(lhs, VectorType) or lhs.rank != 1 or lane(rhs) != lhs.element:
        return None
    if not isinstance(rhs, VectorType):
        return lhs if rhs == lhs.element else None
    return VectorType(lhs.dims + rhs.dims, lhs.element) if rhs.rank == 1 else None


def _read_product_type(parser: Parser, draft: Draft) -> None:
    lhs, rhs = draft.groups["lhs"][0].type, draft.groups["rhs"][0].type
    draft.types["result"] = (_product_type(lhs, rhs) or lhs,)


def _outerproduct(op: Op) -> str | None:
    product = _product_type(op.operands[0].type, op.operands[1].type)
    if product is None:
        return "needs a 1-D vector, and a 1-D vector or a scalar of the same element type"
    if product.rank == 2 and product.dims[0].scalable and not product.dims[1].scalable:
        return "needs its rhs to be scalable when its lhs is"
    return result_must_be(op, product) or _kind_suits(op, product.element)


def _reduction(op: Op) -> str | None:
    return (
        "cannot reduce more than one dimension"
        if op.operands[0].vector.rank > 1
        else _kind_suits(op, op.result.type)
    )


def _multi_reduction(op: Op) -> str | None:
    source, reduced = op.operands[0].vector, op.attrs["reduction_dims"]
    if len(set(reduced)) != len(reduced) or not all(0 <= dim < source.rank for dim in reduced):
        return f"needs distinct dimensions of {source} to reduce"
    kept = tuple(dim for position, dim in enumerate(source.dims) if position not in reduced)
    return result_must_be(op, _shaped(kept, source.element)) or _kind_suits(op, source.element)


def _scan(op: Op) -> str | None:
    source, dim = op.operands[0].vector, op.attrs["reduction_dim"]
    if not 0 <= dim < source.rank:
        return f"needs a dimension of {source} to scan"
    needed = VectorType(source.dims[:dim] + source.dims[dim + 1 :], source.element)
    return mismatch("its initial value", [op.operands[1].type], [needed]) or _kind_suits(op, source.element)


def _create_mask(op: Op) -> str | None:
    count = max(op.result.vector.rank, 1)
    return None if len(op.operands) == count else f"needs {count} operands for {op.result.type}"


def _constant_mask(op: Op) -> str | None:
    dims, sizes = op.result.vector.dims or (Dim(1),), op.attrs["mask_dim_sizes"]
    if len(sizes) != len(dims):
        return f"needs {len(dims)} sizes for {op.result.type}"
    for size, dim in zip(sizes, dims, strict=True):
        if not 0 <= size <= dim.size or (dim.scalable and size not in (0, dim.size)):
            return f"cannot set {size} lanes of a dimension of {dim}"
    return "needs all of its sizes to be 0 when one is" if 0 in sizes and any(sizes) else None


def mask_type_for(op: Op) -> VectorType | None:
    """The mask that `vector.mask` needs around an op, if it can go around it."""
    match op.name:
        case "vector.transfer_read" | "vector.transfer_write":
            return transfer_mask_type(op)
        case "vector.contract":
            return VectorType(tuple(dim for _, dim in sorted(_extents(op).items())), I1)
        case "vector.reduction" | "vector.multi_reduction":
            return op.operands[0].vector.of(I1)
        case "vector.outerproduct" | "vector.gather":
            return op.result.vector.of(I1)
    return None


def _mask(op: Op) -> str | None:
    if problem := block_problem(op.regions[0], [], "vector.yield"):
        return problem
    *masked, end = op.body.ops
    if problem := mismatch("its results", types_of(op.results), types_of(end.operands)):
        return problem
    if not masked:
        return None
    needed, passthru = mask_type_for(masked[0]), op.maybe("passthru")
    if len(masked) > 1 or needed is None:
        return "needs to hold one op, of a kind that can be masked"
    if end.operands != masked[0].results:
        return "needs to yield the results of the op that it masks"
    if passthru is not None and (
        masked[0].name not in ("vector.gather", "vector.transfer_read") or passthru.type != op.result.type
    ):
        return "takes a passthru only for a gather or a read, with the type of its result"
    return mismatch("its mask", [op.operands[0].type], [needed])


def _read_masked(parser: Parser, draft: Draft) -> None:
    location = parser.locate(parser.start)
    region = parser.region() or [Block()]
    ops = region[0].ops
    if not ops or ops[-1].name != "vector.yield":
        yielded = list(ops[0].results) if ops else []
        ops.append(Op("vector.yield", yielded, (len(yielded),), location=location))
    draft.regions.append(region)


def _write_masked(printer: Printer, op: Op) -> str:
    masked, end = op.body.ops[0], op.body.ops[-1]
    if masked is end or end.attrs:
        return printer.region(op.regions[0])
    return f"{{ {printer.operation(masked)} }}"


def _print(op: Op) -> str | None:
    if op.operands and not isinstance(op.operands[0].type, VectorType | ScalarType):
        return f"cannot print {op.operands[0].type}"
    if "stringLiteral" in op.attrs and (op.operands or op.attrs.get("punctuation", "newline") != "newline"):
        return "cannot print a string together with a value or punctuation"
    return None


declare(
    "vector.contract",
    "lhs:vector rhs:vector acc:=result -> result:any",
    (
        traits("indexing_maps", "iterator_types", "kind"),
        " $lhs, $rhs, $acc{} : @lhs, @rhs",
        silent(_skip_acc_type),
        " into @result",
    ),
    {
        "indexing_maps": ArrayOf(MAP),
        "iterator_types": Iterators("vector"),
        "kind": _KIND.optional("add"),
    },
    _contract,
)
declare(
    "vector.outerproduct",
    "lhs:vector rhs:any acc?:=result -> result:vector",
    (" $lhs, $rhs<<, $acc>>{} : @lhs, @rhs", silent(_read_product_type)),
    {"kind": _KIND.optional("add")},
    _outerproduct,
)
declare("vector.fma", "lhs:float_vector rhs:=lhs acc:=lhs -> result:=lhs", " $lhs, $rhs, $acc{} : @lhs")
declare(
    "vector.reduction",
    "vector:any_vector acc?:=dest -> dest:=element(vector)",
    f" $kind, $vector<<, $acc>>{FASTMATH_SYNTAX} : @vector into @dest",
    {"kind": _KIND, **FASTMATH},
    _reduction,
)
declare(
    "vector.multi_reduction",
    "source:vector acc:=dest -> dest:any",
    " $kind, $source, $acc{} $reduction_dims : @source to @dest",
    {"kind": _KIND, "reduction_dims": INTEGERS},
    _multi_reduction,
)
declare(
    "vector.scan",
    "source:vector initial_value:any_vector -> dest:=source accumulated_value:=initial_value",
    " $kind, $source, $initial_value{} : @source, @initial_value",
    {"kind": _KIND, "reduction_dim": INT64, "inclusive": BOOLEAN},
    _scan,
)
declare("vector.vscale", "-> res:index", "{}")
declare(
    "vector.step",
    "-> result:line",
    "{} : @result",
    rule=lambda op: result_must_be(op, op.result.vector.of(INDEX)),
)
declare(
    "vector.create_mask", "operands*:index -> result:any_mask", " $operands{} : @result", rule=_create_mask
)
declare(
    "vector.constant_mask",
    "-> result:any_mask",
    " $mask_dim_sizes{} : @result",
    {"mask_dim_sizes": INTEGERS},
    _constant_mask,
)
declare(
    "vector.mask",
    "mask:any_mask passthru?:any -> results*:any",
    (
        " $mask<<, $passthru>> ",
        Piece(_read_masked, _write_masked),
        "{} : @mask",
        ARROW_RESULTS,
    ),
    rule=_mask,
    effect="nested",
    regions=1,
)
declare("vector.yield", "operands*:any", YIELD, effect="terminator", parents=("vector.mask",))
declare(
    "vector.print",
    "source?:any",
    (Piece(_read_printed, _write_printed), "<< str $stringLiteral| punctuation $punctuation>>{}"),
    {
        "stringLiteral": TEXT.optional(),
        "punctuation": Choice("#vector.punctuation<{}>", " ".join(PUNCTUATION)).optional("newline"),
    },
    _print,
    effect="ordered",
)
