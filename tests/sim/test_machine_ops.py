"""Every Neon, SVE and SME op against QEMU, on random bit patterns and masks."""

from functools import cache

import pytest

from tests.sim.differential import VSCALES, Batch, Case, vector
from tilesat.toolchain import SME, TO_LLVM

pytestmark = pytest.mark.usefixtures("qemu")

BITS = {"i8": 8, "i16": 16, "i32": 32, "i64": 64, "f16": 16, "bf16": 16, "f32": 32, "f64": 64}
LETTERS = {"b": 16, "h": 8, "w": 4, "d": 2, "q": 1}
COUNTER = '!llvm.target<"aarch64.svcount">'


def full(element):
    return f"[{128 // BITS[element]}]x{element}"


def mask_of(element):
    return f"[{128 // BITS[element]}]xi1"


def signature(operands, results):
    return f"({', '.join(map(vector, operands.split()))}) -> ({', '.join(map(vector, results.split()))})"


def generic(name, operands, results, attrs="", **options):
    names = ", ".join(f"%{letter}" for letter in "abcdef"[: len(operands.split())])
    defined = ", ".join(f"%{letter}" for letter in "rstu"[: len(results.split())])
    return Case(
        operands,
        results,
        f'{defined} = "{name}"({names}) {attrs} : {signature(operands, results)}',
        **options,
    )


def intrinsic(name, operands, result):
    names = ", ".join(f"%{letter}" for letter in "abcdef"[: len(operands.split())])
    return Case(
        operands,
        result,
        f'%r = llvm.call_intrinsic "llvm.aarch64.{name}"({names}) : {signature(operands, result)}',
    )


def call(name, operands, types, result="()"):
    return f'llvm.call_intrinsic "llvm.aarch64.{name}"({operands}) : ({types}) -> {result}\n'


def pointer(name, memref, element, position="%c0"):
    return f"""
    %{name}.base, %{name}.offset, %{name}.size, %{name}.stride = memref.extract_strided_metadata {memref}
      : memref<?x{element}, strided<[1], offset: ?>> -> memref<{element}>, index, index, index
    %{name}.address = memref.extract_aligned_pointer_as_index %{name}.base : memref<{element}> -> index
    %{name}.sum = arith.addi %{name}.offset, {position} : index
    %{name}.x = arith.index_cast %{name}.address : index to i64
    %{name}.y = arith.index_cast %{name}.sum : index to i64
    %{name}.first = llvm.inttoptr %{name}.x : i64 to !llvm.ptr
    %{name} = llvm.getelementptr %{name}.first[%{name}.y] : (!llvm.ptr, i64) -> !llvm.ptr, {element}
    """


def unpacked(count, element):
    """The type of %all, and its fields as the results."""
    struct = f"!llvm.struct<({', '.join([vector(full(element))] * count)})>"
    return struct, "".join(
        f"\n%{name} = llvm.extractvalue %all[{n}] : {struct}" for n, name in enumerate("rstu"[:count])
    )


def neon_cases():
    for name in ("smmla", "ummla", "usmmla", "sdot"):
        yield generic(f"arm_neon.intr.{name}", "4xi32 16xi8 16xi8", "4xi32")
    yield generic("arm_neon.intr.sdot", "2xi32 8xi8 8xi8", "2xi32")
    yield generic("arm_neon.2d.sdot", "4xi32 4x4xi8 4x4xi8", "4xi32")
    yield generic("arm_neon.intr.bfmmla", "4xf32 8xbf16 8xbf16", "4xf32")
    for lanes, bits in ((8, 8), (4, 16), (2, 32)):
        yield generic("arm_neon.intr.smull", f"{lanes}xi{bits} {lanes}xi{bits}", f"{lanes}xi{2 * bits}")
    for name in ("udot", "usdot"):
        yield intrinsic(f"neon.{name}", "4xi32 16xi8 16xi8", "4xi32")
        yield intrinsic(f"neon.{name}", "2xi32 8xi8 8xi8", "2xi32")
    yield intrinsic("neon.bfdot", "4xf32 8xbf16 8xbf16", "4xf32")
    yield intrinsic("neon.bfdot", "2xf32 4xbf16 4xbf16", "2xf32")


