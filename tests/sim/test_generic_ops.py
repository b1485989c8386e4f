"""`arith`, `math`, `index` and `vector` against MLIR's own generic lowering, run under QEMU."""

from functools import cache

import pytest

from tests.sim.differential import VSCALES, Batch, Case, vector
from tilesat.sim.numerics import floats, integers
from tilesat.toolchain import GENERIC

pytestmark = pytest.mark.usefixtures("qemu")

INTEGER_KINDS = ("add", "mul", "minsi", "maxsi", "minui", "maxui", "and", "or", "xor")
FLOAT_KINDS = ("add", "mul", "minimumf", "maximumf")


def same_type(name, short, count, **options):
    operands = ", ".join(["%a", "%b", "%c"][:count])
    return Case(" ".join([short] * count), short, f"%r = {name} {operands} : {vector(short)}", **options)


def cast(name, old, new, **options):
    return Case(old, new, f"%r = {name} %a : {vector(old)} to {vector(new)}", **options)


def in_width(name, bits, shape):
    """An op on integers of a width that memory does not hold."""
    held, odd = vector(f"{shape}i64"), vector(f"{shape}i{bits}")
    if bits < 64:
        before = f"%x = arith.trunci %a : {held} to {odd}\n%y = arith.trunci %b : {held} to {odd}"
        after = f"%r = arith.extsi %z : {odd} to {held}"
    else:
        before = f"%x = arith.extsi %a : {held} to {odd}\n%y = arith.extui %b : {held} to {odd}"
        after = (
            f"%n = arith.constant {'dense<40>' if shape else 40} : {odd}\n%top = arith.shrui %z, %n : {odd}"
        )
        after += f"\n%r = arith.trunci %top : {odd} to {held}"
    return Case(f"{shape}i64 {shape}i64", f"{shape}i64", f"{before}\n%z = {name} %x, %y : {odd}\n{after}")


def integer_cases():
    for name in integers.BINARY:
        for short in ("i8", "index", "16xi8", "8xi64"):
            yield same_type(f"arith.{name}", short, 2)
        yield in_width(f"arith.{name}", 5, "16x")
        if name.endswith(("addi", "muli", "xori", "maxsi", "minui")):
            yield from (
                in_width(f"arith.{name}", bits, shape) for bits in (1, 40, 128) for shape in ("", "4x")
            )
    for predicate in ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"):
        for shape, element in (("", "i8"), ("16x", "i32"), ("16x", "i1")):
            short = shape + element
            yield Case(
                f"{short} {short}", f"{shape}i1", f"%r = arith.cmpi {predicate}, %a, %b : {vector(short)}"
            )
    for short in ("i32", "8xi16", "4xi64"):
        yield from (same_type(f"math.{name}", short, 1) for name in ("absi", "ctlz", "cttz", "ctpop"))
        for name in ("mulsi_extended", "mului_extended"):
            yield Case(
                f"{short} {short}", f"{short} {short}", f"%r, %s = arith.{name} %a, %b : {vector(short)}"
            )
    yield Case(
        "4xi64 4xi64", "4xi64 4xi1", "%r, %s = arith.addui_extended %a, %b : vector<4xi64>, vector<4xi1>"
    )
    for name in ("add", "mul", "maxu", "mins", "ceildivs", "floordivs", "remu", "xor"):
        yield Case("index index", "index", f"%r = index.{name} %a, %b")
    for shape in ("", "8x"):
        for name in ("extsi", "extui"):
            yield from (cast(f"arith.{name}", shape + old, shape + "i64") for old in ("i1", "i8", "i32"))
        yield cast("arith.index_castui", shape + "i16", shape + "index")
        yield cast("arith.trunci", shape + "i64", shape + "i16")
    for expression in ("d0 floordiv 7 + d1 * 3", "(d0 - d1) mod 12", "d0 ceildiv 5"):
        narrowed = "%x = arith.index_cast %a : i16 to index\n%y = arith.index_cast %b : i16 to index\n"
        yield Case(
            "i16 i16",
            "index",
            f"{narrowed}%r = affine.min affine_map<(d0, d1) -> ({expression}, d1 + 9000)>(%x, %y)",
        )


