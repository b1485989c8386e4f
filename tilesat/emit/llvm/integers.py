"""Integer arithmetic, comparisons and selects, on scalars and vectors alike."""

from tilesat.emit.llvm.syntax import parts_of, spell
from tilesat.emit.llvm.writer import Translator, Writer
from tilesat.ir.core import Op
from tilesat.ir.types import I1, element_of, integer, with_element


def instruction(name: str) -> Translator:
    return lambda w, op: w.let(f"{name} {spell(op.result.type)} {', '.join(map(w.name, op.operands))}")


def intrinsic(name: str, *flags: str) -> Translator:
    return lambda w, op: w.intrinsic(spell(op.result.type), name, *map(w.typed, op.operands), *flags)


def conversion(name: str) -> Translator:
    return lambda w, op: w.let(f"{name} {w.typed(op.operands[0])} to {spell(op.result.type)}")


def _index_cast(extend: str) -> Translator:
    def cast(w: Writer, op: Op) -> str | None:
        old, new = element_of(op.operands[0].type).bits, element_of(op.result.type).bits
        return w.name(op.operands[0]) if old == new else conversion(extend if old < new else "trunc")(w, op)

    return cast


def _rounded_division(is_signed: bool, up: bool) -> Translator:
    def divide(w: Writer, op: Op) -> str:
        type_, flags = spell(op.result.type), spell(with_element(op.result.type, I1))
        (left, right), sign = map(w.name, op.operands), "s" if is_signed else "u"
        quotient = w.let(f"{sign}div {type_} {left}, {right}")
        remainder = w.let(f"{sign}rem {type_} {left}, {right}")
        adjust = w.let(f"icmp ne {type_} {remainder}, zeroinitializer")
        if is_signed:
            signs = w.let(f"xor {type_} {left}, {right}")
            truncated_wrongly = w.let(f"icmp {'sge' if up else 'slt'} {type_} {signs}, zeroinitializer")
            adjust = w.let(f"and {flags} {adjust}, {truncated_wrongly}")
        adjusted = w.let(f"{'add' if up else 'sub'} {type_} {quotient}, {w.number(op.result.type, 1)}")
        return w.let(f"select {flags} {adjust}, {type_} {adjusted}, {type_} {quotient}")

    return divide


def _add_with_carry(w: Writer, op: Op) -> None:
    type_, (left, right) = spell(op.result.type), map(w.name, op.operands)
    total = w.let(f"add {type_} {left}, {right}")
    w.bind(op.results, [total, w.let(f"icmp ult {type_} {total}, {left}")])


def _wide_product(extend: str) -> Translator:
    def multiply(w: Writer, op: Op) -> None:
        bits = element_of(op.result.type).bits
        wide = with_element(op.result.type, integer(2 * bits))
        left, right = (w.let(f"{extend} {w.typed(x)} to {spell(wide)}") for x in op.operands)
        product = w.let(f"mul {spell(wide)} {left}, {right}")
        high = w.let(f"lshr {spell(wide)} {product}, {w.number(wide, bits)}")
        w.bind(
            op.results,
            [w.let(f"trunc {spell(wide)} {x} to {spell(op.result.type)}") for x in (product, high)],
        )

    return multiply


def _power(w: Writer, op: Op) -> str:
    """By squaring, on scalars. A negative power is 0, unless the base is 1 or -1."""
    type_, (base, power) = spell(op.result.type), map(w.name, op.operands)
    loop, after = w.join("power", extra=[type_] * 3), w.join("after")
    w.jump(loop, ["1", base, power])
    w.enter(loop)
    total, square, bits = loop.names
    odd = w.let(f"icmp ne {type_} {w.let(f'and {type_} {bits}, 1')}, 0")
    total = w.let(f"select i1 {odd}, {type_} {w.let(f'mul {type_} {total}, {square}')}, {type_} {total}")
    following = [total, w.let(f"mul {type_} {square}, {square}"), w.let(f"lshr {type_} {bits}, 1")]
    w.do(f"br i1 {w.let(f'icmp ugt {type_} {bits}, 1')}, {w.edge(loop, following)}, {w.edge(after)}")
    w.enter(after)
    large = w.let(f"icmp ugt {type_} {w.intrinsic(type_, 'abs', f'{type_} {base}', 'i1 false')}, 1")
    vanishes = w.let(f"and i1 {large}, {w.let(f'icmp slt {type_} {power}, 0')}")
    return w.let(f"select i1 {vanishes}, {type_} 0, {type_} {total}")


def _compare(w: Writer, op: Op) -> str:
    return w.let(
        f"{op.name[-1]}cmp {op.attrs['predicate']} {w.typed(op.operands[0])}, {w.name(op.operands[1])}"
    )


def _select(w: Writer, op: Op) -> None:
    condition, *choices = op.operands
    pairs = zip(parts_of(op.result.type), *map(w.parts, choices), strict=True)
    test = w.typed(condition)
    w.bind(
        op.results, [w.let(f"select {test}, {type_} {yes}, {type_} {no}") for (type_, _), yes, no in pairs]
    )


INTEGERS: dict[str, Translator] = {
    **{f"arith.{name}i": instruction(name) for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    **{f"arith.{name}{sign}i": instruction(sign + name) for name in ("div", "rem") for sign in "su"},
    **{f"arith.{name}{sign}i": intrinsic(sign + name) for name in ("min", "max") for sign in "su"},
    "arith.shrsi": instruction("ashr"),
    "arith.shrui": instruction("lshr"),
    "arith.ceildivsi": _rounded_division(is_signed=True, up=True),
    "arith.ceildivui": _rounded_division(is_signed=False, up=True),
    "arith.floordivsi": _rounded_division(is_signed=True, up=False),
    "arith.addui_extended": _add_with_carry,
    "arith.mulsi_extended": _wide_product("sext"),
    "arith.mului_extended": _wide_product("zext"),
    "arith.extsi": conversion("sext"),
    "arith.extui": conversion("zext"),
    "arith.trunci": conversion("trunc"),
    "arith.bitcast": conversion("bitcast"),
    "arith.index_cast": _index_cast("sext"),
    "arith.index_castui": _index_cast("zext"),
    "arith.cmpi": _compare,
    "arith.cmpf": _compare,
    "arith.select": _select,
    "math.ipowi": _power,
    "math.absi": intrinsic("abs", "i1 false"),
    "math.ctlz": intrinsic("ctlz", "i1 false"),
    "math.cttz": intrinsic("cttz", "i1 false"),
    "math.ctpop": intrinsic("ctpop"),
}
