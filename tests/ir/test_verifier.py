"""Faults that no single op shows, and IR that was built and not read."""

import pytest

from tilesat.ir import parse, to_text, verify
from tilesat.ir.builder import Builder
from tilesat.ir.dialects.vector import check_scalable_iterators
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import F32, Dim, VectorType


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%0 = arith.addi %1, %n : index // here\n%1 = vector.vscale\nreturn", "does not dominate"),
        ("%0 = arith.addi %0, %n : index // here\nreturn", "does not dominate"),
        (
            "cf.cond_br %c, ^a, ^b\n^a:\n%0 = vector.vscale\ncf.br ^b\n^b:\n"
            "vector.print %0 : index // here\nreturn",
            "does not dominate",
        ),
        (
            "%0 = scf.if %c -> index {\nscf.yield %0 : index // here\n}"
            " else {\nscf.yield %n : index\n}\nreturn",
            "does not dominate",
        ),
        ("%0 = vector.vscale // here", "is not a terminator"),
        ("return // here\nreturn", "must be the last op"),
        ("return %n : index // here", r"needs its operands to be \(\)"),
        ("scf.if %c {\nfunc.return // here\n}\nreturn", "directly inside func.func"),
        ("scf.if %c {\nscf.yield %n : index // here\n}\nreturn", "needs its operands"),
        ("cf.br ^a(%c : i1) // here\n^a(%x: index):\nreturn", "operands for a block"),
        ("call @g() : () -> () // here\nreturn", "@g, which is not defined"),
        ("call @f(%n) : (index) -> () // here\nreturn", "but calls"),
        ("%0 = memref.get_global @f : memref<i8> // here\nreturn", "not a memref.global"),
        ("return\n}\nfunc.func @f() { // here\nreturn", "a second time"),
    ],
)
def test_faults_are_blamed_on_their_line(body, message):
    text = f"func.func @f(%n: index, %c: i1) {{\n{body}\n}}"
    with pytest.raises(TilesatError, match=message) as raised:
        parse(text)
    assert text.split("\n")[raised.value.location.line - 1].endswith("// here")


def test_a_function_sees_no_value_from_outside():
    with pytest.raises(TilesatError, match="does not dominate"):
        parse("%0 = vector.vscale\nfunc.func @f() -> index { return %0 : index }")


def test_long_chains_of_blocks_need_no_recursion():
    blocks = "".join(f"cf.cond_br %c, ^b{n}, ^end\n^b{n}:\n" for n in range(3000))
    module = parse(f"func.func @f(%c: i1) {{\n{blocks}cf.br ^end\n^end:\nreturn }}")
    assert len(module.body.ops[0].regions[0]) == 3002


def test_an_iterator_that_is_only_partly_scalable_is_read_but_has_no_meaning():
    module = parse("""
        #k = affine_map<(k) -> (k)>
        #dot = {indexing_maps = [#k, #k, affine_map<(k) -> ()>], iterator_types = ["reduction"]}
        func.func @f(%a: vector<4xf32>, %b: vector<[4]xf32>, %c: f32) {
          vector.contract #dot %a, %b, %c : vector<4xf32>, vector<[4]xf32> into f32
          return
        }""")
    with pytest.raises(TilesatError, match="scalable in only some"):
        check_scalable_iterators(module.body.ops[0].body.ops[0])


def built(make):
    module = parse("func.func @f(%m: memref<?xf32>, %i: index, %x: f32) { return }")
    block = module.body.ops[0].body
    end = block.ops.pop()
    make(Builder(block), *block.args)
    block.ops.append(end)
    return module


ROW = VectorType((Dim(4),), F32)


def test_built_ops_may_leave_out_optional_groups_and_attributes():
    module = built(lambda b, m, i, x: b.value("vector.transfer_read", [m, [i], x], ROW))
    verify(module)
    assert "%0 = vector.transfer_read %m[%i], %x : memref<?xf32>, vector<4xf32>" in to_text(module)
    assert "in_bounds = [false], operandSegmentSizes = array<i32: 1, 1, 1, 0>" in to_text(
        module, generic=True
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda b, m, i, x: b.value("arith.addf", [[x, x]], F32), "cannot take 2 operands for its lhs"),
        (
            lambda b, m, i, x: b.value("arith.addf", [x, i], F32),
            "has index for its rhs, but its result calls for f32",
        ),
        (lambda b, m, i, x: b.op("arith.addf", [x, x]), "has 0 results"),
        (lambda b, m, i, x: b.value("arith.addf", [x, x], F32, fastmath="fast"), "flags among"),
        (lambda b, m, i, x: b.value("arith.constant", [], F32), "needs the attribute 'value'"),
        (lambda b, m, i, x: b.value("arith.plus", [x, x], F32), "not an op of its dialect"),
        (lambda b, m, i, x: b.value("tilesat.load", [m, [i, i]], ROW), "needs 1 indices"),
        (lambda b, m, i, x: b.value("tilesat.load_repeated", [m, [i]], ROW, lanes=3), "can only repeat"),
    ],
)
def test_wrongly_built_ops_are_refused(make, message):
    with pytest.raises(TilesatError, match=message):
        verify(built(make))
