"""Random modules, with every kind of type and attribute and with awkward names."""

import math

from hypothesis import strategies as st

from tilesat.ir import types
from tilesat.ir.attributes import UNIT, AffineExpr, AffineMap, Constant, DenseArray
from tilesat.ir.builder import Builder
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.types import Dim, FunctionType, MemRefType, Strided, TensorType, VectorType, element_of

SCALARS = st.sampled_from(
    [types.I8, types.I32, types.I128, types.INDEX, types.F16, types.BF16, types.F32, types.F64]
)
SIZES = st.none() | st.integers(0, 9)
NAMES = st.text(max_size=4) | st.sampled_from(["a", "a_1", "0", "c-1", "x#1"])
KEYS = st.text(min_size=1, max_size=4).map("test.{}".format)


def tuples(items, most=3):
    return st.lists(items, max_size=most).map(tuple)


def vectors(scalable):
    return st.builds(VectorType, tuples(st.builds(Dim, st.integers(1, 3), scalable)), SCALARS)


@st.composite
def memrefs(draw):
    shape = draw(tuples(SIZES))
    layout = st.builds(Strided, st.tuples(*[st.none() | st.integers(1, 9)] * len(shape)), SIZES)
    return MemRefType(shape, draw(SCALARS), draw(st.none() | layout), draw(st.sampled_from([None, "1"])))


TYPES = st.recursive(
    SCALARS | vectors(st.booleans()) | memrefs() | st.builds(TensorType, st.none() | tuples(SIZES), SCALARS),
    lambda inner: st.builds(FunctionType, tuples(inner, 2), tuples(inner, 2)),
    max_leaves=3,
)


@st.composite
def constants(draw):
    type_ = draw(SCALARS | vectors(st.just(False)))
    count = math.prod(type_.shape(1)) if isinstance(type_, VectorType) else 1
    bits = draw(st.tuples(*[st.integers(0, (1 << element_of(type_).bits) - 1)] * count))
    return Constant(type_, bits[:1] if len(set(bits)) == 1 else bits)


def _operator(kind):
    return lambda *operands: AffineExpr(kind, 0, operands)


FACTORS = st.sampled_from([AffineExpr("symbol"), *(AffineExpr("constant", n) for n in (-3, -1, 2))])
EXPRESSIONS = st.recursive(
    st.builds(AffineExpr, st.just("dim"), st.integers(0, 1)),
    lambda inner: st.one_of(
        st.builds(_operator("+"), inner, inner | FACTORS),
        *(st.builds(_operator(kind), inner, FACTORS) for kind in ("*", "mod", "floordiv", "ceildiv")),
    ),
    max_leaves=5,
)
ATTRIBUTES = st.recursive(
    st.one_of(
        st.just(UNIT),
        st.booleans(),
        st.integers(1 - 2**63, 2**63 - 1),
        st.text(max_size=5),
        TYPES,
        constants(),
        st.builds(AffineMap, st.just(2), st.just(1), tuples(EXPRESSIONS)),
        st.builds(DenseArray, st.just(types.I32), tuples(st.integers(0, 2**32 - 1))),
    ),
    lambda inner: tuples(inner) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


def _fill(draw, builder, visible, depth):
    for _ in range(draw(st.integers(1, 3))):
        kind = draw(st.sampled_from(["constant", "unknown", "loop", "branch"][: 4 if depth else 2]))
        values = draw(st.lists(st.sampled_from(visible), max_size=2))

        def body(inner, *arguments, values=values):
            _fill(draw, inner, visible + list(arguments[:1]), depth - 1)
            return values

        if kind == "constant":
            constant = draw(constants())
            builder.value("arith.constant", (), constant.type, value=constant)
        elif kind == "unknown":
            builder.op("other.op", [values], draw(tuples(TYPES, 2)))
        elif kind == "loop":
            builder.loop((visible[0],) * 3, values, body)
        else:
            builder.branch(visible[1], body, body)
        op = builder.block.ops[-1]
        op.attrs.update(draw(st.dictionaries(KEYS, ATTRIBUTES, max_size=1)))
        for result in op.results:
            result.name = draw(NAMES)
        visible.extend(op.results)


@st.composite
def programs(draw):
    inputs = (types.INDEX, types.I1, *draw(tuples(TYPES, 2)))
    builder = Builder(Block([Value(type_, None, draw(NAMES)) for type_ in inputs]))
    _fill(draw, builder, list(builder.block.args), depth=2)
    builder.op("func.return")
    attrs = {"sym_name": draw(KEYS), "function_type": FunctionType(inputs, ())}
    function = Op("func.func", attrs=attrs, regions=[[builder.block]])
    return Op("builtin.module", regions=[[Block([], [function])]])
