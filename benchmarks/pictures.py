"""The inputs, drawn from fixed seeds. They have the shape (height, width, channels), and must not be changed."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]


def white(dtype: str) -> float:
    return 1 if dtype == "float32" else np.iinfo(dtype).max


@lru_cache(4)
def noise(width: int, height: int, channels: int, dtype: str) -> Pixels:
    random = np.random.default_rng(0)
    if dtype == "float32":
        return random.random((height, width, channels), np.float32)
    return random.integers(0, int(white(dtype)), (height, width, channels), np.dtype(dtype), endpoint=True)


def cut_out(width: int, height: int) -> Pixels:
    """RGBA noise: an opaque ellipse that fills 80% of each side, with a soft rim, on a clear ground."""
    across = np.linspace(-1.25, 1.25, width, dtype=np.float32)
    down = np.linspace(-1.25, 1.25, height, dtype=np.float32)
    image = noise(width, height, 4, "uint8").copy()
    image[..., 3] = np.clip((1 - np.hypot(across, down[:, None])) * 50, 0, 1) * 255
    return image


@lru_cache(1)
def photograph(width: int, height: int) -> Pixels:
    """Grey u8 with a photograph's share and length of edges, for filters whose work depends on them.

    This is the "dead leaves" model: overlapping disks whose number falls with the cube of their radius. A slight blur
    and noise stand for the lens and the sensor.
    """
    random = np.random.default_rng(0)
    image: Pixels = np.full((height + 2, width + 2), 128, np.float32)
    for _ in range(width * height // 800):
        radius = min(int(10 / random.uniform(1e-4, 1) ** 0.5), 400)
        x, y = int(random.integers(width)), int(random.integers(height))
        left, top = max(x - radius, 0), max(y - radius, 0)
        square = image[top : y + radius + 1, left : x + radius + 1]
        rows, columns = np.ogrid[top - y : top - y + square.shape[0], left - x : left - x + square.shape[1]]
        square[rows**2 + columns**2 <= radius**2] = random.normal(128, 35)
    image = (image[:-2] + 2 * image[1:-1] + image[2:]) / 4
    image = (image[:, :-2] + 2 * image[:, 1:-1] + image[:, 2:]) / 4
    image += 3 * random.standard_normal(image.shape, np.float32)
    return np.asarray(np.clip(image, 0, 255)[..., None], np.uint8)


@lru_cache(2)
def noisy_photograph(width: int, height: int, channels: int, dtype: str) -> Pixels:
    """The same scene, with more noise in each channel, which fills all the bits of the type."""
    levels = photograph(width, height) + 16 * noise(width, height, channels, "float32")
    return np.asarray(levels * np.float32(white(dtype) / 272), dtype)