def float_cases():
    for element in ("f16", "bf16", "f32", "f64"):
        short = f"32x{element}"
        for name in floats.BINARY:
            # LLVM widens bf16, and the widening quiets a signalling NaN before it is looked at.
            if name != "remf" and not (element in ("f16", "bf16") and "num" in name):
                yield same_type(f"arith.{name}", short, 2, any_nan=True)
        for name in ("sqrt", "floor", "ceil", "trunc", "round", "roundeven"):
            yield same_type(f"math.{name}", short, 1, any_nan=element == "bf16")
        yield from (same_type(name, short, 1) for name in ("arith.negf", "math.absf"))
        yield same_type("math.copysign", short, 2)
        yield same_type("arith.subf", element, 2, any_nan=element == "bf16")
        for integer in ("i8", "i32", "i64"):
            for name in ("si", "ui"):
                if element in ("f32", "f64") or integer == "i8":
                    yield cast(f"arith.{name}tofp", f"8x{integer}", f"8x{element}")
                yield cast(f"arith.fpto{name}", f"8x{element}", f"8x{integer}")
    yield same_type("arith.remf", "4xf32", 2, any_nan=True)
    yield same_type("math.fma", "f64", 3, any_nan=True)
    for narrow, wide in (("f16", "f32"), ("bf16", "f32"), ("f32", "f64"), ("f16", "f64"), ("bf16", "f64")):
        yield cast("arith.extf", f"32x{narrow}", f"32x{wide}")
        yield cast("arith.truncf", f"32x{wide}", f"32x{narrow}")
    for predicate in (
        "false",
        "true",
        "ord",
        "uno",
        *(a + b for a in "ou" for b in ("eq", "ne", "lt", "le", "gt", "ge")),
    ):
        yield Case("32xf32 32xf32", "32xi1", f"%r = arith.cmpf {predicate}, %a, %b : vector<32xf32>")
    for name in ("isnan", "isfinite"):
        yield Case("32xf32", "32xi1", f"%r = math.{name} %a : vector<32xf32>")


def masked(mask, result, op):
    return f"%r = vector.mask %d {{ {op} }} : {vector(mask)} -> {vector(result)}"


def contraction(subscripts, sizes, narrow, wide, kind="add", mask=False):
    operands = subscripts.replace("->", ",").split(",")
    maps = ", ".join(f"affine_map<({', '.join(sizes)}) -> ({', '.join(each)})>" for each in operands)
    iterators = ", ".join('"parallel"' if dim in operands[2] else '"reduction"' for dim in sizes)
    a, b, c = (
        "".join(f"{sizes[dim]}x" for dim in each) + element
        for each, element in zip(operands, (narrow, narrow, wide), strict=True)
    )
    op = f"vector.contract {{indexing_maps = [{maps}], iterator_types = [{iterators}], "
    op += f"kind = #vector.kind<{kind}>}} "
    op += f"%a, %b, %c : {vector(a)}, {vector(b)} into {vector(c)}"
    space = "".join(f"{size}x" for size in sizes.values()) + "i1"
    return Case(f"{a} {b} {c} {space}", c, masked(space, c, op) if mask else f"%r = {op}", any_nan=True)


def product_cases():
    sizes = {"m": 2, "n": 4, "k": 3}
    for subscripts in ("mk,kn->mn", "km,nk->nm"):
        for narrow, wide in (("f32", "f32"), ("f16", "f32"), ("f64", "f64"), ("i8", "i32")):
            yield contraction(subscripts, sizes, narrow, wide)
    yield from (contraction("mk,kn->mn", sizes, *pair, mask=True) for pair in (("f32", "f32"), ("i8", "i32")))
    yield from (contraction("mk,nk->mn", sizes, "i16", "i16", kind) for kind in INTEGER_KINDS)
    yield contraction("mk,k->m", {"m": 4, "k": 3}, "f32", "f32", "maximumf")
    yield contraction("bmk,bkn->bnm", {"b": 2, "m": 2, "n": 3, "k": 2}, "i32", "i32")
    yield contraction("jk,kj->", {"j": 3, "k": 4}, "i32", "i32")
    for element, kinds in (("i32", INTEGER_KINDS), ("f32", FLOAT_KINDS)):
        rows, columns, whole = f"3x{element}", f"4x{element}", f"3x4x{element}"
        types = f"{vector(rows)}, {vector(columns)}"
        yield Case(f"{rows} {columns}", whole, f"%r = vector.outerproduct %a, %b : {types}", any_nan=True)
        axpy = f"%r = vector.outerproduct %a, %b, %c : {vector(columns)}, {element}"
        yield Case(f"{columns} {element} {columns}", columns, axpy, any_nan=True)
        for kind in kinds:
            op = f"vector.outerproduct %a, %b, %c {{kind = #vector.kind<{kind}>}} : {types}"
            yield Case(f"{rows} {columns} {whole} 3x4xi1", whole, masked("3x4xi1", whole, op), any_nan=True)
            for acc in ("", ", %b"):
                op = f"vector.reduction <{kind}>, %a{acc} : vector<7x{element}> into {element}"
                yield Case(f"7x{element} {element}", element, f"%r = {op}", any_nan=True)
                if not kind.endswith("f"):  # upstream pads those with the largest finite number
                    yield Case(
                        f"7x{element} {element} i8 7xi1", element, masked("7xi1", element, op), any_nan=True
                    )
            op = f"vector.multi_reduction <{kind}>, %a, %b [0, 2] : vector<2x3x4x{element}> to {vector(rows)}"
            yield Case(f"2x3x4x{element} {rows}", rows, f"%r = {op}", any_nan=True)


