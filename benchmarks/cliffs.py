"""Times requests that may fall onto a slow method beside a neighbour that does like work, on one thread."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from binding import halation
from contest import add_common_flags, chosen
from pictures import noise
from steps import kernel_text, random_kernel
from timing import Call, figure, median_ms, print_header, print_row

Request = Callable[[int, int], Call]


@dataclass(frozen=True)
class Cliff:
    name: str
    request: Request
    neighbour_name: str
    neighbour: Request


def filtering(chain: str, channels: int = 3, dtype: str = "uint8") -> Request:
    def prepare(width: int, height: int) -> Call:
        image = noise(width, height, channels, dtype).copy()
        image[..., 3:] = 255
        return halation(chain, image, np.empty_like(image))

    return prepare


def thumbnails(chain: str, with_planning: bool) -> Request:
    """Fifty small pictures. Each has its own size, so that no plan serves two."""

    def prepare(_width: int, _height: int) -> Call:
        images = [noise(160 + extra, 120, 3, "uint8") for extra in range(50)]
        pairs = [(image, np.empty_like(image)) for image in images]
        if with_planning:
            return lambda: [halation(chain, *pair)() for pair in pairs]
        calls = [halation(chain, *pair) for pair in pairs]
        return lambda: [call() for call in calls]

    return prepare


def shaped(chain: str, width: int, height: int, to: tuple[int, int] | None = None, channels: int = 1) -> Request:
    """On bytes of a size of its own. `to` is the output's width and height."""

    def prepare(_width: int, _height: int) -> Call:
        image = noise(width, height, channels, "uint8")
        return halation(chain, image, np.empty((*reversed(to or (width, height)), channels), np.uint8))

    return prepare


def resizing(width: int, height: int, to: tuple[int, int]) -> Request:
    return shaped("resize --width {} --height {}".format(*to), width, height, to)


def deconvolving(iterations: int, calls: int) -> Request:
    """With planning, on an image that has gaps."""

    def prepare(_width: int, _height: int) -> Call:
        image = noise(256, 256, 1, "float32").copy()
        image[::7, ::5] = np.nan
        chain = f"deconvolve -k gaussian:1 --nodata nan --iterations {iterations}"
        return lambda: [halation(chain, image, np.empty_like(image))() for _ in range(calls)]

    return prepare


def dense_63(gain: float) -> Request:
    return filtering(f"convolve -k {kernel_text(gain * random_kernel(63))}", 1, "uint16")


WIDE = "blur --sigma 100"
MILLION = 1_000_000
CLIFFS = [
    Cliff("opaque RGBA u8 disk 100", filtering("convolve -k disk:100", 4), "RGB", filtering("convolve -k disk:100")),
    Cliff("RGB u16 Gaussian 500", filtering("blur --sigma 500", 3, "uint16"), "u8", filtering("blur --sigma 500")),
    Cliff("RGB u8 Gaussian 100, linear light", filtering(f"{WIDE} --linear"), "the blur", filtering(WIDE)),
    Cliff("RGB u8 unsharp 100", filtering("sharpen --sigma 100"), "the blur", filtering(WIDE)),
    Cliff(
        "RGB u8 Gaussian 100, sharpen kernel", filtering(f"{WIDE} | convolve -k sharpen"), "the blur", filtering(WIDE)
    ),
    Cliff("grey u16 dense 63x63, gain 16", dense_63(16), "gain 1", dense_63(1)),
    Cliff("RGB u8 box 301", filtering("blur --box 301"), "box 31", filtering("blur --box 31")),
    Cliff("grey u8 erode 201", filtering("erode --size 201", 1), "erode 15", filtering("erode --size 15", 1)),
    Cliff(
        "grey u16 median 101",
        filtering("median --size 101", 1, "uint16"),
        "median 15",
        filtering("median --size 15", 1, "uint16"),
    ),
    *(
        Cliff(f"50 thumbnails, Gaussian {sigma}", thumbnails(chain, True), "planned before", thumbnails(chain, False))
        for sigma, chain in [(20, "blur --sigma 20"), (100, WIDE)]
    ),
    *(
        Cliff(f"3x1000000 `{chain}`", shaped(chain, 3, MILLION), "its transpose", shaped(chain, MILLION, 3))
        for chain in ["blur --sigma 2", "blur --box 31", "median --size 3", "erode --size 51", "gradient"]
    ),
    Cliff("1000000x3 to 1x1", resizing(MILLION, 3, (1, 1)), "to half", resizing(MILLION, 3, (MILLION // 2, 2))),
    Cliff(
        "1000000x3 to 3x1000000",
        resizing(MILLION, 3, (3, MILLION)),
        "the way back",
        resizing(3, MILLION, (MILLION, 3)),
    ),
    Cliff("`deconvolve --nodata`, 200 iterations", deconvolving(200, 1), "10 times 20", deconvolving(20, 10)),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_flags(parser, "3840x2160")
    arguments = parser.parse_args()
    cliffs = chosen({"cliff": CLIFFS}, lambda cliff: cliff.name, arguments.case)["cliff"]
    print_header("{}x{}, one thread".format(*arguments.size), "ms", "Neighbour", "ms", "Ratio")
    for cliff in cliffs:
        calls = {"request": cliff.request(*arguments.size), "neighbour": cliff.neighbour(*arguments.size)}
        request, neighbour = median_ms(calls, 1 if arguments.quick else 3).values()
        print_row(cliff.name, figure(request), cliff.neighbour_name, figure(neighbour), f"{request / neighbour:.1f}")


if __name__ == "__main__":
    main()
