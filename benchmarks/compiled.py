"""Times libraries from `halation compile` beside the prebuilt filters, on one thread. Times are in milliseconds."""

import ctypes
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from binding import HALATION, halation, pointer
from pictures import noise
from steps import kernel_text, random_kernel
from timing import median_ms, print_header, print_row

WIDTH, HEIGHT = 3840, 2160
# The name, the chain, its input's channels, and its output's type.
CHAINS = [
    ("`blur --sigma 2 | gradient`, grey", "blur --sigma 2 | gradient", 1, "float32"),
    ("`blur --sigma 2 | gradient`, RGB", "blur --sigma 2 | gradient", 3, "float32"),
    ("`gradient`, grey", "gradient", 1, "float32"),
    ("`convolve -k sharpen`, RGB", "convolve -k sharpen", 3, "uint8"),
    *((f"dense {n}x{n}, RGB", f"convolve -k {kernel_text(random_kernel(n))}", 3, "uint8") for n in (3, 5, 15)),
    ("`blur --sigma 2`, RGB", "blur --sigma 2", 3, "uint8"),
    ("`blur --box 31`, RGB", "blur --box 31", 3, "uint8"),
]


def build(chain: str, channels: int, folder: Path) -> tuple[ctypes.CDLL, float, int]:
    """Returns the library, the seconds that it took, and the bytes that it adds to a stripped program."""
    run = partial(subprocess.run, cwd=folder, check=True)
    start = time.perf_counter()
    run([HALATION, "compile", chain, "--name", "filter", "--out-dir", ".", "--channels", str(channels)])
    seconds = time.perf_counter() - start
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    link = ["-u", "filter", "libfilter.a", "-lpthread", "-ldl", "-lm"]
    run(["cc", "-s", "main.c", "-o", "without"])
    run(["cc", "-s", "main.c", "-o", "with", *link])
    run(["cc", "-shared", "-o", "filter.so", *link])
    added = (folder / "with").stat().st_size - (folder / "without").stat().st_size
    return ctypes.CDLL(str(folder / "filter.so")), seconds, added


def main() -> None:
    os.environ["HL_NUM_THREADS"] = "1"
    print_header(f"{WIDTH}x{HEIGHT} u8", "Prebuilt", "Compiled", "Gain", "Seconds to compile", "KB added")
    for name, chain, channels, dtype in CHAINS:
        image = noise(WIDTH, HEIGHT, channels, "uint8")
        out = np.empty((HEIGHT, WIDTH, 1 if dtype == "float32" else channels), dtype)
        with tempfile.TemporaryDirectory() as folder:
            library, seconds, added = build(chain, channels, Path(folder))
        strides = ctypes.c_ssize_t(image.strides[0]), ctypes.c_ssize_t(out.strides[0])
        call = partial(library.filter, pointer(image), strides[0], pointer(out), strides[1], WIDTH, HEIGHT)
        prebuilt, compiled = median_ms({"prebuilt": halation(chain, image, out), "compiled": call}, 15).values()
        expected = np.zeros_like(out)
        halation(chain, image, expected)()
        out.fill(0)
        call()
        np.testing.assert_allclose(out, expected, atol=0.01)
        print_row(
            name, f"{prebuilt:.3g}", f"{compiled:.3g}", f"{prebuilt / compiled:.2f}", f"{seconds:.1f}", added // 1000
        )


if __name__ == "__main__":
    main()
