"""Times halation.torch on a CUDA device, beside torchvision, Kornia and the formula under torch.compile.

Each time runs from the call until the result is complete, and includes allocating it. Results are checked against the
formula in float64, and the exit status is 1 if any of ours is wrong.
"""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import kornia
import torch
import torch.nn.functional as functional
import torchvision.transforms.v2.functional as vision
from halation.torch import Filter
from timing import figure, median_ms, print_header, print_row
from torch import Tensor

Function = Callable[..., Tensor]
PROGRAMS = Path(__file__).resolve().parent.parent / "examples" / "programs"
HARRIS = """
gx = in | gradient --component x --per-channel
gy = in | gradient --component y --per-channel
xx = gx * gx | blur --sigma 1 --radius 3
yy = gy * gy | blur --sigma 1 --radius 3
xy = gx * gy | blur --sigma 1 --radius 3
corners = xx * yy - xy * xy - 0.04 * (xx + yy)^2
"""


def shifted(batch: Tensor, across: int, down: int, mode: str = "reflect") -> list[Tensor]:
    """The cells of a window, row by row."""
    padded, (height, width) = functional.pad(batch, (across, across, down, down), mode), batch.shape[-2:]
    return [padded[..., y : y + height, x : x + width] for y in range(2 * down + 1) for x in range(2 * across + 1)]


