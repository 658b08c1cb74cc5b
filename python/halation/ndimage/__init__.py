"""The filters of `scipy.ndimage`, with its signatures, for arrays of any number of axes.

An integer result is rounded once and saturated, where SciPy truncates after each axis and wraps. A Dask array gives a
lazy result, and a masked array, whose masked samples are left out, a masked one. Every function takes two more
keywords:

backend
    "auto" (the best for this processor), "cpu", "avx2", "avx512" or "opencl".
ignore_nan
    Leaves NaN out of each window: weights that are not negative are scaled to make up for it, and a rank filter ranks
    what is left. A NaN stays one, and any other filter gives NaN wherever its window holds one.

Any other name is SciPy's own, where SciPy is installed. `accelerate()` lends these filters to code that calls SciPy.
"""

from typing import Any as _Any

from halation.ndimage import _scipy
from halation.ndimage._accelerate import accelerate as accelerate
from halation.ndimage._filters import *  # noqa: F403


def __getattr__(name: str) -> _Any:
    # `import *` asks for `__all__`, which is made only then because it needs SciPy to be imported.
    return _scipy.public_names() if name == "__all__" else _scipy.attribute(name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_scipy.public_names()})
