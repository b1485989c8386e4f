"""Random blocked products, with every choice that decides which transforms apply."""

import random

import pytest

from tests.rewrites.shaping.shaped import Shaped
from tilesat.rewrites.shaping import packing

SIZES = {"i": "%m", "j": "%n", "k": "%end"}


class Nest:
    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        self.target = draw.choice(["neon", "sve", "sme2"])
        lanes = {"neon": ["2", "4"], "sve": ["2", "[2]", "[4]"], "sme2": ["[4]", "[8]"]}[self.target]
        self.dims = {"i": draw.choice(lanes), "j": draw.choice(lanes), "k": draw.choice("11248")}
        self.narrow = draw.choice(["i8", "i16", "i32"])
        self.orders = [draw.choice([names, names[::-1]]) for names in ("ik", "jk", "ij")]
        self.count = 0

    def vector(self, names, element):
        return f"vector<{'x'.join(self.dims[name] for name in names)}x{element}>"

    def transfer(self, memref, names):
        """What precedes a transfer, and its text after the memref's indices."""
        order = self.orders["abc".index(memref)]
        map_ = f"permutation_map = affine_map<({', '.join(order)}) -> ({', '.join(names)})>"
        place = f"%{memref}[%{order[0]}, %{order[1]}]"
        if memref != "c" and self.random.random() < 0.3:
            return "", place, f"{{{map_}}}"
        self.count += 1
        mask = f"%mask{self.count}"
        setup = f"{mask} = vector.create_mask %left_{order[0]}, %left_{order[1]} : {self.vector(order, 'i1')}"
        return setup, place, f", {mask} {{{map_}, in_bounds = [true, true]}}"

    def read(self, name, memref, names, element):
        setup, place, rest = self.transfer(memref, names)
        padding = self.random.choice(["arith.constant 0"] * 4 + ["arith.constant 3"])
        return f"""{setup}
        %pad_{name} = {padding} : {element}
        %{name} = vector.transfer_read {place}, %pad_{name} {rest}
          : memref<?x?x{element}>, {self.vector(names, element)}"""

    def write(self, value):
        setup, place, rest = self.transfer("c", "ij")
        types = f"{self.vector('ij', 'i32')}, memref<?x?xi32>"
        return f"{setup}\nvector.transfer_write {value}, {place} {rest} : {types}"

    def loop(self, name, tail=""):
        size = self.dims[name]
        step = f"%size_{name}" if size[0] != "[" else f"%scaled_{name}"
        bounds = "%lower to %upper" if name == "k" else f"%c0 to {SIZES[name]}"
        left = self.random.choice(
            [
                f"arith.subi {SIZES[name]}, %{name} : index",
                f"affine.min affine_map<(x)[end, step] -> (end - x, step)>(%{name})[{SIZES[name]}, {step}]",
            ]
        )
        return f"scf.for %{name} = {bounds} step {step} {tail} {{\n%left_{name} = {left}"

    def product(self):
        maps = ", ".join(f"affine_map<(i, j, k) -> ({names})>" for names in ("i, k", "j, k", "i, j"))
        tile = self.vector("ij", "i32")
        text = f"""vector.contract {{indexing_maps = [{maps}],
          iterator_types = ["parallel", "parallel", "reduction"]}} %x, %y, %acc
          : {self.vector("ik", self.narrow)}, {self.vector("jk", self.narrow)} into {tile}"""
        if self.random.random() < 0.5:
            text = f"vector.mask %space {{ {text} }} : {self.vector('ijk', 'i1')} -> {tile}"
        return f"""{self.read("x", "a", "ik", self.narrow)}
        {self.read("y", "b", "jk", self.narrow)}
        %space = vector.create_mask %left_i, %left_j, %left_k : {self.vector("ijk", "i1")}
        %next = {text}"""

    def text(self):
        draw, tile = self.random, self.vector("ij", "i32")
        if draw.random() < 0.4:
            loops = "\n".join(map(self.loop, draw.choice(["ijk", "jik", "kij", "ikj"])))
            body = f"{loops} {self.read('acc', 'c', 'ij', 'i32')} {self.product()} {self.write('%next')} }}"
        else:
            start = self.read("start", "c", "ij", "i32")
            start = draw.choice([start, start, f"%start = arith.constant dense<5> : {tile}"])
            loops = "\n".join(map(self.loop, draw.choice(["ij", "ji"])))
            body = f"""{loops} {start}
            %sum = {self.loop("k", f"iter_args(%acc = %start) -> {tile}")}
              {self.product()}
              scf.yield %next : {tile}
            }}
            {self.write("%sum")}"""
        steps = "\n".join(
            f"%size_{name} = arith.constant {size.strip('[]')} : index\n"
            f"%scaled_{name} = arith.muli %size_{name}, %vscale : index"
            for name, size in self.dims.items()
        )
        operand = f"memref<?x?x{self.narrow}>"
        return f"""func.func @f(%a: {operand}, %b: {operand}, %c: memref<?x?xi32>,
            %m: index, %n: index, %end: index, %lower: index, %upper: index) {{
          %c0 = arith.constant 0 : index
          %vscale = vector.vscale
          {steps}
          {body} }} }}
          return
        }}"""


@pytest.mark.parametrize("seed", range(40))
def test_same_result(seed, monkeypatch):
    monkeypatch.setattr(packing, "PANEL_DEPTH", 8)
    nest = Nest(seed)
    shaped, draw = Shaped(nest.text(), nest.target), nest.random
    for trial in range(3):
        bounds = [draw.randrange(limit) for limit in (11, 11, 20, 3, 20)]
        overlaps = nest.narrow == "i32" and trial == 0
        shaped.check(
            *[(20, 20)] * 3, *bounds,
            vscale=draw.choice([1, 1, 2]),
            view=lambda a, b, c, *rest, overlaps=overlaps: (c if overlaps else a, b, c, *rest),
        )  # fmt: skip
