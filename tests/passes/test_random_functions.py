"""Random vector code on one tile or several keeps its meaning through every stage."""

import random

import pytest

from tests.passes.support import counts
from tilesat.ir import parse
from tilesat.passes import run_passes
from tilesat.sim.equivalence import validate

STAGES = ("arm-sme-vector-legalization", "convert-vector-to-arm-sme", "convert-arm-sme-to-scf")


class Writer:
    """Square vectors of one type, read from and written to two matrices that may overlap."""

    def __init__(self, seed):
        self.draw, self.lines = random.Random(seed), []
        self.element, lanes = self.draw.choice([("f32", 4), ("f64", 2), ("i32", 4)])
        side = f"[{lanes * self.draw.choice([1, 1, 2])}]x"
        self.row, self.square = f"vector<{side}{self.element}>", f"vector<{side * 2}{self.element}>"
        self.mask = f"vector<{side * 2}i1>"
        self.memref = f"memref<{self.draw.choice(['?x?', '?x?', '80x80'])}x{self.element}>"

    def value(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def place(self):
        pick = self.draw.choice
        return f"{pick(['%a', '%b'])}[{pick(['%c0', '%c1'])}, {pick(['%c0', '%c1'])}]"

    def tail(self):
        mask = self.draw.choice(["", ", %mask"])
        inside = ", ".join(self.draw.choice(["true", "true", "false"]) for _ in range(2))
        order = self.draw.choice(["i, j", "j, i"])
        return f"{mask} {{in_bounds = [{inside}], permutation_map = affine_map<(i, j) -> ({order})>}}"

    def read(self, _):
        padding = self.draw.choice(["%zero", "%x"])
        return self.value(
            f"vector.transfer_read {self.place()}, {padding}{self.tail()} : {self.memref}, {self.square}"
        )

    def write(self, value):
        self.lines.append(
            f"vector.transfer_write {value}, {self.place()}{self.tail()} : {self.square}, {self.memref}"
        )
        return value

    def line(self):
        return self.value(f"vector.load {self.place()} : {self.memref}, {self.row}")

    def product(self, acc):
        if self.element == "i32":
            return acc  # No instruction multiplies them.
        text = f"vector.outerproduct {self.line()}, {self.line()}{self.draw.choice(['', f', {acc}'])}"
        text += f" : {self.row}, {self.row}"
        masked = f"vector.mask %mask {{ {text} }} : {self.mask} -> {self.square}"
        return self.value(self.draw.choice([text, masked]))

    def transpose(self, value):
        return self.value(f"vector.transpose {value}, [1, 0] : {self.square} to {self.square}")

    def add(self, value):
        source, type_ = self.draw.choice([("%x", self.element), (self.line(), self.row)])
        spread = self.value(f"vector.broadcast {source} : {type_} to {self.square}")
        other = self.draw.choice([spread, self.read(None), value])
        return self.value(f"arith.add{self.element[0]} {value}, {other} : {self.square}")

    def select(self, value):
        return self.value(f"arith.select %mask, {value}, {self.read(None)} : {self.mask}, {self.square}")

    def insert(self, value):
        row = self.value(f"vector.extract {value}[1] : {self.row} from {self.square}")
        return self.value(f"vector.insert {row}, {value}[0] : {self.row} into {self.square}")

    def loop(self, value):
        carried = f"%t{len(self.lines)}"
        result = self.value(
            f"scf.for {carried}_i = %c0 to %c2 step %c1 iter_args({carried} = {value}) -> {self.square} {{"
        )
        self.lines.append(f"scf.yield {self.steps(carried, 2)} : {self.square} }}")
        return result

    def steps(self, start, count):
        values = [start]
        for _ in range(count):
            kinds = (self.read, self.write, self.product, self.transpose, self.add, self.select, self.insert)
            step = self.draw.choice((*kinds, self.loop) if count > 2 else kinds)
            values.append(step(self.draw.choice(values[-2:])))
        return values[-1]

    def function(self):
        self.write(self.steps(self.read(None), 5))
        return "\n".join(
            [
                f"func.func @f(%a: {self.memref}, %b: {self.memref}, %x: {self.element},",
                "%m: index, %n: index) {",
                *(f"%c{n} = arith.constant {n} : index" for n in range(3)),
                f"%zero = arith.constant {'0' if self.element == 'i32' else '0.0'} : {self.element}",
                f"%mask = vector.create_mask %m, %n : {self.mask}",
                *self.lines,
                "return }",
            ]
        )


@pytest.mark.parametrize("seed", range(12))
def test_the_stages_lower_everything_and_keep_the_meaning(seed):
    module = parse(Writer(seed).function())
    result = run_passes(module, *STAGES)
    left = {"vector.transfer_read", "vector.transfer_write", "vector.outerproduct", "vector.transpose"}
    assert not {*left, "arm_sme.tile_load", "arm_sme.tile_store"} & set(counts(result))
    assert validate(module, run_passes(result, "convert-arm-sme-to-llvm"), rounding_differs=False).validated