def sve_cases():
    for prefix in ("arm_sve", "arm_sve.intr"):
        for name in ("smmla", "ummla", "usmmla", "sdot", "udot"):
            yield generic(f"{prefix}.{name}", "[4]xi32 [16]xi8 [16]xi8", "[4]xi32")
        for name in ("sdot", "udot"):
            yield generic(f"{prefix}.{name}", "[2]xi64 [8]xi16 [8]xi16", "[2]xi64")
        for element, lane in (("i8", 0), ("f32", 1), ("i64", 5)):
            yield generic(f"{prefix}.dupq_lane", full(element), full(element), f"<{{lane = {lane}}}>")
    yield generic("arm_sve.intr.bfmmla", "[4]xf32 [8]xbf16 [8]xbf16", "[4]xf32")
    for name, wide, narrow, lane in (
        *(("fmla", "f16", "f16", 5), ("fmla", "f32", "f32", 3), ("fmla", "f64", "f64", 1)),
        *(("sdot", "i32", "i8", 2), ("udot", "i64", "i16", 1)),
    ):
        operands = f"{full(wide)} {full(narrow)} {full(narrow)}"
        types = ", ".join([*map(vector, operands.split()), "i32"])
        product = call(f"sve.{name}.lane", "%a, %b, %c, %lane", types, vector(full(wide)))
        yield Case(operands, full(wide), f"%lane = arith.constant {lane} : i32\n%r = {product}")
    yield intrinsic("sve.usdot", "[4]xi32 [16]xi8 [16]xi8", "[4]xi32")
    yield intrinsic("sve.bfdot", "[4]xf32 [8]xbf16 [8]xbf16", "[4]xf32")
    for names, elements in (
        ("masked.addi masked.subi masked.muli intr.add intr.sub intr.mul", "i8 i64"),
        ("masked.divi_signed masked.divi_unsigned intr.sdiv intr.udiv", "i32 i64"),
        (
            "masked.addf masked.subf masked.mulf masked.divf intr.fadd intr.fsub intr.fmul intr.fdiv",
            "f16 f32 f64",
        ),
    ):
        for name in names.split():
            for each in elements.split():
                yield generic(f"arm_sve.{name}", f"{mask_of(each)} {full(each)} {full(each)}", full(each))
    for lanes in (2, 4, 8):
        for to, back in (
            ("convert_to_svbool", "convert_from_svbool"),
            ("intr.convert.to.svbool", "intr.convert.from.svbool"),
        ):
            yield generic(f"arm_sve.{to}", f"[{lanes}]xi1", "[16]xi1")
            yield generic(f"arm_sve.{back}", "[16]xi1", f"[{lanes}]xi1")
        yield generic("arm_sve.intr.whilelt", "i64 i64", f"[{lanes}]xi1")
    for element in ("i8", "f16", "i32", "f64"):
        for name in ("zip1", "zip2", "uzp1", "uzp2", "trn1", "trn2"):
            yield intrinsic(f"sve.{name}", f"{full(element)} {full(element)}", full(element))
        yield intrinsic("sve.tbl", f"{full(element)} {full(f'i{BITS[element]}')}", full(element))
        data, mask = vector(full(element)), vector(mask_of(element))
        pool, out = pointer("p", f"%pool_{element}", element, "%c1"), pointer("p", "%r", element)
        load = f'%r = llvm.call_intrinsic "llvm.aarch64.sve.ld1rq"(%a, %p) : ({mask}, !llvm.ptr) -> {data}'
        yield Case(mask_of(element), full(element), pool + load)
        load = "%r = llvm.intr.masked.load %p, %a, %b {alignment = 1 : i32}"
        load += f" : (!llvm.ptr, {mask}, {data}) -> {data}"
        yield Case(f"{mask_of(element)} {full(element)}", full(element), pool + load)
        store = f"llvm.intr.masked.store %b, %p, %a {{alignment = 1 : i32}} : {data}, {mask} into !llvm.ptr"
        yield Case(f"{mask_of(element)} {full(element)}", f"&16x{element}", out + store)
    for element in ("f16", "f32", "f64"):
        yield generic("vector.fma", " ".join([full(element)] * 3), full(element), any_nan=True)


