"""Which memrefs may share memory."""

from tilesat.ir.core import Op, Value

_VIEWS = frozenset(
    f"memref.{name}"
    for name in [
        "subview",
        "cast",
        "reinterpret_cast",
        "collapse_shape",
        "expand_shape",
        "transpose",
        "assume_alignment",
        "extract_strided_metadata",
    ]
)
_ALLOCATIONS = ("memref.alloc", "memref.alloca")


def root_of(memref: Value) -> Value:
    """The memref that this one is a view of."""
    while memref.op is not None and memref.op.name in _VIEWS:
        memref = memref.op.operands[0]
    return memref


def _is_noalias(argument: Value, function: Op) -> bool:
    attributes = function.attrs.get("arg_attrs")
    return bool(attributes and "llvm.noalias" in attributes[function.body.args.index(argument)])


def may_alias(first: Value, second: Value, function: Op) -> bool:
    """Arguments may overlap unless one is `llvm.noalias`. An allocation overlaps only its views."""
    first, second = root_of(first), root_of(second)
    if first is second:
        return True
    arguments, globals_ = [], []
    for root in (first, second):
        if root.op is None and root in function.body.args:
            arguments.append(root)
        elif root.op is not None and root.op.name == "memref.get_global":
            globals_.append(root.op.attrs["name"])
        elif root.op is None or root.op.name not in _ALLOCATIONS:
            return True  # It came from a call, a branch or a loop, so it could be anything.
    if len(arguments) + len(globals_) < 2:
        return False
    if not arguments:
        return bool(globals_[0] == globals_[1])
    return not any(_is_noalias(argument, function) for argument in arguments)
