"""Loops, branches and calls."""

from collections.abc import Callable, Sequence

from tilesat.fuzz.programs.draft import INTEGERS, PRODUCERS, STATEMENTS, Draft, Index, among
from tilesat.fuzz.programs.memory import read, site_for, write
from tilesat.fuzz.programs.sums import accumulated
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import F32, I1, I32, INDEX, Dim, FunctionType, Type, VectorType

Body = Callable[[list[Value]], Sequence[Value]]
_DEEPEST = 2


def _loop(d: Draft, starts: Sequence[Value], body: Body) -> list[Value]:
    step = Dim(4, True) if d.scalable and d.chance(0.1) else Dim(d.pick(1, 1, 1, 2, 4, 8))
    trips = 3 if d.loop_ends else d.pick(2, 3, 5, 11 if step.size == 1 else 3)
    lower, most = d.pick(0, 0, 0, 1), step.at(d.vscale) * trips - d.random.randrange(step.size)
    upper = d.parameter(INDEX, range(most + 1)) if d.chance(0.7) else d.constant(d.pick(most, most, 0))
    last = most - 1 if step.scalable else lower + max(0, most - 1 - lower) // step.size * step.size

    def turn(inner: Builder, counter: Value, carried: list[Value]) -> Sequence[Value]:
        with d.scope(inner.block):
            d.counters.append(Index(counter, last))
            d.loop_ends.append(d.arith("subi", upper, counter))
            d.vectors += carried
            return body(carried)

    return d.loop((d.constant(lower), upper, d.extent(step)), starts, turn)


def _next(d: Draft, carried: Value) -> Value:
    if d.chance(0.15):
        d.statement()
    return accumulated(d, carried) if d.chance(0.65) else d.vector(carried.vector)


@among(PRODUCERS, 7)
def _carried(d: Draft, type_: VectorType) -> Value | None:
    if len(d.loop_ends) >= _DEEPEST or (type_.element == I1 and d.chance(0.8)):
        return None
    types = [type_, *([d.pick(type_, type_, d.type())] if d.chance(0.25) else [])]
    results = _loop(d, [d.vector(each) for each in types], lambda carried: [_next(d, x) for x in carried])
    d.vectors += results
    return results[0]


@among(STATEMENTS, 4)
def _repeated(d: Draft) -> bool:
    if len(d.loop_ends) >= _DEEPEST:
        return False
    type_ = d.type(d.pick(I32, F32))
    site = site_for(d, type_) if d.chance(0.4) else None

    def body(_: list[Value]) -> list[Value]:
        if site:
            write(d, _next(d, read(d, type_, site)), site)
        else:
            d.statement()
        return []

    _loop(d, [], body)
    return True


def _branch(d: Draft, arm: Callable[[], Sequence[Value] | None]) -> list[Value]:
    def fill(inner: Builder) -> Sequence[Value] | None:
        with d.scope(inner.block):
            return arm()

    return d.branch(d.condition(), fill, fill)


@among(PRODUCERS, 2)
def _chosen(d: Draft, type_: VectorType) -> Value:
    d.vector(type_)  # for the arms to share
    return _branch(d, lambda: [_next(d, d.vector(type_)) if d.chance(0.3) else d.vector(type_)])[0]


@among(STATEMENTS)
def _conditional(d: Draft) -> bool:
    _branch(d, lambda: d.statement() if d.chance(0.7) else None)
    return True


def _block(*types: Type) -> Block:
    return Block([Value(type_) for type_ in types])


def _goes_on(d: Draft, counter: Value) -> Value:
    return d.value("arith.cmpi", [counter, d.parameter(INDEX, range(4))], I1, predicate="slt")


def _while(d: Draft, type_: VectorType) -> Value:
    op = d.op("scf.while", [[d.constant(0), d.vector(type_)]], [INDEX, type_])
    op.regions = [[before := _block(INDEX, type_)], [after := _block(INDEX, type_)]]
    with d.scope(before):
        d.op("scf.condition", [_goes_on(d, before.args[0]), before.args])
    with d.scope(after):
        d.counters.append(Index(after.args[0], 2))
        d.op("scf.yield", [[d.arith("addi", after.args[0], d.constant(1)), _next(d, after.args[1])]])
    return op.results[1]


def _blocks(d: Draft, type_: VectorType) -> Value:
    """A loop of `cf` branches."""
    op = d.op("scf.execute_region", (), [type_])
    entry, turn, end = _block(), _block(INDEX, type_), _block(type_)
    op.regions = [[entry, turn, end]]
    with d.scope(entry):
        d.op("cf.br", [[d.constant(0), d.vector(type_)]]).successors = [turn]
        with d.scope(turn):
            counter, value = d.arith("addi", turn.args[0], d.constant(1)), _next(d, turn.args[1])
            d.op("cf.cond_br", [_goes_on(d, counter), [counter, value], [value]]).successors = [turn, end]
    d.inside(end).op("scf.yield", [end.args])
    return op.result


@among(PRODUCERS)
def _unstructured(d: Draft, type_: VectorType) -> Value | None:
    return None if d.loop_ends else d.pick(_while, _blocks)(d, type_)


def function(name: str, body: Block, **attributes: object) -> Op:
    results = tuple(value.type for value in body.ops[-1].operands)
    type_ = FunctionType(tuple(value.type for value in body.args), results)
    return Op("func.func", attrs=dict(sym_name=name, function_type=type_, **attributes), regions=[[body]])


@among(PRODUCERS)
def _call(d: Draft, type_: VectorType) -> Value:
    """The callee takes as arguments whatever it uses of its caller's."""
    d.vector(type_)
    with d.scope(body := Block()):
        d.op("func.return", [[_next(d, d.vector(type_))]])
    ops = [inner for op in body.ops for inner in op.walk()]
    own = {value for op in ops for value in (*op.results, *(x for b in op.blocks() for x in b.args))}
    passed = {value: Value(value.type) for op in ops for value in op.operands if value not in own}
    body.args = list(passed.values())
    d.callees.append(callee := function(f"helper{len(d.callees)}", body, sym_visibility="private"))
    callee.substitute(passed)
    return d.value("func.call", [list(passed)], type_, callee=callee.attrs["sym_name"])


@among(STATEMENTS)
def _print(d: Draft) -> Op | None:
    if d.loop_ends or d.chance(0.7):
        return None
    return d.op("vector.print", [d.vector(d.type(d.pick(*INTEGERS)))], punctuation="newline")
