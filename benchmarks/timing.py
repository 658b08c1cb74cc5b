"""Times peer calls fairly, and prints Markdown tables."""

import statistics
import time
from collections.abc import Callable, Mapping

Call = Callable[[], object]


def median_ms(calls: Mapping[str, Call], rounds: int = 7, turn_seconds: float = 0.03) -> dict[str, float]:
    """The calls take turns, so that a slow spell of the machine falls on all of them. Each is warmed up first."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(rounds):
        for name, call in calls.items():
            end = time.perf_counter() + turn_seconds
            while (start := time.perf_counter()) < end:
                call()
                times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(each) for name, each in times.items()}


def figure(value: float) -> str:
    """Three digits, and no exponent for a long time."""
    return f"{value:.3g}" if value < 999.5 else f"{value:.0f}"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row("---", *["---:"] * (len(cells) - 1))
