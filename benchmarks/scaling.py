"""Times how the cost grows with the kernel, and falls with threads. Needs only NumPy. Times are in milliseconds."""

import os

import numpy as np
from binding import halation
from pictures import noise
from steps import kernel_text, random_kernel
from timing import median_ms, print_header, print_row


def dense(side: int) -> str:
    return f"convolve -k {kernel_text(random_kernel(side))}"


def main() -> None:
    image = noise(3840, 2160, 3, "uint8")
    out = np.empty_like(image)
    print_header("3840x2160 RGB u8, one thread", "Smaller", "Larger", "Ratio")
    for name, chains in {
        "box 31 and 301": ("blur --box 31", "blur --box 301"),
        "sigma 10 and 100": ("blur --sigma 10", "blur --sigma 100"),
        "dense 31x31 and 127x127": (dense(31), dense(127)),
    }.items():
        smaller, larger = median_ms({chain: halation(chain, image, out) for chain in chains}).values()
        print_row(name, f"{smaller:.3g}", f"{larger:.3g}", f"{larger / smaller:.2f}")

    print_header("Dense kernels around the switch to the frequency domain", *map(str, sides := range(16, 26)))
    for dtype in ("uint8", "float32"):
        samples = noise(3840, 2160, 3, dtype)
        result = np.empty_like(samples)
        times = median_ms({str(side): halation(dense(side), samples, result) for side in sides}, rounds=3)
        print_row(dtype, *(f"{time:.0f}" for time in times.values()))

    counts = [1 << power for power in range(len(os.sched_getaffinity(0)).bit_length())]
    print_header("Threads", *map(str, counts), "Gain")
    for name, chain in {
        "dense 3x3": dense(3),
        "dense 15x15": dense(15),
        "dense 31x31": dense(31),
        "sigma 2": "blur --sigma 2",
        "sigma 10": "blur --sigma 10",
        "box 31": "blur --box 31",
    }.items():
        each = list(median_ms({str(n): halation(chain, image, out, threads=n) for n in counts}).values())
        print_row(name, *(f"{time:.3g}" for time in each), f"{each[0] / each[-1]:.1f}")


if __name__ == "__main__":
    main()
