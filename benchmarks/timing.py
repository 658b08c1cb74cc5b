"""Calls Halation's public API, and times rival calls fairly."""

import ctypes
import statistics
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Call = Callable[[], object]
BUILD = Path(__file__).resolve().parent.parent / "build"
HALATION = BUILD / "bin" / "halation"
BACKENDS = ["auto", "cpu", "avx2", "avx512"]
TYPES = ["uint8", "uint16", "int16", "int32", "float32"]

binding = ctypes.CDLL(str(BUILD / "benchmarks" / "libbinding.so"))
binding.plan_filter.restype = ctypes.c_void_p
binding.has_backend.restype = ctypes.c_bool


def has_backend(name: str) -> bool:
    return bool(binding.has_backend(BACKENDS.index(name)))


def pointer(array: NDArray[Any]) -> ctypes.c_void_p:
    """Keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)


def halation(chain: str, image: NDArray[Any], out: NDArray[Any], backend: str = "auto", threads: int = 1) -> Call:
    height, width, channels = image.shape
    kind = TYPES.index(image.dtype.name)
    handle = binding.plan_filter(chain.encode(), width, height, channels, kind, BACKENDS.index(backend), threads)
    if handle is None:
        raise SystemExit(1)
    return partial(binding.run_filter, ctypes.c_void_p(handle), pointer(image), pointer(out))


def noise(width: int, height: int, channels: int, dtype: str) -> NDArray[Any]:
    unit = np.random.default_rng(0).random((height, width, channels), np.float32)
    return unit if dtype == "float32" else (unit * np.iinfo(dtype).max + 0.5).astype(dtype)


def random_kernel(side: int) -> NDArray[Any]:
    weights = np.random.default_rng(side).uniform(0.05, 1, (side, side))
    return np.asarray(weights / weights.sum())


def kernel_text(kernel: NDArray[Any]) -> str:
    return ";".join(",".join(repr(float(weight)) for weight in row) for row in kernel)


def median_ms(calls: Mapping[str, Call], rounds: int = 7, turn_seconds: float = 0.03) -> dict[str, float]:
    """The calls take turns, so that a slow spell of the machine falls on all of them."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            end = time.perf_counter() + turn_seconds
            while (start := time.perf_counter()) < end:
                call()
                times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(each) for name, each in times.items()}


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))
