from itertools import product
from random import Random

import numpy as np
import pytest

from tests.alloc.support import ALIASES, PROLOGUE, counts, ops, read
from tilesat.alloc import allocate, split_loops
from tilesat.ir import verify
from tilesat.sim import Machine
from tilesat.targets import TARGETS


def grid_kernel(rows, columns, noalias=False, zeroed=False, extra="", loops=1):
    """Accumulates a grid of outer products. Tiles are filled and stored by loops over four of them."""
    cells = list(product(range(rows), range(columns)))
    every = range(len(cells))
    fours = [every[n : n + 4] for n in every[::4]]

    def loop(upper, tiles, starts, results, body):
        carried = ", ".join(f"%x{n} = %{starts}{n}" for n in tiles)
        types = ", ".join("!s" for _ in tiles)
        return f"""{", ".join(f"%{results}{n}" for n in tiles)} = scf.for %k = %c0 to {upper} step %c1
            iter_args({carried}) -> ({types}) {{
          {body}
          scf.yield {", ".join(f"%y{n}" for n in tiles)} : {types}
        }}"""

    lines = [f"%at{n} = arith.constant {8 * n} : index" for n in every]
    slice_types = "!mem, vector<[4]xi1>, !s"
    if zeroed:
        lines += [f"%l0_{n} = arm_sme.zero : !s" for n in every]
    for four in () if zeroed else fours:
        lines += [f"%blank{n} = arm_sme.get_tile : !s" for n in four]
        loads = (
            f"%y{n} = arm_sme.load_tile_slice %c[%k, %at{n}], %all, %x{n}, %k : {slice_types}" for n in four
        )
        lines.append(loop("%rows", four, "blank", "l0_", "\n".join(loads)))
    body = [f"%a{n} = vector.load %in_f32[%k, %at{n}] : !mem, !row" for n in range(rows)]
    body += [f"%b{n} = vector.load %b[%k, %at{n}] : !mem, !row" for n in range(columns)]
    body += [
        f"%y{n} = arm_sme.outerproduct %a{r}, %b{c} acc(%x{n}) : !row, !row" for n, (r, c) in enumerate(cells)
    ]
    lines += [loop("%c4", every, f"l{n}_", f"l{n + 1}_", "\n".join([*body, extra])) for n in range(loops)]
    for four in fours:
        stores = (
            f"arm_sme.store_tile_slice %l{loops}_{n}, %k, %all, %c[%k, %at{n}] : {slice_types}" for n in four
        )
        lines += ["scf.for %k = %c0 to %rows step %c1 {", *stores, "}"]
    own = " {llvm.noalias}" if noalias else ""
    header = f"{ALIASES}func.func @f(%bits: i64, %in_f32: !mem, %b: !mem, %c: !mem{own}) {{{PROLOGUE}"
    return "\n".join([header, *lines, "return }"])


def result_of(module, overlapping):
    a, b, c = np.random.default_rng(0).integers(-3, 4, (3, 8, 128)).astype(np.float32)
    Machine(module, vscale=2).call("f", 0, a, b, b if overlapping else c)
    return np.stack([a, b, c])


def split(text):
    """The module and its allocation, after comparing it with the input."""
    module = read(text)
    splits = split_loops(module)
    verify(module)
    allocation = allocate(module, TARGETS["sme2"], splits)
    for overlapping in (False,) if "noalias" in text else (False, True):
        np.testing.assert_array_equal(result_of(module, overlapping), result_of(read(text), overlapping))
    return module, allocation


def product_loops(module):
    return [loop for loop in ops(module, "scf.for") if ops(loop, "arm_sme.outerproduct")]


def shapes(module):
    """The numbers of loads and of products in each loop that multiplies."""
    loops = product_loops(module)
    return sorted((len(ops(loop, "vector.load")), len(ops(loop, "arm_sme.outerproduct"))) for loop in loops)


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [
        (2, 2, [(4, 4)]),
        (2, 4, [(4, 4)] * 2),
        (4, 2, [(4, 4)] * 2),
        (4, 4, [(4, 4)] * 4),
        (2, 3, [(3, 2), (4, 4)]),
        (1, 5, [(2, 1), (5, 4)]),
    ],
)
def test_parts_fit_and_share_their_operands(rows, columns, expected):
    module, allocation = split(grid_kernel(rows, columns))
    assert shapes(module) == expected
    assert allocation.total("splits") == len(expected) - 1
    assert all(len(ops(loop, "scf.for")) == 1 for loop in product_loops(module))


