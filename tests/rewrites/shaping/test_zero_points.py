import pytest

from tests.rewrites.spelling import Loop, Vector
from tests.rewrites.support import compiled, contract, kernel


def quantized(m, n, k, shifted, extension="extsi", point="%z"):
    """A loop over the same blocks. `shifted` names the operands that have a zero point."""
    lines, total = [], f"{m}x{n}xi32"
    for name, rows in (("a", m), ("b", n)):
        wide = f"vector<{rows}x{k}xi32>"
        lines.append(f"%{name}w = arith.{extension} %{name} : vector<{rows}x{k}xi8> to {wide}")
        lines.append(f"%{name}z = vector.broadcast {point} : i32 to {wide}")
        lines.append(f"%{name}d = arith.subi %{name}w, %{name}z : {wide}")
    operands = ", ".join(f"%{name}{'d' if name in shifted else 'w'}" for name in "ab")
    body = f"""%out = scf.for %i = %c0 to %turns step %c1 iter_args(%acc = %c) -> vector<{total}> {{
      %turn = arith.index_cast %i : index to i32
      {chr(10).join(lines)}
      %next = {contract("mk,nk->mn", f"{m}x{k}xi32", f"{n}x{k}xi32", total, operands + ", %acc")}
      scf.yield %next : vector<{total}>
    }}"""
    return kernel(body, total, "%z: i32, %turns: index", a=f"{m}x{k}xi8", b=f"{n}x{k}xi8", c=total)


@pytest.mark.parametrize("extension", ["extsi", "extui"])
@pytest.mark.parametrize("shifted", ["a", "b", "ab"])
@pytest.mark.parametrize(
    ("target", "m", "n", "k"), [("neon", 4, 8, 8), ("sve", 4, [4], 8), ("sme", [4], [4], 4)]
)
def test_no_correction_stays_in_the_loop(target, m, n, k, shifted, extension):
    loop = compiled(quantized(m, n, k, shifted, extension), target).loop
    assert any("mmla" in name or "mopa" in name for name in loop)
    assert not loop["muli"] + loop["subi"]


def test_a_point_that_changes_each_turn_is_corrected_each_turn():
    assert compiled(quantized(4, 4, 8, "a", point="%turn"), "neon").loop["muli"]


def shifted(s, x, name="sub"):
    return s.arith(name, x, s.splat("i32", x))


def as_the_vectorizer_writes_it(s):
    cubes = (shifted(s, cube) for cube in s.cubes(s.extend(s.a), s.extend(s.b)))
    return s.reduce(s.arith("mul", *cubes), s.c, 2)


def added(s):
    return s.contract("mk,nk->mn", shifted(s, s.extend(s.a), "add"), shifted(s, s.extend(s.b), "add"), s.c)


def for_each_channel(s):
    points = s.transpose(s.broadcast(Vector("%points", (s.n,), "i32"), s.k), 1, 0)
    return s.contract("mk,nk->mn", shifted(s, s.extend(s.a)), s.arith("sub", s.extend(s.b), points), s.c)


def in_i16(s):
    x, y = s.extend(s.a, "i16"), s.extend(s.b, "i16", "extui")
    x, y = s.arith("sub", x, s.extend(s.splat("i8", x), "i16")), s.arith("sub", y, s.constant(128, y))
    return s.contract("mk,nk->mn", x, y, s.c)


def in_outer_products(s):
    return s.outer_products(shifted(s, s.extend(s.a)), shifted(s, s.extend(s.b), "add"), s.c)


@pytest.mark.parametrize(
    "spelling", [as_the_vectorizer_writes_it, added, for_each_channel, in_i16, in_outer_products]
)
@pytest.mark.parametrize(
    ("target", "m", "n", "k"), [("neon", 4, 8, 8), ("sve", 4, [4], 8), ("sme2", [4], [8], 4)]
)
def test_other_spellings_leave_the_loop_too(target, m, n, k, spelling):
    s = Loop(m, n, k, "i8", "i32")
    loop = compiled(s.source(spelling(s)), target).loop
    assert all("load" in name or "mmla" in name or "mopa" in name or "dot" in name for name in loop), loop


@pytest.mark.parametrize(("point", "extension"), [("i16", "extsi"), ("i8", "extui")])
def test_a_narrow_difference_that_may_wrap_stays_in_the_loop(point, extension):
    s = Loop(4, 4, 8, "i8", "i32")
    x = s.extend(s.a, "i16")
    z = s.splat(point, x)
    difference = s.arith("sub", x, z if point == "i16" else s.extend(z, "i16"))
    result = s.contract("mk,nk->mn", s.extend(difference, name=extension), s.extend(s.b), s.c)
    assert compiled(s.source(result), "neon").loop["subi"]


def test_a_point_that_varies_with_the_depth_stays_in_the_loop():
    s = Loop(4, 8, 8, "i8", "i32")
    points = s.broadcast(Vector("%points", (8,), "i32"), 4)
    result = s.contract("mk,nk->mn", s.arith("sub", s.extend(s.a), points), s.extend(s.b), s.c)
    assert compiled(s.source(result), "neon").loop["subi"]
