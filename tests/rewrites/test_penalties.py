import tilesat
from bench.generated import chain, contraction
from tilesat.rewrites.extract.penalties import penalties


def penalty(kernel):
    result = tilesat.compile(kernel.source, kernel.target, validate=False).functions[0]
    problem, nodes = result.problem, result.extraction.nodes
    classes = (c for group in problem.groups for c in group if c in nodes)
    return penalties(problem, [(c, x) for c in classes for x in problem.options[c] if x.node == nodes[c]])


def test_one_tile_stalls_and_four_do_not():
    assert penalty(chain("sme", "f32,f32,f32", [4], [4], 2)) > 0
    assert penalty(chain("sme", "f32,f32,f32", [8], [8], 2)) == 0


def test_accumulators_beyond_the_register_file_cost_more():
    assert penalty(contraction("neon", "i8,i8,i32", 16, 8, 8)) > 0
    assert penalty(contraction("neon", "i8,i8,i32", 12, 8, 8)) == 0
