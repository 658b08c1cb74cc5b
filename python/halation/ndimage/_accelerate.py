"""Lends our filters to code that calls `scipy.ndimage`.

Such code holds SciPy's functions in two ways: it looks them up in `scipy.ndimage` at each call, or it has copied them
into its own globals with `from scipy.ndimage import f`. So the globals of every loaded module are searched, and each
of SciPy's functions is exchanged for a stand-in. The end of the last open block searches again, which also finds the
stand-ins in modules that were imported meanwhile. One that was kept anywhere else calls SciPy from then on.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import sys
import threading
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from halation.ndimage import _filters, _linear
from halation.ndimage._graph import holds

_lock = threading.Lock()
_open_blocks = 0

_DIFFERENCES = ("morphological_gradient", "white_tophat", "black_tophat")


def _agrees_with_scipy(name: str, arguments: dict[str, Any]) -> bool:
    """Whether our result is SciPy's, to within the rounding of floats.

    The caller was written for SciPy, which truncates and wraps integers where we round and saturate. So an integer or
    bool result is ours to make only if each of its samples is one of the input's, or the border's value.
    """
    source, output = arguments["input"].dtype, arguments.get("output")
    result = source if output is None else output.dtype if isinstance(output, np.ndarray) else np.dtype(output)
    if source.kind in "fc" or getattr(_filters, name).__module__ == _linear.__name__:
        return result.kind in "fc"
    cval = arguments.get("cval", 0)
    return (
        result == source
        and name not in _DIFFERENCES
        and arguments.get("structure") is None
        and (cval in (0, 1) if source.kind == "b" else holds(source, float(cval)))
    )


class _StandIn:
    """Calls our function while a block is open and the result would be SciPy's, and otherwise SciPy's own."""

    def __init__(self, name: str, theirs: Callable[..., Any]) -> None:
        self.name, self.theirs, self.ours = name, theirs, getattr(_filters, name)
        self.signature = inspect.signature(self.ours)
        functools.update_wrapper(self, self.ours)

    def __reduce__(self) -> tuple[Any, ...]:
        return _stand_in, (self.name, self.theirs)

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        if _open_blocks > 0:
            if "backend" in keywords or "ignore_nan" in keywords:
                return self.ours(*positional, **keywords)
            # What we refuse, before anything is written, is either past our limits or gets SciPy's own error.
            with contextlib.suppress(TypeError, ValueError, RuntimeError):
                call = self.signature.bind(*positional, **keywords)
                if isinstance(call.arguments["input"], np.ndarray) and _agrees_with_scipy(self.name, call.arguments):
                    # SciPy sees only the samples of a subclass, such as a masked array.
                    call.arguments["input"] = np.asarray(call.arguments["input"])
                    return self.ours(*call.args, **call.kwargs)
        return self.theirs(*positional, **keywords)


# Each is made once, so that the end of a block knows all that any module can hold.
_stand_ins: dict[Callable[..., Any], _StandIn] = {}


def _stand_in(name: str, theirs: Callable[..., Any]) -> _StandIn:
    return _stand_ins.get(theirs) or _stand_ins.setdefault(theirs, _StandIn(name, theirs))


def _exchange(replacements: dict[int, Any]) -> None:
    """Replaces each global of any module whose `id` is a key. SciPy's private modules keep the originals."""
    for name, module in sys.modules.copy().items():
        if not issubclass(type(module), ModuleType) or name.startswith(("scipy.ndimage._", "halation.")):
            continue
        # `vars` would make a lazily imported module load itself.
        namespace = object.__getattribute__(module, "__dict__")
        if not replacements.keys().isdisjoint(map(id, [*namespace.values()])):
            namespace.update(
                {key: replacements[id(value)] for key, value in namespace.copy().items() if id(value) in replacements}
            )


@contextlib.contextmanager
def accelerate() -> Iterator[None]:
    """Within this block, `scipy.ndimage` and whoever imported its filters, such as scikit-image, run ours.

    Results stay SciPy's to within the rounding of floats: a call whose integer result we would round differently is
    left to SciPy. Blocks may nest and overlap. The effect holds for all threads, until the last block has ended.
    """
    global _open_blocks
    try:
        scipy = importlib.import_module("scipy.ndimage")
    except ImportError as cause:
        raise ImportError("accelerate() speeds up SciPy, which cannot be imported: pip install scipy") from cause
    with _lock:
        _open_blocks += 1
    try:
        with _lock:
            found = {name: getattr(scipy, name) for name in _filters.__all__}
            lent = {id(each): _stand_in(name, each) for name, each in found.items() if type(each) is not _StandIn}
            if lent:
                _exchange(lent)
        yield
    finally:
        with _lock:
            _open_blocks -= 1
            if _open_blocks == 0:
                _exchange({id(each): each.theirs for each in _stand_ins.copy().values()})
