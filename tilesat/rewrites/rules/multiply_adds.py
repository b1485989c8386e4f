"""What no sum-of-products instruction takes is added one product at a time."""

from tilesat.ir.types import BF16
from tilesat.rewrites.algebra.windows import Window
from tilesat.rewrites.definition import Answer, prune, require, rule
from tilesat.rewrites.rules._products import fitting, operand, require_no_tile, shallower
from tilesat.rewrites.rules.views import selection
from tilesat.rewrites.terms.language import Term, variables
from tilesat.rewrites.terms.logical import ALL, AND, Contract, Operation, Product, View
from tilesat.rewrites.terms.machine import Op1, Op2, Op3, Typed
from tilesat.targets import Target

a, acc, b, c, d, e, f, m, n, o, p, q, s, t, u, v, w = variables("a acc b c d e f m n o p q s t u v w")


def _one_product(v: Window, c: Product, target: Target) -> dict[str, object]:
    require(v.rows is None and c.depth, "a register and a product")
    require_no_tile(v, c, target)
    scalable = v.segment is not None
    dots = [f for f in fitting(c, target) if f.kind == "dot" and f.scalable == scalable and f.source != BF16]
    prune(dots and c.depth >= 4 and not target.has("sme"), target, "a sum too shallow for a dot product")
    name = f"multiply.{'sub' if c.subtracts else 'add'}"
    return dict(
        o=Typed(Operation(name, c.element, c.element), v.lanes),
        e=Typed(c.left.extension(c.element), v.lanes),
        f=Typed(c.right.extension(c.element), v.lanes),
        u=operand(c, c.left, v, v.layout, 1),
        w=operand(c, c.right, v, v.layout, 1),
        d=shallower(c, 1),
    )


def _added(rest: Term) -> Term:
    return Op3(o, Op1(e, View(u, a)), Op1(f, View(w, b)), rest)


@rule(View(v, Contract(c, a, b, acc, ALL, ALL)) >> _added(View(v, Contract(d, a, b, acc, ALL, ALL))))
def last_product(v: Window, c: Product, target: Target) -> Answer:
    """A sum is its last product added to the sum of the others."""
    return _one_product(v, c, target)


_REST = View(v, Contract(d, a, b, acc, p, q))


@rule(View(v, Contract(c, a, b, acc, p, q)) >> Op3(s, Op2(t, View(m, p), View(n, q)), _added(_REST), _REST))
def last_masked_product(v: Window, c: Product, target: Target) -> Answer:
    """Lanes in which the last product is masked off keep the sum of the others."""
    zeroed = not c.element.is_float and not (target.has("sme") and len(c.shape) > 1)
    require(c.masked, "masks")
    prune(zeroed, target, "masks that do not become zeros")
    answer = _one_product(v, c, target)
    m, n = (operand(c, factor, v, v.layout, 1).as_mask for factor in (c.left, c.right))
    return dict(answer, s=selection(v), t=Typed(AND, v.lanes), m=m, n=n)
