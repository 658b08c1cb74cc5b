"""The threads and devices that filters run on."""

from __future__ import annotations

import operator
import sys
from typing import NamedTuple

from halation import _native

_BACKENDS = _native.backend_names()
# PyTorch and CuPy bring NVRTC as a package.
_native.look_for_nvrtc_in(
    [each for each in sys.path if isinstance(each, str) and each.isprintable() and each[:1] == "/"]
)


class DeviceInfo(NamedTuple):
    """An OpenCL or a CUDA device. Its place in `devices()`, or a part of its name, chooses it."""

    name: str
    platform: str
    driver_version: str
    is_gpu: bool
    memory_bytes: int


def devices(backend: str = "opencl") -> list[DeviceInfo]:
    """The devices of "opencl", on all platforms, or those of "cuda"; none where that is not installed."""
    if backend not in ("opencl", "cuda"):
        raise ValueError(f"only the backends 'opencl' and 'cuda' have devices, not {backend!r}")
    return [DeviceInfo(*fields) for fields in _native.devices(backend == "cuda")]


def backends() -> list[str]:
    """The backends that can run here."""
    return _native.backends()


def checked_backend(backend: str) -> str:
    if not isinstance(backend, str):
        raise TypeError(f"backend must be a name such as 'auto' or 'opencl', not {backend!r}")
    if backend not in _BACKENDS:
        raise ValueError(f"backend must be one of {', '.join(_BACKENDS)}, not {backend!r}")
    return backend


default_threads = 0


def checked_threads(threads: int) -> int:
    if not 0 <= operator.index(threads) < 2**31:
        raise ValueError(f"threads must be 0, for every processor, or more; not {threads}")
    return operator.index(threads)


def set_threads(threads: int) -> None:
    """Sets the threads of every call that names none. 0, the default, is as many as this process may use."""
    global default_threads
    default_threads = checked_threads(threads)
