"""Writes micro-kernels of any shape, layout and type."""

from bench.catalog import Kernel, product


def _signless(name):
    return name.replace("u", "i")


def _shape(dims, element):
    return "x".join([*map(str, dims), _signless(element)])


def _memory(dims, element):
    return f"memref<{_shape(['?' if isinstance(dim, list) else dim for dim in dims], element)}>"


def _vector(dims, element):
    return f"vector<{_shape(dims, element)}>"


def _at(dim, vscale):
    """A scalable size is written as in MLIR: [4]."""
    return dim[0] * vscale if isinstance(dim, list) else dim


def _bounds(dims):
    return f"{{in_bounds = [{', '.join(['true'] * len(dims))}]}}"


def _operand(name, memory, row, dims, element, wide):
    """Lines that read one step's operand and widen it. `name` starts with its argument's letter."""
    narrow, indices = _vector(dims, element), ", ".join([row, *["%c0"] * len(dims)])
    read = f"vector.transfer_read %{name[0]}[{indices}], %pad_{name[0]} {_bounds(dims)} : {memory}, {narrow}"
    if _signless(element) == wide:
        return [f"%{name} = {read}"]
    extension = {"i": "extsi", "u": "extui"}.get(element[0], "extf")
    return [
        f"%raw_{name} = {read}",
        f"%{name} = arith.{extension} %raw_{name} : {narrow} to {_vector(dims, wide)}",
    ]


def _function(memories, types, dims, step, body):
    """`body` takes %acc to %next, at row %s of both operands."""
    total, origin = _vector(dims, types[2]), ", ".join(["%c0"] * len(dims))
    pads = (
        f"%pad_{x} = arith.constant {'0' if t[0] in 'iu' else '0.0'} : {_signless(t)}"
        for x, t in zip("abc", types, strict=True)
    )
    lines = [
        f"func.func @kernel(%a: {memories[0]}, %b: {memories[1]}, %c: {memories[2]}) {{",
        *(f"  %c{n} = arith.constant {n} : index" for n in range(step + 1)),
        *(f"  {pad}" for pad in pads),
        f"  %depth = memref.dim %a, %c0 : {memories[0]}",
        f"  %start = vector.transfer_read %c[{origin}], %pad_c {_bounds(dims)} : {memories[2]}, {total}",
        f"  %sum = scf.for %s = %c0 to %depth step %c{step} iter_args(%acc = %start) -> {total} {{",
        *(f"    {line}" for line in body),
        f"    scf.yield %next : {total}",
        "  }",
        f"  vector.transfer_write %sum, %c[{origin}] {_bounds(dims)} : {total}, {memories[2]}",
        "  return",
        "}",
    ]
    return "\n".join(lines) + "\n"


def _label(*dims):
    return "x".join(f"{dim[0]}v" if isinstance(dim, list) else str(dim) for dim in dims)


def contraction(target, types, m, n, k, layout="mk,nk->mn"):
    """One `vector.contract` a step, on blocks that lie in memory as `layout` says."""
    names, sizes, letters = types.split(","), {"m": m, "n": n, "k": k}, layout.replace("->", ",").split(",")
    dims = [[sizes[letter] for letter in operand] for operand in letters]
    memories = [_memory(["?"] * (x < 2) + dims[x], names[x]) for x in range(3)]
    loops = [letter for letter in "mnk" if letter in layout]
    maps = ", ".join(f"affine_map<({', '.join(loops)}) -> ({', '.join(operand)})>" for operand in letters)
    kinds = ", ".join('"reduction"' if letter == "k" else '"parallel"' for letter in loops)
    left, right, total = (_vector(shape, names[2]) for shape in dims)
    body = [
        line
        for x in range(2)
        for line in _operand("ab"[x] + "0", memories[x], "%s", dims[x], names[x], names[2])
    ]
    attributes = f"{{indexing_maps = [{maps}], iterator_types = [{kinds}]}}"
    body.append(f"%next = vector.contract {attributes} %a0, %b0, %acc : {left}, {right} into {total}")
    meaning = product(
        types,
        f"s{letters[0]},s{letters[1]}->{letters[2]}",
        lambda vscale, trips: {"s": trips} | {letter: _at(size, vscale) for letter, size in sizes.items()},
    )
    name = "_".join([target, *names[:2], _label(m, n, k), *letters])
    return Kernel(name, target, _function(memories, names, dims[2], 1, body), *meaning)


def chain(target, types, m, n, length):
    """`length` outer products a step, linked by the accumulator."""
    names, dims = types.split(","), [[m], [n], [m, n]]
    memories = [_memory(["?"] * (x < 2) + dims[x], names[x]) for x in range(3)]
    sums, body = ["%acc", *(f"%sum{link}" for link in range(1, length)), "%next"], []
    for link in range(length):
        body.append(f"%row{link} = arith.addi %s, %c{link} : index")
        for x in range(2):
            body += _operand(f"{'ab'[x]}{link}", memories[x], f"%row{link}", dims[x], names[x], names[2])
        vectors = f"{_vector([m], names[2])}, {_vector([n], names[2])}"
        body.append(f"{sums[link + 1]} = vector.outerproduct %a{link}, %b{link}, {sums[link]} : {vectors}")
    meaning = product(
        types, "km,kn->mn", lambda vscale, trips: dict(k=trips * length, m=_at(m, vscale), n=_at(n, vscale))
    )
    name = "_".join([target, *names[:2], _label(m, n), f"chain{length}"])
    return Kernel(name, target, _function(memories, names, dims[2], length, body), *meaning)
