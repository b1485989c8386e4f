"""Random loop nests, whose every access must keep its address when pointers take the place of indices."""

from itertools import count
from random import Random

import numpy as np
import pytest

from tests.emit import kernels
from tests.emit.harness import Built

MATRIX, VIEW = "memref<?x?xi32>", "memref<140x200xi32, strided<[?, 1], offset: ?>>"


class Nest:
    """Every index is a sum of at most three terms below 48, so a 400 x 400 matrix holds them all."""

    def __init__(self, random, vector):
        self.random, self.vector, self.lines, self.numbers = random, vector, [], count()

    def let(self, text):
        self.lines.append(f"{(name := f'%v{next(self.numbers)}')} = {text}")
        return name

    def index(self, scope):
        total = f"%c{self.random.randrange(4)}"
        for _ in range(self.random.randrange(3)):
            term = self.random.choice(scope)
            if self.random.random() < 0.4:
                name = self.random.choice(["muli", "muli", "minsi"])
                term = self.let(
                    f"arith.{name} {term}, {self.random.choice(['%c2', '%vscale', '%n'])} : index"
                )
            total = self.let(f"arith.addi {total}, {term} : index")
        return total

    def accesses(self, scope, total):
        base, type_ = "%x", MATRIX
        if self.random.random() < 0.3:
            corner = f"{self.index(scope)}, {self.index(scope)}"
            base, type_ = (
                self.let(f"memref.subview %x[{corner}] [140, 200] [2, 1] : {MATRIX} to {VIEW}"),
                VIEW,
            )
        row, column = self.index(scope), self.index(scope)
        for _ in range(self.random.randint(1, 4)):
            name = f"%v{next(self.numbers)}"
            self.lines.append(kernels.load(name, base, [row, column], type_, self.vector))
            total = self.let(f"arith.addi {total}, {name} : {self.vector}")
            if self.random.random() < 0.15:
                self.lines.append(kernels.store(total, base, [column, row], type_, self.vector))
            if self.random.random() < 0.5:
                row = self.let(f"arith.addi {row}, %c1 : index")
            else:
                column = self.let(f"arith.addi {column}, {self.random.choice(['%c4', '%lanes'])} : index")
        return total

    def block(self, scope, total, depth):
        for _ in range(self.random.randint(1, 2)):
            kind = self.random.choice(["for", "for", "if", "accesses"]) if depth else "accesses"
            if kind == "accesses":
                total = self.accesses(scope, total)
                continue
            n, choose = next(self.numbers), self.random.choice
            if kind == "for":
                bounds = (
                    f"{choose(['%c0', '%c1', scope[-1]])} to {choose(['%c3', '%c9', '%lanes', scope[-1]])}"
                )
                head = f"%i{n} = {bounds} step {choose(['%c1', '%c1', '%c2', '%vscale'])}"
                result = self.let(f"scf.for {head} iter_args(%t{n} = {total}) -> {self.vector} {{")
                last, rest = self.block([*scope, f"%i{n}"], f"%t{n}", depth - 1), ""
            else:
                condition = self.let(f"arith.cmpi ne, {scope[-1]}, %c2 : index")
                result = self.let(f"scf.if {condition} -> {self.vector} {{")
                last, rest = (
                    self.block(scope, total, depth - 1),
                    f"else {{ scf.yield {total} : {self.vector} }}",
                )
            self.lines.append(f"scf.yield {last} : {self.vector} }} {rest}")
            total = result
        return total


def program(seed, scalable):
    nest = Nest(Random(seed), "vector<[4]xi32>" if scalable else "vector<4xi32>")
    total = nest.block(["%vscale", "%n"], "%zero", 3)
    body = "\n".join([*nest.lines, kernels.store(total, "%x", ["%c0", "%c0"], MATRIX, nest.vector)])
    return f"""func.func @f(%x: {MATRIX}, %n: index) {{
      {kernels.constants(10)}
      %vscale = {"vector.vscale" if scalable else "arith.constant 1 : index"}
      %lanes = arith.muli %vscale, %c4 : index
      %zero = arith.constant dense<0> : {nest.vector}
      {body}
      return
    }}"""


@pytest.mark.usefixtures("qemu")
@pytest.mark.parametrize("seed", range(12))
def test_random_nests(seed, rng):
    target = ["sme2", "sve", "neon"][seed % 3]
    matrix = rng.integers(0, 1 << 30, (400, 400), np.int32)
    Built(program(seed, target != "neon"), target).check("f", matrix, 5, vscale=2)
