"""Merges equal ops, hoists invariant ones and drops dead ones.

This is all that the lowered code needs of a middle end, and it costs less than LLVM's.
"""

from collections.abc import Collection, Hashable
from typing import NamedTuple

from tilesat.emit.lowering.addresses import ADDRESS
from tilesat.emit.lowering.tiles import SLICE
from tilesat.ir.core import Block, Op, Value
from tilesat.ir.dead_code import remove_unused
from tilesat.ir.declarations import DECLARATIONS
from tilesat.ir.memory_effects import DIVISIONS

# Tiles are in ZA by now, so the ops on them are no longer pure.
_PURE = {ADDRESS, SLICE} | {
    name
    for name, declared in DECLARATIONS.items()
    if declared.effect == "pure" and not name.startswith("arm_sme.")
}
# These cost no instruction, so they also leave branches.
_FREE = frozenset({"arith.constant", "vector.vscale", "llvm.mlir.undef", "ub.poison"})
# These are undefined on some operands, so they run only where the input ran them.
_PARTIAL = DIVISIONS | {ADDRESS, SLICE, "vector.extract", "vector.insert"}
_PARTIAL |= {"memref.dim", "memref.reinterpret_cast", "memref.cast"}


def is_removable(op: Op) -> bool:
    """Whether an op only computes its results from its operands."""
    if op.name in _PURE:
        return bool(op.results)
    if op.name == "llvm.call_intrinsic" and op.results:
        name = op.attrs["intrin"]
        return (
            name.startswith(("llvm.aarch64.sve.", "llvm.aarch64.neon."))
            and ".ld" not in name
            and "ffr" not in name
        )
    return op.name == "arm_sme.get_tile"


class _Scope(NamedTuple):
    block: Block
    exit: str  # what may leave it: "any" op leaves a loop, a "free" one a branch, and "none" the rest
    keys: list[Hashable]


_EXITS = {"scf.for": "any", "scf.while": "any", "scf.if": "free"}


def tidy(function: Op, pinned: Collection[Op] = ()) -> None:
    """`pinned` ops stay in their block, where instruction selection folds them into their user."""
    scopes: list[_Scope] = []
    depths: dict[Value, int] = {}
    known: dict[Hashable, Op] = {}
    replaced: dict[Value, Value] = {}

    def depth_for(op: Op) -> int:
        depth = len(scopes) - 1
        if op in pinned or op.name in _PARTIAL or scopes[depth].exit == "none":
            return depth
        limit = max([depths[value] for value in op.operands], default=0)
        exits = ("any", "free") if op.name in _FREE else ("any",)
        while depth > limit and scopes[depth].exit in exits:
            depth -= 1
        return depth

    def visit(block: Block, exit_: str) -> None:
        ops, block.ops = block.ops, []
        scopes.append(_Scope(block, exit_, []))
        depths.update(dict.fromkeys(block.args, len(scopes) - 1))
        stretch = object()  # what will be one basic block
        for op in ops:
            op.operands = [replaced.get(value, value) for value in op.operands]
            depth = len(scopes) - 1
            if op.name != "arm_sme.get_tile" and is_removable(op):
                home = stretch if op in pinned or op.name in (ADDRESS, SLICE) else None
                key: Hashable = (op.name, home, op.results[0].type, *op.operands, *op.attrs.items())
                try:
                    twin = known.setdefault(key, op)
                except TypeError:  # The input may put a dictionary on any op, and that has no hash.
                    key = (op,)
                    twin = known[key] = op
                if twin is not op:
                    replaced.update(zip(op.results, twin.results, strict=True))
                    continue
                depth = depth_for(op)
                scopes[depth].keys.append(key)
            for region in op.regions:
                stretch = object()
                for inner in region:
                    visit(inner, _EXITS.get(op.name, "none"))
            scopes[depth].block.ops.append(op)
            for result in op.results:
                depths[result] = depth
        for known_key in scopes.pop().keys:
            del known[known_key]

    remove_unused(function, is_removable)
    for block in function.blocks():
        visit(block, "none")
