import numpy as np
import pytest

from tests.sim.snippets import machine
from tilesat.ir.core import OPERAND_NAMES
from tilesat.ir.errors import TilesatError
from tilesat.sim import LimitError, Limits, UndefinedError, UnsupportedError
from tilesat.sim.meaning import MEANINGS

ANY = "memref<?xi32, strided<[?], offset: ?>>"
COPY = """%n = memref.dim %from, %c0 : {0}
    scf.for %i = %c0 to %n step %c1 {{
      %x = memref.load %from[%i] : {0}
      memref.store %x, %to[%i] : {0}
    }}"""


def copier(type_):
    return machine(f"(%from: {type_}, %to: {type_})", COPY.format(type_))


def test_the_ops_with_a_meaning_are_the_declared_ones():
    structural = {"builtin.module", "func.func", "func.return", "memref.global", "scf.condition"}
    meant = {name for name in MEANINGS if not name.startswith(("@", "llvm.aarch64."))}
    assert meant == {name for name in OPERAND_NAMES if not name.endswith((".yield", ".return"))} - structural


def test_overlapping_and_reversed_arguments_share_the_callers_memory():
    data = np.arange(6, dtype=np.int32)
    copier(ANY).call("f", data[:4], data[1:5])
    assert data.tolist() == [0, 0, 0, 0, 0, 5]
    data = np.arange(6, dtype=np.uint32)
    copier(ANY).call("f", data[::-2], data[::2])
    assert data.tolist() == [5, 1, 3, 3, 1, 5]


def test_strides_that_the_type_lacks_are_copied_in_and_out():
    data = np.arange(6, dtype=np.int32)
    copier("memref<?xi32>").call("f", data[::2], data[1::2])
    assert data.tolist() == [0, 0, 2, 2, 4, 4]
    with pytest.raises(TilesatError, match="overlaps another"):
        copier("memref<?xi32>").call("f", data[::2], data[:3])


def test_a_read_only_array_is_not_written():
    fixed = np.broadcast_to(np.int32(7), 3)
    out = np.zeros(3, np.int32)
    copier(ANY).call("f", fixed, out)
    assert out.tolist() == [7] * 3
    with pytest.raises(UndefinedError, match="argument 1, which is read-only"):
        copier(ANY).call("f", out, fixed)


@pytest.mark.parametrize(
    ("type_", "given", "message"),
    [
        (
            "memref<4xf32>",
            np.zeros(4),
            r"needs memref<4xf32> as argument 0, but got an array of float64 with shape \(4,\)",
        ),
        ("memref<4xf32>", np.zeros(5, np.float32), r"shape \(5,\)"),
        ("vector<[4]xf32>", np.zeros(4, np.float32), "at vscale 2"),
        ("i8", 256, "but got 256"),
        ("index", 1.5, "but got 1.5"),
        ("f32", "1", "but got '1'"),
    ],
)
def test_an_argument_that_does_not_fit_is_refused(type_, given, message):
    with pytest.raises(TilesatError, match=message):
        machine(f"(%x: {type_})", "", vscale=2).call("f", given)


def test_bad_requests():
    with pytest.raises(TilesatError, match="no function @g with a body; there are: @f"):
        machine("()", "").call("g")
    with pytest.raises(TilesatError, match="takes 0 arguments, but got 1"):
        machine("()", "").call("f", 1)
    with pytest.raises(TilesatError, match="from 1 to 16"):
        machine("()", "", vscale=17)


def test_scalars_come_back_signed_and_exact():
    runner = machine("(%a: i8, %b: i1, %c: f16) -> (i8, i1, f16)", "return %a, %b, %c : i8, i1, f16")
    assert runner.call("f", 255, True, 0.1) == [-1, 1, np.float16(0.1)]


