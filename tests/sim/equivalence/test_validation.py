from pathlib import Path

import pytest

from tilesat.ir import parse
from tilesat.sim.equivalence import MiscompileError, validate

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.mlir"))
CONSTANTS = "\n".join(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 3, 4, 16))


def function(signature, body):
    return f"func.func @f{signature} {{\n{CONSTANTS}\n{body}\n{'' if 'return' in body else 'return'}\n}}"


def compare(source, old="", new="", rounding_differs=False):
    assert old in source
    return validate(parse(source), parse(source.replace(old, new)), rounding_differs)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_inputs_are_found_for_every_example(path):
    validation = compare(path.read_text())
    assert validation.validated, str(validation)
    assert validation.functions[0].trials >= 3


def copying(signature, prelude, upper="%n", load="%a[%i]", a="memref<?xi32>", b="memref<?xi32>"):
    return function(
        f"(%a: {a}, %b: {b}{signature})",
        f"""{prelude}
        scf.for %i = %c0 to {upper} step %c1 {{
          %twice = arith.muli %i, %c2 : index
          %x = memref.load {load} : {a}
          %y = arith.addi %x, %x : i32
          memref.store %y, %b[%i] : {b}
        }}""",
    )


LENGTH = "%n = memref.dim %b, %c0 : memref<?xi32>"
AWKWARD = {
    "bound is an argument": copying(", %n: index", ""),
    "bound is an i32": copying(", %count: i32", "%n = arith.index_cast %count : i32 to index"),
    "one size is twice another": copying("", LENGTH, load="%a[%twice]"),
    "a fixed size caps a free one": copying("", LENGTH, a="memref<5xi32>"),
    "bound is a difference": copying(", %k: index", f"{LENGTH}\n%m = arith.subi %n, %k : index", upper="%m"),
    "bound is a quotient": copying("", f"{LENGTH}\n%m = arith.divui %n, %c16 : index", upper="%m"),
    "strides": copying("", LENGTH, load="%a[%i, %c3]", a="memref<?x?xi32, strided<[?, ?], offset: ?>>"),
    "a stated stride caps a size": copying(
        "", LENGTH, load="%a[%c2, %i]", a="memref<?x?xi32, strided<[8, 1]>>"
    ),
    "indices come from memory": function(
        "(%a: memref<?xi32>, %at: memref<8xi32>, %b: memref<8xi32>)",
        """%where = vector.load %at[%c0] : memref<8xi32>, vector<8xi32>
        %all = arith.constant dense<true> : vector<8xi1>
        %x = vector.gather %a[%c1] [%where], %all, %where
          : memref<?xi32>, vector<8xi32>, vector<8xi1>, vector<8xi32> into vector<8xi32>
        %y = arith.addi %x, %x : vector<8xi32>
        vector.store %y, %b[%c0] : memref<8xi32>, vector<8xi32>""",
    ),
    "collapsed and expanded": function(
        "(%a: memref<?x?xi32>, %b: memref<?xi32>)",
        f"""{LENGTH}
        %rows = arith.divui %n, %c4 : index
        %flat = memref.collapse_shape %a [[0, 1]] : memref<?x?xi32> into memref<?xi32>
        %grid = memref.expand_shape %b [[0, 1]] output_shape [%rows, 4] : memref<?xi32> into memref<?x4xi32>
        %x = vector.load %flat[%c16] : memref<?xi32>, vector<4xi32>
        %y = arith.addi %x, %x : vector<4xi32>
        vector.store %y, %grid[%c2, %c0] : memref<?x4xi32>, vector<4xi32>""",
    ),
    "a while loop": function(
        "(%b: memref<?xi32>)",
        f"""{LENGTH}
        %end = scf.while (%i = %c0) : (index) -> index {{
          %more = arith.cmpi slt, %i, %n : index
          scf.condition(%more) %i : index
        }} do {{
        ^bb0(%i: index):
          %x = vector.load %b[%i] : memref<?xi32>, vector<4xi32>
          %y = arith.addi %x, %x : vector<4xi32>
          vector.store %y, %b[%i] : memref<?xi32>, vector<4xi32>
          %next = arith.addi %i, %c4 : index
          scf.yield %next : index
        }}""",
    ),
    "blocks and a call": function(
        "(%b: memref<?xi32>, %n: index)",
        """cf.br ^test(%c0 : index)
        ^test(%i: index):
          %more = arith.cmpi slt, %i, %n : index
          cf.cond_br %more, ^body, ^end
        ^body:
          call @g(%b, %i) : (memref<?xi32>, index) -> ()
          %next = arith.addi %i, %c1 : index
          cf.br ^test(%next : index)
        ^end:""",
    )
    + """
    func.func private @g(%b: memref<?xi32>, %i: index) {
      %x = memref.load %b[%i] : memref<?xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %b[%i] : memref<?xi32>
      return
    }""",
    "vectors and a mask": function(
        "(%x: vector<2x[4]xi32>, %m: vector<2x[4]xi1>) -> vector<2x[4]xi32>",
        """%y = arith.addi %x, %x : vector<2x[4]xi32>
        %z = arith.select %m, %y, %x : vector<2x[4]xi1>, vector<2x[4]xi32>
        return %z : vector<2x[4]xi32>""",
    ),
    "only printed": function("(%x: i32)", "%y = arith.addi %x, %x : i32\nvector.print %y : i32"),
    "only passed on": function("(%x: i32)", "%y = arith.addi %x, %x : i32\ncall @g(%y) : (i32) -> ()")
    + "func.func private @g(i32)",
}


