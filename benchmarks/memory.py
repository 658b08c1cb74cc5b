"""Measures the peak memory of whole commands, from a pipe to a pipe."""

import argparse
import subprocess
from dataclasses import dataclass

from binding import HALATION
from contest import chosen
from pictures import noise, photograph
from timing import figure, print_header, print_row


@dataclass(frozen=True)
class Command:
    words: str
    side: int
    channels: int


COMMANDS = [
    Command("gradient --view normalize", 8000, 1),
    Command("blur --sigma 2 --view normalize", 8000, 3),
    Command("edges", 8000, 1),
    Command("edges", 8000, 3),
    Command("blur --sigma 2", 30000, 3),
    Command("blur --sigma 100", 30000, 3),
]


def peak_mib(command: Command, height: int) -> float:
    """GNU time starts the command, since a child's peak memory begins as its parent's."""
    rows = 100
    if command.words == "edges":
        strip = photograph(command.side, rows).repeat(command.channels, axis=2)
    else:
        strip = noise(command.side, rows, command.channels, "uint8")
    words = ["/usr/bin/time", "--format", "%M", str(HALATION), *command.words.split(), "-", "-", "--format", "pnm"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stdin is not None
        process.stdin.write(f"P{5 if command.channels == 1 else 6} {command.side} {height} 255\n".encode())
        for _ in range(height // rows):
            process.stdin.write(strip.tobytes())
        messages = process.communicate()[1].decode()
    if process.returncode != 0:
        raise SystemExit(messages)
    return int(messages.split()[-1]) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--case", nargs="+", default=[""], help="only commands that match one of these regexes")
    parser.add_argument("--quick", action="store_true", help="a fifth of the rows")
    arguments = parser.parse_args()
    print_header("Command", "u8 image", "Peak, MiB", "x image")
    for command in chosen({"memory": COMMANDS}, lambda command: command.words, arguments.case)["memory"]:
        height = command.side // 5 if arguments.quick else command.side
        peak = peak_mib(command, height)
        image = f"{command.side}x{height} {'grey' if command.channels == 1 else 'RGB'}"
        print_row(
            f"`{command.words}`",
            image,
            figure(peak),
            f"{peak * 2**20 / (command.side * height * command.channels):.2f}",
        )


if __name__ == "__main__":
    main()
