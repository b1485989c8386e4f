import pytest

from tests.rewrites.support import compiled, kernel

ROW, TILE, MASK = "vector<[4]xf32>", "vector<[4]x[4]xf32>", "vector<[4]x[4]xi1>"


def masked_by(mask):
    body = f"""%zeros = arith.constant dense<0.0> : {ROW}
    %p = arith.cmpf ogt, %a, %zeros : {ROW}
    %q = arith.cmpf olt, %b, %zeros : {ROW}
    %repeated = vector.broadcast %p : vector<[4]xi1> to {MASK}
    %rows = vector.transpose %repeated, [1, 0] : {MASK} to {MASK}
    %columns = vector.broadcast %q : vector<[4]xi1> to {MASK}
    %both = arith.andi %rows, %columns : {MASK}
    %swapped = arith.andi %columns, %rows : {MASK}
    %either = arith.ori %rows, %columns : {MASK}
    %out = vector.mask %{mask} {{ vector.outerproduct %a, %b, %c : {ROW}, {ROW} }} : {MASK} -> {TILE}"""
    return compiled(kernel(body, "[4]x[4]xf32", a="[4]xf32", b="[4]xf32", c="[4]x[4]xf32"), "sme").ops


@pytest.mark.parametrize("mask", ["rows", "columns", "both", "swapped"])
def test_rows_and_columns_chosen_by_data_are_the_instruction_s_predicates(mask):
    ops = masked_by(mask)
    assert (ops["fmopa"], ops["select"]) == (1, 0)


def test_rows_or_columns_are_no_pair_of_predicates():
    assert masked_by("either")["select"]
