"""The 13 CPU cases: what each tool is asked to do, and the float64 truth. Every border repeats the edge."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import pyvips
from numpy.typing import NDArray
from timing import kernel_text, random_kernel

Pixels = NDArray[Any]
CLAMP = cv2.BORDER_REPLICATE


@dataclass(frozen=True)
class Case:
    name: str
    dtype: str
    channels: int
    chain: str
    truth: Callable[[Pixels], Pixels]
    opencv: Callable[[Pixels, Pixels], object]
    libvips: Callable[[pyvips.Image], pyvips.Image] | None
    multiply_adds: int  # For each sample, by the direct method. 0 where Halation uses another.
    output_dtype: str | None = None


def correlate(image: Pixels, kernel: Pixels) -> Pixels:
    rows, columns = kernel.shape
    padded = np.pad(image.astype(np.float64), ((rows // 2,) * 2, (columns // 2,) * 2, (0, 0)), "edge")
    total = np.zeros(image.shape)
    for (y, x), weight in np.ndenumerate(kernel):
        total += weight * padded[y : y + image.shape[0], x : x + image.shape[1]]
    return total


def both_ways(image: Pixels, taps: Pixels) -> Pixels:
    return correlate(correlate(image, taps[None, :]), taps[:, None])


def vips_mask(kernel: Pixels) -> pyvips.Image:
    """Integer precision rounds the mask, so it is scaled up first."""
    whole = np.round(kernel / kernel.max() * 100)
    return pyvips.Image.new_from_list(whole.tolist(), scale=whole.sum())


def dense(label: str, dtype: str, channels: int, side: int) -> Case:
    kernel = random_kernel(side)
    single = kernel.astype(np.float32)
    is_real = dtype == "float32"
    mask = pyvips.Image.new_from_list(kernel.tolist()) if is_real else vips_mask(kernel)
    return Case(
        f"{label} dense {side}x{side}",
        dtype,
        channels,
        f"convolve --correlate -k {kernel_text(kernel)}",
        lambda image: correlate(image, kernel),
        lambda image, out: cv2.filter2D(image, -1, single, dst=out, borderType=CLAMP),
        lambda image: image.conv(mask, precision="float" if is_real else "integer"),
        side * side if side <= 15 else 0,
    )


def gaussian(sigma: float, radius: int) -> Case:
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    taps /= taps.sum()
    mask = vips_mask(taps[None, :])
    return Case(
        f"RGB u8 Gaussian, sigma {sigma}" + ("" if radius == math.ceil(3 * sigma) else f", radius {radius}"),
        "uint8",
        3,
        f"blur --sigma {sigma} --radius {radius}",
        lambda image: both_ways(image, taps),
        lambda image, out: cv2.GaussianBlur(image, (taps.size, taps.size), sigma, dst=out, borderType=CLAMP),
        lambda image: image.convsep(mask, precision="integer"),
        2 * taps.size if radius <= 15 else 0,
    )


def box(side: int) -> Case:
    taps = np.full(side, 1 / side)
    mask = vips_mask(taps[None, :])
    return Case(
        f"RGB u8 box {side}x{side}",
        "uint8",
        3,
        f"blur --box {side}",
        lambda image: both_ways(image, taps),
        lambda image, out: cv2.blur(image, (side, side), dst=out, borderType=CLAMP),
        lambda image: image.convsep(mask, precision="integer"),
        0,
    )


def sobel() -> Case:
    """libvips has no Euclidean magnitude of 8-bit input."""
    kernel = np.outer([1, 2, 1], [-1, 0, 1])
    slopes: dict[tuple[int, ...], Pixels] = {}

    def opencv(image: Pixels, out: Pixels) -> None:
        if image.shape not in slopes:
            slopes[image.shape] = np.empty((2, *image.shape), np.float32)
        across, down = slopes[image.shape]
        cv2.Sobel(image, cv2.CV_32F, 1, 0, dst=across, borderType=CLAMP)
        cv2.Sobel(image, cv2.CV_32F, 0, 1, dst=down, borderType=CLAMP)
        cv2.magnitude(across, down, out)

    def truth(image: Pixels) -> Pixels:
        return np.asarray(np.hypot(correlate(image, kernel), correlate(image, kernel.T)))

    return Case("grey u8 Sobel magnitude to f32", "uint8", 1, "gradient", truth, opencv, None, 0, "float32")


CASES = [
    *(dense("RGB u8", "uint8", 3, side) for side in (3, 5, 7, 15, 31)),
    dense("grey u16", "uint16", 1, 5),
    *(dense("grey f32", "float32", 1, side) for side in (3, 7)),
    gaussian(1, 2),
    gaussian(2, 6),
    gaussian(10, 30),
    box(31),
    sobel(),
]
