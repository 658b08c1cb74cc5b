"""Times programs, prebuilt and fused, beside what people would use otherwise. Times are in milliseconds.

Every result is compared with the peer's, and a wrong one stops the run.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numba
import numpy as np
from binding import HALATION, Resident, halation, has_backend, library
from opencl_copy import OpenClCopies
from peers import halide_schedules
from peers.halide_library import HandScheduled
from pictures import Pixels, noise
from timing import Call, figure, median_ms, print_header, print_row

HARRIS = """
gx = in | gradient --component x
gy = in | gradient --component y
xx = gx * gx | blur --box 3
yy = gy * gy | blur --box 3
xy = gx * gy | blur --box 3
corners = xx * yy - xy * xy - 0.04 * (xx + yy)^2
"""
DEVIATION = "deviation = sqrt(max((in^2 | blur --box 15) - (in | blur --box 15)^2, 0))"
DIFFUSION = """
border clamp
out = in + 0.1 * sum(i = -1..1, j = -1..1, (in(x + i, y + j) - in) / (1 + (in(x + i, y + j) - in)^2))
"""
LUMA = "grey = 0.299 * in(x, y, 0) + 0.587 * in(x, y, 1) + 0.114 * in(x, y, 2)"
HARRIS_BY_STAGES = (
    LUMA
    + """
gx = grey | gradient --component x
gy = grey | gradient --component y
xx = gx * gx | {0}
yy = gy * gy | {0}
xy = gx * gy | {0}
corners = (xx * yy - xy * xy - 0.04 * (xx + yy)^2) * ({1} / 12^4)
"""
)
# What `halide_schedules` computes, by its names.
APPLICATIONS = {
    "harris": f"""{LUMA}
gx = sum(j = -1..1, (2 - abs(j)) * (grey(x + 1, y + j) - grey(x - 1, y + j))) / 12
gy = sum(i = -1..1, (2 - abs(i)) * (grey(x + i, y + 1) - grey(x + i, y - 1))) / 12
xx = sum(i = -1..1, j = -1..1, gx(x + i, y + j)^2)
yy = sum(i = -1..1, j = -1..1, gy(x + i, y + j)^2)
xy = sum(i = -1..1, j = -1..1, gx(x + i, y + j) * gy(x + i, y + j))
corners = xx * yy - xy * xy - 0.04 * (xx + yy)^2
""",
    "harris, by `convolve`": HARRIS_BY_STAGES.format("convolve -k 1,1,1;1,1,1;1,1,1", 1),
    "harris, by `blur --box 3`": HARRIS_BY_STAGES.format("blur --box 3", 81),
    "unsharp": f"""{LUMA}