def counter(element, count):
    return f"""
    %vectors = arith.constant {count} : i32
    %scale = arith.index_cast %vs : index to i64
    %limit = arith.muli %b, %scale : i64
    %n = {call(f"sve.whilelt.c{BITS[element]}", "%a, %limit, %vectors", "i64, i64, i32", COUNTER)}
    """


def streaming_cases():
    yield generic("arm_sme.intr.cntsd", "", "i64")
    for size in ("byte", "half", "word", "double"):
        yield Case("", "index", f"%r = arm_sme.streaming_vl <{size}>")
    for first, second in ((4, 8), (16, 2)):
        yield generic("arm_sve.psel", f"[{first}]xi1 [{second}]xi1 index", f"[{first}]xi1")
        yield generic("arm_sve.intr.psel", f"[16]xi1 [{second}]xi1 i32", "[16]xi1")
    for element in ("i8", "bf16", "f32", "i64"):
        data = vector(full(element))
        for count in (2, 4):
            group, least = " ".join([full(element)] * count), 2 if (element, count) == ("i64", 4) else 1
            yield generic(f"arm_sve.zip.x{count}", group, group, min_vscale=least)
            struct, fields = unpacked(count, element)
            values, types = ", ".join(["%a", "%b", "%c", "%d"][:count]), ", ".join([data] * count)
            zipped = f'%all = "arm_sve.intr.zip.x{count}"({values}) : ({types}) -> {struct}'
            yield Case(group, group, zipped + fields, min_vscale=least)
            everything = (
                f'%n = llvm.call_intrinsic "llvm.aarch64.sve.ptrue.c{BITS[element]}"() : () -> {COUNTER}\n'
            )
            for made in (counter(element, count), counter("i16", 2), everything):
                load = "%all = " + call(f"sve.ld1.pn.x{count}", "%n, %p", f"{COUNTER}, !llvm.ptr", struct)
                yield Case("i64 i64", group, made + pointer("p", f"%pool_{element}", element) + load + fields)
                values, types = ", ".join(["%c", "%d", "%e", "%f"][:count]), ", ".join([data] * count)
                store = call(f"sve.st1.pn.x{count}", f"{values}, %n, %p", f"{types}, {COUNTER}, !llvm.ptr")
                yield Case(f"i64 i64 {group}", f"&64x{element}", made + pointer("p", "%r", element) + store)


def on_za(operands, element, body, results="", **options):
    """Fills ZA with random elements first. With no other result, the result is all of ZA afterwards."""
    every_row = """
    %all_bytes = arith.constant dense<true> : vector<[16]xi1>
    %sixteen = arith.constant 16 : index
    %side = arith.muli %sixteen, %vs : index
    """
    row = """scf.for %row = %c0 to %side step %c1 {{
      %slice = arith.index_cast %row : index to i32
      %position = arith.muli %row, {stride} : index
      {pointer}
      "arm_sme.intr.{op}.horiz"(%all_bytes, %there, %slice) <{{tile_id = 0 : i32}}>
        : (vector<[16]xi1>, !llvm.ptr, i32) -> ()
    }}
    """
    fill = row.format(
        op="ld1b", stride="%seven", pointer=pointer("there", f"%pool_{element}", element, "%position")
    )
    dump = row.format(op="st1b", stride="%side", pointer=pointer("there", "%r", "i8", "%position"))
    return Case(
        operands,
        results or "&256xi8",
        f"{every_row}{fill}{body}\n{'' if results else dump}",
        **options,
    )