def separable(batch: Tensor, row: list[float], column: list[float]) -> Tensor:
    for taps, cells in ((column, (0, len(column) // 2)), (row, (len(row) // 2, 0))):
        first, *rest = (tap * each for tap, each in zip(taps, shifted(batch, *cells), strict=True) if tap)
        batch = sum(rest, first)
    return batch


def gaussian(batch: Tensor, sigma: float, radius: int) -> Tensor:
    bells = [2.718281828459045 ** (-0.5 * (x / sigma) ** 2) for x in range(-radius, radius + 1)]
    taps = [each / sum(bells) for each in bells]
    return separable(batch, taps, taps)


def slopes(batch: Tensor) -> tuple[Tensor, Tensor]:
    return separable(batch, [-1, 0, 1], [1, 2, 1]), separable(batch, [1, 2, 1], [-1, 0, 1])


def median(batch: Tensor) -> Tensor:
    return torch.stack(shifted(batch, 2, 2)).median(0).values


def dilation(batch: Tensor) -> Tensor:
    for cells in ((0, 7), (7, 0)):
        batch, *rest = shifted(batch, *cells, "replicate")
        for each in rest:
            batch = torch.maximum(batch, each)
    return batch


def poolings(batch: Tensor) -> Tensor:
    return functional.max_pool2d(functional.max_pool2d(batch, (15, 1), 1, (7, 0)), (1, 15), 1, (0, 7))


def bilateral(batch: Tensor) -> Tensor:
    sums, weights = torch.zeros_like(batch), torch.zeros_like(batch[:, :1])
    for cell, each in enumerate(shifted(batch, 4, 4)):
        if (square := (cell % 9 - 4) ** 2 + (cell // 9 - 4) ** 2) <= 16:
            weight = torch.exp(-square / 8 - 0.5 * ((each - batch).abs().sum(1, keepdim=True) / 0.3) ** 2)
            sums, weights = sums + weight * each, weights + weight
    return sums / weights


def cubic(batch: Tensor) -> Tensor:
    return functional.interpolate(batch, (384, 384), mode="bicubic", antialias=True)


def harris(batch: Tensor) -> Tensor:
    gx, gy = slopes(batch)
    xx, yy, xy = (gaussian(each, 1, 3) for each in (gx * gx, gy * gy, gx * gy))
    return xx * yy - xy * xy - 0.04 * (xx + yy) ** 2


def ssim(a: Tensor, b: Tensor) -> Tensor:
    ma, mb, aa, bb, ab = (gaussian(each, 1.5, 5) for each in (a, b, a * a, b * b, a * b))
    spread, joint = aa - ma * ma + bb - mb * mb, ab - ma * mb
    return (2 * ma * mb + 1e-4) * (2 * joint + 9e-4) / ((ma * ma + mb * mb + 1e-4) * (spread + 9e-4))


def gradient_of_loss(similarity: Function, a: Tensor, b: Tensor) -> Tensor:
    a = a.detach().requires_grad_()
    return torch.autograd.grad(1 - similarity(a, b=b).mean(), a)[0]


class Case(NamedTuple):
    text: str
    formula: Function
    # Their borders, scales and windows may differ a little, so their results are not compared.
    peers: dict[str, Function]
    # A sort is no formula that the compiler fuses.
    compiles: bool = True


CASES = {
    "Gaussian 2": Case(
        "blur --sigma 2",
        partial(gaussian, sigma=2, radius=8),
        {
            "torchvision": partial(vision.gaussian_blur, kernel_size=17, sigma=2),
            "Kornia": partial(kornia.filters.gaussian_blur2d, kernel_size=17, sigma=(2, 2)),
        },
    ),
    "Sobel magnitude": Case(
        "gradient --per-channel", lambda batch: torch.hypot(*slopes(batch)), {"Kornia": kornia.filters.sobel}
    ),
    "Median 5": Case("median --size 5", median, {"Kornia": partial(kornia.filters.median_blur, kernel_size=5)}, False),
    "Dilate 15": Case(
        "dilate --size 15",
        dilation,
        {"two poolings": poolings, "Kornia": lambda batch: kornia.morphology.dilation(batch, batch.new_ones(15, 15))},
    ),
    "Bilateral, radius 4": Case(
        "bilateral --sigma 2 --range 0.3",
        bilateral,
        {"Kornia": partial(kornia.filters.bilateral_blur, kernel_size=9, sigma_color=0.3, sigma_space=(2, 2))},
    ),
    "Cubic to 384x384": Case("resize --width 384 --height 384 --filter cubic", cubic, {"interpolate": cubic}, False),
    "Harris": Case(HARRIS, harris, {"Kornia": kornia.feature.harris_response}),
    "SSIM and its gradient": Case(
        (PROGRAMS / "ssim.txt").read_text(), ssim, {"Kornia": lambda a, b: kornia.metrics.ssim(a, b, 11)}
    ),
}


def complete(call: Callable[[], Tensor]) -> None:
    call()
    torch.cuda.synchronize()


def extra_batches(call: Callable[[], Tensor], batch: Tensor) -> float:
    """The most memory that it holds beyond its inputs and its result."""
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    return (lambda result: torch.cuda.max_memory_allocated() - before - result.nbytes)(call()) / batch.nbytes


def compare(pattern: str, shape: list[int], has_peers: bool) -> bool:
    print_header("Case", "Halation", "Batches held", "Without jit", "Fastest peer", "Its time", "Batches held", "Lead")
    batch, other = torch.rand(2, *shape, device="cuda")
    leads, is_right = [], True
    for title, case in CASES.items():
        if not re.search(pattern, title):
            continue
        is_loss, is_program = case.formula is ssim, " = " in case.text
        ours: dict[str, Function] = {"Halation": Filter(case.text, jit=is_program), "prebuilt": Filter(case.text)}
        compiled = {"compiled": torch.compile(case.formula)} if case.compiles else {}
        peers = case.peers | compiled if has_peers else {"copy": lambda a, b=None: a.clone()}
        run = (lambda each, a, b: gradient_of_loss(each, a, b)) if is_loss else (lambda each, a, b: each(a))
        truth = run(case.formula, batch[-1:].double(), other[-1:].double()) / (len(batch) if is_loss else 1)
        for name, each in ours.items():
            if (error := float((run(each, batch, other)[-1:] - truth).abs().max() / truth.abs().max())) > 1e-4:
                print(f"{title}: {name} is WRONG, by {error:.2g} of the largest sample")
                is_right = False
        calls = {name: partial(run, each, batch, other) for name, each in (ours | peers).items()}
        times = median_ms({name: partial(complete, call) for name, call in calls.items()}, 5)
        best = min(peers, key=times.__getitem__)
        leads.append(times[best] / times["Halation"])
        held = [f"{extra_batches(calls[name], batch):.2f}" for name in ("Halation", best)]
        without_jit = figure(times["prebuilt"]) if is_program else ""
        print_row(
            title,
            figure(times["Halation"]),
            held[0],
            without_jit,
            best,
            figure(times[best]),
            held[1],
            figure(leads[-1]),
        )
    print_row("**Geometric mean**", *[""] * 6, f"**{figure(statistics.geometric_mean(leads))}**")
    return is_right


def overheads() -> None:
    print_header("A call on 1x3x32x32", "Microseconds on the host")
    small, sigmas = torch.rand(1, 3, 32, 32, device="cuda"), torch.ones(1, device="cuda")
    calls = {text: partial(Filter(text), small) for text in ("blur --sigma 2", "median --size 3 | blur --sigma 2")}
    calls["a sigma for each image"] = partial(
        Filter("param s = 1 within 0..2\nout = in | blur --sigma $s"), small, s=sigmas
    )
    for title, call in calls.items():
        times = []
        for _ in range(31):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(50):
                call()
            times.append((time.perf_counter() - start) / 50)
        print_row(title, figure(1e6 * statistics.median(times)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", default="", help="a regular expression")
    parser.add_argument("--shape", type=int, nargs=4, default=[16, 3, 1024, 1024])
    parser.add_argument("--no-peers", action="store_true", help="beside a copy only")
    arguments = parser.parse_args()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, Kornia {kornia.__version__}. Times are in ms.")
    is_right = compare(arguments.case, arguments.shape, not arguments.no_peers)
    overheads()
    return 0 if is_right else 1


if __name__ == "__main__":
    raise SystemExit(main())
