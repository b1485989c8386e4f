"""Ops that the comparisons under QEMU leave out, against values worked out from MLIR's documentation."""

import math

import numpy as np
import pytest

from tests.sim.snippets import machine

PAIR, PLANE, BYTES = "vector<2xi32>", "vector<2x3xi32>", "memref<16xi8>"
NUMBERS = (
    f"%x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : {PLANE}  %y = arith.constant dense<10> : {PAIR}\n"
)
SWITCH = """%r = scf.index_switch {} -> index
    case 2 {{ scf.yield %c4 : index }} case 1 {{ scf.yield %c3 : index }}
    default {{ scf.yield %c0 : index }}"""
SCAN = (
    NUMBERS
    + "%r, %last = vector.scan <add>, %x, %y {{inclusive = {}, reduction_dim = 1}} : "
    + f"{PLANE}, {PAIR}"
)
CASES = [
    (SWITCH.format("%c1"), "index", 3),
    (SWITCH.format("%c4"), "index", 0),
    (SCAN.format("true"), PLANE, [[1, 3, 6], [4, 9, 15]]),
    (SCAN.format("false"), PLANE, [[10, 11, 13], [10, 14, 19]]),
    (
        """%r = scf.execute_region -> index { cf.br ^next(%c2 : index)
           ^next(%n: index): scf.yield %n : index }""",
        "index",
        2,
    ),
    (
        """%f = func.constant @twice : (index) -> index
           %r = func.call_indirect %f(%c3) : (index) -> index""",
        "index",
        6,
    ),
    (
        f"""%bytes = memref.alloca() : {BYTES}
            %words = memref.view %bytes[%c4][] : {BYTES} to memref<3xi32>
            %word = arith.constant 0x04030201 : i32
            memref.store %word, %words[%c0] : memref<3xi32>
            %r = vector.load %bytes[%c4] : {BYTES}, vector<4xi8>""",
        "vector<4xi8>",
        [1, 2, 3, 4],
    ),
    (
        f"""{NUMBERS}%m = memref.alloca() : memref<2x3xi32>
            %whole = vector.type_cast %m : memref<2x3xi32> to memref<{PLANE}>
            memref.store %x, %whole[] : memref<{PLANE}>
            %t = memref.transpose %m (i, j) -> (j, i) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>>
            %pad = arith.constant 0 : i32
            %r = vector.transfer_read %t[%c2, %c0], %pad : memref<3x2xi32, strided<[1, 3]>>, {PAIR}""",
        PAIR,
        [3, 6],
    ),
    (
        """%empty = tensor.empty(%c3) : tensor<?xindex>
           %n = tensor.dim %empty, %c0 : tensor<?xindex>
           %one = tensor.insert %n into %empty[%c1] : tensor<?xindex>
           %fixed = tensor.cast %one : tensor<?xindex> to tensor<3xindex>
           %r = tensor.extract %fixed[%c1] : tensor<3xindex>""",
        "index",
        3,
    ),
    (
        f"""%two = llvm.mlir.constant(2 : i64) : i64
            %slot = llvm.alloca %two x i32 : (i64) -> !llvm.ptr
            %back = arith.constant dense<[1, 0]> : {PAIR}
            %on = arith.constant dense<true> : vector<2xi1>
            %values = arith.constant dense<[7, 8]> : {PAIR}
            %p = llvm.getelementptr %slot[%back] : (!llvm.ptr, {PAIR}) -> vector<2x!llvm.ptr>, i32
            llvm.intr.masked.scatter %values, %p, %on {{alignment = 4 : i32}}
              : {PAIR}, vector<2xi1> into vector<2x!llvm.ptr>
            %a = llvm.intr.masked.gather %p, %on {{alignment = 4 : i32}}
              : (vector<2x!llvm.ptr>, vector<2xi1>) -> {PAIR}
            %b = llvm.load %slot : !llvm.ptr -> {PAIR}
            %r = arith.subi %a, %b : {PAIR}""",
        PAIR,
        [-1, 1],
    ),
    (
        """%x = arith.constant 1.5 : f16  %scale = arith.constant 5.0 : f32
           %r = arith.scaling_extf %x, %scale : f16, f32 to f32""",
        "f32",
        6.0,
    ),
    ("%x = arith.constant -3 : i8  %n = arith.constant 5 : i8  %r = math.ipowi %x, %n : i8", "i8", 13),
    ("%x = arith.constant 0.5 : f64  %r = math.erf %x : f64", "f64", math.erf(0.5)),
    ("%x = arith.constant 1.0 : f32  %r = math.exp %x : f32", "f32", float(np.float32(math.e))),
]


@pytest.mark.parametrize(("body", "type_", "wanted"), CASES)
def test_gives(body, type_, wanted):
    twice = "func.func @twice(%n: index) -> index { %r = arith.addi %n, %n : index  return %r : index }"
    (result,) = machine(f"() -> {type_}", f"{body}\nreturn %r : {type_}", rest=twice).call("f")
    assert np.asarray(result).tolist() == wanted
