"""Times Halation, OpenCV, libvips and a copy in one run, and prints Markdown tables. Times are in milliseconds."""

import argparse
import os
import statistics
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pyvips
from cases import CASES, Case, Pixels
from timing import Call, halation, has_backend, median_ms, noise, print_header, print_row

PEERS = ["OpenCV", "libvips"]
OURS = [name for name in ("avx2", "avx512") if has_backend(name)] or ["cpu"]
VIPS_FORMATS = {"uint8": "uchar", "uint16": "ushort", "float32": "float"}
CHECKED_ROWS = 48
WIDEST_RADIUS = 30


def vips_image(array: Pixels) -> pyvips.Image:
    height, width, channels = array.shape
    return pyvips.Image.new_from_memory(array.data, width, height, channels, VIPS_FORMATS[array.dtype.name])


def calls_for(case: Case, image: Pixels, out: Pixels, threads: int) -> dict[str, Call]:
    cv2.setNumThreads(threads)
    pyvips.concurrency_set(threads)
    calls = {name: halation(case.chain + " --border clamp", image, out, name, threads) for name in OURS}
    calls["OpenCV"] = partial(case.opencv, image, out)
    if libvips := case.libvips:
        calls["libvips"] = lambda: libvips(vips_image(image)).write(vips_image(out))
    return calls


def largest_errors(case: Case, calls: dict[str, Call], image: Pixels, out: Pixels) -> dict[str, float]:
    """Over the top rows, which have three of the four borders. A perfectly rounded integer is within 0.5."""
    truth = case.truth(image[: CHECKED_ROWS + WIDEST_RADIUS])[:CHECKED_ROWS]
    errors = {}
    for name, call in calls.items():
        out.fill(0)
        call()
        errors[name] = float(np.abs(out[:CHECKED_ROWS] - truth).max())
    return errors


def lead(times: dict[str, float], ours: str = OURS[-1]) -> float:
    return min(times[peer] for peer in PEERS if peer in times) / times[ours]


def table(cases: list[Case], width: int, height: int, threads: int) -> dict[str, dict[str, float]]:
    tools = OURS + PEERS
    print_header(f"{width}x{height}, threads: {threads}", *tools, "Lead", "x copy", "GMAC/s")
    results = {}
    for case in cases:
        image = noise(width, height, case.channels, case.dtype)
        out = np.empty(image.shape, case.output_dtype or case.dtype)
        calls = calls_for(case, image, out, threads)
        errors = largest_errors(case, calls, image, out)
        times = results[case.name] = median_ms({**calls, "copy": partial(np.copyto, out, out.copy())})
        ours = times[OURS[-1]]
        print_row(
            case.name,
            *(f"{times[tool]:.3g} ({errors[tool]:.2g})" if tool in times else "" for tool in tools),
            f"{lead(times):.2f}",
            f"{ours / times['copy']:.1f}",
            f"{case.multiply_adds * image.size / ours / 1e6:.0f}" if case.multiply_adds else "",
        )
    leads = (f"{name} {statistics.geometric_mean(lead(t, name) for t in results.values()):.2f}" for name in OURS)
    print(f"\nGeometric mean of the lead: {', '.join(leads)}.")
    return results


def draw(results: dict[str, dict[str, float]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(results), [lead(times) for times in results.values()], color="#d9652b")
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.axvline(1, color="#333333", linewidth=1)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed over the faster of OpenCV and libvips\n3840x2160, one thread")
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", default="", help="only the cases with this in their name")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--no-small", action="store_true", help="leave out the 64x64 table")
    parser.add_argument("--chart", type=Path, help="draw the one-thread results into this PNG")
    arguments = parser.parse_args()
    cases = [case for case in CASES if arguments.case in case.name]
    pyvips.cache_set_max(0)
    print(f"OpenCV {cv2.__version__}, libvips {'.'.join(str(pyvips.version(part)) for part in range(3))}.")
    print("In brackets: the largest error against float64.")
    for threads in arguments.threads:
        results = table(cases, 3840, 2160, threads)
        if threads == 1 and arguments.chart:
            draw(results, arguments.chart)
    if not arguments.no_small:
        table(cases, 64, 64, 1)


if __name__ == "__main__":
    main()
