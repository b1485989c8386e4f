"""Short spellings for tile programs, and a comparison on the simulated ZA."""

import re

import numpy as np

from tilesat.alloc import allocate
from tilesat.fuzz.tile_programs import program_arguments
from tilesat.ir import parse, verify
from tilesat.sim import Machine
from tilesat.targets import TARGETS

ALIASES = """
!b = vector<[16]x[16]xi8>
!h = vector<[8]x[8]xf16>
!s = vector<[4]x[4]xf32>
!d = vector<[2]x[2]xf64>
!q = vector<[1]x[1]xi128>
!row = vector<[4]xf32>
!mem = memref<?x?xf32>
"""
PROLOGUE = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %vscale = vector.vscale
  %rows = arith.muli %vscale, %c4 : index
  %all = arith.constant dense<true> : vector<[4]xi1>
  %odd = arith.trunci %bits : i64 to i1
  %v = vector.load %in_f32[%c1, %c0] : !mem, !row
"""


def program(body, others=""):
    """A function like the random ones. `load N`, `store %tile N` and `mopa %tile` work on f32 tiles."""
    body = re.sub(r"%(\w+) = load (\d+)", _load, body)
    body = re.sub(r"store (%[\w#]+) (\d+)", _store, body)
    body = re.sub(r"mopa (%[\w#]+)", r"arm_sme.outerproduct %v, %v acc(\1) : !row, !row", body)
    return f"""{ALIASES}{others}
    func.func @main(%seed: index, %in_f32: !mem, %out_f32: !mem) {{
      %bits = arith.index_cast %seed : index to i64{PROLOGUE}{body}
      return
    }}"""


def _load(match):
    name, first = match.groups()
    return f"""%{name}_blank = arm_sme.get_tile : !s
    %{name} = scf.for %r = %c0 to %rows step %c1 iter_args(%t = %{name}_blank) -> !s {{
      %first = arith.constant {first} : index
      %at = arith.addi %r, %first : index
      %next = arm_sme.load_tile_slice %in_f32[%at, %c0], %all, %t, %r : !mem, vector<[4]xi1>, !s
      scf.yield %next : !s
    }}"""


def _store(match):
    tile, number = match.groups()
    return f"""scf.for %r = %c0 to %rows step %c1 {{
      %first = arith.constant {8 * int(number)} : index
      %at = arith.addi %r, %first : index
      arm_sme.store_tile_slice {tile}, %r, %all, %out_f32[%at, %c0] : !mem, vector<[4]xi1>, !s
    }}"""


def read(text):
    return parse(text, allow_unregistered=True)


def outputs(module, text, seed, vscale):
    arguments = program_arguments(text, seed)
    Machine(module, vscale=vscale).call("main", *arguments)
    return [np.ascontiguousarray(array).tobytes() for array in arguments[1:]]


def allocated(text, target=None, runs=((0, 1), (1, 2))):
    """The module and its allocation, after comparing it with the input at each (seed, vscale)."""
    original, module = read(text), read(text)
    allocation = allocate(module, TARGETS.get(target))
    verify(module)
    for seed, vscale in runs:
        assert outputs(module, text, seed, vscale) == outputs(original, text, seed, vscale)
    return module, allocation


def ops(op, name):
    return [inner for inner in op.walk() if inner.name == name]


def counts(allocation):
    """The counts that are not zero."""
    totals = {kind: allocation.total(kind) for kind in ("spills", "reloads", "copies", "remakes")}
    return {kind: total for kind, total in totals.items() if total}
