"""Intel IPP, called directly. Its static libraries come from requirements-ipp.txt, and are linked on first use."""

import ctypes
import subprocess
import sys
from ctypes import byref, c_double, c_float, c_int, c_int64
from functools import partial
from pathlib import Path

import numpy as np
from binding import BUILD, pointer
from cases import Case
from contest import Entry, stepwise_entries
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
    whole_weights,
)
from timing import Call

from peers import Pair, host_buffers, take

# Intel's names and numbers, from ippbase.h and ipptypes.h.
SUFFIXES = {"uint8": "8u", "uint16": "16u", "float32": "32f"}
DATA_TYPES = {"uint8": 1, "uint16": 5, "int16": 7, "float32": 13}
BORDER_REPLICATE, ROUND_NEAR, MASK_3X3, FILTER_SOBEL, NORM_L2 = 1, 1, 33, 2, 4
BILATERAL_GAUSS, DISTANCE_L1, LINEAR, SUPER, LANCZOS = 100, 2, 2, 8, 16

FUNCTIONS = [
    *("ippInit", "ippiGetLibVersion", "ippsMagnitude_16s32f", "ippiCannyBorderGetSize", "ippiCannyBorder_8u_C1R"),
    *("ippiFilterBorderGetSize", "ippiFilterBorderInit_16s", "ippiFilterBorderInit_32f"),
    *("ippiFilterGaussianGetBufferSize", "ippiFilterGaussianInit", "ippiFilterBoxBorderGetBufferSize"),
    *(f"ippiFilterSobel{way}BorderGetBufferSize" for way in ("Horiz", "Vert")),
    *(f"ippiFilterSobel{way}Border_8u16s_C1R" for way in ("Horiz", "NegVert")),
    *(
        f"ippiFilter{kind}Border_{flavour}"
        for kind in ("", "Gaussian", "Box")
        for flavour in (f"{suffix}_C{channels}R" for suffix in SUFFIXES.values() for channels in (1, 3))
    ),
    *(f"ippiFilterMedianBorder{end}" for end in ("GetBufferSize", "_8u_C1R", "_8u_C3R", "_16u_C1R", "_32f_C1R")),
    *(f"ippiFilterMinBorder{end}" for end in ("GetBufferSize", "_8u_C1R")),
    *(
        f"ippi{way}{end}_L"
        for way in ("Erode", "Dilate")
        for end in ("GetBufferSize", "GetSpecSize", "Init", "_8u_C1R", "_8u_C3R")
    ),
    *(f"ippiFilterBilateral{end}" for end in ("GetBufferSize", "Init", "_8u_C3R")),
    *(f"ippiFilterSeparable{end}" for end in ("GetBufferSize", "GetSpecSize", "Init_32f", "_32f_C1R")),
    *(f"ippiResize{end}_8u" for end in ("GetSize", "GetBufferSize", "LinearInit", "SuperInit")),
    *(f"ippiResizeAntialiasing{kind}Init" for kind in ("Lanczos", "Linear")),
    *(f"ippiResize{kind}_8u_C{channels}R" for kind in ("Antialiasing", "Linear", "Super") for channels in (1, 3)),
]


class LibraryVersion(ctypes.Structure):
    _fields_ = [
        ("numbers", c_int * 4),
        ("cpu", ctypes.c_char * 4),
        ("name", ctypes.c_char_p),
        ("text", ctypes.c_char_p),
    ]


class LongPair(ctypes.Structure):
    _fields_ = [("x", c_int64), ("y", c_int64)]


def load() -> ctypes.CDLL:
    module = BUILD / "benchmarks" / "libipp.so"
    archives = [Path(sys.prefix, "lib", f"libipp{part}.a") for part in ("cv", "i", "s", "vm", "core")]
    if all(archive.exists() for archive in archives):
        if not module.exists() or any(
            path.stat().st_mtime > module.stat().st_mtime for path in [Path(__file__), *archives]
        ):
            wanted = [f"-Wl,--require-defined={name}" for name in FUNCTIONS]
            subprocess.run(["cc", "-shared", "-s", "-Wl,-z,noexecstack", "-o", module, *wanted, *archives], check=True)
    elif not module.exists():
        raise ImportError("its libraries are not installed")
    return ctypes.CDLL(str(module))


library = load()
library.ippInit()
library.ippiGetLibVersion.restype = ctypes.POINTER(LibraryVersion)


def version() -> str:
    about = library.ippiGetLibVersion().contents
    return f"{about.text.decode()}, {about.name.decode()}"


def call(name: str, *arguments: object) -> None:
    if (status := getattr(library, name)(*arguments)) < 0:
        raise RuntimeError(f"{name} failed with {status}")


def allocate(size_function: str, count: int, *arguments: object) -> list[ctypes.c_void_p]:
    """Asks a function that ends in `count` size outputs, and allocates those sizes."""
    sizes = [c_int64() if size_function.endswith("_L") else c_int() for _ in range(count)]
    call(size_function, *arguments, *map(byref, sizes))
    return [pointer(np.zeros(size.value + 64, np.uint8)) for size in sizes]


