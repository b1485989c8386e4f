"""Short MLIR programs as machines."""

from tilesat.ir import parse
from tilesat.sim import Machine

CONSTANTS = " ".join(f"%c{n} = arith.constant {n} : index" for n in range(5))


def machine(signature, body, vscale=1, rest="", **options):
    """Of a function @f whose body starts on line 2, and has the indices %c0 to %c4."""
    ending = "" if "return" in body else "return"
    text = f"func.func @f{signature} {{ {CONSTANTS}\n{body.strip()}\n{ending}\n}}\n{rest}"
    return Machine(parse(text, allow_unregistered=True), vscale, **options)
