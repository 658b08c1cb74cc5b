"""Times a stack of pages beside tifffile with OpenCV, and video frames between two ffmpegs beside cat."""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tifffile
from binding import HALATION
from files import Command, Cost, blur, cost_of
from timing import print_header, print_row

PAGE_BY_PAGE = """
import sys, cv2, tifffile
with tifffile.TiffFile(sys.argv[1]) as stack, tifffile.TiffWriter(sys.argv[2]) as result:
    for page in stack.pages:
        result.write(cv2.GaussianBlur(page.asarray(), (17, 17), 2), contiguous=True)
"""
AS_ONE_ARRAY = """
import sys, cv2, tifffile
from concurrent.futures import ThreadPoolExecutor
stack = tifffile.imread(sys.argv[1])
cv2.setNumThreads(1)
list(ThreadPoolExecutor().map(lambda page: cv2.GaussianBlur(page, (17, 17), 2, page), stack))
tifffile.imwrite(sys.argv[2], stack, photometric="minisblack")
"""


def print_costs(title: str, commands: dict[str, Command], rounds: int) -> None:
    """The commands take turns, and are compared with the first."""
    costs: list[dict[str, Cost]] = [{name: cost_of(each) for name, each in commands.items()} for _ in range(rounds)]
    seconds = {name: statistics.median(each[name].seconds for each in costs) for name in commands}
    print_header(title, "Seconds", "Over the first", "Largest process, MiB")
    for name, time in seconds.items():
        memory = max(each[name].mebibytes for each in costs)
        print_row(name, f"{time:.2f}", f"{time / next(iter(seconds.values())):.2f}", f"{memory:.0f}")


def stack_of(pages: int, folder: Path, rounds: int) -> None:
    source, ours, theirs = folder / "stack.tif", folder / "ours.tif", folder / "theirs.tif"
    noise = np.random.default_rng(0)
    planes = (noise.integers(0, 65536, (512, 512), np.uint16) for _ in range(pages))
    tifffile.imwrite(source, planes, shape=(pages, 512, 512), dtype=np.uint16, imagej=True)
    commands: dict[str, Command] = {
        "Halation": blur(source, ours),
        "tifffile and OpenCV, page by page": [sys.executable, "-c", PAGE_BY_PAGE, source, theirs],
        "tifffile and OpenCV, as one array": [sys.executable, "-c", AS_ONE_ARRAY, source, theirs],
    }
    print_costs(f"{pages} pages of 512x512 u16", commands, rounds)
    for page in (0, pages // 2, pages - 1):
        if np.abs(tifffile.imread(ours, key=page).astype(int) - tifffile.imread(theirs, key=page)).max() > 2:
            sys.exit(f"page {page} is not what OpenCV makes of it")


def video(ffmpeg: str, frames: int, folder: Path, rounds: int) -> None:
    program = f"{shlex.quote(ffmpeg)} -v error -y"
    source, target = (shlex.quote(str(folder / name)) for name in ("in.mp4", "out.mp4"))
    clip = f"-f lavfi -i testsrc2=size=1920x1080:rate=30 -frames:v {frames}"
    subprocess.run(f"{program} {clip} -c:v libx264 {source}", shell=True, check=True)
    middles = {"cat": "cat", "Halation": f"{shlex.quote(str(HALATION))} blur - - --sigma 2 --format ppm"}
    for preset in ("medium", "ultrafast"):
        decode = f"{program} -i {source} -f image2pipe -c:v ppm -"
        encode = f"{program} -f image2pipe -r 30 -i - -c:v libx264 -preset {preset} -pix_fmt yuv420p {target}"
        commands: dict[str, Command] = {
            name: ["bash", "-o", "pipefail", "-c", f"{decode} | {middle} | {encode}"]
            for name, middle in middles.items()
        }
        print_costs(f"{frames} frames of 1080p, x264 {preset}", commands, rounds)
        listing = subprocess.check_output(f"{program} -i {target} -f framecrc -", shell=True, text=True)
        if sum(not line.startswith("#") for line in listing.splitlines()) != frames:
            sys.exit("frames were lost")
    for count in (frames // 10, frames):
        alone = f"{program} -i {source} -frames:v {count} -f image2pipe -c:v ppm - | /usr/bin/time --format %M"
        done = subprocess.run(f"{alone} {middles['Halation']} >/dev/null", shell=True, check=True, capture_output=True)
        print(f"Halation's peak memory over {count} frames: {int(done.stderr.split()[-1]) / 1024:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=2000, help="the stack's; 2000 need 4 GB of disk")
    parser.add_argument("--ffmpeg", help="ffmpeg's program, with libx264; without it no video is timed")
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        stack_of(arguments.pages, Path(folder), arguments.rounds)
        if arguments.ffmpeg:
            video(arguments.ffmpeg, arguments.frames, Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
