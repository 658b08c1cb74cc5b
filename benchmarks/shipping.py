"""Measures a library that is shipped: its size, a tiny call, its stack, and a sigma given at run time.

Give the program `halation` to use; the default is the one in build/.
"""

import ctypes
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pictures import Pixels, noise
from timing import median_ms, print_header, print_row

HALATION = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).resolve().parent.parent / "build/bin/halation"
TINY_CALLER = """#include <stdio.h>
#include <time.h>
#include "f.h"
static uint8_t in[64] = {255}, out[64];
int main(void) {
    double least = 1e9;
    for (int round = 0; round < 200; ++round) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int call = 0; call < 2000; ++call) if (f(in, 8, out, 8, 8, 8) != 0 || out[0] == 0) return 1;
        clock_gettime(CLOCK_MONOTONIC, &end);
        const double each = ((end.tv_sec - start.tv_sec) * 1e9 + end.tv_nsec - start.tv_nsec) / 2000;
        least = each < least ? each : least;
    }
    printf("%.0f", least);
}
"""
# The filter runs on a thread whose stack is painted first.
STACK_CALLER = """#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include "f.h"
static _Alignas(4096) char stack[1 << 22], in[1 << 22], out[1 << 24], *top;
static void* run(void* status) {
    top = __builtin_frame_address(0);
    *(int*)status = f_with(&(halation_call){.threads = 1}, (void*)in, 4096, (void*)out, 16384, 1000, 1000);
    return NULL;
}
int main(void) {
    pthread_attr_t attributes;
    pthread_t thread;
    int status = 1;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, memset(stack, 'x', sizeof stack), sizeof stack);
    pthread_create(&thread, &attributes, run, &status);
    pthread_join(thread, NULL);
    printf("%td", (top - stack - (ptrdiff_t)strspn(stack, "x")) / 1024);
    return status;
}
"""
STACK_CHAINS = ["blur --sigma 2", "median --size 7", "resize --scale 0.4", "convolve -k disk:12", "edges"]
# The stage, the top of the range, the samples and their channels.
SIGMAS = [
    ("blur", 1, "u8", 1),
    ("blur", 2, "u8", 3),
    ("blur", 5, "u8", 3),
    ("blur", 8, "u8", 3),
    ("blur", 10, "u8", 1),
    ("blur", 20, "u8", 3),
    ("blur", 2, "u8", 4),
    ("blur", 2, "u16", 1),
    ("blur", 1, "f32", 1),
    ("blur", 4, "f32", 1),
    ("sharpen", 2, "u8", 3),
]
LINK = ["cc", "-O2", "-s", "main.c", "libf.a", "-lpthread", "-ldl", "-lm"]
DTYPES = {"u8": "uint8", "u16": "uint16", "f32": "float32"}


def compile_filter(text: str, name: str, folder: Path, *flags: str) -> None:
    subprocess.run([HALATION, "compile", text, "--name", name, "--out-dir", folder, *flags], check=True)


def print_sizes(folder: Path) -> None:
    print_header("A blur of grey u8", "Program, bytes", "8x8 pixels, ns")
    (folder / "main.c").write_text(TINY_CALLER)
    for backend in ("cpu", "avx2", "avx512"):
        for sigma in (1, 2):
            compile_filter(f"blur --sigma {sigma}", "f", folder, "--channels=1", f"--backend={backend}")
            subprocess.run(LINK, cwd=folder, check=True)
            time = subprocess.run(folder / "a.out", capture_output=True, text=True).stdout
            print_row(f"`{backend}`, sigma {sigma}", str((folder / "a.out").stat().st_size), time or "not run")


def print_stacks(folder: Path) -> None:
    print_header("RGB u8, 1000x1000", "Stack, KiB")
    (folder / "main.c").write_text(STACK_CALLER)
    for chain in STACK_CHAINS:
        compile_filter(chain, "f", folder)
        subprocess.run(LINK, cwd=folder, check=True)
        print_row(f"`{chain}`", subprocess.check_output(folder / "a.out", text=True))


def caller_of(folder: Path, name: str, image: Pixels, out: Pixels, *params: float) -> Callable[[], object]:
    function = getattr(ctypes.CDLL(str(folder / f"lib{name}.so")), name)
    rows = [
        part for each in (image, out) for part in (ctypes.c_void_p(each.ctypes.data), ctypes.c_ssize_t(each.strides[0]))
    ]
    arguments = *rows, image.shape[1], image.shape[0], *map(ctypes.c_float, params)
    assert function(*arguments) == 0
    return lambda: function(*arguments)


def print_sigmas(folder: Path) -> None:
    backend = "avx512" if "avx512vl" in Path("/proc/cpuinfo").read_text() else "avx2"
    print_header(f"1920x1080, `{backend}`, one thread, from sigma 0.5", "Constant, ms", "At run time", "Ratio")
    ratios = []
    for index, (stage, top, samples, channels) in enumerate(SIGMAS):
        flags = "--shared", f"--backend={backend}", f"--input={samples}", f"--type={samples}", f"--channels={channels}"
        compile_filter(f"{stage} --sigma {top}", f"fixed{index}", folder, *flags)
        compile_filter(f"param s = 1 within 0.5..{top}\nout = in | {stage} --sigma $s", f"free{index}", folder, *flags)
        image = noise(1920, 1080, channels, DTYPES[samples])
        expected, out = np.empty_like(image), np.empty_like(image)
        callers = {
            "fixed": caller_of(folder, f"fixed{index}", image, expected),
            "free": caller_of(folder, f"free{index}", image, out, top),
        }
        np.testing.assert_allclose(out, expected, rtol=1e-5, atol=0 if samples == "f32" else 1)
        fixed, free = median_ms(callers).values()
        ratios.append(free / fixed)
        print_row(f"`{stage}` up to {top}, {samples}x{channels}", f"{fixed:.3g}", f"{free:.3g}", f"{ratios[-1]:.2f}")
    print_row("Geometric mean", "", "", f"{math.prod(ratios) ** (1 / len(ratios)):.2f}")


def main() -> None:
    os.environ["HL_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as name:
        print_sizes(Path(name))
        print_stacks(Path(name))
        print_sigmas(Path(name))


if __name__ == "__main__":
    main()
