"""Models the inner loops of compiled filters on a Cortex-A76, with llvm-mca. This is no timing.

QEMU says how often each run of instructions between two branches is executed, and llvm-mca how many cycles it takes
when it is repeated. The table has their products, for the runs that multiply vectors and for all of the call.
Give the programs `halation` to compare; the default is the one in build/.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from steps import kernel_text, random_kernel
from timing import print_header, print_row

WIDTH, HEIGHT = 2048, 64
CASES = {
    "Blur, sigma 1": "blur --sigma 1",
    "Dense 5x5, fractions": f"convolve -k {kernel_text(random_kernel(5))}",
    "Dense 5x5, whole weights": f"convolve -k {kernel_text(np.round(100 * random_kernel(5) / random_kernel(5).max()))}"
    " --normalize",
    "Dense 5x5, small whole weights of both signs": "convolve -k "
    + kernel_text(np.random.default_rng(5).choice([-3.0, -2, -1, 1, 2, 3, 4, 5], (5, 5)))
    + " --divisor 32",
}
CALLER = f"""#include "f.h"
static uint8_t in[{WIDTH * HEIGHT}], out[{WIDTH * HEIGHT}];
int main(void) {{ return f(in, {WIDTH}, out, {WIDTH}, {WIDTH}, {HEIGHT}); }}
"""
BRANCH = re.compile(r"(b|bl|br|blr|ret|b\.\w+|[ct]bn?z)\b")
# These have addresses for operands, or leave the model.
UNMODELLED = re.compile(BRANCH.pattern + r"|adrp?\b|svc|mrs|dc\b|ld\w*\s+\w+, [0-9a-f]+ <")
MULTIPLIES_VECTORS = re.compile(r"(\w*mul\w*|\w*ml[as]\w*|[su]dot)\s+v")


def output_of(*command: str | Path, text: str | None = None) -> str:
    environment = os.environ | {"HL_NUM_THREADS": "1"}
    return subprocess.run(command, input=text, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def cycles_of(instructions: list[str]) -> float:
    turns = 100
    flags = "-mtriple=aarch64", "-mcpu=cortex-a76", f"-iterations={turns}", "-all-views=false", "-summary-view"
    report = output_of("llvm-mca", *flags, text="\n".join(instructions))
    return int(report.split("Total Cycles:")[1].split()[0]) / turns


def executed_runs(program: Path, processor: str) -> list[tuple[list[str], int]]:
    """Each with its count, which is that of one of QEMU's blocks."""
    listing = output_of("aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", program)
    code = {
        int(address, 16): text for address, text in re.findall(r"^ *([0-9a-f]+):\t(.*?)(?:\s*//.*)?$", listing, re.M)
    }
    log = program.with_suffix(".log")
    output_of("qemu-aarch64", "-cpu", processor, "-singlestep", "-d", "exec,nochain", "-D", log, program)
    counts = Counter(int(address, 16) for address in re.findall(r"\[[0-9a-f]+/([0-9a-f]+)/", log.read_text()))
    runs: list[tuple[list[str], int]] = []
    for address in sorted(counts):
        if counts[address - 4] != counts[address] or BRANCH.match(code[address - 4]):
            runs.append(([], counts[address]))
        runs[-1][0].extend([] if UNMODELLED.match(code[address]) else [code[address]])
    # Those that are left out start the program, and add up to nothing.
    return [(run, count) for run, count in runs if len(run) * count >= 500]


def cycles_for_a_sample(halation: str, chain: str, processor: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output_of(halation, "compile", chain, "--name=f", "--channels=1", "--target=arm-64-linux", "--out-dir", folder)
        (folder / "main.c").write_text(CALLER)
        libraries = folder / "libf.a", "-lpthread", "-ldl", "-lm"
        output_of("aarch64-linux-gnu-gcc", "-static", "-w", folder / "main.c", *libraries, "-o", folder / "main")
        runs = executed_runs(folder / "main", processor)
    costs = [
        (any(map(MULTIPLIES_VECTORS.match, run)), cycles_of(run) * count / (WIDTH * HEIGHT)) for run, count in runs
    ]
    return sum(cost for multiplies, cost in costs if multiplies), sum(cost for _, cost in costs)


def main() -> None:
    programs = sys.argv[1:] or [str(Path(__file__).resolve().parent.parent / "build/bin/halation")]
    for program in programs:
        print_header(f"{program}: cycles for each sample", "Products", "All", "Products, without udot", "All")
        for name, chain in CASES.items():
            cycles = [
                *cycles_for_a_sample(program, chain, "cortex-a76"),
                *cycles_for_a_sample(program, chain, "cortex-a72"),
            ]
            print_row(name, *(f"{each:.2f}" for each in cycles))


if __name__ == "__main__":
    main()
