"""Fails if folders include each other, directly or through others. A folder and its subfolder count as two."""

import re
import subprocess
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from os.path import commonpath, normpath
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def resolve(name: str, includer: Path, files: list[Path]) -> Path | None:
    """The file beside the includer, else the nearest whose path ends in `name`. None for a generated or foreign one."""
    if (beside := Path(normpath(includer.parent / name))) in files:
        return beside
    candidates = [file for file in files if f"/{file}".endswith(f"/{name}")]
    return max(candidates, key=lambda file: (len(commonpath([file, includer])), -len(file.parts)), default=None)


def main() -> int:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.h", "*.c", "*.cpp", "*.cpp.in"]
    files = [Path(name) for name in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()]
    # For each folder, the folders that it includes, with one place where it does so.
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file in files:
        for name in re.findall(r'^\s*#\s*include\s*"(.+?)"', (ROOT / file).read_text(), re.M):
            if (header := resolve(name, file, files)) and header.parent != file.parent:
                uses[file.parent].setdefault(header.parent, f"{file} includes {header}")
    status = 0
    while True:
        try:
            TopologicalSorter(uses).prepare()
            return status
        except CycleError as error:
            status = 1
            print("These folders include each other:")
            for used, user in pairwise(error.args[1]):
                print(f"  {uses[user][used]}")
            del uses[user][used]


if __name__ == "__main__":
    raise SystemExit(main())
