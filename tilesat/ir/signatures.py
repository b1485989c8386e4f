"""Holds one op to its declaration, without looking at what is around it."""

from tilesat.ir.core import Op, Value
from tilesat.ir.declarations import Declaration


def check_declaration(op: Op, declaration: Declaration) -> None:
    """Everything that the op's rule may take for granted."""
    _check_types(op, declaration, _groups(op, declaration))
    for name, value in op.attrs.items():
        kind = declaration.attrs.get(name)
        if kind is not None and not kind.accepts(value):
            raise op.error(f"needs '{name}' to be {kind.description}")
    for name in declaration.required:
        if name not in op.attrs:
            raise op.error(f"needs the attribute '{name}'")
    if len(op.regions) != declaration.regions and declaration.regions is not None:
        raise op.error(f"has {len(op.regions)} regions, and needs {declaration.regions}")
    if len(op.successors) != declaration.successors and declaration.successors is not None:
        raise op.error(f"has {len(op.successors)} successors, and needs {declaration.successors}")


def _groups(op: Op, declaration: Declaration) -> dict[str, list[Value]]:
    groups, start = {}, 0
    sizes, missing = op.sizes, len(declaration.operands) - len(op.sizes)
    if missing:
        if any(sizes[len(declaration.operands) :]):
            raise op.error(f"has {len(sizes)} groups of operands, and needs {len(declaration.operands)}")
        sizes += (0,) * missing
    for group, size in zip(declaration.operands, sizes, strict=False):
        if size != 1 and (size < 0 or not group.arity or (size and group.arity == "?")):
            raise op.error(f"cannot take {size} operands for its {group.name}")
        groups[group.name] = op.operands[start : start + size]
        start += size
    if start != len(op.operands):
        raise op.error(f"has {len(op.operands)} operands, but its groups hold {start}")
    results = declaration.results
    if results and results[0].arity and (results[0].arity == "*" or len(op.results) < 2):
        groups[results[0].name] = op.results
    elif len(results) == len(op.results):
        for group, value in zip(results, op.results, strict=False):
            groups[group.name] = [value]
    else:
        raise op.error(f"has {len(op.results)} results, and needs {len(results)}")
    return groups


def _check_types(op: Op, declaration: Declaration, groups: dict[str, list[Value]]) -> None:
    for name, constraint in declaration.constrained:
        for value in groups[name]:
            if not constraint.accepts(value.type):
                raise op.error(f"needs its {name} to be {constraint.description}, not {value.type}")
    for name, _, _, _, source, derive in declaration.derived:
        for value in groups[name]:
            basis = groups[source][0].type
            needed = derive(basis)
            if needed is None:
                raise op.error(f"cannot take {basis} for its {source}")
            if value.type is not needed and value.type != needed:
                raise op.error(f"has {value.type} for its {name}, but its {source} calls for {needed}")
