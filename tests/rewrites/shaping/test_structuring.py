import pytest

from tests.rewrites.shaping.shaped import Shaped
from tests.rewrites.support import compiled

V = "vector<[4]xf32>"
TILE = "vector<[4]x[4]xf32>"
PRODUCT = f"""%v = vector.load %a[%i, %c0] : memref<?x?xf32>, {V}
  %next = vector.outerproduct %v, %v, %sum : {V}, {V}"""


def function(body):
    """The body sums into `%total` from `%start`, and leaves its counter in `%last`."""
    return f"""func.func @f(%a: memref<?x?xf32>, %c: memref<?x?xf32>, %first: index, %step: index) -> index {{
      %c0 = arith.constant 0 : index
      %c3 = arith.constant 3 : index
      %start = vector.load %c[%c0, %c0] : memref<?x?xf32>, {TILE}
      {body}
      vector.store %total, %c[%c0, %c0] : memref<?x?xf32>, {TILE}
      return %last : index
    }}"""


def in_blocks(turn=PRODUCT, step="%c3", predicate="slt"):
    return function(f"""cf.br ^head(%start, %first : {TILE}, index)
    ^head(%sum: {TILE}, %i: index):
      %n = memref.dim %a, %c0 : memref<?x?xf32>
      %later = arith.addi %i, {step} : index
      %more = arith.cmpi {predicate}, %i, %n : index
      cf.cond_br %more, ^body, ^end(%sum, %later : {TILE}, index)
    ^body:
      {turn}
      cf.br ^head(%next, %later : {TILE}, index)
    ^end(%total: {TILE}, %last: index):""")


WHILE = function(f"""%n = memref.dim %a, %c0 : memref<?x?xf32>
  %last, %total = scf.while (%x = %start, %j = %first) : ({TILE}, index) -> (index, {TILE}) {{
    %more = arith.cmpi slt, %j, %n : index
    scf.condition(%more) %j, %x : index, {TILE}
  }} do {{
  ^body(%i: index, %sum: {TILE}):
    {PRODUCT}
    %later = arith.addi %c3, %i : index
    scf.yield %next, %later : {TILE}, index
  }}""")

SKIPPING = in_blocks(f"""%early = arith.cmpi slt, %i, %c3 : index
  cf.cond_br %early, ^join(%sum : {TILE}), ^add
^add:
  {PRODUCT.replace("%next", "%added")}
  cf.br ^join(%added : {TILE})
^join(%next: {TILE}):""")


@pytest.mark.parametrize("source", [in_blocks(), WHILE, SKIPPING], ids=["blocks", "while", "skipping"])
def test_counted_loops_keep_their_sums_in_za(source):
    shaped = Shaped(source)
    assert len(shaped.function.regions[0]) == 1 and not shaped.ops("scf.while")
    for rows, first in ((0, 0), (2, 5), (6, 0), (7, 0), (8, 2)):
        shaped.check((rows, 4), (4, 4), first, 1)
    assert not compiled(source, "sme").ops["alloca"]


@pytest.mark.parametrize("source", [in_blocks(step="%step"), in_blocks(predicate="ne")], ids=["step", "test"])
def test_other_loops_stay(source):
    shaped = Shaped(source)
    assert shaped.ops("cf.cond_br")
    shaped.check((6, 4), (4, 4), 0, 2)
