"""Finds the independent strands of a loop, and builds a loop from some of them."""

from dataclasses import dataclass

from tilesat.alloc.liveness import bits
from tilesat.alloc.splitting.footprint import Load, conflict, footprint, load_of
from tilesat.ir.builder import Builder
from tilesat.ir.core import Op, Value


@dataclass(eq=False)
class Strand:
    """Carried values and body ops, as bit sets of their positions, with all that they depend on."""

    carried: int
    ops: int
    load: Load


def strands_of(loop: Op, function: Op) -> list[Strand]:
    """Strands share no accumulator and no write, and none reads what another may write."""
    *ops, yielded = loop.body.ops
    arguments = loop.body.args[1:]
    count = len(arguments)
    prints = [footprint(op) for op in ops]
    written = list(dict.fromkeys(memory for print_ in prints for memory in print_.writes))
    # A need is a bit set: the carried values, then one bit for all writes, then the ops.
    writes = 1 << count
    needs = {argument: 1 << position for position, argument in enumerate(arguments)}
    effectful = 0
    for position, (op, print_) in enumerate(zip(ops, prints, strict=True)):
        need = writes << position + 1
        for value in print_.inputs:
            need |= needs.get(value, 0)
        if print_.writes or any(
            conflict(read, write, function) for read in print_.reads for write in written
        ):
            need |= writes
        effectful |= need if print_.writes else 0
        needs.update(dict.fromkeys(op.results, need))
    direct = [1 << position | needs.get(value, 0) for position, value in enumerate(yielded.operands)]
    direct += [effectful] if effectful else []

    exclusive = writes | sum(1 << n for n, argument in enumerate(arguments) if any(load_of(argument)))
    groups: list[int] = []
    for need in direct:
        need = _closed(need, direct)
        for other in [other for other in groups if other & need & exclusive]:
            groups.remove(other)
            need |= other
        groups.append(need)
    groups.sort(key=lambda need: need & exclusive & -(need & exclusive))
    return [
        Strand(
            carried := need & (writes - 1),
            need >> count + 1,
            load_of(*(arguments[position] for position in bits(carried))),
        )
        for need in groups
    ]


def _closed(need: int, direct: list[int]) -> int:
    """Adds what the needed carried values need in turn."""
    done = 0
    while fresh := need & ((1 << len(direct)) - 1) & ~done:
        done |= fresh
        for position in bits(fresh):
            need |= direct[position]
    return need


def joined(strands: list[Strand]) -> Strand:
    whole = Strand(0, 0, Load())
    for strand in strands:
        whole.carried |= strand.carried
        whole.ops |= strand.ops
        whole.load = whole.load.plus(strand.load)
    return whole


def part_of(loop: Op, strand: Strand, replaced: dict[Value, Value]) -> Op:
    """A loop that does only this strand. `replaced` gains the results that it stands in for."""
    kept = sorted(bits(strand.carried))
    arguments, ops = loop.body.args, loop.body.ops

    def body(inner: Builder, counter: Value, carried: list[Value]) -> list[Value]:
        values = dict(zip((arguments[1 + position] for position in kept), carried, strict=True))
        values[arguments[0]] = counter
        for old, new in values.items():
            new.name = old.name
        inner.block.ops += [ops[position].clone(values) for position in sorted(bits(strand.ops))]
        return [values.get(value, value) for value in (ops[-1].operands[position] for position in kept)]

    builder = Builder(location=loop.location)
    lower, upper, step, *starts = loop.operands
    results = builder.loop((lower, upper, step), [starts[position] for position in kept], body)
    for position, result in zip(kept, results, strict=True):
        replaced.setdefault(loop.results[position], result)
    [part] = builder.block.ops
    part.attrs = dict(loop.attrs)
    return part
