"""Elementwise ops on random bit patterns, in each kind of register."""

import ml_dtypes
import numpy as np
import pytest

from tests.emit.harness import Built, emitted
from tests.emit.kernels import constants, load, store

pytestmark = pytest.mark.usefixtures("qemu")

DTYPES = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
DTYPES |= {f"i{bits}": np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)}
SHAPES = [("neon", "8"), ("sve", "[8]"), ("sme", "[2]"), ("sme2", "4")]
COUNT = 256


def kernel(element, lanes, result, expressions):
    """Stores each expression of %x, %y and %z in a row of the output. $T and $R are the vector types."""
    vector, output = (f"vector<{lanes}x{name}>" for name in (element, result))
    source, sink = f"memref<3x?x{element}>", f"memref<?x?x{result}>"
    body = "".join(
        load(f"%{name}", "%in", [f"%c{row}", "%i"], source, vector) for row, name in enumerate("xyz")
    )
    for row, expression in enumerate(expressions):
        *steps, last = expression.replace("$T", vector).replace("$R", output).replace("$L", lanes).split(";")
        body += "".join(f"%t{row}_{n} = {step}\n" for n, step in enumerate(steps)).replace("%_", f"%t{row}_")
        body += f"%r{row} = {last.replace('%_', f'%t{row}_')}\n" + store(
            f"%r{row}", "%out", [f"%c{row}", "%i"], sink, output
        )
    return f"""func.func @f(%in: {source}, %out: {sink}) attributes {{STREAMING}} {{
      {constants(len(expressions) + 9)}
      %scale = {"vector.vscale" if "[" in lanes else "arith.constant 1 : index"}
      %step = arith.muli %scale, %c{lanes.strip("[]")} : index
      %count = memref.dim %in, %c1 : {source}
      scf.for %i = %c0 to %count step %step {{ {body} }}
      return
    }}"""


def check(target, element, lanes, result, expressions, data):
    mode = "arm_locally_streaming" if target.startswith("sme") else ""
    built = Built(kernel(element, lanes, result, expressions).replace("STREAMING", mode), target)
    built.check("f", data, np.zeros((len(expressions), data.shape[1]), DTYPES[result]), vscale=2)


