"""Writes the body of a loop over packed blocks, one op a call, keeping track of the types."""

from typing import NamedTuple

from tests.rewrites.support import contract, memory


class Vector(NamedTuple):
    name: str
    dims: tuple
    element: str

    @property
    def shape(self):
        return "x".join([*map(str, self.dims), self.element])

    @property
    def type(self):
        return f"vector<{self.shape}>"


class Loop:
    """Each turn reads `a` (m by k) and `b` (n by k), and carries `c` (m by n)."""

    def __init__(self, m, n, k, narrow, wide):
        self.m, self.n, self.k, self.narrow, self.wide = m, n, k, narrow, wide
        self.a, self.b = Vector("%a", (m, k), narrow), Vector("%b", (n, k), narrow)
        self.c, self.lines = Vector("%c", (m, n), wide), []

    def make(self, text, dims, element):
        """`RESULT` in the text stands for the new value's type."""
        made = Vector(f"%v{len(self.lines)}", tuple(dims), element)
        self.lines.append(f"{made.name} = {text.replace('RESULT', made.type)}")
        return made

    def extend(self, x, element=None, name="extsi"):
        name = "extf" if "f" in self.wide else name
        return self.make(f"arith.{name} {x.name} : {x.type} to RESULT", x.dims, element or self.wide)

    def broadcast(self, x, *dims):
        return self.make(f"vector.broadcast {x.name} : {x.type} to RESULT", dims + x.dims, x.element)

    def transpose(self, x, *order):
        dims = [x.dims[dim] for dim in order]
        return self.make(f"vector.transpose {x.name}, {list(order)} : {x.type} to RESULT", dims, x.element)

    def reshape(self, x, *dims):
        return self.make(f"vector.shape_cast {x.name} : {x.type} to RESULT", dims, x.element)

    def row(self, x, number):
        return self.make(f"vector.extract {x.name}[{number}] : RESULT from {x.type}", x.dims[1:], x.element)

    def arith(self, name, x, y):
        suffix = "f" if "f" in x.element else "i"
        return self.make(f"arith.{name}{suffix} {x.name}, {y.name} : RESULT", x.dims, x.element)

    def constant(self, number, like):
        literal = float(number) if "f" in like.element else number
        return self.make(f"arith.constant dense<{literal}> : RESULT", like.dims, like.element)

    def splat(self, element, like):
        """The function has a scalar argument named for each of a few types."""
        return self.make(f"vector.broadcast %{element} : {element} to RESULT", like.dims, element)

    def reduce(self, x, acc, dim):
        text = f"vector.multi_reduction <add>, {x.name}, {acc.name} [{dim}] : {x.type} to RESULT"
        return self.make(text, acc.dims, acc.element)

    def contract(self, spec, x, y, acc):
        text = contract(spec, x.shape, y.shape, acc.shape, f"{x.name}, {y.name}, {acc.name}")
        return self.make(text, acc.dims, acc.element)

    def outer_products(self, x, y, acc):
        """One for each column of the operands."""
        x, y = self.transpose(x, 1, 0), self.transpose(y, 1, 0)
        for k in range(self.k):
            u, v = self.row(x, k), self.row(y, k)
            text = f"vector.outerproduct {u.name}, {v.name}, {acc.name} : {u.type}, {v.type}"
            acc = self.make(text, acc.dims, acc.element)
        return acc

    def cubes(self, x, y):
        """Both operands as m by n by k, as MLIR's vectorizer has them."""
        return self.transpose(self.broadcast(x, self.n), 1, 0, 2), self.broadcast(y, self.m)

    def source(self, result):
        a, b, c = (memory(f"?x{self.a.shape}"), memory(f"?x{self.b.shape}"), memory(self.c.shape))
        inside, body = "{in_bounds = [true, true]}", "\n".join(self.lines)
        points = f"vector<{self.n}xi32>"
        return f"""
        func.func @kernel(%as: {a}, %bs: {b}, %cs: {c}, %zs: memref<?xi32>, %i8: i8, %i16: i16, %i32: i32) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %narrow = ub.poison : {self.narrow}
          %wide = ub.poison : {self.wide}
          %turns = memref.dim %as, %c0 : {a}
          %points = vector.load %zs[%c0] : memref<?xi32>, {points}
          %start = vector.transfer_read %cs[%c0, %c0], %wide {inside} : {c}, {self.c.type}
          %sum = scf.for %s = %c0 to %turns step %c1 iter_args(%c = %start) -> {self.c.type} {{
            %a = vector.transfer_read %as[%s, %c0, %c0], %narrow {inside} : {a}, {self.a.type}
            %b = vector.transfer_read %bs[%s, %c0, %c0], %narrow {inside} : {b}, {self.b.type}
            {body}
            scf.yield {result.name} : {self.c.type}
          }}
          vector.transfer_write %sum, %cs[%c0, %c0] {inside} : {self.c.type}, {c}
          return
        }}"""
