"""Every shuffle that the router proposes puts the right element in every lane."""

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import I8, I16, I32
from tilesat.rewrites.algebra.routes import routes, splits
from tilesat.rewrites.algebra.windows import Layout, Window, full_lanes, run

STEPS = st.sampled_from([(0, 0), *run((1, 0), 32), *run((0, 1), 32)])


def indices(window, vscale):
    lanes = np.array([[at.constant + at.factor(VSCALE) * vscale for at in window.origin]])
    for step in window.bits:
        lanes = np.concatenate([lanes, lanes + step])
    segments = range(vscale) if window.segment else [0]
    return np.concatenate([lanes + np.multiply(window.segment or 0, n) for n in segments])


def shuffled(move, first, second, vscale):
    if not move.type.scalable:
        return np.concatenate([first, second])[list(move.lanes)]
    if move.kind == "table":
        return first[
            indices(Window(I8, (Linear(),), tuple(zip(move.lanes[:-1])), move.lanes[-1:]), vscale)[:, 0]
        ]
    a, b = (lanes.reshape(-1, move.grain, 2) for lanes in (first, second))
    woven, half = np.stack([a, b], 1).reshape(-1, move.grain, 2), move.half
    return {
        "zip": lambda: np.split(woven, 2)[half],
        "uzp": lambda: np.concatenate([a, b])[half::2],
        "trn": lambda: np.stack([a[half::2], b[half::2]], 1),
        "interleave": lambda: woven,
        "concat": lambda: np.concatenate([a, b]),
        "half": lambda: np.split(a, 2)[half],
        "repeat": lambda: np.concatenate([a] * vscale),
    }[move.kind]().reshape(-1, 2)


@st.composite
def requests(draw):
    element, scalable = draw(st.sampled_from([I8, I16, I32])), draw(st.booleans())
    size = full_lanes(element).bit_length() - 1
    bits = tuple(draw(st.lists(STEPS, min_size=size - 1, max_size=size + 1)))
    origin = tuple(
        Linear(draw(st.integers(0, 9))) + Linear.of(VSCALE, draw(st.integers(0, 8)) * scalable) for _ in "ij"
    )
    inner = draw(st.integers(0, size))
    *goal, segment = run((0, 1), 1 << inner) + run((1, 0), 2 << size - inner)
    return Window(element, origin, bits, draw(STEPS) if scalable else None), Layout(
        tuple(goal), segment if scalable else None
    )


@settings(max_examples=400)
@example((Window(I32, (Linear(),) * 2, ((0, 0),) * 2, (0, 1)), Layout(((0, 1), (1, 0)), (2, 0))), 16)
@given(requests(), st.sampled_from([1, 2, 16]))
def test_routes_and_splits_are_right(request, vscale):
    window, goal = request
    for move, first, second in [
        *routes(window, goal),
        *splits(window, 0),
        *splits(window, len(window.bits) - 1),
    ]:
        assert (
            shuffled(move, indices(first, vscale), indices(second, vscale), vscale) == indices(window, vscale)
        ).all()