def planes(source: Pixels, target: Pixels) -> tuple[object, ...]:
    """The first arguments of every filter."""
    return pointer(source), source.strides[0], pointer(target), target.strides[0], Pair(*source.shape[1::-1])


def flavour(image: Pixels) -> str:
    return f"{SUFFIXES[image.dtype.name]}_C{image.shape[2]}R"


def dense(weights: Pixels, divisor: list[int], source: Pixels, target: Pixels) -> Call:
    height, width, channels = source.shape
    window, data_type = Pair(*weights.shape), DATA_TYPES[source.dtype.name]
    kernel_type = DATA_TYPES[weights.dtype.name]
    spec, buffer = allocate("ippiFilterBorderGetSize", 2, window, Pair(width, height), data_type, kernel_type, channels)
    initialise = "ippiFilterBorderInit_16s" if divisor else "ippiFilterBorderInit_32f"
    call(initialise, pointer(weights), window, *divisor, data_type, channels, ROUND_NEAR, spec)
    arguments = *planes(source, target), BORDER_REPLICATE, pointer(np.zeros(4)), spec, buffer
    return partial(call, f"ippiFilterBorder_{flavour(source)}", *arguments)


def dense_methods(kernel: Pixels, source: Pixels, target: Pixels) -> dict[str, Call]:
    methods = {"FilterBorder 32f": dense(kernel.astype(np.float32), [], source, target)}
    if source.dtype != np.float32:
        whole = whole_weights(kernel)
        methods["FilterBorder 16s"] = dense(whole.astype(np.int16), [int(whole.sum())], source, target)
    return methods


def sobel(way: str, source: Pixels, target: Pixels) -> Call:
    """Intel names the edges that are found, so "NegVert" is the slope along x."""
    size, types = Pair(*source.shape[1::-1]), (DATA_TYPES["uint8"], DATA_TYPES["int16"])
    (buffer,) = allocate(f"ippiFilterSobel{way.removeprefix('Neg')}BorderGetBufferSize", 1, size, MASK_3X3, *types, 1)
    arguments = *planes(source, target), MASK_3X3, BORDER_REPLICATE, 0, buffer
    return partial(call, f"ippiFilterSobel{way}Border_8u16s_C1R", *arguments)


def by_window(kind: str, side: int, source: Pixels, target: Pixels) -> Call:
    window, channels = Pair(side, side), source.shape[2]
    size, data_type = Pair(*source.shape[1::-1]), DATA_TYPES[source.dtype.name]
    (buffer,) = allocate(f"ippiFilter{kind}BorderGetBufferSize", 1, size, window, data_type, channels)
    value = pointer(np.zeros(4)) if channels > 1 else c_float(0) if source.dtype == np.float32 else 0
    arguments = *planes(source, target), window, BORDER_REPLICATE, value, buffer
    return partial(call, f"ippiFilter{kind}Border_{flavour(source)}", *arguments)


def extreme_methods(step: Extreme, source: Pixels, target: Pixels) -> dict[str, Call]:
    way, footprint = "Dilate" if step.dilates else "Erode", step.footprint
    size, window = LongPair(*source.shape[1::-1]), LongPair(*footprint.shape)
    (spec,) = allocate(f"ippi{way}GetSpecSize_L", 1, size, window)
    (buffer,) = allocate(f"ippi{way}GetBufferSize_L", 1, size, window, DATA_TYPES["uint8"], source.shape[2])
    call(f"ippi{way}Init_L", size, pointer(footprint), window, spec)
    images = pointer(source), c_int64(source.strides[0]), pointer(target), c_int64(target.strides[0]), size
    rest = BORDER_REPLICATE, pointer(np.zeros(1)), spec, buffer
    methods: dict[str, Call] = {way: partial(call, f"ippi{way}_{flavour(source)}_L", *images, *rest)}
    if not step.is_disk and not step.dilates:
        methods["FilterMinBorder"] = by_window("Min", len(footprint), source, target)
    return methods


def bilateral(step: Bilateral, source: Pixels, target: Pixels) -> Call:
    """Its window is a square."""
    size = Pair(*source.shape[1::-1])
    settings = BILATERAL_GAUSS, size, 2 * step.reach + 1, DATA_TYPES["uint8"], 3, DISTANCE_L1
    spec, buffer = allocate("ippiFilterBilateralGetBufferSize", 2, *settings)
    call("ippiFilterBilateralInit", *settings, c_double(step.range**2), c_double(step.sigma**2), spec)
    arguments = *planes(source, target), BORDER_REPLICATE, pointer(np.zeros(4)), spec, buffer
    return partial(call, "ippiFilterBilateral_8u_C3R", *arguments)


