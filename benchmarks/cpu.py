"""Times Halation, IPP, OpenCV, libvips, DIPlib and a copy in turn, checks every result, and prints Markdown tables."""

import argparse
import os
import re
from functools import partial
from pathlib import Path

import numpy as np
from binding import halation, has_backend
from cases import CPU_GROUPS, Case
from contest import Entry, Table, add_common_flags, add_rival_flags, chosen
from pictures import Pixels
from rivals import CPU_RIVALS, Rival, installed, take


def our_entry(case: Case, image: Pixels, backend: str, threads: int) -> Entry:
    out = np.zeros(case.output_shape(image), case.output_dtype)
    return Entry(backend, "", halation(case.chain, image, out, backend, threads), partial(take, out), is_ours=True)


def run_table(
    group: str,
    cases: list[Case],
    size: tuple[int, int],
    threads: int,
    rivals: dict[str, Rival],
    arguments: argparse.Namespace,
) -> Table:
    # IPP has no threads of its own.
    rivals = {name: rival for name, rival in rivals.items() if threads == 1 or name != "IPP"}
    title = f"{group.capitalize()}, {size[0]}x{size[1]}, threads: {threads}"
    table = Table(title, arguments.backends, list(rivals), arguments)
    for case in cases:
        image = case.image(*size)
        entries = [our_entry(case, image, backend, threads) for backend in arguments.backends]
        entries += [entry for rival in rivals.values() for entry in rival.entries(case, image, threads)]
        out = np.ones(image.shape, case.output_dtype)
        table.add(case, image, entries, {"copy": partial(np.copyto, out, out.copy())})
    table.finish()
    return table


def draw(leads: dict[str, float], caption: str, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 1.2 + 0.24 * len(leads)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(leads), list(leads.values()), color="#d9652b")
    axes.bar_label(bars, fmt="%.1fx", padding=3)
    axes.axvline(1, color="#333333", linewidth=1)
    axes.invert_yaxis()
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel(caption)
    figure.savefig(path, dpi=100)


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return model[1] if model else os.uname().machine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_flags(parser, "3840x2160")
    add_rival_flags(parser, CPU_RIVALS)
    parser.add_argument("--backends", nargs="+", choices=["cpu", "avx2", "avx512"], help="the last one takes the lead")
    parser.add_argument("--threads", type=int, nargs="+", help="default: 1, and all processors")
    parser.add_argument("--no-small", action="store_true", help="leave out the 64x64 tables")
    parser.add_argument("--chart", type=Path, help="draw the leads of the first thread count into this PNG")
    arguments = parser.parse_args()
    available = [name for name in ("avx2", "avx512") if has_backend(name)] or ["cpu"]
    arguments.backends = arguments.backends or (available[-1:] if arguments.quick else available)
    thread_counts = arguments.threads or ([1] if arguments.quick else sorted({1, len(os.sched_getaffinity(0))}))
    groups = chosen(CPU_GROUPS, lambda case: case.name, arguments.case)

    print(
        f"{processor()}. Times are in ms; in brackets is the largest error, or for Canny the percentage of stray edges."
    )
    rivals = installed(arguments.rivals)
    runs = [(arguments.size, threads) for threads in thread_counts]
    runs += [] if arguments.quick or arguments.no_small else [((64, 64), 1)]
    tables = [run_table(group, cases, *run, rivals, arguments) for run in runs for group, cases in groups.items()]
    if arguments.chart:
        leads = [table.leads[arguments.backends[-1]] for table in tables[: len(groups)]]
        caption = "Speed over the fastest of {}\n{}x{}, threads: {}"
        caption = caption.format(", ".join(tables[0].rivals), *arguments.size, thread_counts[0])
        draw({name: lead for each in leads for name, lead in each.items()}, caption, arguments.chart)
    return 1 if any(table.faults for table in tables) else 0


if __name__ == "__main__":
    raise SystemExit(main())
