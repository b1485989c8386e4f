"""Ops without a term, unstructured control flow, and values that cross calls."""

import pytest

import tilesat
from tests.rewrites.support import compiled, kernel

V, TILE = "vector<[4]xi32>", "vector<[8]x[4]xi32>"
BODIES = {
    "math": f"""%f = arith.sitofp %a : {V} to vector<[4]xf32>
        %g = arith.remf %f, %f : vector<[4]xf32>
        %m = arith.cmpf ord, %g, %g : vector<[4]xf32>
        %out = arith.extui %m : vector<[4]xi1> to {V}""",
    "two results": f"%low, %out = arith.mulsi_extended %a, %a : {V}",
    "bitcast": f"""%b = vector.broadcast %a : {V} to vector<2x[4]xi32>
        %h = vector.bitcast %b : vector<2x[4]xi32> to vector<2x[8]xi16>
        %t = arith.addi %h, %h : vector<2x[8]xi16>
        %w = vector.bitcast %t : vector<2x[8]xi16> to vector<2x[4]xi32>
        %out = vector.extract %w[1] : {V} from vector<2x[4]xi32>""",
    "gather": f"""%three = arith.constant dense<3> : {V}
        %lanes = arith.andi %a, %three : {V}
        %m = arith.cmpi ne, %lanes, %three : {V}
        %out = vector.gather %a_memory[%c0][%lanes], %m, %a
          : memref<?xi32>, {V}, vector<[4]xi1>, {V} into {V}""",
    "pass-through": f"""%m = vector.create_mask %c3 : vector<[4]xi1>
        %twice = arith.addi %a, %a : {V}
        %out = vector.mask %m, %twice {{
          vector.transfer_read %a_memory[%c1], %a_pad {{in_bounds = [true]}} : memref<?xi32>, {V}
        }} : vector<[4]xi1> -> {V}""",
    "while": f"""%out, %end = scf.while (%v = %a, %i = %c0) : ({V}, index) -> ({V}, index) {{
          %more = arith.cmpi slt, %i, %c3 : index
          scf.condition(%more) %v, %i : {V}, index
        }} do {{
        ^bb0(%w: {V}, %j: index):
          %next = arith.addi %w, %a : {V}
          %k = arith.addi %j, %c1 : index
          scf.yield %next, %k : {V}, index
        }}""",
    "switch": f"""%out = scf.index_switch %c2 -> {V}
        case 2 {{
          %square = arith.muli %a, %a : {V}
          scf.yield %square : {V}
        }}
        default {{ scf.yield %a : {V} }}""",
    "cf": f"""%twice = arith.addi %a, %a : {V}
        cf.br ^head(%a, %twice, %c0 : {V}, {V}, index)
        ^head(%x: {V}, %y: {V}, %i: index):
        %more = arith.cmpi slt, %i, %c3 : index
        %j = arith.addi %i, %c1 : index
        %sum = arith.addi %x, %twice : {V}
        cf.cond_br %more, ^head(%y, %sum, %j : {V}, {V}, index), ^exit
        ^exit:
        %out = arith.subi %x, %y : {V}""",
}


@pytest.mark.parametrize("name", BODIES)
@pytest.mark.parametrize("target", ["sve", "sme2"])
def test_it_compiles_and_agrees_with_the_input(target, name):
    result = tilesat.compile(kernel(BODIES[name], "[4]xi32", a="[4]xi32"), target)
    assert result.validation.validated
    assert result.emit("obj").startswith(b"\x7fELF")


@pytest.mark.parametrize("inclusive", ["true", "false"])
def test_scan(inclusive):
    body = f"""%out, %total = vector.scan <add>, %a, %c {{inclusive = {inclusive}, reduction_dim = 1 : i64}}
        : vector<3x5xi32>, vector<3xi32>"""
    assert compiled(kernel(body, "3x5xi32", a="3x5xi32", c="3xi32"), "neon").ops["for"]


def test_expandload_and_compressstore():
    types = "memref<8xi32>, vector<8xi1>, vector<8xi32>"
    body = f"""%zero = arith.constant dense<0> : vector<8xi32>
    %m = arith.cmpi sgt, %a, %zero : vector<8xi32>
    %out = vector.expandload %a_memory[%c0], %m, %zero : {types} into vector<8xi32>
    vector.compressstore %a_memory[%c0], %m, %a : {types}"""
    assert compiled(kernel(body, "8xi32", a="8xi32"), "neon").ops["for"] == 2


@pytest.mark.parametrize(("attributes", "calls"), [("", 0), ("attributes {no_inline}", 2)])
def test_helpers_are_inlined_or_take_tiles_by_reference(attributes, calls):
    callee = f"""func.func private @twice(%x: {TILE}, %n: i32) -> ({TILE}, i32) {attributes} {{
      %y = arith.addi %x, %x : {TILE}
      return %y, %n : {TILE}, i32
    }}
    """
    body = f"""%b, %m = func.call @twice(%a, %n) : ({TILE}, i32) -> ({TILE}, i32)
    %c, %same = func.call @twice(%b, %m) : ({TILE}, i32) -> ({TILE}, i32)
    %spread = vector.broadcast %same : i32 to {TILE}
    %out = arith.addi %c, %spread : {TILE}"""
    result = compiled(callee + kernel(body, "[8]x[4]xi32", "%n: i32", a="[8]x[4]xi32"), "sme")
    assert result.ops["call"] == calls and "not validated" not in result.report


@pytest.mark.parametrize(
    "type_", ["vector<[4]xf32>", "vector<2x[6]xi16>", "vector<2x3x5xi8>", "vector<i32>", "vector<[8]xi1>"]
)
def test_other_vectors_pass_in_registers(type_):
    op = "arith.mulf" if "f32" in type_ else "arith.xori"
    source = f"""func.func @f(%a: {type_}, %b: {type_}) -> {type_} {{
      %c = {op} %a, %b : {type_}
      return %c : {type_}
    }}"""
    assert not compiled(source, "sve").ops["alloca"]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (f"func.func @f(%a: {TILE}) {{ return }}", "sme", "no calling convention"),
        (f"func.func @f(%a: {V}) {{ return }}", "neon", "no scalable vectors"),
        ("func.func @f(%a: tensor<4xf32>) { return }", "neon", "one-shot-bufferize"),
        ("func.func @f(%a: vector<8xi4>) { return }", "neon", "no Arm register"),
        (
            "func.func @f() {\n%t = arm_sme.zero : vector<[4]x[4]xi32>\nreturn }",
            "sve",
            "2:.*arm_sme.zero.*lacks",
        ),
        ("", "sve", "no function"),
        ("func.func @f(%a: vector<128x128xi8>) { return }", "neon", "only up to 4,096 elements"),
        (
            kernel("%out = arith.addi %a, %a : vector<1024x1024xi32>", "1024x1024xi32", a="1024x1024xi32"),
            "neon",
            "MiB",
        ),
    ],
)
def test_what_cannot_compile_is_refused_by_name(source, target, message):
    with pytest.raises(tilesat.TilesatError, match=message):
        tilesat.compile(source, target)