def derivative(step: Derivative, source: Pixels, target: Pixels) -> Call:
    size, window, real = Pair(*source.shape[1::-1]), Pair(len(step.taps), len(step.taps)), DATA_TYPES["float32"]
    (spec,) = allocate("ippiFilterSeparableGetSpecSize", 1, window, real, 1)
    (buffer,) = allocate("ippiFilterSeparableGetBufferSize", 1, size, window, real, real, 1)
    taps = (pointer(each.astype(np.float32)) for each in (step.taps, step.smooth.taps))
    call("ippiFilterSeparableInit_32f", *taps, window, real, 1, spec)
    arguments = *planes(source, target), BORDER_REPLICATE, c_float(0), spec, buffer
    return partial(call, "ippiFilterSeparable_32f_C1R", *arguments)


def resize_methods(step: Resize, source: Pixels, target: Pixels) -> dict[str, Call]:
    sizes = Pair(*source.shape[1::-1]), Pair(*target.shape[1::-1])
    widens = step.filter != "box" and step.scale < 1
    name = "Antialiasing" if widens else "Super" if step.filter == "box" else "Linear"
    kind = {"lanczos": LANCZOS, "linear": LINEAR, "box": SUPER}[step.filter]
    spec, scratch = allocate("ippiResizeGetSize_8u", 2, *sizes, kind, int(widens))
    if widens:
        lobes = [3] if kind == LANCZOS else []
        call(f"ippiResizeAntialiasing{step.filter.capitalize()}Init", *sizes, *lobes, spec, scratch)
    else:
        call(f"ippiResize{name}Init_8u", *sizes, spec)
    (buffer,) = allocate("ippiResizeGetBufferSize_8u", 1, spec, sizes[1], source.shape[2])
    border = [] if kind == SUPER else [BORDER_REPLICATE, None]
    arguments = *planes(source, target)[:4], Pair(0, 0), sizes[1], *border, spec, buffer
    return {f"Resize{name}": partial(call, f"ippiResize{name}_{flavour(source)}", *arguments)}


def methods_for(step: Step, source: Pixels, target: Pixels) -> dict[str, Call]:
    height, width, channels = source.shape
    size, side, data_type = Pair(width, height), 2 * step.reach + 1, DATA_TYPES[source.dtype.name]
    unused_border = pointer(np.zeros(4))
    match step:
        case Dense():
            return dense_methods(step.kernel, source, target)
        case Gaussian() if channels != 4:
            spec, buffer = allocate("ippiFilterGaussianGetBufferSize", 2, size, side, data_type, channels)
            sigma = c_float(step.sigma)
            call("ippiFilterGaussianInit", size, side, sigma, BORDER_REPLICATE, data_type, channels, spec, buffer)
            # For one channel the border's value is passed by value.
            value = unused_border if channels > 1 else c_float(0) if source.dtype == np.float32 else 0
            name = f"ippiFilterGaussianBorder_{flavour(source)}"
            return {"FilterGaussianBorder": partial(call, name, *planes(source, target), value, spec, buffer)}
        case Box():
            (buffer,) = allocate("ippiFilterBoxBorderGetBufferSize", 1, size, Pair(side, side), data_type, channels)
            arguments = *planes(source, target), Pair(side, side), BORDER_REPLICATE, unused_border, buffer
            return {"FilterBoxBorder": partial(call, f"ippiFilterBoxBorder_{flavour(source)}", *arguments)}
        case SobelX() if target.dtype == np.int16 and channels == 1:
            return {"FilterSobelNegVertBorder": sobel("NegVert", source, target)}
        case SobelMagnitude():
            across, down = np.empty((2, *source.shape), np.int16)
            magnitude = partial(call, "ippsMagnitude_16s32f", *map(pointer, (across, down, target)), target.size)
            calls: list[Call] = [sobel("NegVert", source, across), sobel("Horiz", source, down), magnitude]
            return {"FilterSobel, Magnitude": lambda: [each() for each in calls]}
        case Canny():
            (buffer,) = allocate("ippiCannyBorderGetSize", 1, size, FILTER_SOBEL, MASK_3X3, data_type)
            settings = FILTER_SOBEL, MASK_3X3, BORDER_REPLICATE, 0, c_float(step.low), c_float(step.high), NORM_L2
            return {"CannyBorder": partial(call, "ippiCannyBorder_8u_C1R", *planes(source, target), *settings, buffer)}
        case Median():
            return {"FilterMedianBorder": by_window("Median", side, source, target)}
        case Extreme():
            return extreme_methods(step, source, target)
        case Bilateral():
            return {"FilterBilateral": bilateral(step, source, target)}
        case Derivative():
            return {"FilterSeparable": derivative(step, source, target)}
        case Resize():
            return resize_methods(step, source, target)
    return {}


def entries(case: Case, image: Pixels, threads: int) -> list[Entry]:
    return stepwise_entries("IPP", case, host_buffers(case, image), methods_for, take)
