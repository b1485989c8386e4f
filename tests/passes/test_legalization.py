import pytest

from tests.passes.support import MATRIX, TILE, converted, counts, named
from tilesat.ir import parse, to_text
from tilesat.ir.errors import TilesatError
from tilesat.passes import run_passes

LEGALIZE = "--arm-sme-vector-legalization"
WIDE, INSIDE = "vector<[4]x[8]xf32>", "{in_bounds = [true, true]}"

EVERY_BOUNDARY = f"""
func.func @f(%a: {MATRIX}, %v: vector<[4]xf32>, %w: vector<[8]xf32>, %flag: i1, %case: i32) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %pad = arith.constant 0.0 : f32
  %ones = arith.constant dense<1.0> : {WIDE}
  %read = vector.transfer_read %a[%c0, %c0], %pad {INSIDE} : {MATRIX}, {WIDE}
  %looped = scf.for %i = %c0 to %c3 step %c1 iter_args(%acc = %read) -> {WIDE} {{
    %next = func.call @step(%v, %acc, %w) : (vector<[4]xf32>, {WIDE}, vector<[8]xf32>) -> {WIDE}
    scf.yield %next : {WIDE}
  }}
  %chosen = scf.if %flag -> {WIDE} {{ scf.yield %looped : {WIDE} }} else {{ scf.yield %ones : {WIDE} }}
  cf.switch %case : i32, [default: ^end(%chosen : {WIDE}), 1: ^end(%looped : {WIDE}), 2: ^end(%ones : {WIDE})]
^end(%last: {WIDE}):
  vector.transfer_write %last, %a[%c0, %c0] {INSIDE} : {WIDE}, {MATRIX}
  return
}}
func.func private @step(%v: vector<[4]xf32>, %acc: {WIDE} {{x.mark}}, %w: vector<[8]xf32>) -> {WIDE} {{
  %sum = vector.outerproduct %v, %w, %acc : vector<[4]xf32>, vector<[8]xf32>
  return %sum : {WIDE}
}}
func.func private @declared({WIDE})
"""


def test_tiles_cross_calls_loops_and_branches():
    result = converted(EVERY_BOUNDARY, LEGALIZE)
    _, step, declared = named(result, "func.func")
    assert str(step.attrs["function_type"]) == (
        f"(vector<[4]xf32>, {TILE}, {TILE}, vector<[8]xf32>) -> ({TILE}, {TILE})"
    )
    assert list(map(bool, step.attrs["arg_attrs"])) == [False, True, True, False]
    assert len(declared.attrs["function_type"].inputs) == counts(result)["arm_sme.outerproduct"] == 2


def scalable_before_fixed(module):
    types = (str(value.type) for op in module.walk() for value in op.results)
    return [type_ for type_ in types if "]x2x" in type_]


def test_a_transpose_lifts_into_the_read():
    text = f"""func.func @f(%a: {MATRIX}, %pad: f32, %m: index, %n: index) -> vector<2x[4]xf32> {{
      %c0 = arith.constant 0 : index
      %mask = vector.create_mask %m, %n : vector<[4]x2xi1>
      %read = vector.transfer_read %a[%c0, %c0], %pad, %mask : {MATRIX}, vector<[4]x2xf32>
      %r = vector.transpose %read, [1, 0] : vector<[4]x2xf32> to vector<2x[4]xf32>
      return %r : vector<2x[4]xf32>
    }}"""
    assert not scalable_before_fixed(converted(text, LEGALIZE))


@pytest.mark.parametrize("memref", [MATRIX, "memref<?x2xf32>"])
def test_a_transpose_sinks_into_the_write(memref):
    text = f"""func.func @f(%a: {memref}, %rows: vector<2x[4]xf32>) {{
      %c0 = arith.constant 0 : index
      %r = vector.transpose %rows, [1, 0] : vector<2x[4]xf32> to vector<[4]x2xf32>
      vector.transfer_write %r, %a[%c0, %c0] {INSIDE} : vector<[4]x2xf32>, {memref}
      return
    }}"""
    assert not scalable_before_fixed(converted(text, LEGALIZE))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f'"x.use"(%t) : ({WIDE}) -> ()\n%r = arith.addf %t, %t : {WIDE}', "'x.use' takes"),
        (f"%r = math.exp %t : {WIDE}", "'math.exp' gives"),
    ],
)
def test_an_op_that_cannot_be_split_is_named(line, message):
    module = parse(f"func.func @f(%t: {WIDE}) -> {WIDE} {{\n{line}\nreturn %r : {WIDE} }}", "f.mlir", True)
    with pytest.raises(TilesatError, match=f"f.mlir:2:.*{message}"):
        run_passes(module, LEGALIZE)


def test_a_function_that_cannot_be_split_stays_whole(capsys):
    text = f"""func.func @f(%a: {MATRIX}) {{
      %c0 = arith.constant 0 : index
      %t = vector.load %a[%c0, %c0] : {MATRIX}, {WIDE}
      "x.use"(%t) : ({WIDE}) -> ()
      return
    }}"""
    assert to_text(converted(text, LEGALIZE)) == to_text(parse(text, allow_unregistered=True))
    assert "warning: @f stays as it is: 'x.use' takes" in capsys.readouterr().err


def test_products_with_no_accumulator_get_none():
    text = f"""func.func @f(%a: {MATRIX}, %v: vector<[4]xf32>, %w: vector<[8]xf32>) {{
      %c0 = arith.constant 0 : index
      %t = vector.outerproduct %v, %w : vector<[4]xf32>, vector<[8]xf32>
      vector.store %t, %a[%c0, %c0] : {MATRIX}, {WIDE}
      return
    }}"""
    assert [len(op.operands) for op in named(converted(text, LEGALIZE), "vector.outerproduct")] == [2, 2]
