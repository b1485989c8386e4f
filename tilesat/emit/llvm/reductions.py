"""`vector.reduction`. Sums and products of floats go in the order of the lanes, unless it has `reassoc`."""

from tilesat.emit.llvm.lanes import Lanes, is_awkward, lane_count, on_scalars
from tilesat.emit.llvm.syntax import spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.emit.modes import is_streaming
from tilesat.ir.core import Op, Value
from tilesat.ir.types import BF16, F16

# The op for one step, and the name of the intrinsic.
_KINDS = {
    **{kind: (f"arith.{kind}i", kind) for kind in ("add", "mul", "and", "or", "xor")},
    **{f"{name}{sign}i": (f"arith.{name}{sign}i", sign + name) for name in ("min", "max") for sign in "su"},
    **{f"{name}numf": (f"arith.{name}numf", f"f{name}") for name in ("min", "max")},
    **{f"{name}f": (f"arith.{name}f", f"f{name}") for name in ("minimum", "maximum")},
    **{f"f{kind}": (f"arith.{kind}f", f"f{kind}") for kind in ("add", "mul")},
}


def _reduction(w: Writer, op: Op) -> str:
    vector, start, kind = op.operands[0], op.maybe("acc"), op.attrs["kind"]
    type_, element = vector.vector, vector.vector.element
    ordered = element.is_float and kind in ("add", "mul")
    name, suffix = _KINDS[f"f{kind}" if ordered else kind]
    step = Op(name, [Value(element), Value(element)], (1, 1), [Value(element)], location=op.location)
    total = w.name(start) if start else w.number(element, kind == "mul") if ordered else None
    narrow = element == BF16 or (element == F16 and not w.target.scalable)
    if (
        ordered
        and kind == "add"
        and "reassoc" in op.attrs.get("fastmath", ())
        and not narrow
        and not is_awkward(type_)
    ):
        arguments = f"{spell(element)} {total}, {w.typed(vector)}"
        return w.let(f"call reassoc {spell(element)} @llvm.vector.reduce.fadd({arguments})")
    lacking = type_.scalable and (kind == "mul" or (ordered and is_streaming(w.function)))
    if not lacking and not narrow and not is_awkward(type_):
        first = [f"{spell(element)} {total}"] if ordered else []
        reduced = w.intrinsic(spell(element), f"vector.reduce.{suffix}", *first, w.typed(vector))
        return reduced if ordered or total is None else on_scalars(w, step, [total, reduced])[0]
    lanes, running = Lanes(w, type_, "lanes", w.name(vector)), w.slot(spell(element), "total")
    neutral = w.number(element, kind == "mul") if kind in ("add", "mul", "xor") else lanes.get("0")
    w.do(f"store {spell(element)} {total or neutral}, ptr {running}")
    with w.repeat(lane_count(w, type_)) as lane:
        [total] = on_scalars(w, step, [w.let(f"load {spell(element)}, ptr {running}"), lanes.get(lane)])
        w.do(f"store {spell(element)} {total}, ptr {running}")
    return total


REDUCTIONS: dict[str, Translator] = {"vector.reduction": _reduction}
