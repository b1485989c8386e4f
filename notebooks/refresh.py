"""Executes the notebooks and saves their outputs in place, then redraws the README's picture.

python notebooks/refresh.py [NOTEBOOK ...]
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from tilesat.explore import Exploration

FOLDER = Path(__file__).parent
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def executed(path):
    """The notebook with new outputs. An error in a cell raises."""
    notebook = nbformat.read(path, as_version=4)
    resources = {"metadata": {"path": FOLDER}}
    return NotebookClient(notebook, timeout=300, record_timing=False, resources=resources).execute()


if __name__ == "__main__":
    for path in sys.argv[1:] or NOTEBOOKS:
        nbformat.write(executed(path), path)
        print(path)
    explored = Exploration(FOLDER.parent / "examples" / "sve_i8_8x4.mlir", "sve")
    explored.egraph(classes=9).save(FOLDER.parent / "docs" / "images" / "egraph.png")
