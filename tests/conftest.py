"""Fixtures for tests that need outside tools, and a hypothesis profile that is the same on every run."""

import os
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from tilesat.toolchain import missing

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def _need(reason):
    if reason and os.environ.get("TILESAT_REQUIRE_TOOLS"):
        pytest.fail(reason)
    if reason:
        pytest.skip(reason)


@pytest.fixture(scope="session")
def mlir():
    """Skips the test where MLIR's tools are absent."""
    _need(missing(running=False))


@pytest.fixture(scope="session")
def qemu():
    """Skips the test where AArch64 code cannot be lowered, linked and run."""
    _need(missing())


@pytest.fixture(scope="session")
def dot():
    """Skips the test where Graphviz is absent."""
    _need(None if shutil.which("dot") else "Graphviz's dot is not on PATH")


@pytest.fixture
def rng():
    return np.random.default_rng(0)
