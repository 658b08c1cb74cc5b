"""The names that `halation.ndimage` takes from SciPy, which is imported only when one of them is asked for."""

from __future__ import annotations

import importlib
import sys
from typing import Any

from halation.ndimage import _filters


def public_names() -> list[str]:
    """Ours, and SciPy's where it is installed."""
    try:
        theirs = importlib.import_module("scipy.ndimage").__all__
    except ImportError:
        theirs = []
    return sorted({"accelerate", *_filters.__all__, *theirs})


def attribute(name: str) -> Any:
    """Serves the package's `__getattr__`."""
    missing = f"module 'halation.ndimage' has no attribute {name!r}"
    # Importers, debuggers and pickle probe every module for private names, which must not cost an import of SciPy.
    if name.startswith("_"):
        raise AttributeError(missing)
    try:
        scipy = importlib.import_module("scipy.ndimage")
    except ImportError as cause:
        # `hasattr` needs an AttributeError, but `from ... import` would drop that one's message.
        is_imported = sys._getframe(2).f_code.co_name == "_handle_fromlist"
        raise (ImportError if is_imported else AttributeError)(
            f"{name!r} is not one of halation.ndimage's own filters, and SciPy, which supplies the other names, "
            "cannot be imported: pip install scipy"
        ) from cause
    if not hasattr(scipy, name):
        raise AttributeError(f"{missing}, nor has scipy.ndimage")
    return getattr(scipy, name)