def shape_cases():
    def on(operands, results, op):
        return Case(
            operands, results, f"{', '.join(['%r', '%s', '%t'][: len(results.split())])} = vector.{op}"
        )

    cube, plane = "vector<2x3x4xi16>", "vector<3x4xi16>"
    yield on("2x3x4xi16", "4x2x3xi16", f"transpose %a, [2, 0, 1] : {cube} to vector<4x2x3xi16>")
    yield on("3x1xi16", "2x3x4xi16", f"broadcast %a : vector<3x1xi16> to {cube}")
    yield on("2x3x4xi16", "4xi16", f"extract %a[1, 2] : vector<4xi16> from {cube}")
    yield on("3x4xi16 2x3x4xi16", "2x3x4xi16", f"insert %a, %b[1] : {plane} into {cube}")
    yield on("8xf32 index", "f32", "extract %a[%b] : f32 from vector<8xf32>")
    yield on("f32 8xf32 index", "8xf32", "insert %a, %b[%c] : f32 into vector<8xf32>")
    window = "{offsets = [1, 1], sizes = [1, 2], strides = [1, 1]}"
    yield on("2x3x4xi16", "1x2x4xi16", f"extract_strided_slice %a {window} : {cube} to vector<1x2x4xi16>")
    window = "{offsets = [1, 1, 2], strides = [1, 1]}"
    yield on(
        "2x2xi16 2x3x4xi16",
        "2x3x4xi16",
        f"insert_strided_slice %a, %b {window} : vector<2x2xi16> into {cube}",
    )
    yield on("3x4xi16 2x4xi16", "3x4xi16", f"shuffle %a, %b [4, 0, 3] : {plane}, vector<2x4xi16>")
    yield on("4xi8 4xi8", "4xi8", "shuffle %a, %b [7, -1, 0, 4] : vector<4xi8>, vector<4xi8>")
    yield on("3x4xi16 3x4xi16", "3x8xi16", f"interleave %a, %b : {plane} -> vector<3x8xi16>")
    yield on("3x4xi16", "3x2xi16 3x2xi16", f"deinterleave %a : {plane} -> vector<3x2xi16>")
    yield on("i8 i8", "3xi8", "from_elements %a, %b, %a : vector<3xi8>")
    yield on("3xf32", "f32 f32 f32", "to_elements %a : vector<3xf32>")
    for old, new in (("3x4xi16", "3x2xf32"), ("2xf64", "16xi8"), ("32xi1", "4xi8"), ("2xi8", "16xi1")):
        yield cast("vector.bitcast", old, new)
    yield on("index index", "3x4xi1", "create_mask %a, %b : vector<3x4xi1>")
    yield on("", "3x4xi1", "constant_mask [2, 3] : vector<3x4xi1>")
    yield Case("3x4xi1 3x4xi16 3x4xi16", "3x4xi16", f"%r = arith.select %a, %b, %c : vector<3x4xi1>, {plane}")


def view(memory, element, strides):
    """%m is a 5x6 window on `memory`, and %i and %j are from 0 to 7."""
    flat = f"memref<?x{element}, strided<[1], offset: ?>>"
    type_ = f"memref<5x6x{element}, strided<{strides}, offset: ?>>"
    return (
        type_,
        f"""
    %base, %offset, %size, %stride = memref.extract_strided_metadata {memory}
      : {flat} -> memref<{element}>, index, index, index
    %m = memref.reinterpret_cast %base to offset: [%offset], sizes: [5, 6], strides: {strides}
      : memref<{element}> to {type_}
    %i = arith.andi %a, %seven : index
    %j = arith.andi %b, %seven : index
    """,
    )


