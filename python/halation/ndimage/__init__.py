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

from importlib import import_module as _import_module
from sys import _getframe
from typing import Any as _Any

from halation.ndimage._accelerate import accelerate as accelerate
from halation.ndimage._filters import *  # noqa: F403
from halation.ndimage._filters import __all__ as _own_names


def _public_names() -> list[str]:
    """Ours, and SciPy's where it is installed."""
    try:
        theirs = _import_module("scipy.ndimage").__all__
    except ImportError:
        theirs = []
    return sorted({"accelerate", *_own_names, *theirs})


def __dir__() -> list[str]:
    return sorted({*globals(), *_public_names()})


def __getattr__(name: str) -> _Any:
    """SciPy is imported only when one of its names is asked for, or by `import *`, which asks for `__all__`."""
    if name == "__all__":
        return _public_names()
    missing = f"module 'halation.ndimage' has no attribute {name!r}"
    # Importers, debuggers and pickle probe every module for private names, which must not cost an import of SciPy.
    if name.startswith("_"):
        raise AttributeError(missing)
    try:
        scipy = _import_module("scipy.ndimage")
    except ImportError as cause:
        # `hasattr` needs an AttributeError, but `from ... import` would drop that one's message.
        is_imported = _getframe(1).f_code.co_name == "_handle_fromlist"
        raise (ImportError if is_imported else AttributeError)(
            f"{name!r} is not one of halation.ndimage's own filters, and SciPy, which supplies the other names, "
            "cannot be imported: pip install scipy"
        ) from cause
    if not hasattr(scipy, name):
        raise AttributeError(f"{missing}, nor has scipy.ndimage")
    return getattr(scipy, name)
