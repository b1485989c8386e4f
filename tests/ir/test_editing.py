from tilesat.ir import parse, verify
from tilesat.ir.core import functions
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.editing import resolve, splice_operands


def function_of(text):
    return functions(parse(text))[0]


def names(function):
    return [op.name for op in function.walk()][1:]


OUT_OF_ORDER = """
func.func @f(%x: i32, %m: memref<i32>) {
  cf.br ^first
^second:
  %dead = arith.muli %feeds, %feeds : i32
  memref.store %live, %m[] : memref<i32>
  return
^first:
  %feeds = arith.subi %x, %x : i32
  %live = arith.addi %x, %x : i32
  cf.br ^second
}"""


def test_dead_chains_go_whatever_the_order_of_the_blocks():
    function = function_of(OUT_OF_ORDER)
    remove_unused(function)
    assert names(function) == ["cf.br", "memref.store", "func.return", "arith.addi", "cf.br"]


def test_an_op_that_may_not_go_keeps_its_operands():
    function = function_of(OUT_OF_ORDER)
    remove_unused(function, lambda op: op.name == "arith.subi")
    assert {"arith.muli", "arith.subi"} <= set(names(function))


def test_a_use_in_an_unreachable_block_counts():
    function = function_of("""
    func.func @f(%x: i32) -> i32 {
      %y = arith.addi %x, %x : i32
      return %x : i32
    ^never:
      return %y : i32
    }""")
    remove_unused(function)
    assert "arith.addi" in names(function)


def test_replacements_of_replacements_are_followed():
    function = function_of(
        "func.func @f(%a: i32, %b: i32, %c: i32) -> (i32, i32) { return %a, %b : i32, i32 }"
    )
    a, b, c = function.body.args
    resolve(function, {a: b, b: c})
    assert function.body.ops[0].operands == [c, c]


def test_spliced_operands_stay_with_their_case():
    module = parse("""
    func.func @f(%k: i32, %a: f32, %b: i64) {
      cf.switch %k : i32, [default: ^one(%a : f32), 0: ^two(%a, %b : f32, i64), 1: ^one(%a : f32)]
    ^one(%p: f32):
      return
    ^two(%q: f32, %r: i64):
      return
    }""")
    entry, one, two = functions(module)[0].blocks()
    (k, a, b), switch = entry.args, entry.ops[0]
    splice_operands(switch, [[] if value is a else [value] for value in switch.operands])
    del one.args[0], two.args[0]
    verify(module)
    assert (switch.operands, switch.attrs["case_operand_segments"]) == ([k, b], (1, 0))
