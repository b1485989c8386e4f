from tests.alloc.support import ALIASES, ops, read
from tilesat.alloc import dump_live_ranges, preprocess
from tilesat.ir import to_text, verify


def test_live_ranges_are_charted_before_and_after_coalescing():
    module = read(f"""{ALIASES}
    func.func @f(%v: !row) {{
      %a = arm_sme.zero : !s
      %b = arm_sme.get_tile : !s
      %c = arm_sme.outerproduct %v, %v acc(%a) : !row, !row
      "test.use"(%b) : (!s) -> ()
      "test.use"(%c) : (!s) -> ()
      return
    }}""")
    before = to_text(module)
    initial, coalesced, _ = (chart.splitlines()[6:-1] for chart in dump_live_ranges(module).split("\n\n"))
    assert [line[:3] for line in initial] == ["S  ", "|S ", "E|S", " E|", "  E"]
    assert [line[:2] for line in coalesced] == ["S ", "|S", "||", "|E", "E "]
    assert initial[2].endswith(" arm_sme.outerproduct")
    assert to_text(module) == before


def test_preprocessing_copies_a_tile_on_an_edge_of_its_own():
    module = read(f"""{ALIASES}
    func.func @f(%flag: i1, %tile: !s) {{
      cf.cond_br %flag, ^with(%tile : !s), ^without
    ^with(%passed: !s):
      return
    ^without:
      return
    }}""")
    preprocess(module)
    verify(module)
    [branch] = ops(module, "cf.cond_br")
    assert len(branch.operands) == 1
    assert [op.name for op in branch.successors[0].ops] == ["arm_sme.copy_tile", "cf.br"]
