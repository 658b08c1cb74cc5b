"""The other libraries, one module each. A peer enters every method that it has for a case, and its fastest counts."""

import ctypes
import importlib
from typing import Protocol

import numpy as np
from cases import Case
from contest import Entry
from pictures import Pixels

CPU_PEERS = {
    "IPP": "ipp",
    "OpenCV": "opencv",
    "libvips": "libvips",
    "DIPlib": "dip",
    "fast_image_resize": "fast_image_resize",
}
GPU_PEERS = {"NPP": "npp", "CuPy": "cupy_ndimage"}


class Pair(ctypes.Structure):
    """A size or a point, as IPP and NPP pass them."""

    _fields_ = [("x", ctypes.c_int), ("y", ctypes.c_int)]


class Peer(Protocol):
    def version(self) -> str: ...

    def entries(self, case: Case, image: Pixels, threads: int) -> list[Entry]:
        """Empty where the library has no call for the case."""


def installed(names: list[str]) -> dict[str, Peer]:
    """Prints each one's version, or why it is left out."""
    peers: dict[str, Peer] = {}
    for name in names:
        try:
            peers[name] = importlib.import_module(f"peers.{(CPU_PEERS | GPU_PEERS)[name]}")
            print(f"{name} {peers[name].version()}.")
        except ImportError as error:
            print(f"Without {name}: {error}.")
    return peers


def host_buffers(case: Case, image: Pixels) -> list[Pixels]:
    """The input, and an output for each step."""
    return [image, *(np.zeros(case.output_shape(image), case.output_dtype) for _ in case.steps)]


def take(buffer: Pixels) -> Pixels:
    """Returns the pixels, and clears the buffer."""
    pixels = buffer.copy()
    buffer.fill(0)
    return pixels
