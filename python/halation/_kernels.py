"""The kernels that a pipeline's text names, other than by their numbers or by a built-in name."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from halation._arrays import Array, as_array
from halation._cuda import on_host

_IMAGE_STARTS = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"RIFF", b"P2", b"P5", b"Pf")


def weights_of(kernel: Any) -> Array:
    """A copy as planes of float64. A single axis is a row."""
    cells = as_array(on_host(kernel))
    if cells.dtype.kind not in "biuf":
        raise TypeError(f"a kernel holds real numbers, not {cells.dtype}")
    if cells.ndim > 3:
        raise ValueError(
            f"a kernel has one or two axes, or for a volume three, not {cells.ndim}; halation.ndimage takes more"
        )
    return np.array(cells, np.float64, order="C", ndmin=3)


class Kernels:
    """Weights and the contents of files, by name. A pickled pipeline takes them along, so a worker needs no file."""

    def __init__(self, given: dict[str, Array | bytes] | None = None) -> None:
        self.found = given or {}
        self.has_read_files = False

    def __call__(self, name: str) -> Array | bytes | None:
        if name not in self.found and os.path.exists(name):
            self.has_read_files = True
            with open(name, "rb") as file:
                contents = file.read()
            if contents.startswith(_IMAGE_STARTS):
                raise ValueError(f"{name}: this package reads no image files; give the kernel as an array")
            self.found[name] = weights_of(np.load(name)) if contents.startswith(b"\x93NUMPY") else contents
        return self.found.get(name)
