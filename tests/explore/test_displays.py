import base64
import re
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from tilesat import TilesatError
from tilesat.explore import Exploration, Kernel
from tilesat.explore.display.blocks import Grid
from tilesat.explore.display.drawing import Picture
from tilesat.rewrites import Binary, require, rule, variables
from tilesat.rewrites.terms.machine import Instruction, Mmla

MARKUP = '<script>alert("\\N &amp; $x^$")</script>'
o, x, y = variables("o x y")


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def picture_of(answer):
    return next(block for block in answer.blocks() if isinstance(block, Picture))


def words_in(svg):
    return " ".join("".join(ElementTree.fromstring(svg).itertext()).split())


def grids(answer):
    found = [block for block in answer.blocks() if isinstance(block, Grid)]
    return [[[words for words, _ in cells] for _, cells in grid.rows] for grid in found]


def test_lanes_are_those_that_smmla_takes(explored):
    a, b, result, whole = grids(explored("sve_i8_8x4").lanes(vscale=2))
    assert a == [[f"av[{i},{k}]" for i in (0, 1) for k in range(8)]] * 2
    assert b == [[f"bv[{j},{k}]" for j in pair for k in range(8)] for pair in [(0, 1), (2, 3)]]
    assert result == [[f"next[{i},{j}]" for i in (0, 1) for j in pair] for pair in [(0, 1), (2, 3)]]
    assert whole[1] == "r0.2 r0.3 r0.6 r0.7 r1.2 r1.3 r1.6 r1.7".split()


def test_lanes_of_a_fused_operand_name_each_link(explored):
    a, _, tile, _ = grids(explored("sme_i8_chain").lanes(register=2))
    assert a == [[f"a{k}[{i}]" for i in range(4, 8) for k in range(4)]]
    assert tile == [[f"p3[{i},{j}]" for j in range(4)] for i in range(4, 8)]


@pytest.mark.usefixtures("dot")
def test_the_e_graph_marks_the_extracted_node_and_hides_bookkeeping(explored):
    e = explored("sve_i8_8x4")
    text, drawn = str(e.egraph(classes=8)), words_in(picture_of(e.egraph(classes=8)).image("svg"))
    assert (
        re.search(r"\* smmla #\d #\d #\d\n(.*\n)? +sdot", text) and len(re.findall(r"^  #", text, re.M)) <= 8
    )
    assert "smmla" in drawn and not re.search("View|Offer|Box|mask", drawn)
    assert "View(" in str(e.egraph(bookkeeping=True))
    assert "extsi.i32(%av)" in str(e.egraph("aw"))


def test_a_run_shows_za_after_each_outer_product(explored, rng):
    a, b, c = (rng.integers(-9, 9, shape).astype(np.float32) for shape in [(2, 8), (2, 8), (8, 8)])
    first = c + np.outer(a[0], b[0])
    run = explored("sme_f32_2x2").run(a, b, c)
    products = [frame for frame in run if frame.op == "outerproduct"]
    assert len(products) == 8 and np.ma.is_masked(run[0].tiles[run[0].changed])
    for frame, matrix in (products[3], first), (run[-1], c):
        quarters = [matrix[i : i + 4, j : j + 4].tolist() for i in (0, 4) for j in (0, 4)]
        assert sorted(tile.tolist() for tile in frame.tiles.values()) == sorted(quarters)
    assert "outerproduct" in words_in(picture_of(run).image("svg"))
    assert picture_of(run[-1]).image("png").startswith(b"\x89PNG")


def test_tiles_that_are_live_together_are_joined_and_fill_za(explored):
    e = explored("sme_f32_2x2")
    assert re.search(r"t0 +za\d.s +t1 t2 t3", str(e.interference()))
    assert grids(e.za_map())[0][1] == ["za0.s", "za1.s", "za2.s", "za3.s"] * 4
    assert "4 live ranges in 4 tiles" in str(e.live_ranges())


def test_the_hot_loop_is_cut_from_the_assembly(explored):
    e = explored("sme_f32_2x2")
    loop = e.code("loop")
    assert "fmopa" in loop and "smstart" not in loop and "smstart" in e.code()
    assert "vector.outerproduct" in Parsed(e.before_after()._repr_html_()).text


@pytest.mark.usefixtures("dot")
def test_a_page_is_self_contained_and_the_same_each_time(explored):
    e = explored("sme_f16_chain", "fast")
    html = e.page().html()
    page = Parsed(html)
    assert html == e.switch().page().html()
    assert not page.tags & {"script", "link", "iframe"} and "url(" not in html
    assert all(link.startswith(("#", "data:image/svg")) for link in page.links)
    assert sum(link.startswith("data:") for link in page.links) == 4


@pytest.mark.usefixtures("dot")
def test_users_text_stays_text(explored):
    @rule(Binary(o, x, y) >> Binary(o, y, x), name=MARKUP)
    def commute(o):
        """<script>Addition commutes.</script>"""
        require(o.name == "arith.addi", MARKUP)

    source = r"""func.func @"<b>&\22"(%a$x$: vector<4xi32>, %b: vector<4xi32>) -> vector<4xi32> {
      %sum$_$ = arith.addi %a$x$, %b : vector<4xi32>
      return %sum$_$ : vector<4xi32>
    }"""
    e = Exploration(source, "neon", rules=[commute])
    sections = e.page(pictures=False)
    sections.sections["step"] = e.steps()[MARKUP]
    page = Parsed(sections.html())
    assert "script" not in page.tags and MARKUP in page.text and '@<b>&" for neon' in page.text
    [source] = [link for link in page.links if link.startswith("data:")]
    assert "%sum$_$" in words_in(base64.b64decode(source.partition(",")[2]))


@pytest.mark.usefixtures("dot")
def test_a_users_mnemonic_stays_text_in_graphviz(explored):
    e = explored("sve_i8_vecmat").switch()
    subject = e.subject.unpruned
    options = subject.optimized.problem.options[subject.maker(subject.hottest, 0)]
    node = options[0].node._replace(op=Mmla, attribute=Instruction('<b>"\\N&', None))
    options.append(options[0]._replace(node=node))
    assert '<b>"\\N&' in words_in(picture_of(e.egraph()).image("svg"))


def test_without_dot_a_page_says_how_to_install_it(explored, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    answer = explored("sve_i8_8x4").egraph()
    assert "apt install graphviz" in answer._repr_html_() and "* smmla" in answer._repr_html_()
    with pytest.raises(TilesatError, match="apt install graphviz"):
        answer.save(tmp_path / "graph.svg")
    assert not list(tmp_path.iterdir())


def test_text_needs_no_notebook_library(explored):
    script = """
import sys
sys.modules.update(dict.fromkeys(["highspy", "graphviz", "matplotlib", "pygments", "IPython"]))
from tilesat.explore import Exploration
print(Exploration(sys.stdin.read()).page())
"""
    source = explored("sme_f32_2x2").kernel.text
    done = subprocess.run([sys.executable, "-c", script], input=source, capture_output=True, text=True)
    assert "* fmopa" in done.stdout, done.stderr
    assert "needs highspy, from the extra tilesat[notebook]" in done.stdout


def test_a_module_with_several_functions_is_explored_by_name(explored):
    both = "\n".join(
        explored(x).kernel.text.replace("@kernel", f"@{x}") for x in ["sme_transpose", "sme_f32_2x2"]
    )
    assert Exploration(Kernel(both, "sme_f32_2x2")).forms()[0].mix["fmopa"] == 4
    assert "no contraction" in str(Exploration(both).why_not())