def patterns(rng, element):
    """Random bits, and numbers close enough in size to cancel."""
    dtype = np.dtype(DTYPES[element])
    data = rng.integers(0, 256, (3, COUNT * dtype.itemsize), np.uint8).view(dtype)
    data[:, : COUNT // 2] = (rng.standard_normal((3, COUNT // 2)) * 20).astype(dtype)
    return data


@pytest.mark.parametrize("element", ["f16", "bf16", "f32", "f64"])
@pytest.mark.parametrize(("target", "lanes"), SHAPES)
def test_floats_round_once(target, lanes, element, rng):
    expressions = [
        f"arith.{name}f %x, %y : $T" for name in ("add", "sub", "mul", "div", "rem", "minimum", "maximum")
    ]
    expressions += [
        f"math.{name} %x : $T" for name in ("sqrt", "absf", "floor", "ceil", "round", "roundeven")
    ]
    expressions += [
        "arith.negf %x : $T",
        "math.copysign %x, %y : $T",
        "math.clampf %x to [%y, %z] : $T",
        "vector.fma %x, %y, %z : $T",
        "arith.mulf %x, %y fastmath<none> : $T; arith.addf %_0, %z : $T",
        "arith.cmpf ult, %x, %y : $T; arith.select %_0, %x, %z : vector<$Lxi1>, $T",
    ]
    data = patterns(rng, element)
    data[:, 0] = [
        1.5,
        1 + ml_dtypes.finfo(data.dtype).eps,
        -ml_dtypes.finfo(data.dtype).smallest_subnormal,
    ]  # a tie
    check(target, element, lanes, element, expressions, data)


@pytest.mark.parametrize("result", ["f16", "bf16"])
@pytest.mark.parametrize(("target", "lanes"), SHAPES)
def test_conversions_round_once(target, lanes, result, rng):
    expressions = [f"arith.{sign}itofp %x : $T to $R" for sign in "su"]
    for bits in (32, 16):
        narrow = f"vector<$Lxi{bits}>"
        expressions += [
            f"arith.trunci %x : $T to {narrow}; arith.{s}itofp %_0 : {narrow} to $R" for s in "su"
        ]
    expressions.append("arith.bitcast %y : $T to vector<$Lxf64>; arith.truncf %_0 : vector<$Lxf64> to $R")
    data = patterns(rng, "i64")
    near_ties = (rng.integers(128, 256, 128) * 2 + 1 << rng.integers(10, 54, 128)) + rng.integers(-1, 2, 128)
    data[0, :128] = near_ties * rng.choice([-1, 1], 128)
    ties = rng.integers(1024, 2048, COUNT) // (8 if result == "bf16" else 1) + 0.5
    data[1] = ties.view(np.int64) + rng.integers(-1, 2, COUNT)
    check(target, "i64", lanes, result, expressions, data)


@pytest.mark.parametrize("element", ["i8", "i64"])
@pytest.mark.parametrize(("target", "lanes"), [*SHAPES, ("sve", "[1]")])
def test_integers(target, lanes, element, rng):
    names = "addi subi muli andi ori xori minsi maxui divsi divui remsi remui ceildivsi ceildivui floordivsi"
    expressions = [f"arith.{name} %x, %y : $T" for name in names.split()]
    expressions += [f"arith.{name} %x, %z : $T" for name in ("shli", "shrsi", "shrui")]
    expressions += ["math.ipowi %x, %z : $T", "math.ipowi %y, %x : $T"]
    expressions += [f"math.{name} %x : $T" for name in ("absi", "ctlz", "cttz", "ctpop")]
    data = patterns(rng, element)
    data[1][np.isin(data[1], (0, -1))] = 3
    data[2] &= 7
    check(target, element, lanes, element, expressions, data)


@pytest.mark.parametrize("element", ["i16", "f16", "bf16", "f32"])
@pytest.mark.parametrize(("target", "lanes"), [*SHAPES, ("sme", "[1]")])
def test_reductions(target, lanes, element, rng):
    kinds = "add mul and or xor minsi maxui" if element == "i16" else "add mul minnumf maximumf"
    spread = f"vector.broadcast %_1 : {element} to $T"
    expressions = [
        f"vector.extract %y[0] : {element} from $T; "
        f"vector.reduction <{kind}>, %x{start} : $T into {element}; {spread}"
        for kind in kinds.split()
        for start in ("", ", %_0" + " fastmath<reassoc>" * (kind == "add" and element != "i16"))
    ]
    check(
        target,
        element,
        lanes,
        element,
        expressions,
        rng.choice([-2, -1, 1, 2], (3, 32)).astype(DTYPES[element]),
    )


@pytest.mark.parametrize("lanes", [1, 2, 8])
def test_lanes_move(lanes, rng):
    double, fixed = f"vector<[{2 * lanes}]xi16>", f"vector<{lanes}xi16>"
    both = f"vector.interleave %x, %y : $T -> {double}; "
    expressions = [
        f"{both} vector.scalable.extract %_0[{lanes}] : $T from {double}",
        f"vector.scalable.extract %x[0] : {fixed} from $T; "
        f"vector.scalable.insert %_0, %y[0] : {fixed} into $T",
        "vector.extract %x[%c1] : i16 from $T; vector.insert %_0, %y[0] : i16 into $T",
    ]
    check("sme", "i16", f"[{lanes}]", "i16", expressions, patterns(rng, "i16"))


@pytest.mark.parametrize("target", ["sve", "sme"])
def test_the_c_library_takes_one_lane_at_a_time(target, rng):
    expressions = [
        "math.exp2 %x : $T",
        "math.powf %y, %x : $T",
        "arith.fptosi %x : $T to vector<[4]xi32>; math.fpowi %y, %_0 : $T, vector<[4]xi32>",
    ]
    check(target, "f32", "[4]", "f32", expressions, rng.choice([-2, -1, 2, 4], (3, 16)).astype(np.float32))


@pytest.mark.parametrize(("flags", "instruction"), [("none", "fadda"), ("fast", "faddv")])
def test_a_sum_is_regrouped_only_by_permission(flags, instruction):
    text = f"""func.func @f(%x: vector<[4]xf32>) -> f32 {{
      %sum = vector.reduction <add>, %x fastmath<{flags}> : vector<[4]xf32> into f32
      return %sum : f32
    }}"""
    assert instruction in emitted(text, "sve", "asm")


def test_a_long_block_is_cut_up():
    steps = "".join(f"%x{n + 1} = arith.addi %x{n}, %x0 : i64\n" for n in range(2500))
    text = f"func.func @f(%x0: i64) -> i64 {{ {steps} return %x2500 : i64 }}"
    assert emitted(text, "neon", "llvm").count("br label") == 4
    assert Built(text, "neon").check("f", 3)[0] == 3 * 2501
