"""Calls, loops and branches."""

from collections.abc import Sequence
from typing import Any

from tilesat.ir.core import Op, Value, has_body
from tilesat.ir.dialects.cf import branch_edges, case_values
from tilesat.ir.types import element_of
from tilesat.sim.errors import UndefinedError
from tilesat.sim.meaning import MEANINGS, Frame, Site, Step, getter, meaning
from tilesat.sim.numerics.integers import integers
from tilesat.sim.ops.opaque import opaque
from tilesat.sim.product_loops import LEAST_TRIPS, ProductLoop
from tilesat.sim.values import Poisoned


def _decided(site: Site, value: Any) -> Any:
    if type(value) is Poisoned:
        raise site.state.misuse(value, "branches on")
    return value


def _define(frame: Frame, results: Sequence[Value], values: Sequence[Any]) -> None:
    frame.update(zip(results, values, strict=True))


def _call(site: Site, name: str, operands: Sequence[Value]) -> Step:
    planner, get, callee = site.planner, getter(operands), site.planner.symbol(name)
    if callee is not None and has_body(callee):
        return lambda frame: _define(frame, site.op.results, planner.call(callee, get(frame)))
    direct = Op("func.call", list(operands), (len(operands),), site.op.results, {"callee": name})
    direct.location = site.op.location
    return MEANINGS.get(f"@{name}", opaque)(Site(planner, direct, f"@{name}"))


@meaning("func.call")
def _direct_call(site: Site) -> Step:
    return _call(site, site.op.attrs["callee"], site.op.operands)


@meaning("func.constant")
def _function(site: Site) -> Step:
    return site.constant(site.op.attrs["value"])


@meaning("func.call_indirect")
def _indirect_call(site: Site) -> Step:
    callee, *operands = site.op.operands
    return lambda frame: _call(site, _decided(site, frame[callee]), operands)(frame)


@meaning("scf.for")
def _for(site: Site) -> Step:
    op, state = site.op, site.state
    body, cost = site.planner.body(op.regions[0]), site.planner.cost(op.body)
    bounds, starts = getter(op.operands[:3]), getter(op.operands[3:])
    kind, unsigned = integers(element_of(op.operands[0].type).bits, False), "unsignedCmp" in op.attrs
    found: list[ProductLoop | None] = [] if state.after_op is None else [None]

    def product_loop() -> ProductLoop | None:
        if not found:
            found.append(ProductLoop.of(site.planner, op.body))
        return found[0]

    def step(frame: Frame) -> None:
        lower, upper, stride = (_decided(site, bound) for bound in bounds(frame))
        if unsigned:
            lower, upper, stride = map(kind.unsigned, (lower, upper, stride))
        carried = starts(frame)
        if lower < upper:
            if stride <= 0:
                raise UndefinedError(f"has a step of {stride}, which is not positive")
            if (upper - lower) // stride * cost > state.steps_left:
                raise state.out_of_steps()  # at once, rather than after the wait
            counts = range(lower, upper, stride)
            if len(counts) >= LEAST_TRIPS and not unsigned and (loop := product_loop()) is not None:
                counts, carried = loop.run(site.planner, frame, counts, carried)
            for count in map(kind.close, counts) if unsigned else counts:
                carried = body(frame, (count, *carried))
        _define(frame, op.results, carried)

    return step


@meaning("scf.while")
def _while(site: Site) -> Step:
    (before, after), starts = map(site.planner.body, site.op.regions), getter(site.op.operands)

    def step(frame: Frame) -> None:
        condition, *passed = before(frame, starts(frame))
        while _decided(site, condition):
            condition, *passed = before(frame, after(frame, passed))
        _define(frame, site.op.results, passed)

    return step


@meaning("scf.if")
def _if(site: Site) -> Step:
    op = site.op
    arms = [site.planner.body(region) if region else None for region in (*op.regions, [])]

    def step(frame: Frame) -> None:
        arm = arms[not _decided(site, frame[op.operands[0]])]
        if arm is not None:
            _define(frame, op.results, arm(frame, ()))

    return step


@meaning("scf.index_switch")
def _index_switch(site: Site) -> Step:
    op = site.op
    default, *arms = map(site.planner.body, op.regions)
    cases = dict(zip(op.attrs["cases"], arms, strict=True))

    def step(frame: Frame) -> None:
        _define(frame, op.results, cases.get(_decided(site, frame[op.operands[0]]), default)(frame, ()))

    return step


@meaning("scf.execute_region", "memref.alloca_scope")
def _scope(site: Site) -> Step:
    body, state = site.planner.body(site.op.regions[0]), site.state

    def step(frame: Frame) -> None:
        height = len(state.stack)
        _define(frame, site.op.results, body(frame, ()))
        if site.name == "memref.alloca_scope":
            state.unwind(height)

    return step


@meaning("cf.br")
def _br(site: Site) -> Step:
    op, get = site.op, getter(site.op.operands)
    return lambda frame: frame.__setitem__(op, (op.successors[0], get(frame)))


@meaning("cf.cond_br", "cf.switch")
def _branch(site: Site) -> Step:
    op, edges = site.op, [(block, getter(values)) for block, values in branch_edges(site.op)]
    if site.name == "cf.switch":
        kind = integers(element_of(op.operands[0].type).bits, False)
        cases = dict(zip(map(kind.close, case_values(op)[::-1]), edges[:0:-1], strict=True))
    else:
        cases = {0: edges[1]}

    def step(frame: Frame) -> None:
        block, get = cases.get(_decided(site, frame[op.operands[0]]), edges[0])
        frame[op] = (block, get(frame))

    return step


@meaning("ub.unreachable")
def _unreachable(site: Site) -> Step:
    raise UndefinedError("was reached")


@meaning("cf.assert")
def _assert(site: Site) -> Step:
    def run(holds: int) -> None:
        if not holds:
            raise UndefinedError(f"failed: {site.op.attrs['msg']}")

    return site.strict(run)
