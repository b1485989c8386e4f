import pytest

from tests.rewrites.support import compiled, contract


def dot_products(rows, depth, narrow, wide, inside=""):
    """Rows of a matrix times a vector, or one scalar dot product if there are no rows."""
    block, spec = (f"{rows}x{depth}", "mk,k->m") if rows else (depth, "k,k->")
    total, memory = f"vector<{rows}x{wide}>" if rows else wide, f"memref<?x?x{narrow}>"
    product = contract(
        spec, f"{block}x{narrow}", f"{depth}x{narrow}", f"{rows}x{wide}" if rows else wide, "%x, %y, %acc"
    )
    return f"""func.func @f(%a: {memory}, %b: {memory}, %start: {total}, %turns: index) -> {total} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %pad = ub.poison : {narrow}
      %sum = scf.for %k = %c0 to %turns step %c1 iter_args(%acc = %start) -> {total} {{
        %x = vector.transfer_read %a[%k, %c0], %pad {{in_bounds = [{"true, " * bool(rows)}true]}}
          : {memory}, vector<{block}x{narrow}>
        %y = vector.load %b[%k, %c0] : {memory}, vector<{depth}x{narrow}>
        %next = {product}
        {inside}
        scf.yield %next : {total}
      }}
      return %sum : {total}
    }}"""


@pytest.mark.parametrize("rows", [0, 3, 8])
@pytest.mark.parametrize(
    ("target", "depth", "narrow", "wide", "instruction"),
    [
        ("neon", 16, "i8", "i32", "sdot"),
        ("neon", 32, "i8", "i32", "sdot"),
        ("neon", 8, "bf16", "f32", "bfdot"),
        ("neon", 8, "f32", "f32", "fma"),
        ("sve", [16], "i8", "i32", "sdot"),
        ("sve", [2], "f64", "f64", "fma"),
        ("sme", [16], "i8", "i32", "sdot"),
    ],
)
def test_lanes_are_added_together_after_the_loop(target, depth, narrow, wide, instruction, rows):
    loop = compiled(dot_products(rows, depth, narrow, wide), target, "fast").loop
    assert {name for name in loop if "load" not in name} == {instruction}


def test_exact_floats_keep_the_order_of_the_turns():
    assert compiled(dot_products(0, 8, "f32", "f32"), "neon").loop["reduction"]


def test_a_running_total_that_is_observed_is_made_each_turn():
    assert compiled(dot_products(0, 16, "i8", "i32", "vector.print %next : i32"), "neon").loop["reduction"]