def test_loops_and_branches():
    collatz = """%end:2 = scf.while (%x = %n, %count = %c0) : (index, index) -> (index, index) {
          %more = arith.cmpi ne, %x, %c1 : index
          scf.condition(%more) %x, %count : index, index
        } do { ^body(%x: index, %count: index):
          %next = func.call @next(%x) : (index) -> index
          %counted = arith.addi %count, %c1 : index
          scf.yield %next, %counted : index, index
        }
        return %end#1 : index"""
    step = """func.func @next(%x: index) -> index {
        %odd = arith.index_cast %x : index to i1
        cf.switch %odd : i1, [default: ^even, 1: ^odd]
      ^even:
        %half = affine.apply affine_map<(x) -> (x floordiv 2)>(%x)
        cf.br ^done(%half : index)
      ^odd:
        %more = affine.apply affine_map<(x) -> (3 * x + 1)>(%x)
        cf.cond_br %odd, ^done(%more : index), ^even
      ^done(%r: index):
        return %r : index }"""
    assert machine("(%n: index) -> index", collatz, rest=step).call("f", 27) == [111]


def test_carried_values_are_passed_all_at_once():
    body = """%r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %c1, %b = %c2) -> (index, index) {
          scf.yield %b, %a : index, index
        }
        return %r#0, %r#1 : index, index"""
    assert machine("() -> (index, index)", body).call("f") == [2, 1]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("cf.br ^again\n^again: cf.br ^again // no return", "10,000 simulated steps"),
        (
            "%n = arith.constant 1000000000000 : index  scf.for %i = %c0 to %n step %c1 { }",
            "10,000 simulated steps",
        ),
        ("call @f() : () -> ()", "100 nested calls"),
        ("%b = memref.alloc() : memref<1000000x1000000xf32>", "1,000,000 bytes"),
        (
            """%n = arith.constant 4000 : index
            scf.for %i = %c0 to %n step %c1 { %b = memref.alloca() : memref<0xi8> }""",
            "bytes",
        ),
        ("%v = arith.constant dense<0> : vector<[1024]x[1024]xi8>", "lanes"),
    ],
)
def test_limits(body, message):
    with pytest.raises(LimitError, match=message):
        machine("()", body, vscale=16, limits=Limits(steps=10_000, memory=1_000_000)).call("f")


def test_unknown_ops_are_recorded_and_repeatable():
    body = """%v = "test.make"() : () -> vector<[4]xi32>
        "test.use"(%v, %m, %c3) : (vector<[4]xi32>, memref<2xi8>, index) -> ()
        call @elsewhere() : () -> ()"""
    data, traces = np.int8([1, 2]), []
    for _ in range(2):
        runner = machine("(%m: memref<2xi8>)", body, rest="func.func private @elsewhere()")
        runner.call("f", data)
        traces.append(
            [(effect.name, [np.asarray(x).tolist() for x in effect.operands]) for effect in runner.trace]
        )
    assert traces[0] == traces[1]
    assert [name for name, _ in traces[0]] == ["test.make", "test.use", "@elsewhere"]
    assert traces[0][1][1][1:] == [[1, 2], 3]
    with pytest.raises(UnsupportedError, match=r"'test\.make' is unknown"):
        machine("(%m: memref<2xi8>)", body, rest="func.func private @elsewhere()", unknown=None).call(
            "f", data
        )


def test_a_hook_can_give_an_unknown_op_a_meaning():
    body = '%r = "my.double"(%c3) : (index) -> index  return %r : index'
    assert machine("() -> index", body, unknown=lambda op, operands: [2 * operands[0]]).call("f") == [6]


@pytest.mark.parametrize(
    ("name", "message"), [("sve.zip1", "types that it does not take"), ("sve.rev", "cannot be simulated")]
)
def test_an_intrinsic_call_is_checked(name, message):
    body = f'%r = llvm.call_intrinsic "llvm.aarch64.{name}"(%x) : (i32) -> i32'
    with pytest.raises(UnsupportedError, match=message):
        machine("(%x: i32)", body).call("f", 0)
