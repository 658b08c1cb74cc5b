"""Times the example programs, which have no schedule, beside libraries and Halide's hand schedules. In milliseconds.

Every result is compared with the peer's, and a wrong one stops the run.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from binding import HALATION, Resident, halation, has_backend, library
from opencl_copy import OpenClCopies
from peers.halide_applications import Applications
from peers.halide_library import HandScheduled
from peers.halide_schedules import PATCH_SIGMA, Stencils
from pictures import Pixels, noise, noisy_photograph
from timing import Call, figure, median_ms, print_header, print_row

PROGRAMS = Path(__file__).parent.parent / "examples" / "programs"


def text_of(name: str, **params: float) -> str:
    text = (PROGRAMS / f"{name}.txt").read_text()
    for param, value in params.items():
        text = re.sub(rf"(?m)^param {param} = .*", f"param {param} = {value}", text)
    return text


def check(name: str, result: Pixels, expected: Pixels, margin: int, tolerance: float) -> None:
    """The peers have other borders, and their own shortcuts. All but a thousandth of the interior must be near."""
    inner = (slice(margin, -margin or None),) * 2
    error = np.percentile(np.abs(result[inner].astype(np.float32) - expected[inner]), 99.9)
    if not error <= tolerance:
        raise SystemExit(f"{name} is wrong, by {error}.")


def rotation(image: Pixels, out: Pixels) -> Call:
    import cv2

    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), 10, 1)
    return partial(cv2.warpAffine, image, matrix, (width, height), dst=out)


def pyramid_level(image: Pixels, out: Pixels) -> Call:
    import cv2

    return partial(cv2.pyrDown, image, dst=out)


def curve(image: Pixels, out: Pixels) -> Call:
    import cv2

    return partial(cv2.LUT, image, np.round(255 * (np.arange(256) / 255) ** (1 / 2.2)).astype(np.uint8), dst=out)


def otsu(image: Pixels, out: Pixels) -> Call:
    import cv2

    return partial(cv2.threshold, image, 0, 255, cv2.THRESH_OTSU, dst=out)


def nonlocal_means(image: Pixels, out: Pixels) -> Call:
    import cv2

    return partial(cv2.fastNlMeansDenoising, image, out, 30 / 3**0.5, 7, 7)


def total_variation(image: Pixels, out: Pixels) -> Call:
    from skimage.restoration import denoise_tv_chambolle

    return lambda: np.copyto(out[..., 0], denoise_tv_chambolle(image[..., 0], 0.08, eps=0, max_num_iter=50))  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Job:
    title: str
    peer_name: str
    peer: Callable[[Pixels, Pixels], Call]
    size: tuple[int, int, int] = (3840, 2160, 3)
    dtype: str = "uint8"
    tolerance: float = 1


JOBS = [
    Job("RGB rotation by 10 degrees", "`cv2.warpAffine`", rotation),
    Job("RGB level of a pyramid", "`cv2.pyrDown`", pyramid_level, tolerance=0),
    Job("RGB tone curve", "`cv2.LUT`", curve, tolerance=0),
    Job("Otsu's threshold", "`cv2.threshold`", otsu, (3840, 2160, 1), tolerance=0),
    Job("720p RGB non-local means", "`cv2.fastNlMeansDenoising`", nonlocal_means, (1280, 720, 3)),
    Job("720p f32 total variation", "scikit-image", total_variation, (1280, 720, 1), "float32", 1e-4),
]


def print_mean(speed_ups: list[float], columns_before: int) -> None:
    print_row(
        "**Geometric mean**", *[""] * columns_before, f"**{figure(statistics.geometric_mean(speed_ups))}**", "", ""
    )


def beside_libraries(cases: str, backend: str) -> None:
    import cv2

    cv2.setNumThreads(1)
    print_header("u8 at 3840x2160, one thread", "Peer", "Its time", "`--jit`", "Speed-up", "By default", "x `--jit`")
    speed_ups = []
    for job in (each for each in JOBS if re.search(cases, each.peer.__name__)):
        name, image = job.peer.__name__, noisy_photograph(*job.size, job.dtype)
        out = np.zeros_like(image[::2, ::2] if name == "pyramid_level" else image, order="C")
        theirs = np.zeros_like(out)
        calls = {str(jit): halation(text_of(name, weight=0.08), image, out, backend, jit=jit) for jit in (True, False)}
        (peer := job.peer(image, theirs))()
        for call in calls.values():
            out.fill(0)
            call()
            check(name, out, theirs, 8, job.tolerance)
        fused, prebuilt, other = median_ms(calls | {"peer": peer}, 9).values()
        speed_ups.append(other / fused)
        print_row(job.title, job.peer_name, *map(figure, (other, fused, other / fused, prebuilt, prebuilt / fused)))
    if speed_ups:
        print_mean(speed_ups, 3)


# For each example: its title, channels and type, and the margin and the tolerance of its check.
APPLICATIONS = {
    "local_laplacian": ("Local Laplacian, RGB u8", 3, "uint8", 512, 1),
    "bilateral_grid": ("Bilateral grid, grey u8", 1, "uint8", 32, 1),
    "fill": ("Pyramid interpolation, RGBA f32", 4, "float32", 256, 1e-4),
    "equalise": ("Histogram equalisation, RGB u8", 3, "uint8", 0, 1),
    "nonlocal_means": ("Non-local means, RGB f32", 3, "float32", 16, 1e-4),
}


def beside_schedules(cases: str, backend: str) -> None:
    backend = backend if backend != "auto" else "avx512" if has_backend("avx512") else "avx2"
    where = library.device_name().decode() if backend == "opencl" else "one thread"
    if backend == "opencl":
        os.environ["HL_OCL_PLATFORM_NAME"] = OpenClCopies(where).platform_name
    print_header(f"1536x2560, {where}", "By hand", "Planar", "`--jit`", "Speed-up", "By default", "x `--jit`")
    speed_ups = []
    for name, (title, channels, dtype, margin, tolerance) in APPLICATIONS.items():
        if not re.search(cases, name):
            continue
        image = (noise if dtype == "float32" else noisy_photograph)(1536, 2560, channels, dtype)
        text = text_of(name, h=PATCH_SIGMA, opaque=1)
        outs = [np.zeros((2560, 1536, min(channels, 3)), dtype) for _ in range(2)]
        writer = Stencils if name == "nonlocal_means" else Applications
        by_hand = [HandScheduled(writer, name, backend, image, outs[0], is_planar) for is_planar in (False, True)]
        if backend == "opencl":
            residents = [Resident(text, image, dtype, jit, outs[0].shape) for jit in (True, False)]
            ours: list[Call] = [each.run for each in residents]
        else:
            ours = [halation(text, image, out, backend, jit=jit) for out, jit in zip(outs, (True, False), strict=True)]
        calls = {str(place): call for place, call in enumerate([*(each.run for each in by_hand), *ours])}
        interleaved, planar, fused, prebuilt = median_ms(calls, 3 if name == "nonlocal_means" else 9).values()
        for out in [each.result() for each in residents] if backend == "opencl" else outs:
            for each in by_hand:
                check(name, out, each.result(), margin, tolerance)
        speed_ups.append(min(interleaved, planar) / fused)
        print_row(title, *map(figure, (interleaved, planar, fused, speed_ups[-1], prebuilt, prebuilt / fused)))
    if speed_ups:
        print_mean(speed_ups, 3)


def build_times(cases: str, backend: str) -> None:
    print_header("`compile` for one backend", "Seconds")
    for path in sorted(each for each in PROGRAMS.glob("*.txt") if re.search(cases, each.stem)):
        text = path.read_text()
        channels = (
            4 if "RGBA" in text else 1 if re.search("grey\\b.*\\.$|Bayer mosaic|NV12", text.splitlines()[0]) else 3
        )
        further = [f"--with={name}=u8x{2 if name == 'chroma' else 1}" for name in re.findall(r"(?m)^input (\w+)", text)]
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            flags = ["--channels", str(channels), "--backend", "avx2" if backend == "auto" else backend, *further]
            subprocess.run(
                [HALATION, "compile", f"@{path}", "--name", "timed", "--out-dir", folder, *flags], check=True
            )
            print_row(path.stem, figure(time.perf_counter() - start))


def main() -> None:
    tables = {"libraries": beside_libraries, "schedules": beside_schedules, "builds": build_times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=list(tables), default=list(tables))
    parser.add_argument("--case", default="", help="only the examples whose names match")
    parser.add_argument("--backend", choices=["auto", "avx2", "avx512", "opencl"], default="auto")
    arguments = parser.parse_args()
    for name in arguments.tables:
        if name != "libraries" or arguments.backend != "opencl":
            tables[name](arguments.case, arguments.backend)


if __name__ == "__main__":
    main()
