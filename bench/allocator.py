"""The tile allocator on random programs: its spills and copies beside MLIR's, and how its time grows."""

import argparse
import re
import time
from collections import Counter
from itertools import product
from random import Random

from bench.measuring import print_heading, print_row
from tilesat.alloc import allocate
from tilesat.fuzz.tile_ops import ELEMENTS
from tilesat.fuzz.tile_programs import tile_program
from tilesat.ir import parse
from tilesat.ir.errors import TilesatError
from tilesat.ir.types import F16, F32, F64
from tilesat.toolchain import mlir_opt

# The element types, and how many tiles a program draws on.
MIXES = {
    "3 f32": ((F32,), 3),
    "6 f32": ((F32,), 6),
    "5 of f16, f32, f64": ((F16, F32, F64), 5),
    "5 of every type": (ELEMENTS, 5),
}
# Upstream swaps a tile in memory with one in ZA before and after each op on it.
TRANSFERS_PER_UPSTREAM_OP = 4


def ours(text):
    allocation = allocate(parse(text))
    transfers = allocation.total("spills") + allocation.total("reloads")
    return Counter(slots=allocation.total("slots"), transfers=transfers, copies=allocation.total("copies"))


def upstream(text):
    """None when upstream's allocator fails, as it does whenever a tile must be copied."""
    try:
        allocated = mlir_opt(text, "--convert-scf-to-cf", "--test-arm-sme-tile-allocation")
    except TilesatError:
        return None
    found = re.findall(r"arm_sme\.(\w+).*tile_id = (\d+)", allocated)
    in_memory = [(name, tile) for name, tile in found if int(tile) >= 16]
    ops = sum(name != "get_tile" for name, _ in in_memory)
    slots = len({tile for _, tile in in_memory})
    return Counter(slots=slots, transfers=TRANSFERS_PER_UPSTREAM_OP * ops, copies=0)


def compare(programs, size):
    """MLIR allocates few programs in which tiles must move, so each mix comes with and without them."""
    print_heading(
        *("tiles", "moves", "MLIR fails on", "our copies there"),
        *(f"{name}, ours / MLIR's" for name in ("stack slots", "tile stores and reloads", "copies")),
    )
    for (name, (elements, live)), moves in product(MIXES.items(), (False, True)):
        mine, theirs, failures, copies = Counter(), Counter(), 0, 0
        for seed in range(programs):
            text = tile_program(Random(seed), size, elements, live, moves)
            if (peer := upstream(text)) is None:
                failures += 1
                copies += ours(text)["copies"]
            else:
                mine.update(ours(text))
                theirs.update(peer)
        cells = (f"{mine[key]:,} / {theirs[key]:,}" for key in ("slots", "transfers", "copies"))
        print_row(name, "yes" if moves else "no", f"{failures} of {programs}", copies, *cells)
    print("\nCounts are of places in the code. The last three columns cover what MLIR allocates.")
    print("Our slice ops on a spilled tile load or store one row of its slot, and are not counted.\n")


def count_tile_ops(module):
    return sum(op.name.startswith("arm_sme.") for op in module.walk())


def seconds_per_op(elements, live, size):
    """Over enough programs of this size to hold 10,000 tile ops, in processor time."""
    seconds = ops = 0
    for seed in range(max(1, 10_000 // size)):
        module = parse(tile_program(Random(seed), size, elements, live))
        ops += count_tile_ops(module)
        start = time.process_time()
        allocate(module)
        seconds += time.process_time() - start
    return seconds / ops


def scaling(sizes):
    print_heading("tiles", *(f"{size:,} tile ops" for size in sizes))
    for name, (elements, live) in MIXES.items():
        print_row(name, *(f"{seconds_per_op(elements, live, size) * size * 1e3:,.0f} ms" for size in sizes))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=("spills", "time"), help="default: both")
    parser.add_argument("--programs", type=int, default=100, help="for each row of the comparison")
    parser.add_argument("--size", type=int, default=24, help="tile ops in each program of the comparison")
    arguments = parser.parse_args()
    if arguments.part != "time":
        compare(arguments.programs, arguments.size)
    if arguments.part != "spills":
        scaling((100, 1_000, 10_000))


if __name__ == "__main__":
    main()
