"""Micro-kernels in tile-level IR, as extraction would give them."""

TILE, ROW, MASK, MATRIX = "vector<[4]x[4]xf32>", "vector<[4]xf32>", "vector<[4]xi1>", "memref<?x?xf32>"


def _segments(*sizes):
    return f"<{{operandSegmentSizes = array<i32: {', '.join(map(str, sizes))}>}}>"


def load(result, base, indices, memref, vector, op="load", attributes=""):
    operands, types = ", ".join([base, *indices]), ", ".join([memref, *["index"] * len(indices)])
    attributes = f"{_segments(1, len(indices), 0)} {attributes}"
    return f'{result} = "tilesat.{op}"({operands}) {attributes} : ({types}) -> {vector}\n'


def store(value, base, indices, memref, vector):
    operands, types = (
        ", ".join([value, base, *indices]),
        ", ".join([vector, memref, *["index"] * len(indices)]),
    )
    return f'"tilesat.store"({operands}) {_segments(1, 1, len(indices), 0)} : ({types}) -> ()\n'


def constants(count):
    return "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(count))


def carrying(count, start, type_):
    pairs = ", ".join(f"%t{n} = {start.format(n)}" for n in range(count))
    return f"iter_args({pairs}) -> ({', '.join([type_] * count)})"


def yielding(count, name, type_):
    return f"scf.yield {', '.join(name.format(n) for n in range(count))} : {', '.join([type_] * count)}\n"


def _slices(move):
    text = ""
    for r in range(4):
        text += f"%top{r} = arith.addi %i, %c{r} : index\n%low{r} = arith.addi %top{r}, %n : index\n"
        for t in range(4):
            place = f"%c[%{'low' if t > 1 else 'top'}{r}, {'%n' if t % 2 else '%c0'}]"
            text += move(t, r, place)
    return text


def sme_2x2(groups):
    """c += transpose(a) * b in four f32 tiles."""
    if groups:
        operands = "".join(
            load(f"%{x}0, %{x}1", f"%{x}", ["%k", "%c0"], MATRIX, f"({ROW}, {ROW})", "load_group")
            for x in "ab"
        )
    else:
        operands = "".join(
            load(f"%{x}{n}", f"%{x}", ["%k", at], MATRIX, ROW)
            for x in "ab"
            for n, at in enumerate(("%c0", "%n"))
        )
    products = "".join(
        f"%p{t} = arm_sme.outerproduct %a{t // 2}, %b{t % 2} acc(%t{t}) : {ROW}, {ROW}\n" for t in range(4)
    )
    fill = _slices(
        lambda t, r, place: (
            f"%t{t}_{r} = arm_sme.load_tile_slice {place}, %all, %t{t}{f'_{r - 1}' if r else ''}, "
            f"%top{r} : {MATRIX}, {MASK}, {TILE}\n"
        )
    )
    drain = _slices(
        lambda t, r, place: (
            f"arm_sme.store_tile_slice %sum#{t}, %top{r}, %all, {place} : {MATRIX}, {MASK}, {TILE}\n"
        )
    )
    tiles = "".join(f"%new{t} = arm_sme.get_tile : {TILE}\n" for t in range(4))
    return f"""func.func @kernel(%a: {MATRIX}, %b: {MATRIX}, %c: {MATRIX}) {{
      {constants(5)} {tiles}
      %all = arith.constant dense<true> : {MASK}
      %vscale = vector.vscale
      %n = arith.muli %vscale, %c4 : index
      %depth = memref.dim %a, %c0 : {MATRIX}
      %start:4 = scf.for %i = %c0 to %n step %c4 {carrying(4, "%new{}", TILE)} {{
        {fill} {yielding(4, "%t{}_3", TILE)}
      }}
      %sum:4 = scf.for %k = %c0 to %depth step %c1 {carrying(4, "%start#{}", TILE)} {{
        {operands} {products} {yielding(4, "%p{}", TILE)}
      }}
      scf.for %i = %c0 to %n step %c4 {{ {drain} }}
      return
    }}"""


def i8mm(scalable):
    """Packed int8 operands into 2x2 blocks: 8 x 4 vscale for SVE, 8 x 8 for Neon."""
    pairs = 2 if scalable else 4
    bytes_, words = ("vector<[16]xi8>", "vector<[4]xi32>") if scalable else ("vector<16xi8>", "vector<4xi32>")
    a, b, c = "memref<?x8x8xi8>", f"memref<?x{'?' if scalable else 8}x8xi8>", "memref<?x?xi32>"
    repeated = ("load_repeated", "{lanes = 16 : i64}") if scalable else ()
    body = "".join(load(f"%a{m}", "%a", ["%k", f"%c{2 * m}", "%c0"], a, bytes_, *repeated) for m in range(4))
    for n in range(pairs):
        body += f"%row{n} = arith.muli %scale, %c{2 * n} : index\n"
        body += load(f"%b{n}", "%b", ["%k", f"%row{n}", "%c0"], b, bytes_)
    name = "arm_sve.smmla" if scalable else "arm_neon.intr.smmla"
    count = 4 * pairs
    for t in range(count):
        body += f"%p{t} = {name} %t{t}, %a{t // pairs}, %b{t % pairs} : {bytes_} to {words}\n"
    stores = "".join(store(f"%sum#{t}", "%c", [f"%c{t}", "%c0"], c, words) for t in range(count))
    return f"""func.func @kernel(%a: {a}, %b: {b}, %c: {c}) {{
      {constants(16)}
      %scale = {"vector.vscale" if scalable else "arith.constant 1 : index"}
      %zero = arith.constant dense<0> : {words}
      %depth = memref.dim %a, %c0 : {a}
      %sum:{count} = scf.for %k = %c0 to %depth step %c1 {carrying(count, "%zero", words)} {{
        {body} {yielding(count, "%p{}", words)}
      }}
      {stores}
      return
    }}"""
