"""Times Halation, its peers and a copy in turn, checks every result, and prints Markdown tables."""

import argparse
import os
import re
from functools import partial
from pathlib import Path

import numpy as np
from binding import halation, has_backend
from cases import CPU_GROUPS, Case
from contest import Entry, Table, add_common_flags, add_peer_flags, chosen, print_overall_mean
from halation import Pipeline
from peers import CPU_PEERS, Peer, installed, take
from pictures import Pixels
from timing import Call


def our_entry(case: Case, image: Pixels, backend: str, threads: int) -> Entry:
    out = np.zeros(case.output_shape(image), case.output_dtype)
    call: Call
    if case.frame:
        call = partial(Pipeline(case.chain, backend=backend, threads=threads), image, out=out)
    else:
        call = halation(case.chain, image, out, backend, threads)
    return Entry(backend, "", call, partial(take, out), is_ours=True)


def run_table(
    group: str,
    cases: list[Case],
    size: tuple[int, int],
    threads: int,
    peers: dict[str, Peer],
    arguments: argparse.Namespace,
) -> Table:
    # IPP has no threads of its own.
    peers = {name: peer for name, peer in peers.items() if threads == 1 or name != "IPP"}
    title = group.capitalize() + ("" if cases[0].frame else ", {}x{}".format(*size)) + f", threads: {threads}"
    table = Table(title, arguments.backends, list(peers), arguments)
    for case in cases:
        image = case.image(*size)
        entries = [our_entry(case, image, backend, threads) for backend in arguments.backends]
        entries += [entry for peer in peers.values() for entry in peer.entries(case, image, threads)]
        out = np.ones(max(image.shape, case.output_shape(image)), case.output_dtype)
        table.add(case, image, entries, {"copy": partial(np.copyto, out, out.copy())})
    table.finish()
    return table


def processor() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M)
    return model[1] if model else os.uname().machine


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_flags(parser, "3840x2160")
    add_peer_flags(parser, CPU_PEERS)
    parser.add_argument(
        "--backends", nargs="+", choices=["cpu", "avx2", "avx512"], help="the last one gives the speed-up"
    )
    parser.add_argument("--threads", type=int, nargs="+", help="default: 1, and all processors")
    parser.add_argument("--no-small", action="store_true", help="leave out the 64x64 tables")
    arguments = parser.parse_args()
    available = [name for name in ("avx2", "avx512") if has_backend(name)] or ["cpu"]
    arguments.backends = arguments.backends or (available[-1:] if arguments.quick else available)
    thread_counts = arguments.threads or ([1] if arguments.quick else sorted({1, len(os.sched_getaffinity(0))}))
    groups = chosen(CPU_GROUPS, lambda case: case.name, arguments.case)

    print(
        f"{processor()}. Times are in ms; in brackets is the largest error, or for Canny the percentage of stray edges."
    )
    peers = installed(arguments.peers)
    runs = [(arguments.size, threads) for threads in thread_counts]
    runs += [] if arguments.quick or arguments.no_small else [((64, 64), 1)]
    tables = []
    for run in runs:
        tables += [run_table(group, cases, *run, peers, arguments) for group, cases in groups.items()]
        print_overall_mean(tables[-len(groups) :])
    return 1 if any(table.faults for table in tables) else 0


if __name__ == "__main__":
    raise SystemExit(main())
