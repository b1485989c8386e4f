import pytest

from tests.rewrites.support import compiled, kernel


def chain(length, narrow, wide, extensions=None, side="[4]", mask=None, extra=""):
    row, tile = f"vector<{side}x{wide}>", f"vector<{side}x{side}x{wide}>"
    rows, total = f"{length}x{side}x{narrow}", f"{side}x{side}x{wide}"
    lines, names = [], ["%c", *(f"%s{link}" for link in range(1, length)), "%out"]
    for link in range(length):
        extension = extensions[link] if extensions else "extf" if "f" in wide else "extsi"
        for x in "ab":
            lines.append(
                f"%{x}{link} = vector.extract %{x}[{link}] : vector<{side}x{narrow}> from vector<{rows}>"
            )
            lines.append(f"%{x}w{link} = arith.{extension} %{x}{link} : vector<{side}x{narrow}> to {row}")
        link_op = f"vector.outerproduct %aw{link}, %bw{link}, {names[link]} : {row}, {row}"
        if mask:
            lines.append(f"%m{link} = vector.create_mask {mask[link]} : vector<{side}x{side}xi1>")
            link_op = f"vector.mask %m{link} {{ {link_op} }} : vector<{side}x{side}xi1> -> {tile}"
        lines.append(f"{names[link + 1]} = {link_op}")
    return kernel("\n".join([*lines, extra]), total, "%i: index, %j: index", a=rows, b=rows, c=total)


@pytest.mark.parametrize("length", [1, 3, 4, 6, 16])
def test_chains_of_any_length_fuse_four_at_a_time(length):
    assert compiled(chain(length, "i8", "i32"), "sme").ops["smopa_4way"] == -(-length // 4)


def test_wider_integers():
    assert compiled(chain(4, "i16", "i64", side="[2]"), "sme").ops["smopa_4way"] == 1
    assert compiled(chain(2, "i16", "i32"), "sme2").ops["smopa_2way"] == 1
    assert not compiled(chain(2, "i16", "i32"), "sme").ops["smopa_2way"]


def test_links_of_different_signs_stay_apart():
    ops = compiled(chain(4, "i8", "i32", ["extsi", "extui", "extui", "extui"]), "sme").ops
    assert (ops["smopa_4way"], ops["umopa_4way"]) == (1, 1)


@pytest.mark.parametrize("narrow", ["f16", "bf16"])
def test_ordered_floats_fuse_only_under_fast(narrow):
    exact, fast = (compiled(chain(3, narrow, "f32"), "sme", fp).ops for fp in ("exact", "fast"))
    assert (exact["fmopa"], exact["fmopa_2way"]) == (3, 0)
    assert (fast["fmopa"], fast["fmopa_2way"]) == (1, 1)


def test_integer_links_fuse_with_their_own_masks():
    masks = ["%i, %j", "%j, %i", "%c3, %j", "%i, %c1"]
    assert compiled(chain(4, "i8", "i32", mask=masks), "sme").ops["smopa_4way"] == 1


def test_float_links_fuse_only_under_one_mask():
    """A half-active pair would multiply a masked-off zero by what may be an infinity."""
    assert compiled(chain(2, "f16", "f32", mask=["%i, %j"] * 2), "sme", "fast").ops["fmopa_2way"] == 1
    assert not compiled(chain(2, "f16", "f32", mask=["%i, %j", "%j, %i"]), "sme", "fast").ops["fmopa_2way"]


def test_a_link_with_another_user_ends_a_group():
    store = "vector.store %s1, %c_memory[%c0, %c0] : memref<?x?xi32>, vector<[4]x[4]xi32>"
    assert compiled(chain(5, "i8", "i32", extra=store), "sme").ops["smopa_4way"] == 2


def test_the_same_chain_is_mmla_on_neon():
    assert compiled(chain(8, "i8", "i32", side="8"), "neon").ops["smmla"] == 16
