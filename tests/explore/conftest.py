from functools import cache
from pathlib import Path

import pytest

from tilesat.explore import Exploration

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def explored():
    """An example's exploration, on the target that its name starts with."""

    @cache
    def explore(name, fp="exact"):
        target = name.split("_")[0]
        return Exploration(EXAMPLES / f"{name}.mlir", "sme2" if target == "sme" else target, fp)

    return explore
