"""Which lane of which register holds which element."""

from collections.abc import Iterator
from itertools import product

from tilesat.explore.display.answer import Shown
from tilesat.explore.display.blocks import Block, Grid, Heading, Text
from tilesat.explore.spelling import spell_index
from tilesat.explore.subject import BOUNDARIES, Subject
from tilesat.ir.linear import VSCALE, Linear
from tilesat.ir.types import I1
from tilesat.rewrites.algebra.windows import ONE, Index, Window, moved, unit
from tilesat.rewrites.terms.logical import Box, Concat, Reindex, Select, Splat, Unary

_MOST_CELLS = 32 * 32


def _at(form: Linear, vscale: int) -> Linear:
    return form.plus(Linear.of(VSCALE) - vscale, -form.factor(VSCALE))


def indices(window: Window, vscale: int) -> list[list[Index]]:
    """The index in each lane: a list for each segment of a register, or for each row of a tile."""
    lanes = [tuple(_at(at, vscale) for at in window.origin)]
    for step in window.bits:
        lanes += [moved(index, step, ONE) for index in lanes]
    if window.segment is None:
        return [lanes]
    segments = [[moved(index, window.segment, Linear(n)) for index in lanes] for n in range(vscale)]
    if window.rows is None:
        return segments
    row = [index for segment in segments for index in segment]
    return [[moved(index, window.rows, Linear(n)) for index in row] for n in range(window.side.at(vscale))]


def _element(subject: Subject, c: int, index: Index, vscale: int) -> tuple[str, Index]:
    """Follows an element back through reindexing, fusion and padding to a value that has a name."""
    classes, names, seen = subject.graph.classes, subject.notation.names, set()
    while c not in names and c not in seen:
        seen.add(c)
        op, attribute, children = classes[c][0]
        if op is Splat:
            return "0" if attribute.value == 0 else "splat", ()
        if op is Reindex:
            c, index = children[0], tuple(_at(at, vscale) for at in attribute.image(index))
        elif op is Unary and attribute.widens:
            c = children[0]
        elif op is Concat and not (past := _at(index[attribute.dim] - attribute.at, vscale)).terms:
            later = moved(index, unit(len(index), attribute.dim, -1), _at(attribute.at, vscale))
            c, index = (children[0], index) if past.constant < 0 else (children[1], later)
        elif op is Select:
            limits = [x for node in classes[children[0]] if node.op is Box for x in node.attribute.items]
            rooms = (_at(limit.room(index), vscale) for limit in limits)
            c = children[2 if any(not room.terms and room.constant <= 0 for room in rooms) else 1]
    return names.get(c, "").removeprefix("%"), index


def _register(subject: Subject, c: int, role: str, vscale: int) -> Iterator[Block]:
    view = subject.notation.view(c)
    if view is None or view[0].element == I1:
        return
    window, value = view
    rows = [[_element(subject, value, index, vscale) for index in row] for row in indices(window, vscale)]
    # A colour for each value where several meet, and else for each row of the one.
    several = len({name for row in rows for name, _ in row}) > 1
    colours: dict[object, int] = {}

    def cell(name: str, index: Index) -> tuple[str, int]:
        words = f"{name}[{','.join(map(spell_index, index))}]" if index else name
        return words, colours.setdefault(name if several else index[:-1], len(colours))

    def label(n: int, width: int) -> str:
        return f"row {n}" if window.rows else f"lanes {n * width}-{(n + 1) * width - 1}"

    yield Heading(f"{role}: {window.type}")
    yield Grid([(label(n, len(row)), [cell(*x) for x in row]) for n, row in enumerate(rows)])


def _whole(subject: Subject, value: int, vscale: int) -> Iterator[Block]:
    """The value as a matrix, with the register and the lane of each element."""
    type_ = subject.notation.type_of(value)
    windows = [subject.window(c, value) for c in subject.makers(value)]
    rows, columns = (1, 1, *type_.shape(vscale))[-2:]
    if type_.rank > 2 or len(windows) < 2 or rows * columns > _MOST_CELLS:
        return
    places: dict[tuple[int, ...], tuple[str, int]] = {}
    for number, window in enumerate(windows):
        lanes = (index for row in indices(window, vscale) for index in row)
        for lane, index in enumerate(lanes if window.is_static else ()):
            place = f"#{number}" if window.rows else f"r{number}.{lane}"
            places.setdefault((0, 0, *(at.constant for at in index))[-2:], (place, number))
    if all(index in places for index in product(range(rows), range(columns))):
        kind = "tile" if windows[0].rows else "register and lane"
        yield Heading(f"all of {subject.notation.names[value]} : {type_}, as the {kind} of each element")
        yield Grid([(f"row {i}", [places[i, j] for j in range(columns)]) for i in range(rows)])


def lanes(subject: Subject, value: int, register: int, vscale: int) -> Shown:
    node, name = subject.chosen[register], subject.notation.names[value]
    length = f", at vscale {vscale}" * subject.window(register, value).type.scalable
    blocks: list[Block] = [Text(f"One {subject.notation.kind(node)} of {name}{length}.")]
    for role, child in zip(node.op.children, node.children, strict=True):
        if role != "acc" and node.op not in BOUNDARIES:
            blocks += _register(subject, child, f"operand {role}", vscale)
    role = "accumulator and result" if "acc" in node.op.children else "result"
    return Shown(*blocks, *_register(subject, register, role, vscale), *_whole(subject, value, vscale))