soft = grey | blur --sigma {halide_schedules.SIGMA} --radius 3 --border clamp
out = (2 * grey - soft) / grey * in
""",
    "nonlocal_means": "border clamp\nout = sum({0}, {1} * in(x + i, y + j)) / sum({0}, {1})".format(
        "i = -3..3, j = -3..3",
        "exp((sum(k = 0..2, (in(x, y, k) - in(x + i, y + j, k))^2) | blur --box 7 --border clamp)"
        f" * (-1 / {halide_schedules.PATCH_SIGMA}^2))",
    ),
}


def opencv_harris(image: Pixels, out: Pixels) -> Call:
    return partial(cv2.cornerHarris, image, 3, 3, 0.04, dst=out)


def opencv_deviation(image: Pixels, out: Pixels) -> Call:
    mean, squares = np.empty_like(out), np.empty_like(out)

    def call() -> None:
        cv2.blur(image, (15, 15), dst=mean)
        cv2.multiply(image, image, dst=squares)
        cv2.blur(squares, (15, 15), dst=out)
        cv2.multiply(mean, mean, dst=mean)
        cv2.subtract(out, mean, dst=out)
        cv2.sqrt(out, dst=out)

    return call


def diffuse(image: Pixels, out: Pixels) -> None:
    """The interior only, in f32 throughout, so that Numba vectorises it."""
    for y in range(image.shape[0] - 2):
        for x in range(image.shape[1] - 2):
            centre, flow = image[y + 1, x + 1], np.float32(0)
            for j in range(3):
                for i in range(3):
                    step = image[y + j, x + i] - centre
                    flow += step / (np.float32(1) + step * step)
            out[y + 1, x + 1] = centre + np.float32(0.1) * flow


def numba_diffusion(image: Pixels, out: Pixels) -> Call:
    return partial(numba.njit(fastmath=True, error_model="numpy")(diffuse), image[..., 0], out[..., 0])


def numpy_line(image: Pixels, out: Pixels) -> Call:
    return lambda: np.add(np.multiply(image, 2, out=out), 1, out=out)


@dataclass(frozen=True)
class Program:
    name: str
    text: str
    dtype: str
    peer_name: str
    peer: Callable[[Pixels, Pixels], Call]
    unit: float = 1  # Turns the peer's numbers into ours.


PROGRAMS = [
    Program("Harris, u8", HARRIS, "uint8", "`cv2.cornerHarris`", opencv_harris, (4 * 255) ** 4),
    Program("Deviation in 15x15, f32", DEVIATION, "float32", "six OpenCV calls", opencv_deviation),
    Program("Diffusion step, f32", DIFFUSION, "float32", "Numba with `fastmath`", numba_diffusion),
    Program("`out = 2 * in + 1`, f32", "out = 2 * in + 1", "float32", "NumPy", numpy_line),
]


def check_interior(result: Pixels, expected: Pixels) -> None:
    inner = (slice(16, -16),) * 2
    if not np.abs(result - expected)[inner].max() <= 1e-4 * np.abs(expected[inner]).max():
        raise SystemExit("This result is wrong.")


def beside_peers(backend: str) -> None:
    cv2.setNumThreads(1)
    print_header(
        "3840x2160, one thread", "Peer", "Its time", "Prebuilt", "Speed-up", "`--jit`", "Speed-up", "Gain of fusing"
    )
    for program in PROGRAMS:
        image = noise(3840, 2160, 1, program.dtype)
        out, theirs = np.zeros(image.shape, np.float32), np.zeros(image.shape, np.float32)
        peer = program.peer(image, theirs)
        calls = {str(jit): halation(program.text, image, out, backend, jit=jit) for jit in (False, True)}
        peer()
        for call in calls.values():
            out.fill(0)
            call()
            check_interior(out, theirs * np.float32(program.unit))
        prebuilt, fused, other = median_ms(calls | {"peer": peer}, 15).values()
        figures = other, prebuilt, other / prebuilt, fused, other / fused, prebuilt / fused
        print_row(program.name, program.peer_name, *map(figure, figures))


def beside_schedules(on_gpu: bool = False) -> None:
    backend = "opencl" if on_gpu else "avx512" if has_backend("avx512") else "avx2"
    where = library.device_name().decode() if on_gpu else "one thread"
    if on_gpu:
        os.environ["HL_OCL_PLATFORM_NAME"] = OpenClCopies(where).platform_name
    print_header(f"1536x2560 RGB f32, {where}", "`--jit`", "By hand", "Speed-up", "By hand, planar", "Speed-up")
    image = noise(1536, 2560, 3, "float32")
    for title, text in APPLICATIONS.items():
        name = title.split(",")[0]
        if on_gpu and name == "unsharp":
            continue
        out = np.zeros((2560, 1536, 1 if name == "harris" else 3), np.float32)
        resident = Resident(text, image, "float32", jit=True, output_shape=out.shape) if on_gpu else None
        margin = halide_schedules.MARGIN * (name == "harris")
        by_hand = [
            HandScheduled(halide_schedules.Stencils, name, backend, image, out, each, margin) for each in (False, True)
        ]
        calls = {
            "ours": resident.run if resident else halation(text, image, out, jit=True),
            "interleaved": by_hand[0].run,
            "planar": by_hand[1].run,
        }
        ours, interleaved, planar = median_ms(calls, 5 if name == "nonlocal_means" else 25).values()
        for each in by_hand:
            check_interior(resident.result() if resident else out, each.result())
        print_row(title, *map(figure, (ours, interleaved, interleaved / ours, planar, planar / ours)))


def on_device() -> None:
    print_header(f"7680x4320 on {library.device_name().decode()}", "Prebuilt", "`--jit`", "Gain of fusing", "x copy")
    copy_call = OpenClCopies(library.device_name().decode()).call_for(7680 * 4320 * 4)
    for program in PROGRAMS:
        image = noise(7680, 4320, 1, program.dtype)
        expected = np.zeros(image.shape, np.float32)
        halation(program.text, image, expected, threads=0)()
        ways = {str(jit): Resident(program.text, image, "float32", jit) for jit in (False, True)}
        prebuilt, fused, copy = median_ms({name: way.run for name, way in ways.items()} | {"copy": copy_call}).values()
        for way in ways.values():
            check_interior(way.result(), expected)
        print_row(program.name, *map(figure, (prebuilt, fused, prebuilt / fused, prebuilt / copy)))
    beside_schedules(on_gpu=True)


def start_up() -> None:
    def milliseconds(folder: str, *flags: str) -> float:
        start = time.perf_counter()
        command = [str(HALATION), "apply", HARRIS, "in.npy", "out.npy", *flags]
        subprocess.run(command, cwd=folder, env=os.environ | {"HALATION_CACHE": f"{folder}/cache"}, check=True)
        return 1e3 * (time.perf_counter() - start)

    print_header("The whole command, Harris on 64x64", "Time")
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "in.npy"), noise(64, 64, 1, "uint8"))
        print_row("First `--jit`", figure(milliseconds(folder, "--jit")))
        for name, flags in {"Cached `--jit`": ["--jit"], "Prebuilt": []}.items():
            print_row(name, figure(statistics.median(milliseconds(folder, *flags) for _ in range(15))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["peers", "schedules", "start", "gpu"]
    parser.add_argument("--tables", nargs="+", choices=names, default=names[:-1], help="default: all but gpu")
    parser.add_argument("--backend", choices=["auto", "cpu", "avx2", "avx512"], default="auto", help="for peers")
    arguments = parser.parse_args()
    tables: list[Call] = [partial(beside_peers, arguments.backend), beside_schedules, start_up, on_device]
    for name in arguments.tables:
        tables[names.index(name)]()


if __name__ == "__main__":
    main()
