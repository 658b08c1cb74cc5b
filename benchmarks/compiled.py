"""Times generated code beside the prebuilt kernels, on one thread, and how long it takes to build.

Times are in milliseconds. Every result is compared with the prebuilt one.
"""

import argparse
import ctypes
import os
import re
import resource
import statistics
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from binding import HALATION, halation, pointer
from pictures import Pixels, noise
from steps import kernel_text, random_kernel
from timing import Call, figure, median_ms, print_header, print_row

WIDTH, HEIGHT = 3840, 2160
TYPE_NAMES = {"uint8": "u8", "uint16": "u16", "float32": "f32"}


def dense(side: int) -> str:
    return f"convolve -k {kernel_text(random_kernel(side))}"


# The chain, and its input's channels and type.
CHAINS = [
    ("convolve -k sharpen", 3, "uint8"),
    *((dense(side), 3, "uint8") for side in (3, 5, 15)),
    (dense(3), 1, "float32"),
    ("blur --sigma 2", 3, "uint8"),
    ("blur --sigma 2", 4, "uint8"),
    ("blur --sigma 3", 1, "uint16"),
    ("blur --box 31", 3, "uint8"),
    ("sharpen --sigma 2", 3, "uint8"),
    ("gradient", 1, "uint8"),
    ("median --size 5", 1, "uint8"),
    ("erode --size 15", 1, "uint8"),
    ("resize --scale 0.4", 3, "uint8"),
    ("blur --sigma 2 | gradient", 1, "uint8"),
    ("blur --sigma 1 | convolve -k sharpen", 3, "uint8"),
    ("median --size 3 | blur --box 5 | gradient", 1, "uint8"),
]
STENCIL = "sum(i = -2..2, j = -2..2, (i + 3) * (j + 3) / 225 * s{}(x + i, y + j))"
LONG_PROGRAMS = {
    "32 stencils": "s0 = in\n" + "".join(f"s{k + 1} = {STENCIL.format(k)}\n" for k in range(32)),
    "250 formulas": "s0 = in\n" + "".join(f"s{k + 1} = sqrt(s{k} * s{k} + {k})\n" for k in range(250)),
    "441 exponentials": "out = sum(i = -10..10, j = -10..10, exp(-(in(x + i, y + j) - in)^2))",
    "49 boxes": "out = sum(i = -3..3, j = -3..3, exp(-((in - in(x + i, y + j))^2 | blur --box 7)) * in(x + i, y + j))",
    "`deconvolve`, 20 iterations": "deconvolve -k gaussian:1",
}


def compile_into(folder: Path, text: str, channels: int, dtype: str, *flags: str) -> None:
    shape = "--channels", str(channels), "--input", TYPE_NAMES[dtype]
    subprocess.run([HALATION, "compile", text, "--name", "filter", "--out-dir", folder, *shape, *flags], check=True)


def compiled(text: str, image: Pixels, out: Pixels, folder: Path) -> Call:
    """Builds the library, unless the folder has it."""
    height, width, channels = image.shape
    if not (folder / "filter.so").exists():
        compile_into(folder, text, channels, image.dtype.name)
        link = ["cc", "-shared", "-s", "-o", "filter.so", "-u", "filter", "libfilter.a", "-lpthread", "-ldl", "-lm"]
        subprocess.run(link, cwd=folder, check=True)
    strides = ctypes.c_ssize_t(image.strides[0]), ctypes.c_ssize_t(out.strides[0])
    function = ctypes.CDLL(str(folder / "filter.so")).filter
    return partial(function, pointer(image), strides[0], pointer(out), strides[1], width, height)


def speed(pattern: str, folder: Path) -> None:
    print_header(f"{WIDTH}x{HEIGHT}", "Prebuilt", "`compile`", "Gain", "`--jit`", "Gain")
    gains = []
    for index, (chain, channels, dtype) in enumerate(CHAINS):
        stage = f"dense {chain.count(';') + 1}" if ";" in chain else f"`{chain}`"
        name = f"{['grey', '', 'RGB', 'RGBA'][channels - 1]} {TYPE_NAMES[dtype]} {stage}"
        if not re.search(pattern, name):
            continue
        image, scale = noise(WIDTH, HEIGHT, channels, dtype), 0.4 if "resize" in chain else 1
        out = np.empty((int(HEIGHT * scale), int(WIDTH * scale), channels), "float32" if "gradient" in chain else dtype)
        calls = {
            "prebuilt": halation(chain, image, out),
            "compile": compiled(chain, image, out, folder / str(index)),
            "jit": halation(chain, image, out, jit=True),
        }
        calls["prebuilt"]()
        expected = out.copy()
        for call in calls.values():
            out.fill(0)
            call()
            np.testing.assert_allclose(out, expected, atol=0.01 if out.dtype.kind == "f" else 1)
        prebuilt, ahead, jit = median_ms(calls, 15).values()
        gains.append((prebuilt / ahead, prebuilt / jit))
        print_row(
            name, figure(prebuilt), figure(ahead), f"{prebuilt / ahead:.2f}", figure(jit), f"{prebuilt / jit:.2f}"
        )
    means = [f"**{statistics.geometric_mean(each):.2f}**" for each in zip(*gains, strict=True)]
    print_row("**Geometric mean**", "", "", means[0], "", means[1])


def build_times(folder: Path) -> None:
    backends = ["avx2", "avx512", "opencl"]
    print_header("Seconds of CPU time for `compile`, grey f32", *(f"`{backend}`" for backend in backends))
    for name, text in LONG_PROGRAMS.items():
        seconds = []
        for backend in backends:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            compile_into(folder / "long", text, 1, "float32", "--backend", backend)
            seconds.append(f"{sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before:.1f}")
        print_row(name, *seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=["speed", "builds"], default=["speed", "builds"])
    parser.add_argument("--case", default="", help="a regular expression")
    parser.add_argument("--libraries", type=Path, help="a folder that keeps them, for a machine without Halide")
    arguments = parser.parse_args()
    os.environ["HL_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as temporary:
        if "speed" in arguments.tables:
            speed(arguments.case, (arguments.libraries or Path(temporary)).resolve())
        if "builds" in arguments.tables:
            build_times(Path(temporary))


if __name__ == "__main__":
    main()
