"""What a case asks for, in terms that every tool can translate, each with its truth in float64.

Every border repeats the edge. `reach` is how far from a pixel its inputs lie.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from pictures import Pixels


def random_kernel(side: int) -> Pixels:
    """Positive and not separable, with a sum of 1."""
    weights = np.random.default_rng(side).uniform(0.05, 1, (side, side))
    return np.asarray(weights / weights.sum())


def whole_weights(kernel: Pixels) -> Pixels:
    """For the peers' integer methods, which divide by the sum. Fractions are scaled so that the largest is 100."""
    return kernel if (kernel == kernel.round()).all() else np.round(kernel / kernel.max() * 100)


def kernel_text(kernel: Pixels) -> str:
    return ";".join(",".join(repr(float(weight)) for weight in row) for row in kernel)


def correlate(image: Pixels, kernel: Pixels) -> Pixels:
    rows, columns = kernel.shape
    padded = np.pad(image.astype(np.float64), ((rows // 2,) * 2, (columns // 2,) * 2, (0, 0)), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape, axis=(0, 1))
    return np.asarray(np.einsum("yxcij,ij->yxc", windows, kernel))


def both_ways(image: Pixels, taps: Pixels) -> Pixels:
    return correlate(correlate(image, taps[None, :]), taps[:, None])


def slopes(image: Pixels) -> tuple[Pixels, Pixels]:
    sobel = np.outer([1.0, 2, 1], [-1, 0, 1])
    return correlate(image, sobel), correlate(image, sobel.T)


@dataclass(frozen=True)
class Dense:
    """A correlation with a square kernel."""

    kernel: Pixels

    @property
    def reach(self) -> int:
        return len(self.kernel) // 2

    def truth(self, image: Pixels) -> Pixels:
        return correlate(image, self.kernel)


@dataclass(frozen=True)
class Gaussian:
    sigma: float
    reach: int

    @property
    def taps(self) -> Pixels:
        taps = np.exp(-0.5 * (np.arange(-self.reach, self.reach + 1) / self.sigma) ** 2)
        return np.asarray(taps / taps.sum())

    def truth(self, image: Pixels) -> Pixels:
        return both_ways(image, self.taps)


@dataclass(frozen=True)
class Box:
    reach: int

    @property
    def taps(self) -> Pixels:
        return np.full(2 * self.reach + 1, 1 / (2 * self.reach + 1))

    def truth(self, image: Pixels) -> Pixels:
        return both_ways(image, self.taps)


@dataclass(frozen=True)
class Unsharp:
    """With an amount of 1."""

    blur: Gaussian

    @property
    def reach(self) -> int:
        return self.blur.reach

    def truth(self, image: Pixels) -> Pixels:
        return 2.0 * image - self.blur.truth(image)


class SobelX:
    reach = 1

    def truth(self, image: Pixels) -> Pixels:
        return slopes(image)[0]


class SobelMagnitude:
    reach = 1

    def truth(self, image: Pixels) -> Pixels:
        return np.asarray(np.hypot(*slopes(image)))


@dataclass(frozen=True)
class Canny:
    """Without a blur. The thresholds are in units of the Euclidean Sobel magnitude."""

    low: int
    high: int
    reach = 200  # Hysteresis has no bound, but few weak edges are longer.

    def truth(self, image: Pixels) -> Pixels:
        across, down = slopes(image)
        magnitude = np.hypot(across, down)
        direction = np.round(np.arctan2(down, across) / (np.pi / 4)) % 4
        is_ridge = np.zeros(magnitude.shape, bool)
        for index, (x, y) in enumerate([(1, 0), (1, 1), (0, 1), (-1, 1)]):
            before, after = np.roll(magnitude, (y, x), (0, 1)), np.roll(magnitude, (-y, -x), (0, 1))
            is_ridge |= (direction == index) & (magnitude > before) & (magnitude >= after)
        weak, edges = is_ridge & (magnitude > self.low), is_ridge & (magnitude > self.high)
        while ((grown := dilated(edges) & weak) != edges).any():
            edges = grown
        return np.asarray(edges * 255.0)


def dilated(mask: Pixels) -> Pixels:
    """By one pixel in each of the eight directions."""
    padded = np.pad(mask, ((1, 1), (1, 1), (0, 0)))
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return np.asarray(rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:])


def windows_of(image: Pixels, reach: int) -> Pixels:
    """With the axes (y, x, channel, row, column)."""
    padded = np.pad(image, ((reach, reach), (reach, reach), (0, 0)), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2, axis=(0, 1))


def squared_distances(reach: int) -> Pixels:
    at = np.arange(-reach, reach + 1)
    return np.asarray(at**2 + at[:, None] ** 2)


@dataclass(frozen=True)
class Median:
    reach: int

    def truth(self, image: Pixels) -> Pixels:
        return np.array([np.median(row, axis=(2, 3)) for row in windows_of(image, self.reach)], np.float64)


@dataclass(frozen=True)
class Extreme:
    """Erosion or dilation by a square or a disk."""

    reach: int
    is_disk: bool = False
    dilates: bool = False

    @property
    def footprint(self) -> Pixels:
        return np.asarray((squared_distances(self.reach) <= self.reach**2) | (not self.is_disk), np.uint8)

    def truth(self, image: Pixels) -> Pixels:
        pick, cells = np.max if self.dilates else np.min, self.footprint > 0
        return np.array([pick(row[..., cells], axis=2) for row in windows_of(image, self.reach)], np.float64)


@dataclass(frozen=True)
class Bilateral:
    sigma: float
    range: float
    reach: int

    def truth(self, image: Pixels) -> Pixels:
        windows, squares = windows_of(image.astype(np.float64), self.reach), squared_distances(self.reach)
        difference = np.abs(windows - image[..., None, None]).sum(axis=2, keepdims=True)
        weights = np.exp(-0.5 * (squares / self.sigma**2 + (difference / self.range) ** 2)) * (squares <= self.reach**2)
        return np.asarray((weights * windows).sum(axis=(3, 4)) / weights.sum(axis=(3, 4)))


@dataclass(frozen=True)
class Derivative:
    """The first along x."""

    smooth: Gaussian

    @property
    def reach(self) -> int:
        return self.smooth.reach

    @property
    def taps(self) -> Pixels:
        return np.asarray(self.smooth.taps * np.arange(-self.reach, self.reach + 1) / self.smooth.sigma**2)

    def truth(self, image: Pixels) -> Pixels:
        return correlate(correlate(image, self.taps[None, :]), self.smooth.taps[:, None])


@dataclass(frozen=True)
class Resize:
    """Both sides times `scale`, with a filter that widens when it shrinks. Its truth is that of a whole image."""

    filter: str  # "lanczos", "linear" or "box".
    scale: Fraction
    reach = 0

    def length(self, of: int) -> int:
        return int(of * self.scale + Fraction(1, 2))

    def along_rows(self, image: Pixels) -> Pixels:
        step = len(image) / self.length(len(image))
        rows = []
        for centre in (np.arange(self.length(len(image))) + 0.5) * step:
            first, end = max(int(centre - 3 * step) - 3, 0), min(int(centre + 3 * step) + 4, len(image))
            away = (np.arange(first, end) + 0.5 - centre) / max(step, 1)
            weights = {
                "lanczos": np.sinc(away) * np.sinc(away / 3) * (abs(away) < 3),
                "linear": np.maximum(1 - abs(away), 0),
                "box": 1.0 * ((away > -0.5) & (away <= 0.5)),
            }[self.filter]
            rows.append(np.tensordot(weights / weights.sum(), image[first:end], 1))
        return np.array(rows)

    def truth(self, image: Pixels) -> Pixels:
        return self.along_rows(np.ascontiguousarray(self.along_rows(image).swapaxes(0, 1))).swapaxes(0, 1)


Linear = Dense | Gaussian | Box | Unsharp | SobelX | SobelMagnitude | Derivative | Resize
Step = Linear | Canny | Median | Extreme | Bilateral
