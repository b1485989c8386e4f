"""Reads affine maps."""

from typing import NamedTuple

from tilesat.ir import limits
from tilesat.ir.attributes import AffineExpr, AffineMap
from tilesat.ir.syntax.lexer import Lexer


class _Term(NamedTuple):
    expr: AffineExpr
    depth: int = 0
    has_dims: bool = False


def _constant(value: int) -> _Term:
    return _Term(AffineExpr("constant", value))


class AffineParser:
    def __init__(self, lexer: Lexer) -> None:
        self.lexer = lexer
        self.names: dict[str, _Term] = {}

    def map(self) -> AffineMap:
        """`(d0)[s0] -> (d0 + s0)`"""
        lexer = self.lexer
        dims = len(lexer.enclosed("(", lambda: self._declare("dim", 0)))
        symbols = len(lexer.enclosed("[", lambda: self._declare("symbol", dims))) if lexer.token == "[" else 0
        lexer.expect("->")
        return AffineMap(dims, symbols, tuple(term.expr for term in lexer.enclosed("(", self._sum)))

    def _declare(self, kind: str, first: int) -> None:
        if self.lexer.token in self.names:
            raise self.lexer.error(f"'{self.lexer.token}' is declared twice")
        term = _Term(AffineExpr(kind, len(self.names) - first), 0, kind == "dim")
        self.names[self.lexer.keyword()] = term

    def _sum(self) -> _Term:
        total = self._product()
        while self.lexer.token in ("+", "-"):
            negate = self.lexer.advance() == "-"
            term = self._product()
            total = self._combine("+", total, self._combine("*", term, _constant(-1)) if negate else term)
        return total

    def _product(self) -> _Term:
        product = self._factor()
        while self.lexer.token in ("*", "mod", "floordiv", "ceildiv"):
            start, kind = self.lexer.start, self.lexer.advance()
            factor = self._factor()
            if factor.has_dims and (kind != "*" or product.has_dims):
                raise self.lexer.error(
                    f"this '{kind}' needs a constant or symbolic operand to be affine", start
                )
            product = self._combine(kind, product, factor)
        return product

    def _factor(self) -> _Term:
        lexer = self.lexer
        if lexer.token in self.names:
            return self.names[lexer.advance()]
        if lexer.token[:1].isdigit():
            return _constant(lexer.natural())
        lexer.descend()
        if lexer.accept("-"):
            term = self._combine("*", self._factor(), _constant(-1))
        elif lexer.accept("("):
            term = self._sum()
            lexer.expect(")")
        else:
            raise lexer.expected("a dimension, a symbol or a constant")
        lexer.depth -= 1
        return term

    def _combine(self, kind: str, left: _Term, right: _Term) -> _Term:
        if kind in ("+", "*") and right.expr.kind == "constant":
            a, b = left.expr.value, right.expr.value
            folded = a + b if kind == "+" else a * b
            if left.expr.kind == "constant" and abs(folded) < 1 << 63:
                return _constant(folded)
            if b == (kind == "*"):
                return left
        depth = max(left.depth, right.depth) + 1
        if depth > limits.AFFINE_DEPTH:
            raise self.lexer.error(f"an affine expression is deeper than the limit of {limits.AFFINE_DEPTH}")
        return _Term(AffineExpr(kind, 0, (left.expr, right.expr)), depth, left.has_dims or right.has_dims)