def za_cases():
    products = [("mop{}", each, each) for each in ("f32", "f64")] + [
        ("mop{}.wide", each, "f32") for each in ("f16", "bf16")
    ]
    products += [
        (signs + "mop{}.wide", *pair)
        for signs in ("s", "u", "su", "us")
        for pair in (("i8", "i32"), ("i16", "i64"))
    ]
    products += [(signs + "mop{}.za32", "i16", "i32") for signs in "su"]
    for number, (name, narrow, wide) in enumerate(products):
        operands = f"{mask_of(narrow)} {mask_of(narrow)} {full(narrow)} {full(narrow)} {full(narrow)}"
        types = signature(operands.rsplit(" ", 1)[0], "")
        # Runs of one instruction and single ones, on several tiles, are queued differently.
        steps = [
            ("a", 0, "%a, %b, %c, %d"),
            ("a", 1, "%b, %a, %d, %e"),
            ("a", 0, "%a, %a, %e, %c"),
            ("s", 2, "%a, %b, %c, %e"),
        ]
        ops = (
            f'"arm_sme.intr.{name.format(way)}"({args}) <{{tile_id = {(number + tile) % 4} : i32}}> : {types}'
            for way, tile, args in steps
        )
        yield on_za(operands, wide, "\n".join(ops))
    yield on_za("", "i8", '"arm_sme.intr.zero"() <{tile_mask = 75 : i32}> : () -> ()')
    store = '%zero = arith.constant 0 : i32\n"arm_sme.intr.str"(%a, %p, %zero) : (i32, !llvm.ptr, i32) -> ()'
    yield on_za("i32", "i8", pointer("p", "%r", "i8") + store, "&16xi8")
    for layout in ("horiz", "vert"):
        for letter, lanes in LETTERS.items():
            mask, tile = f"[{lanes}]xi1", f"<{{tile_id = {16 // lanes - 1} : i32}}>"
            made = "%mask = arm_sve.convert_from_svbool %a : " + vector(mask)
            types = f"({vector(mask)}, !llvm.ptr, i32) -> ()"
            loaded = made
            if (
                layout == "vert"
            ):  # QEMU 10 leaves the inactive lanes at the end as they were, and Arm zeroes them
                last = "%last = arith.subi %side, %size : index\n%on = arith.constant true\n"
                loaded = f"%size = arith.constant {16 // lanes} : index\n{last}"
                loaded += "%ends = vector.insert %on, %a[%last] : i1 into vector<[16]xi1>\n"
                loaded += made.replace("%a", "%ends")
            load = f'\n"arm_sme.intr.ld1{letter}.{layout}"(%mask, %p, %b) {tile} : {types}'
            yield on_za("[16]xi1 i32", "i8", pointer("p", "%pool_i16", "i16") + loaded + load)
            store = f'\n"arm_sme.intr.st1{letter}.{layout}"(%mask, %p, %b) {tile} : {types}'
            yield on_za("[16]xi1 i32", "i8", pointer("p", "%r", "i8") + made + store, "&16xi8")
        for element in ("i8", "f16", "f32", "i64"):
            data, mask, last = vector(full(element)), vector(mask_of(element)), BITS[element] // 8 - 1
            operands, tile = f"{full(element)} {mask_of(element)} i32", f"<{{tile_id = {last} : i32}}>"
            yield on_za(
                operands,
                "i8",
                f'"arm_sme.intr.write.{layout}"(%c, %b, %a) {tile} : (i32, {mask}, {data}) -> ()',
            )
            read = f'%r = "arm_sme.intr.read.{layout}"(%a, %b, %c) {tile} : ({data}, {mask}, i32) -> {data}'
            yield on_za(operands, "i8", read, full(element))
            for count in (2, 4):
                name, least = f"{layout[:3]}.vg{count}", 2 if (element, count) == ("i64", 4) else 1
                struct, fields = unpacked(count, element)
                group, number = " ".join([full(element)] * count), f"%tile = arith.constant {last} : i32\n"
                read = "%all = " + call(f"sme.read.{name}", "%tile, %a", "i32, i32", struct)
                yield on_za("i32", "i8", number + read + fields, group, min_vscale=least)
                values, types = ", ".join(["%b", "%c", "%d", "%e"][:count]), ", ".join([data] * count)
                write = call(f"sme.write.{name}", f"%tile, %a, {values}", f"i32, i32, {types}")
                yield on_za(f"i32 {group}", "i8", number + write, min_vscale=least)
        data, mask, number = "vector<[2]xi64>", "vector<[2]xi1>", "%tile = arith.constant 11 : i32\n"
        read = "%r = " + call(f"sme.readq.{layout}", "%a, %b, %tile, %c", f"{data}, {mask}, i32, i32", data)
        yield on_za("[2]xi64 [2]xi1 i32", "i8", number + read, "[2]xi64")
        write = call(f"sme.writeq.{layout}", "%tile, %c, %b, %a", f"i32, i32, {mask}, {data}")
        yield on_za("[2]xi64 [2]xi1 i32", "i8", number + write)