def memory_cases():
    for strides in ([8, 1], [2, 10]):
        for picks, shape, mask in (
            ("d0, d1", "3x4", "3x4"),
            ("d1, d0", "4x3", "3x4"),
            ("d0", "4", "4"),
            ("0, d1", "2x4", "4"),
        ):
            bounds = ", ".join("true" if pick == "0" else "false" for pick in picks.split(", "))
            attrs = f"{{permutation_map = affine_map<(d0, d1) -> ({picks})>, in_bounds = [{bounds}]}}"
            at = f"%m[{'%i' if 'd0' in picks else '%c1'}, {'%j' if 'd1' in picks else '%c1'}]"
            for masking in ("", ", %d"):
                type_, text = view("%pool_i16", "i16", strides)
                text += f"%r = vector.transfer_read {at}, %c{masking} {attrs} : {type_}, vector<{shape}xi16>"
                yield Case(f"index index i16 {mask}xi1", f"{shape}xi16", text)
                if "0," not in picks.replace("d0", ""):
                    type_, text = view("%r", "i16", strides)
                    text += f"vector.transfer_write %c, {at}{masking} {attrs} : vector<{shape}xi16>, {type_}"
                    yield Case(f"index index {shape}xi16 {mask}xi1", "&64xi16", text)


def scalable_cases():
    flat, data, mask = "memref<?xi32, strided<[1], offset: ?>>", "vector<[4]xi32>", "vector<[4]xi1>"
    for name in ("maskedload", "expandload"):
        lanes = "[4]" if name == "maskedload" else "8"
        types = f"{flat}, vector<{lanes}xi1>, vector<{lanes}xi32>"
        operands = f"{lanes}xi1 {lanes}xi32"
        yield Case(
            operands,
            f"{lanes}xi32",
            f"%r = vector.{name} %pool_i32[%c1], %a, %b : {types} into vector<{lanes}xi32>",
        )
        store = {"maskedload": "maskedstore", "expandload": "compressstore"}[name]
        yield Case(operands, "&16xi32", f"vector.{store} %r[%c1], %a, %b : {types}")
    near = f"%k = arith.constant dense<7> : {data}\n%at = arith.andi %c, %k : {data}\n"
    operands, types = "[4]xi1 [4]xi32 [4]xi32", f"{flat}, {data}, {mask}, {data}"
    yield Case(
        operands, "[4]xi32", f"{near}%r = vector.gather %pool_i32[%c1][%at], %a, %b : {types} into {data}"
    )
    yield Case(operands, "&16xi32", f"{near}vector.scatter %r[%c1][%at], %a, %b : {types}")
    yield Case("index", "[8]xi1", "%r = vector.create_mask %a : vector<[8]xi1>")
    yield Case("", "[2]xindex", "%r = vector.step : vector<[2]xindex>")
    yield Case("[4]xi32 [4]xi32", "[8]xi32", f"%r = vector.interleave %a, %b : {data} -> vector<[8]xi32>")
    yield Case("[8]xi32", "[4]xi32 [4]xi32", f"%r, %s = vector.deinterleave %a : vector<[8]xi32> -> {data}")
    yield Case("[8]xi32", "[4]xi32", f"%r = vector.scalable.extract %a[4] : {data} from vector<[8]xi32>")
    yield Case("[8]xi32", "2xi32", "%r = vector.scalable.extract %a[2] : vector<2xi32> from vector<[8]xi32>")
    yield Case(
        "[4]xi32 [8]xi32", "[8]xi32", f"%r = vector.scalable.insert %a, %b[4] : {data} into vector<[8]xi32>"
    )
    yield Case(
        "[4]xf32 f32", "f32", "%r = vector.reduction <add>, %a, %b : vector<[4]xf32> into f32", any_nan=True
    )
    yield contraction("mk,kn->mn", {"m": 2, "n": "[4]", "k": 3}, "f32", "f32")


PASSES = [
    "--arith-expand",
    *(flag + " vector-contract-lowering=outerproduct" * ("to-llvm=" in flag) for flag in GENERIC),
]
CASES = {
    "integers": integer_cases,
    "floats": float_cases,
    "products": product_cases,
    "shapes": shape_cases,
    "memory": memory_cases,
    "scalable": scalable_cases,
}


@cache
def batch(name):
    return Batch(list(CASES[name]()), PASSES[name != "integers" :], "sve")


@pytest.mark.parametrize("vscale", VSCALES)
@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_generic_lowering(name, vscale):
    assert batch(name).differences(vscale) == []
