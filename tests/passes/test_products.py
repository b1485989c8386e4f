"""Outer product fusion, and contractions as MMLA."""

import pytest

from tests.passes.support import converted, counts
from tilesat.ir import parse, to_text

FUSE = "--arm-sme-outer-product-fusion"


def chain(length, source, extension, element, lanes=4, clauses="", between=""):
    narrow, wide, mask = (f"vector<[{lanes}]x{x}>" for x in (source, element, "i1"))
    tile = f"vector<[{lanes}]x[{lanes}]x{element}>"
    arguments = "".join(
        f", %a{n}: {narrow}, %b{n}: {narrow}, %p{n}: {mask}, %q{n}: {mask}" for n in range(length)
    )
    links = "".join(
        f"""%x{n} = arith.{extension[0]} %a{n} : {narrow} to {wide}
        %y{n} = arith.{extension[-1]} %b{n} : {narrow} to {wide}
        %t{n + 1} = arm_sme.outerproduct %x{n}, %y{n} acc(%t{n}) {clauses.format(n=n)} : {wide}, {wide}
        {between.format(value=f"%t{n + 1}", type=tile)}
        """
        for n in range(length)
    )
    return f"func.func @f(%t0: {tile}{arguments}) -> {tile} {{ {links} return %t{length} : {tile} }}"


def products(module):
    return {name[8:]: count for name, count in counts(module).items() if "mop" in name or "outer" in name}


@pytest.mark.parametrize("clauses", ["", "masks(%p{n}, %q{n})"])
@pytest.mark.parametrize(
    ("shape", "fused"),
    [
        ((4, "f16", ["extf"], "f32"), {"fmopa_2way": 2}),
        ((3, "bf16", ["extf"], "f32"), {"fmopa_2way": 1, "outerproduct": 1}),
        ((2, "i16", ["extui"], "i32"), {"umopa_2way": 1}),
        ((4, "i16", ["extui", "extsi"], "i64", 2), {"usmopa_4way": 1}),
        ((7, "i8", ["extsi"], "i32"), {"smopa_4way": 2}),
    ],
)
def test_chains_fuse(shape, fused, clauses):
    result = converted(chain(*shape, clauses=clauses), FUSE, rounding_differs=shape[3] == "f32")
    assert products(result) == fused


def test_a_long_chain_of_differences_fuses_throughout():
    text = chain(40, "i8", ["extsi", "extui"], "i32", clauses="kind<sub>")
    assert products(converted(text, FUSE)) == {"sumops_4way": 10}


def test_floats_do_not_fuse_across_another_user():
    text = chain(2, "f16", ["extf"], "f32", between='"x.use"({value}) : ({type}) -> ()')
    assert to_text(converted(text, FUSE)) == to_text(parse(text, allow_unregistered=True))


def contraction(columns, source="i8", depth=8, kind="add"):
    element, extension = ("f32", "extf") if source == "bf16" else ("i32", "extsi")
    left, right, acc = f"4x{depth}x", f"{columns}x{depth}x", f"vector<4x{columns}x{element}>"
    maps = ", ".join(f"affine_map<(m, n, k) -> ({picks})>" for picks in ("m, k", "n, k", "m, n"))
    return f"""func.func @f(%a: vector<{left}{source}>, %b: vector<{right}{source}>, %c: {acc}) -> {acc} {{
      %x = arith.{extension} %a : vector<{left}{source}> to vector<{left}{element}>
      %y = arith.{extension} %b : vector<{right}{source}> to vector<{right}{element}>
      %r = vector.contract {{indexing_maps = [{maps}], kind = #vector.kind<{kind}>,
                            iterator_types = ["parallel", "parallel", "reduction"]}} %x, %y, %c
        : vector<{left}{element}>, vector<{right}{element}> into {acc}
      return %r : {acc}
    }}"""


@pytest.mark.parametrize(
    ("text", "enabled", "name", "count"),
    [
        (contraction("[4]"), "sve i8mm", "arm_sve.intr.smmla", 4),
        (contraction("4", depth=12), "neon i8mm", "arm_neon.intr.smmla", 8),
        (contraction("4"), "sve neon i8mm", "arm_neon.intr.smmla", 4),
        (contraction("[4]", "bf16", 4), "sve bf16", "arm_sve.intr.bfmmla", 4),
        (contraction("4", "bf16", 4), "neon bf16", "arm_neon.intr.bfmmla", 4),
        (contraction("4"), "sve i8mm", "vector.contract", 1),
        (contraction("4"), "neon bf16", "vector.contract", 1),
        (contraction("4", "bf16", 4), "neon i8mm", "vector.contract", 1),
        (contraction("4", kind="maxsi"), "neon i8mm", "vector.contract", 1),
    ],
    ids=range(9),
)
def test_contractions_use_only_what_is_enabled(text, enabled, name, count):
    flag = "--convert-vector-to-llvm=" + " ".join(f"enable-arm-{unit}" for unit in enabled.split())
    assert counts(converted(text, flag, rounding_differs="xbf16" in text))[name] == count
