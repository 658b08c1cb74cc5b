import os
import zlib

import halation
import numpy as np
import pytest


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Seeded by the test's name, and by the environment variable HALATION_SEED."""
    return np.random.default_rng(zlib.crc32(f"{request.node.name}{os.environ.get('HALATION_SEED', '')}".encode()))


@pytest.fixture(params=sorted({*halation.backends(), "opencl"}))
def backend(request: pytest.FixtureRequest) -> str:
    """Those that this processor has, and OpenCL whether it is installed or not."""
    return str(request.param)
