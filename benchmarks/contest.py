"""Runs the tools against each other on one case, and prints the tables that the CPU and the GPU have in common."""

import argparse
import itertools
import re
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from accuracy import allowed_error, error_of, patches_of
from cases import Case
from pictures import Pixels
from steps import Step
from timing import Call, figure, median_ms, print_header, print_row

Buffer = TypeVar("Buffer")
Named = TypeVar("Named")


@dataclass(frozen=True)
class Entry:
    """One way in which a tool can do a case, with its plans made and its memory allocated."""

    tool: str
    method: str
    call: Call
    result: Callable[[], Pixels]
    is_ours: bool = False
    slack: float = 1  # Multiplies the allowed error, for a method that is known to use other weights.


@dataclass(frozen=True)
class Score:
    entry: Entry
    ms: float
    error: float
    is_right: bool

    def __str__(self) -> str:
        return f"{figure(self.ms)} ({self.error:.2g}{'' if self.is_right else ', WRONG'})"


def stepwise_entries(
    tool: str,
    case: Case,
    buffers: Sequence[Buffer],
    methods_for: Callable[[Step, Buffer, Buffer], Mapping[str, Call]],
    fetch: Callable[[Buffer], Pixels],
    finish: Call = lambda: None,
) -> list[Entry]:
    """For a tool that goes from buffer to buffer: an entry for each choice of a method for every step.

    `fetch` returns a buffer's pixels and clears it, since the entries share the buffers.
    """

    def in_turn(calls: Iterable[Call]) -> Call:
        return lambda: [call() for call in calls]

    methods = [methods_for(step, buffers[at], buffers[at + 1]).items() for at, step in enumerate(case.steps)]
    return [
        Entry(
            tool,
            " + ".join(name for name, _ in choice),
            in_turn([*(call for _, call in choice), finish]),
            lambda: fetch(buffers[-1]),
        )
        for choice in itertools.product(*methods)
    ]


def add_common_flags(parser: argparse.ArgumentParser, size: str) -> None:
    def parse_size(text: str) -> tuple[int, int]:
        width, height = text.split("x")
        return int(width), int(height)

    parser.add_argument("--case", nargs="+", default=[""], help="only groups and cases that match one of these regexes")
    parser.add_argument("--size", type=parse_size, default=size, metavar="WxH", help=f"default: {size}")
    parser.add_argument("--quick", action="store_true", help="fewer rounds, and only the first kind of table")


def add_peer_flags(parser: argparse.ArgumentParser, peers: Iterable[str]) -> None:
    names = list(peers)
    parser.add_argument("--peers", nargs="*", choices=names, default=names, help="default: all that are installed")
    parser.add_argument("--methods", action="store_true", help="list each of a peer's methods, not just its fastest")


def chosen(
    groups: Mapping[str, list[Named]], name_of: Callable[[Named], str], patterns: list[str]
) -> dict[str, list[Named]]:
    found = {
        group: [each for each in members if any(re.search(p, f"{group} {name_of(each)}", re.I) for p in patterns)]
        for group, members in groups.items()
    }
    if not any(found.values()):
        names = (f"{group} {name_of(each)}" for group, members in groups.items() for each in members)
        raise SystemExit("No case matches. The cases are:\n" + "\n".join(names))
    return {group: members for group, members in found.items() if members}


class Table:
    """A row for each case, with a column for each tool's fastest right method. The speed-up is that of ours[-1]."""

    def __init__(self, title: str, ours: list[str], peers: list[str], arguments: argparse.Namespace) -> None:
        self.ours, self.peers, self.arguments = ours, peers, arguments
        self.speedups: dict[str, dict[str, float]] = {tool: {} for tool in ours}
        self.faults: list[str] = []
        print_header(title, *ours, *peers, "Speed-up", "x copy")

    def add(self, case: Case, image: Pixels, entries: list[Entry], copies: Mapping[str, Call]) -> None:
        patches = patches_of(case, image)
        errors = []
        for entry in entries:
            entry.result()  # Clears what another entry left.
            entry.call()
            errors.append(error_of(case, patches, entry.result(), entry.is_ours))
        calls = {str(index): entry.call for index, entry in enumerate(entries)} | dict(copies)
        times = median_ms(calls, 2, 0.01) if self.arguments.quick else median_ms(calls)
        scores = [
            Score(entry, times[str(index)], error, error <= entry.slack * allowed_error(case, entry.is_ours))
            for index, (entry, error) in enumerate(zip(entries, errors, strict=True))
        ]
        self.faults += [f"{case.name}: {s.entry.method or s.entry.tool} is wrong." for s in scores if not s.is_right]

        best = {score.entry.tool: score for score in sorted(scores, key=lambda s: (s.is_right, -s.ms))}
        if peer_times := [score.ms for score in scores if score.is_right and not score.entry.is_ours]:
            for tool in self.ours:
                self.speedups[tool][case.name] = min(peer_times) / best[tool].ms
        speedup = self.speedups[self.ours[-1]].get(case.name)
        print_row(
            case.name,
            *(best.get(tool, "") for tool in self.ours + self.peers),
            "" if speedup is None else f"{speedup:.2f}",
            f"{best[self.ours[-1]].ms / min(times[name] for name in copies):.1f}",
        )
        if self.arguments.methods:
            for score in (score for score in scores if not score.entry.is_ours):
                cells = (score if tool == score.entry.tool else "" for tool in self.ours + self.peers)
                print_row(f"... {score.entry.method}", *cells, "", "")

    def finish(self) -> None:
        if count := len(self.speedups[self.ours[-1]]):
            means = (
                f"{tool} {statistics.geometric_mean(speedups.values()):.2f}" for tool, speedups in self.speedups.items()
            )
            print(f"\nGeometric mean of {count} speed-ups: {', '.join(means)}.")
        for fault in self.faults:
            print(fault)


def print_overall_mean(tables: Iterable[Table]) -> None:
    if speedups := [speedup for table in tables for speedup in table.speedups[table.ours[-1]].values()]:
        print(f"\nGeometric mean of all {len(speedups)} speed-ups: {statistics.geometric_mean(speedups):.2f}.")
