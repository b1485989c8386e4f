import pytest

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
