"""Explores a kernel's equivalent forms, in a notebook or a terminal.

`Kernel` reads MLIR, and `builder` makes one from Python. An `Exploration` compiles it, then answers
`questions` and draws `pictures`. Answers are made of the blocks in `display`.
"""

from tilesat.explore.exploration import Exploration, equal
from tilesat.explore.kernels import Kernel
from tilesat.explore.magic import load_ipython_extension

__all__ = ["Exploration", "Kernel", "equal", "load_ipython_extension"]
