"""A main loop run in batches against the same loop run trip by trip, as it is under a hook."""

import numpy as np
import pytest

from tests.sim.snippets import machine
from tilesat.sim import OutOfBoundsError
from tilesat.sim.product_loops import ProductLoop

V, M = "vector<[4]xf32>", "vector<[4]xi1>"
PAIR, COUNTER = f"!llvm.struct<({V}, {V})>", '!llvm.target<"aarch64.svcount">'


def product(tile, operands):
    return f'"arm_sme.intr.mopa"({operands}) <{{tile_id = {tile} : i32}}> : ({M}, {M}, {V}, {V}) -> ()'


def loop(advance, inactive="%fixed", **options):
    body = f"""%base = memref.extract_aligned_pointer_as_index %m : memref<?xf32> -> index
    %number = arith.index_cast %base : index to i64
    %start = llvm.inttoptr %number : i64 to !llvm.ptr
    %junk = ub.poison : {V}
    %two = arith.constant 2 : i32
    %zero = arith.constant 0 : i64
    %some = arith.constant 13 : i64
    %counter = llvm.call_intrinsic "llvm.aarch64.sve.whilelt.c32"(%zero, %some, %two)
      : (i64, i64, i32) -> {COUNTER}
    %all = arith.constant dense<true> : {M}
    %end = scf.for %i = %c1 to %n step %c2 iter_args(%p = %start) -> !llvm.ptr {{
      %k = arith.index_cast %i : index to i64
      %q = llvm.getelementptr %start[%k] : (!llvm.ptr, i64) -> !llvm.ptr, f32
      %a = llvm.load %p : !llvm.ptr -> {V}
      %b = llvm.intr.masked.load %q, %mask, {inactive} {{alignment = 1 : i32}} : (!llvm.ptr, {M}, {V}) -> {V}
      %pair = llvm.call_intrinsic "llvm.aarch64.sve.ld1.pn.x2"(%counter, %q)
        : ({COUNTER}, !llvm.ptr) -> {PAIR}
      %c = llvm.extractvalue %pair[1] : {PAIR}
      {product(0, "%all, %all, %a, %b")}
      {product(1, "%mask, %all, %b, %c")}
      {product(0, "%all, %mask, %c, %fixed")}
      {product(2, "%all, %all, %fixed, %fixed")}
      %next = llvm.getelementptr %p[{advance}] : (!llvm.ptr, i64) -> !llvm.ptr, f32
      scf.yield %next : !llvm.ptr
    }}
    return %end : !llvm.ptr"""
    signature = (
        f"(%m: memref<?xf32>, %n: index, %mask: {M}, %fixed: {V}) -> !llvm.ptr attributes {{arm_new_za}}"
    )
    return machine(signature, body, vscale=2, **options)


def outcome(runner, data, count):
    end = runner.call("f", data, count, np.arange(8) % 3 != 1, data[:8])
    return end, runner.steps, runner.za.bytes.tobytes(), runner.za.tile(np.float32, 0).mask.tolist()


@pytest.mark.parametrize(
    ("advance", "inactive", "count", "batched"),
    [("%some", "%fixed", 2060, True), ("%zero", "%junk", 40, True), ("%k", "%fixed", 40, False)],
)
def test_batches_change_nothing(rng, monkeypatch, advance, inactive, count, batched):
    left, run = [], ProductLoop.run

    def watched(*arguments):
        counts, carried = run(*arguments)
        left.append(len(counts))
        return counts, carried

    monkeypatch.setattr(ProductLoop, "run", watched)
    data = rng.standard_normal(20_000, np.float32)
    ordinary = outcome(loop(advance, inactive, after_op=lambda _: None), data, count)
    assert outcome(loop(advance, inactive), data, count) == ordinary
    assert [trips < count // 2 for trips in left] == [batched]


def test_a_stray_trip_is_still_reported():
    with pytest.raises(OutOfBoundsError, match=r"'llvm\.load' .* bytes 416 to 447 of argument 0"):
        outcome(loop("%some"), np.zeros(100, np.float32), 40)
