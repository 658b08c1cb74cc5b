"""The cases of the CPU and GPU tables: Halation's chain, and the same request as steps for its peers."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import pictures
from pictures import Pixels
from steps import (
    Bilateral,
    Box,
    Canny,
    Dense,
    Derivative,
    Extreme,
    Gaussian,
    Median,
    Resize,
    SobelMagnitude,
    SobelX,
    Step,
    Unsharp,
    kernel_text,
    random_kernel,
)

CHANNELS = {"grey": 1, "RGB": 3, "RGBA": 4}
DTYPES = {"u8": "uint8", "u16": "uint16", "i16": "int16", "f32": "float32"}


@dataclass(frozen=True)
class Case:
    picture: str  # Channels and type, such as "RGB u8".
    request: str
    stages: list[str]
    steps: list[Step]
    output_type: str = ""  # Where it is not the input's.
    frame: tuple[int, int] | None = None  # A size of its own. Such a case is called through the Python package.

    @property
    def name(self) -> str:
        return ("{}x{} ".format(*self.frame) if self.frame else "") + f"{self.picture} {self.request}"

    @property
    def chain(self) -> str:
        return " | ".join(f"{stage} --border clamp" for stage in self.stages)

    @property
    def input_dtype(self) -> str:
        return DTYPES[self.picture.split()[1]]

    @property
    def output_dtype(self) -> str:
        return DTYPES.get(self.output_type, self.input_dtype)

    @property
    def reach(self) -> int:
        return sum(step.reach for step in self.steps)

    @property
    def finds_edges(self) -> bool:
        return isinstance(self.steps[-1], Canny)

    @property
    def resizes(self) -> bool:
        return isinstance(self.steps[-1], Resize)

    def output_shape(self, image: Pixels) -> tuple[int, ...]:
        last = self.steps[-1]
        return (*map(last.length, image.shape[:2]), image.shape[2]) if isinstance(last, Resize) else image.shape

    def image(self, width: int, height: int) -> Pixels:
        channels = self.picture.split()[0]
        width, height = self.frame or (width, height)
        if self.finds_edges:
            return pictures.photograph(width, height)
        if isinstance(self.steps[-1], Median | Extreme | Bilateral | Resize):
            return pictures.noisy_photograph(width, height, CHANNELS[channels], self.input_dtype)
        if channels == "RGBA":
            return pictures.cut_out(width, height)
        return pictures.noise(width, height, CHANNELS[channels], self.input_dtype)


def dense(picture: str, side: int) -> Case:
    kernel = random_kernel(side)
    return Case(picture, f"dense {side}x{side}", [f"convolve --correlate -k {kernel_text(kernel)}"], [Dense(kernel)])


def gaussian(picture: str, sigma: float) -> Case:
    reach = math.ceil((3 if picture.endswith("u8") else 4) * sigma)
    return Case(picture, f"Gaussian {sigma}", [f"blur --sigma {sigma}"], [Gaussian(sigma, reach)])


def box(picture: str, side: int) -> Case:
    return Case(picture, f"box {side}", [f"blur --box {side}"], [Box(side // 2)])


def disk(picture: str, radius: int) -> Case:
    at = np.arange(-radius, radius + 1)
    inside = at**2 + at[:, None] ** 2 <= radius**2
    return Case(picture, f"disk {radius}", [f"convolve -k disk:{radius}"], [Dense(inside / inside.sum())])


def median(picture: str, side: int) -> Case:
    return Case(picture, f"median {side}", [f"median --size {side}"], [Median(side // 2)])


def erosion(side: int) -> Case:
    return Case("grey u8", f"erode {side}", [f"erode --size {side}"], [Extreme(side // 2)])


def resize(picture: str, kind: str, scale: str) -> Case:
    name = f"{kind.replace('lanczos', 'Lanczos')} to {scale}"
    return Case(picture, name, [f"resize --scale {scale} --filter {kind}"], [Resize(kind, Fraction(scale))])


def frames(picture: str, width: int, height: int) -> list[Case]:
    cases = [
        gaussian(picture, 1),
        box(picture, 5),
        Case(picture, "sharpen kernel", ["convolve -k sharpen"], [SHARPEN]),
        median(picture, 3),
        Case(picture, "dilate 5", ["dilate --size 5"], [Extreme(2, dilates=True)]),
        Case(picture, "Sobel x to i16", ["gradient --component x --per-channel"], [SobelX()], "i16"),
    ]
    return [replace(case, frame=(width, height)) for case in cases]


SHARPEN = Dense(np.array([[0.0, -1, 0], [-1, 5, -1], [0, -1, 0]]))
FIVE_TAPS = Case("RGB u8", "Gaussian 1, radius 2", ["blur --sigma 1 --radius 2"], [Gaussian(1, 2)])
MAGNITUDE = Case("grey u8", "Sobel magnitude", ["gradient"], [SobelMagnitude()], "f32")
UNSHARP = Case("RGB u8", "unsharp 2", ["sharpen --sigma 2"], [Unsharp(Gaussian(2, 6))])
CANNY = Case("grey u8", "Canny", ["edges --sigma 0 --low 40 --high 100"], [Canny(40, 100)])

# Each group has several sizes, types and channel counts, which shows whether speed comes from methods or special cases.
CPU_GROUPS = {
    "convolutions": [
        *(dense("RGB u8", side) for side in (3, 5, 7, 9, 15, 31)),
        dense("grey u8", 3),
        dense("grey u16", 5),
        *(dense("grey f32", side) for side in (3, 7)),
        dense("RGB f32", 5),
        Case("RGB u8", "sharpen kernel", ["convolve -k sharpen"], [SHARPEN]),
        disk("RGB u8", 5),
        Case("RGB u8", "blur, sharpen kernel", ["blur --sigma 1", "convolve -k sharpen"], [Gaussian(1, 3), SHARPEN]),
    ],
    "blurs": [
        FIVE_TAPS,
        *(gaussian("RGB u8", sigma) for sigma in (0.8, 1.5, 2, 5, 10)),
        gaussian("grey u8", 3),
        *(gaussian(picture, 2) for picture in ("RGBA u8", "grey u16", "grey f32")),
        gaussian("RGB u16", 3),
        gaussian("grey f32", 10),
        UNSHARP,
        Case("RGB u8", "bilateral, radius 4", ["bilateral --sigma 2 --range 30"], [Bilateral(2, 30, 4)]),
    ],
    "boxes": [
        *(box("RGB u8", side) for side in (3, 5, 9, 31)),
        box("grey u8", 7),
        *(box(picture, 15) for picture in ("RGB u16", "grey f32")),
    ],
    "edges": [
        Case("grey u8", "Sobel x to i16", ["gradient --component x"], [SobelX()], "i16"),
        Case("grey u8", "Sobel x to f32", ["gradient --component x"], [SobelX()], "f32"),
        MAGNITUDE,
        Case("grey f32", "derivative 2", ["derivative --sigma 2 --order 1,0"], [Derivative(Gaussian(2, 8))]),
        CANNY,
        Case("grey u8", "blur, Canny", ["edges --sigma 1.4 --low 20 --high 50"], [Gaussian(1.4, 5), Canny(20, 50)]),
    ],
    "ranks": [
        *(median("RGB u8", side) for side in (3, 5)),
        *(median("grey u8", side) for side in (7, 15)),
        *(median("grey u16", side) for side in (5, 15)),
        *(median("grey f32", side) for side in (3, 7)),
        *(erosion(side) for side in (3, 15, 51)),
        Case("grey u8", "open, disk 10", ["open --radius 10"], [Extreme(10, True), Extreme(10, True, dilates=True)]),
    ],
    "resizes": [
        resize(picture, *request.split())
        for picture in ("RGB u8", "grey u8")
        for request in ("lanczos 5/12", "lanczos 1/8", "linear 5/12", "box 1/2", "box 1/4", "linear 3/2")
    ],
    "frames": [*frames("RGB u8", 224, 224), *frames("grey u8", 640, 480)],
}

GPU_GROUPS = {
    "convolutions": [
        *(dense("RGB u8", side) for side in (3, 5, 7, 15, 31)),
        *(dense("grey f32", side) for side in (3, 7)),
    ],
    "blurs": [
        FIVE_TAPS,
        *(gaussian(picture, 2) for picture in ("RGB u8", "grey u8", "RGBA u8", "grey u16", "grey f32")),
        *(gaussian(picture, 10) for picture in ("RGB u8", "grey f32")),
        UNSHARP,
    ],
    "boxes": [box("RGB u8", side) for side in (3, 31)],
    "edges": [MAGNITUDE, CANNY],
    "ranks": [
        *(median("grey u8", side) for side in (3, 5, 7, 15, 31)),
        median("grey u16", 7),
        median("grey f32", 5),
        *(erosion(side) for side in (3, 15, 51)),
    ],
}
