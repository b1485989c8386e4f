"""Executes the notebooks, and checks that each shows what its text says."""

import json
import re

import pytest

from notebooks.refresh import NOTEBOOKS, executed

SHOWS = {
    "1_tour": ["True)", "smmla", "HiGHS", "Equal.", "Different.", "Not found, though all tests agree."],
    "2_contraction_to_i8mm": ["load_repeated", "sdot", "smopa_4way", "nearest rule is bfmmla", "i16 x i16"],
    "3_fusion_and_rounding": ["did not fuse", "fmopa_2way", "16777216\n16777218", "usmopa_4way"],
    "4_tiles": ["4 fmopa", "spills: 4; splits: 1", "64-bit tiles"],
    "5_writing_a_rule": ["but should be", "one of these is wrong", "counterexample=None", "usmmla"],
}


def shown(notebook):
    outputs = [output for cell in notebook["cells"] for output in cell.get("outputs", [])]
    assert not [x for x in outputs if x["output_type"] == "error" or x.get("name") == "stderr"]
    return "".join("".join(x.get("text") or x["data"]["text/plain"]) for x in outputs)


@pytest.mark.usefixtures("dot")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_and_is_saved_with_its_outputs(path):
    saved = path.read_text()
    for notebook in json.loads(saved), executed(path):
        text = shown(notebook)
        assert [phrase for phrase in SHOWS[path.stem] if phrase not in text] == []
    assert not re.search(r"https?:|<script", saved)
