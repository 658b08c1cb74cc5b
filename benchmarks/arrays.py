"""Times the Python package beside scipy.ndimage, and what a call and the import cost. Results are checked."""

import argparse
import functools
import re
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from typing import Any

import halation
import halation.ndimage
import numpy as np
import scipy.ndimage
import scipy.signal
from timing import figure, median_ms, print_header, print_row

VOLUME, IMAGE = (128, 256, 256), (2048, 2048)
CASES: list[tuple[tuple[int, ...], str, str, dict[str, Any]]] = [
    (VOLUME, "f4", "gaussian_filter", {"sigma": 2}),
    (VOLUME, "f4", "gaussian_laplace", {"sigma": 2}),
    (VOLUME, "f4", "uniform_filter", {"size": 9}),
    (VOLUME, "f4", "correlate", {"weights": np.random.default_rng(1).random((3, 3, 3))}),
    (VOLUME, "u2", "median_filter", {"size": 3}),
    (VOLUME, "u2", "maximum_filter", {"size": 7}),
    (IMAGE, "f8", "gaussian_filter", {"sigma": 3}),
    (IMAGE, "f8", "sobel", {}),
    (IMAGE, "f8", "median_filter", {"size": 5}),
    ((64, 64), "f4", "gaussian_filter", {"sigma": 1}),
]
IMPORT = "import time, numpy; start = time.perf_counter(); import halation.ndimage; print(time.perf_counter() - start)"


def compare(pattern: str, backend: str, rounds: int, on_cupy: bool) -> None:
    print_header("Case", "CuPy, ms" if on_cupy else "SciPy, ms", "Halation, ms", "Speed-up")
    speedups = []
    for shape, code, name, options in CASES:
        dtype = np.dtype(code)
        setting = "".join(f" {'x'.join(map(str, np.shape(value))) or value}" for value in options.values())
        title = f"{'x'.join(map(str, shape))} {dtype.kind}{8 * dtype.itemsize} `{name}`{setting}"
        if not re.search(pattern, title):
            continue
        array = (np.random.default_rng(0).random(shape) * 65535).astype(dtype)
        theirs = functools.partial(getattr(scipy.ndimage, name), array, **options)
        ours = functools.partial(getattr(halation.ndimage, name), array, **options, backend=backend)
        expected = theirs()
        if on_cupy:
            from peers.cupy_ndimage import resident_calls

            theirs, ours = resident_calls(name, array, options)
        made = ours().get() if on_cupy else ours()
        if np.abs(made.astype(float) - expected).max() > {"u2": 0, "f4": 1, "f8": 1e-8}[code]:
            sys.exit(f"{title}: the results differ")
        times = median_ms({"theirs": theirs, "ours": ours}, rounds, 0.1)
        speedups.append(times["theirs"] / times["ours"])
        print_row(title, figure(times["theirs"]), figure(times["ours"]), figure(speedups[-1]))
    print_row("**Geometric mean**", "", "", f"**{figure(statistics.geometric_mean(speedups))}**")


def large_kernels(backend: str, rounds: int) -> None:
    """A microscope's point-spread function, beside the peers that transform. They all take the border as 0."""
    from skimage.restoration import richardson_lucy

    print_header("32x256x256 f32, with a 21x31x31 kernel", "Peer, ms", "Halation, ms", "Speed-up")
    random = np.random.default_rng(0)
    volume, kernel = random.random((32, 256, 256), np.float32), random.random((21, 31, 31), np.float32)
    kernel /= kernel.sum()
    deconvolve = functools.partial(halation.deconvolve, axes="zyx", border="constant", backend=backend)
    cases: dict[str, tuple[Callable[[], Any], Callable[[], Any]]] = {
        "`convolve`, beside `scipy.signal.fftconvolve`": (
            lambda: scipy.signal.fftconvolve(volume, kernel, "same"),
            lambda: halation.ndimage.convolve(volume, kernel, mode="constant", backend=backend),
        ),
        "`deconvolve`, 10 iterations, beside scikit-image": (
            functools.partial(richardson_lucy, volume, kernel, 10, clip=False),
            lambda: deconvolve(volume, kernel, iterations=10),
        ),
    }
    # scikit-image starts from a flat estimate and Halation from the image, so the reference does the latter.
    estimate = volume.astype(float)
    for _ in range(10):
        quotient = volume / scipy.signal.fftconvolve(estimate, kernel, "same")
        estimate *= scipy.signal.fftconvolve(quotient, np.flip(kernel), "same")
    references = scipy.signal.fftconvolve(volume.astype(float), kernel, "same"), estimate
    for (title, (theirs, ours)), reference in zip(cases.items(), references, strict=True):
        if np.abs(ours() - reference).max() > 1e-4 * reference.max():
            sys.exit(f"{title}: the result is wrong")
        times = median_ms({"theirs": theirs, "ours": ours}, rounds, 0.1)
        print_row(title, figure(times["theirs"]), figure(times["ours"]), figure(times["theirs"] / times["ours"]))


def overheads() -> None:
    print_header("Cost", "Microseconds")
    tiny, out = np.zeros((2, 4, 4), np.uint8)
    pipeline = halation.Pipeline("blur --box 3")
    calls = {
        "A reused `Pipeline` on 4x4 pixels": lambda: pipeline(tiny),
        "The same with `out`": lambda: pipeline(tiny, out=out),
        "`halation.blur` on them": lambda: halation.blur(tiny, box=3),
    }
    for title, call in calls.items():
        print_row(title, figure(1e3 * statistics.median(timeit.repeat(call, number=1000, repeat=21))))
    seconds = statistics.median(float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(7))
    print_row("`import halation.ndimage`, after NumPy", figure(1e6 * seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", default="", help="a regular expression, or `large` for the large kernels")
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--cupy", action="store_true", help="on CuPy's arrays, beside cupyx.scipy.ndimage")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    halation.set_threads(arguments.threads)
    if arguments.case != "large":
        compare(arguments.case, arguments.backend, arguments.rounds, arguments.cupy)
    if arguments.cupy:
        return
    if arguments.case in ("", "large"):
        large_kernels(arguments.backend, arguments.rounds)
    if not arguments.case:
        overheads()


if __name__ == "__main__":
    main()