@pytest.mark.parametrize("source", AWKWARD.values(), ids=AWKWARD)
def test_awkward_kernels_are_validated_and_their_mutants_caught(source):
    validation = compare(source)
    assert validation.validated, str(validation)
    with pytest.raises(MiscompileError, match="but should be"):
        compare(source, "%y = arith.addi %x, %x", "%y = arith.subi %x, %x")


def test_the_first_wrong_element_is_named():
    source = copying("", LENGTH)
    from_16_on = """%late = arith.cmpi sge, %i, %c16 : index
        %extra = arith.extui %late : i1 to i32
        %z = arith.addi %y, %extra : i32
        memref.store %z"""
    with pytest.raises(MiscompileError, match=r"@f, %b\[16\] is -?\d+, but should be"):
        compare(source, "memref.store %y", from_16_on)


def test_a_lost_remainder_is_caught():
    rounded_down = (
        "%odd = arith.remui %n, %c4 : index\n%m = arith.subi %n, %odd : index\nscf.for %i = %c0 to %m"
    )
    with pytest.raises(MiscompileError, match=r"%b\[20\]"):
        compare(copying("", LENGTH), "scf.for %i = %c0 to %n", rounded_down)


def test_a_read_past_the_end_is_caught():
    wider = "%v = vector.load %a[%i] : memref<?xi32>, vector<2xi32>\n%y ="
    with pytest.raises(MiscompileError, match="out of bounds"):
        compare(copying("", LENGTH), "%y =", wider)


@pytest.mark.parametrize("noalias", ["", "{llvm.noalias}"])
def test_a_read_may_cross_a_write_only_if_they_cannot_overlap(noalias):
    types = "memref<?xi32>, vector<8xi32>"
    read, write = f"%x = vector.load %a[%c0] : {types}\n", f"vector.store %v, %b[%c0] : {types}\n"
    source = function(
        f"(%a: memref<?xi32> {noalias}, %b: memref<?xi32>, %v: vector<8xi32>) -> vector<8xi32>",
        f"{read}{write}return %x : vector<8xi32>",
    )
    if noalias:
        assert compare(source, read + write, write + read).validated
    else:
        with pytest.raises(MiscompileError, match="shared buffer"):
            compare(source, read + write, write + read)


SUM = function(
    "(%x: vector<64xf32>, %y: vector<64xf32>, %z: vector<64xf32>) -> vector<64xf32>",
    """%scale = arith.constant dense<1.0> : vector<64xf32>
    %w = arith.mulf %x, %scale : vector<64xf32>
    %p = arith.addf %w, %y : vector<64xf32> %q = arith.addf %p, %z : vector<64xf32>
    return %q : vector<64xf32>""",
)
REGROUPED = "%w, %y : vector<64xf32> %q = arith.addf %p, %z", "%z, %y : vector<64xf32> %q = arith.addf %p, %w"


def test_regrouping_needs_permission_and_then_no_tolerance():
    with pytest.raises(MiscompileError):
        compare(SUM, *REGROUPED)
    assert "within" not in str(compare(SUM, *REGROUPED, rounding_differs=True))


def test_a_tolerance_is_stated_and_hides_no_real_fault():
    inexact = SUM.replace("<1.0>", "<0.1>")
    assert "within 3e-05" in str(compare(inexact, *REGROUPED, rounding_differs=True))
    with pytest.raises(MiscompileError):
        compare(inexact, "<0.1>", "<0.101>", rounding_differs=True)


def test_rounding_that_a_truncation_magnifies_is_no_fault():
    source = function(
        "(%x: vector<64xf32>, %y: vector<64xf32>) -> vector<64xi32>",
        """%tenth = arith.constant dense<0.1> : vector<64xf32>
        %ten = arith.constant dense<10.0> : vector<64xf32>
        %w = arith.mulf %x, %tenth : vector<64xf32>
        %z = arith.mulf %y, %tenth : vector<64xf32>
        %p = arith.addf %w, %y : vector<64xf32> %q = arith.addf %p, %z : vector<64xf32>
        %r = arith.mulf %q, %ten : vector<64xf32>
        %i = arith.fptosi %r : vector<64xf32> to vector<64xi32>
        return %i : vector<64xi32>""",
    )
    assert compare(source, *REGROUPED, rounding_differs=True).validated
    with pytest.raises(MiscompileError):
        compare(source, "<10.0>", "<10.5>", rounding_differs=True)


def test_nans_are_equal_but_signed_zeros_are_not():
    source = function("() -> f32", "%x = arith.constant 0x7FC00000 : f32\nreturn %x : f32")
    assert compare(source, "0x7FC00000", "0xFFC00001").validated
    with pytest.raises(MiscompileError, match=r"is -0\.0, but should be 0\.0"):
        compare(source.replace("0x7FC00000", "0.0"), "0.0", "-0.0")


def test_poison_may_be_replaced_but_not_introduced():
    poison, defined = "ub.poison : vector<2xi32>", "arith.constant dense<7> : vector<2xi32>"
    source = function(
        "(%x: i32) -> vector<2xi32>",
        f"%v = {poison}\n%w = vector.insert %x, %v[0] : i32 into vector<2xi32>\nreturn %w : vector<2xi32>",
    )
    assert compare(source, poison, defined).validated
    with pytest.raises(MiscompileError, match=r"result 0\[1\] is poison"):
        compare(source.replace(poison, defined), defined, poison)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (function("(%a: memref<?xi32>)", ""), "changed no argument"),
        (copying("", "", upper="%c16", a="memref<4xi32>"), "out of bounds"),
        (copying("", "%n = arith.constant 9000000 : index"), "simulated steps"),
        ("func.func private @f()", "no function has a body"),
    ],
)
def test_a_check_that_compared_nothing_says_so(source, reason):
    validation = compare(source)
    assert not validation.validated
    assert "not validated" in str(validation)
    assert reason in str(validation)
