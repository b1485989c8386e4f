import numpy as np
import pytest

from tilesat.fuzz.evaluation import Evaluator, IllFormedError, World, difference, evaluate, grid
from tilesat.fuzz.evaluation.world import AT_POINTS, WHOLE
from tilesat.ir.linear import ZERO, Linear
from tilesat.ir.types import I8, I32, Dim, VectorType
from tilesat.rewrites import (
    ALL,
    Box,
    Contract,
    Factor,
    Indexing,
    Product,
    Reindex,
    Scalar,
    Splat,
    View,
    Window,
)
from tilesat.rewrites.algebra.limits import Limits
from tilesat.rewrites.algebra.routes import Move
from tilesat.rewrites.algebra.windows import tile_layout
from tilesat.rewrites.terms.language import CONSTRUCTORS
from tilesat.rewrites.terms.logical import Offer, Ramp
from tilesat.rewrites.terms.machine import Cut, Shuffle, Slice

ROW = VectorType((Dim(4, True),), I32)


def value(term, where=None, vscale=1):
    return evaluate(Evaluator(World(vscale)), term, where)


def counting(start):
    return View(Window(I32, (Linear(start),), ((1,), (2,)), (4,)), Ramp((1,)))


def test_every_constructor_has_a_meaning():
    assert set(CONSTRUCTORS.values()) - {*AT_POINTS, *WHOLE} == {Offer}


def test_a_contraction_is_a_masked_matrix_product():
    product = Product(
        I32, Factor(I8, (True, False), signed=False), Factor(I8, (False, True)), 4, (Dim(2), Dim(3))
    )
    first_three = Box(Limits.below([None, None, Linear(3)]))
    term = Contract(product, Ramp((200, 9, 1)), Ramp((9, -5, 2)), Splat(Scalar(I32, 7)), first_three, ALL)
    k = np.arange(3)
    expected = 7 + np.add.outer([0, 200], k) @ np.add.outer(2 * k, [0, -5, -10])
    assert value(term, (grid((2, 3)), I32)).tolist() == expected.ravel().tolist()


@pytest.mark.parametrize(
    ("kind", "grain", "half", "lanes"),
    [
        ("zip", 1, 1, [4, 104, 5, 105, 6, 106, 7, 107]),
        ("uzp", 2, 0, [0, 1, 4, 5, 100, 101, 104, 105]),
        ("trn", 1, 1, [1, 101, 3, 103, 5, 105, 7, 107]),
    ],
)
def test_shuffles_span_segments(kind, grain, half, lanes):
    assert (
        value(Shuffle(Move(kind, ROW, grain, half), counting(0), counting(100)), vscale=2).tolist() == lanes
    )


def test_a_column_of_a_transposed_tile_is_a_row():
    window = Window(I32, (ZERO, ZERO), *tile_layout(Dim(4, True)))
    tile = View(window, Reindex(Indexing.picking(2, [1, 0]), Ramp((10, 1))))
    assert value(Slice(Cut(window.type, ROW, True, Linear(2)), tile)).tolist() == [20, 21, 22, 23]
    with pytest.raises(IllFormedError, match="a slice below 4"):
        value(Slice(Cut(window.type, ROW, True, Linear(4)), tile))


def test_nans_are_alike_and_zeros_differ_unless_rounding_may():
    first, second = np.float32([np.nan, 0.0]), np.float32([-np.nan, -0.0])
    assert difference(first, second) == "lane [1] is -0.0, but should be 0.0"
    assert difference(first, second, 0) is None
