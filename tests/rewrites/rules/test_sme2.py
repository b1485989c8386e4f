from pathlib import Path

from tests.rewrites.support import compiled, kernel

EXAMPLES = Path(__file__).parents[3] / "examples"
GROUPED = ("load_group", "store_group", "insert_tile_slices", "extract_tile_slices", "zip_x2", "zip_x4")


def test_one_load_serves_several_tiles():
    assert compiled(EXAMPLES / "sme_f32_2x2.mlir", "sme2").loop == dict(load_group=2, fmopa=4)


def test_four_rows_are_one_zip():
    assert compiled(EXAMPLES / "sme_i8_chain.mlir", "sme2").loop == dict(load=8, zip_x4=2, smopa_4way=4)


def test_a_ragged_vector_is_one_counted_load_and_store():
    ops = compiled(kernel("%out = arith.negf %a : vector<[14]xf32>", "[14]xf32", a="[14]xf32"), "sme2").ops
    assert (ops["load_group"], ops["store_group"]) == (1, 1)


def test_sme_has_none_of_them():
    ops = compiled(EXAMPLES / "sme_i8_chain.mlir", "sme").ops
    assert not any(ops[name] for name in GROUPED)


def test_they_are_chosen_by_cost():
    assert not compiled(EXAMPLES / "sme_f32_2x2.mlir", "sme2", costs={"LoadGroup": 9}).ops["load_group"]
