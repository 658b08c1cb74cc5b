"""Times whole processes from file to file with a Gaussian of sigma 2, beside libvips' command line."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyvips
from binding import HALATION
from timing import print_header, print_row

Command = list[str | Path]


@dataclass(frozen=True)
class Cost:
    seconds: float
    mebibytes: float


def cost_of(command: Command) -> Cost:
    """GNU time starts the command, since a child's peak memory begins as its parent's."""
    start = time.perf_counter()
    done = subprocess.run(["/usr/bin/time", "--format", "%M", *command], check=True, capture_output=True, text=True)
    return Cost(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024)


def blur(source: Path, target: Path, *flags: str) -> Command:
    return [HALATION, "blur", source, target, "--sigma", "2", *flags]


def beside_libvips(photograph: Path, vips: str, folder: Path) -> None:
    pixels = pyvips.Image.new_from_file(str(photograph)).numpy()
    grain = np.random.default_rng(0).standard_normal(pixels.shape, np.float32) * 3
    noisy = pyvips.Image.new_from_array(np.clip(pixels + grain + 0.5, 0, 255).astype(np.uint8))
    print(subprocess.run([vips, "--version"], check=True, capture_output=True, text=True).stdout)
    print_header(f"{noisy.width}x{noisy.height}", "Seconds", "Over Halation's", "File, MiB", "Peak memory, MiB")
    for kind, flags, settings in (("jpg", ["--quality", "85"], ["Q=85"]), ("png", [], ["", "compression=1,filter=up"])):
        source = folder / f"in.{kind}"
        noisy.write_to_file(f"{source}[{settings[0]}]")
        targets = {name: folder / f"out{i}.{kind}" for i, name in enumerate(["Halation", *settings])}
        commands = {"Halation": blur(source, targets["Halation"], *flags)}
        for each in settings:
            commands[each] = [vips, "gaussblur", source, f"{targets[each]}[{each}]", "2", "--min-ampl", "0.011"]
        rounds = [{name: cost_of(command) for name, command in commands.items()} for _ in range(7)]
        seconds = {name: statistics.median(each[name].seconds for each in rounds) for name in commands}
        for name, target in targets.items():
            print_row(
                f"{kind}, {name if name == 'Halation' else 'libvips ' + (name or 'with its defaults')}",
                f"{seconds[name]:.3f}",
                f"{seconds[name] / seconds['Halation']:.2f}",
                f"{target.stat().st_size / 2**20:.2f}",
                f"{max(each[name].mebibytes for each in rounds):.0f}",
            )


def for_the_web(vips: str, folder: Path) -> None:
    """Shrinks the JPEG that `beside_libvips` has left in the folder."""
    source, target = folder / "in.jpg", folder / "small.jpg"
    scale = 1600 / pyvips.Image.new_from_file(str(source)).width
    commands: dict[str, Command] = {
        "Halation, and sharpened": [HALATION, "apply", "resize --width 1600 | sharpen", source, target, "--quality=85"],
        "vips resize": [vips, "resize", source, f"{target}[Q=85]", str(scale)],
    }
    rounds = [{name: cost_of(command) for name, command in commands.items()} for _ in range(7)]
    print_header("To 1600 pixels wide", "Seconds", "Peak memory, MiB")
    for name in commands:
        seconds = statistics.median(each[name].seconds for each in rounds)
        print_row(name, f"{seconds:.3f}", f"{max(each[name].mebibytes for each in rounds):.0f}")


def pattern(width: int, height: int) -> pyvips.Image:
    x, y = pyvips.Image.xyz(width, height).bandsplit()
    return ((x + y).bandjoin([x ^ y, x * y >> 6]) & 255).cast("uchar").copy(interpretation="srgb")


def largest_error_at_end(result: Path, width: int, height: int) -> float:
    """Over the last rows' right end, which lies past sample 2^31 in the larger image."""
    corner = (width - 200, height - 40, 200, 40)
    padded = np.pad(pattern(width, height).crop(*corner).numpy().astype(float), ((0, 6), (0, 6), (0, 0)), "reflect")
    taps = np.exp(-(np.arange(-6, 7) ** 2) / 8)
    for axis in (0, 1):
        padded = np.apply_along_axis(np.convolve, axis, padded, taps / taps.sum(), "valid")
    image = pyvips.Image.new_from_file(str(result), access="sequential")
    return float(np.abs(image.crop(*corner).numpy()[6:, 6:] - padded).max())


def huge_images(folder: Path) -> None:
    print_header("RGB u8", "Seconds", "ns a pixel", "Peak memory, MiB", "Largest error")
    for kind, settings in (("tif", ""), ("png", "compression=1,filter=up")):
        sources = {side: folder / f"{side}.{kind}" for side in (9487, 30000)}
        target = folder / f"out.{kind}"
        costs: dict[int, list[Cost]] = {side: [] for side in sources}
        errors: dict[int, float] = {}
        for side in [*sources] * 3:
            if not sources[side].exists():
                pattern(side, side).write_to_file(f"{sources[side]}[{settings}]")
            os.sync()
            costs[side].append(cost_of(blur(sources[side], target)))
            errors[side] = errors.get(side) or largest_error_at_end(target, side, side)
            target.unlink()
        for side, source in sources.items():
            seconds = statistics.median(cost.seconds for cost in costs[side])
            memory = max(cost.mebibytes for cost in costs[side])
            per_pixel = f"{seconds / side**2 * 1e9:.1f}"
            print_row(f"{kind}, {side}x{side}", f"{seconds:.2f}", per_pixel, f"{memory:.0f}", f"{errors[side]:.2f}")
            source.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photograph", type=Path, help="an RGB image, to which sensor-like noise is added")
    parser.add_argument("--vips", default="vips", help="libvips' program; conda-forge has the current one")
    parser.add_argument("--huge", action="store_true", help="filter 30000x30000 images too; needs 6 GB of disk")
    arguments = parser.parse_args()
    start_up = statistics.median(cost_of([HALATION, "--version"]).seconds for _ in range(50))
    print(f"halation --version: {1e3 * start_up:.1f} ms")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.photograph:
            beside_libvips(arguments.photograph, arguments.vips, Path(folder))
            for_the_web(arguments.vips, Path(folder))
        if arguments.huge:
            huge_images(Path(folder))


if __name__ == "__main__":
    main()