def test_parts_are_stored_at_once_where_nothing_aliases():
    _, allocation = split(grid_kernel(1, 8, noalias=True, zeroed=True))
    assert counts(allocation) == {}
    assert allocation.total("slots") == 0


def test_a_loop_and_its_remainder_run_part_by_part():
    module, allocation = split(grid_kernel(2, 4, loops=2))
    assert shapes(module) == [(4, 4)] * 4
    assert counts(allocation) == {"spills": 4}


def test_a_write_that_may_feed_the_loop_keeps_it_whole():
    module, allocation = split(grid_kernel(2, 3, extra="vector.store %a0, %c[%c1, %c0] : !mem, !row"))
    assert shapes(module) == [(5, 6)]
    assert allocation.total("splits") == 0


def test_a_write_that_aliases_nothing_is_done_by_one_part():
    text = grid_kernel(2, 3, noalias=True, extra="vector.store %a0, %c[%k, %rows] : !mem, !row")
    module, _ = split(text)
    assert sorted(len(ops(loop, "vector.store")) for loop in product_loops(module)) == [0, 1]


def vector_kernel(count):
    every = range(count)
    types = ", ".join(["vector<4xf32>"] * count)
    updates = [
        f"""%at{n} = arith.constant {n} : index
        %b{n} = vector.load %b[%row, %at{n}] : !mem, vector<4xf32>
        %y{n} = vector.fma %a0, %b{n}, %x{n} : vector<4xf32>"""
        for n in every
    ]
    stores = [
        f"%to{n} = arith.constant {4 * n % 128} : index\n"
        f"vector.store %e#{n}, %c[%c0, %to{n}] : !mem, vector<4xf32>"
        for n in every
    ]
    return "\n".join(
        [
            f"{ALIASES}func.func @f(%bits: i64, %in_f32: !mem, %b: !mem, %c: !mem) {{{PROLOGUE}",
            "%zero = arith.constant dense<0.0> : vector<4xf32>",
            f"%e:{count + 1} = scf.for %k = %c0 to %c4 step %c1",
            f"iter_args({', '.join(f'%x{n} = %zero' for n in every)}, %row = %c1) -> ({types}, index) {{",
            "%a0 = vector.load %in_f32[%k, %c0] : !mem, vector<4xf32>",
            *updates,
            "%next = arith.addi %row, %c1 : index",
            f"scf.yield {', '.join(f'%y{n}' for n in every)}, %next : {types}, index }}",
            *stores,
            f"vector.store %v, %c[%e#{count}, %c0] : !mem, !row",
            "return }",
        ]
    )


@pytest.mark.parametrize(("count", "carried"), [(24, [25]), (32, [17, 17])])
def test_vector_accumulators_leave_room_for_operands_and_each_part_keeps_the_counter(count, carried):
    module, _ = split(vector_kernel(count))
    assert [len(loop.results) for loop in ops(module, "scf.for")] == carried


def random_traffic(random):
    """Loads and stores in a loop's body, some of which feed its products."""
    lines = []
    for n in range(random.randint(1, 3)):
        memref, place = random.choice(["%in_f32", "%b", "%c"]), random.choice(["%k, %c0", "%c1, %at1"])
        lines.append(f"%t{n} = vector.load {memref}[{place}] : !mem, !row")
        if random.random() < 0.6:
            row = f"%r{n} = arm_sme.extract_tile_slice %y{random.randrange(6)}[%c1] : !row from !s"
            value = random.choice([f"%t{n}", f"%r{n}"])
            lines += [row, f"vector.store {value}, %c[{random.choice(['%k', '%c1'])}, %at1] : !mem, !row"]
    return "\n".join(lines)


def test_random_memory_traffic_survives_splitting():
    random, splits = Random(0), set()
    for _ in range(30):
        text = grid_kernel(2, 3, random.random() < 0.7, random.random() < 0.5, random_traffic(random))
        text = text.replace(
            "outerproduct %a1, %b2", random.choice(["outerproduct %a1, %b2", "outerproduct %own, %b2"])
        )
        text = text.replace("%a0 = ", "%own = vector.load %c[%c1, %at1] : !mem, !row\n%a0 = ")
        splits.add(split(text)[1].total("splits"))
    assert splits == {0, 1}