def tile_cases():
    def tile(element):
        return f"[{128 // BITS[element]}]x{full(element)}"

    products = [
        (f"{signs}mop{way}_2way", narrow, wide)
        for signs, narrow, wide in (
            ("f", "f16", "f32"),
            ("f", "bf16", "f32"),
            ("s", "i16", "i32"),
            ("u", "i16", "i32"),
        )
        for way in "as"
    ]
    products += [
        (f"{signs}mop{way}_4way", *pair)
        for signs in ("s", "u", "su", "us")
        for way, pair in (("a", ("i8", "i32")), ("s", ("i16", "i64")))
    ]
    for name, narrow, wide in products:
        operands = f"{full(narrow)} {full(narrow)} {mask_of(narrow)} {mask_of(narrow)} {tile(wide)}"
        types = f"{vector(full(narrow))}, {vector(full(narrow))} into {vector(tile(wide))}"
        yield Case(operands, tile(wide), f"%r = arm_sme.{name} %a, %b acc(%e) masks(%c, %d) : {types}")
    for element in ("f32", "f64"):
        operands = f"{full(element)} {full(element)} {mask_of(element)} {mask_of(element)} {tile(element)}"
        for rest in ("", "masks(%c, %d)", "acc(%e)", "acc(%e) masks(%c, %d)"):
            yield Case(
                operands,
                tile(element),
                f"%r = arm_sme.outerproduct %a, %b {rest} : {vector(full(element))}, {vector(full(element))}",
            )
    for element in ("i8", "f32"):
        whole, part, memory = (
            vector(tile(element)),
            vector(full(element)),
            f"memref<?x{element}, strided<[1], offset: ?>>",
        )
        for layout in ("", "layout<vertical>"):
            operands = f"{tile(element)} index {full(element)} {mask_of(element)}"
            yield Case(
                operands,
                full(element),
                f"%r = arm_sme.extract_tile_slice %a[%b] {layout} : {part} from {whole}",
            )
            yield Case(
                operands,
                tile(element),
                f"%r = arm_sme.insert_tile_slice %c, %a[%b] {layout} : {part} into {whole}",
            )
            types = f"{memory}, {vector(mask_of(element))}, {whole}"
            yield Case(
                operands, f"&16x{element}", f"arm_sme.store_tile_slice %a, %b, %d, %r[%c0] {layout} : {types}"
            )
        yield Case(
            operands,
            tile(element),
            f"%r = arm_sme.load_tile_slice %pool_{element}[%c1], %d, %a, %b : {types}",
        )


STREAMING = {"target": "sme2", "attributes": "arm_locally_streaming, arm_new_za", "streaming": True}
BATCHES = {
    "neon": lambda: Batch(list(neon_cases()), ("--arm-neon-2d-to-intr", *TO_LLVM), "sve"),
    "sve": lambda: Batch(list(sve_cases()), TO_LLVM, "sve"),
    "streaming": lambda: Batch(list(streaming_cases()), SME, **STREAMING),
    "za": lambda: Batch(list(za_cases()), TO_LLVM, **STREAMING),
    "tiles": lambda: Batch(list(tile_cases()), SME, **STREAMING),
}


@cache
def batch(name):
    return BATCHES[name]()


@pytest.mark.parametrize("vscale", VSCALES)
@pytest.mark.parametrize("name", BATCHES)
def test_agrees_with_qemu(name, vscale):
    assert batch(name).differences(vscale) == []


@pytest.mark.parametrize("vscale", [vscale for vscale in range(1, 17) if vscale not in VSCALES])
def test_sve_agrees_with_qemu_between_the_powers_of_two(vscale):
    assert batch("sve").differences(vscale) == []
