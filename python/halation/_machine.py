"""The threads and devices that filters run on."""

from __future__ import annotations

import operator
from typing import NamedTuple

from halation import _native

_BACKENDS = _native.backend_names()


class DeviceInfo(NamedTuple):
    """An OpenCL device. Its place in `devices()`, or a part of its name, chooses it."""

    name: str
    platform: str
    driver_version: str
    is_gpu: bool
    memory_bytes: int


def devices() -> list[DeviceInfo]:
    """The OpenCL devices of all platforms; none where OpenCL is not installed."""
    return [DeviceInfo(*fields) for fields in _native.devices()]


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
