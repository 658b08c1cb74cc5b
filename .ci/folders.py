"""Fails if a folder includes one that stands after it in the table of docs/architecture.md, or if folders include each
other, directly or through others. For the second check, a folder and its subfolder count as two.
"""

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


def order_faults(uses: dict[Path, dict[Path, str]], folders: set[Path]) -> list[str]:
    """A subfolder that the table does not name has the place of the folder that holds it."""
    table = (ROOT / "docs/architecture.md").read_text().split("## Folders")[1].split("\n## ")[0]
    listed = [Path(name) for cell in re.findall(r"^\|(.*?)\|", table, re.M) for name in re.findall("`(.+?)`", cell)]
    places = {
        folder: next((listed.index(holder) for holder in (folder, *folder.parents) if holder in listed), None)
        for folder in folders
        if folder.parts[0] in {name.parts[0] for name in listed}
    }
    faults = [f"the table names {name}, which does not exist" for name in listed if not (ROOT / name).is_dir()]
    for user, place in sorted(places.items()):
        if place is None:
            faults.append(f"the table lacks {user}")
            continue
        faults += [
            f"{where}, which does not stand before it in the table"
            for used, where in uses.get(user, {}).items()
            if (places.get(used, len(listed)) or 0) > place
        ]
    return faults


def main() -> int:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.h", "*.c", "*.cpp", "*.cpp.in"]
    files = [Path(name) for name in subprocess.check_output(command, cwd=ROOT, text=True).splitlines()]
    # For each folder, the folders that it includes, with one place where it does so.
    uses: dict[Path, dict[Path, str]] = defaultdict(dict)
    for file in files:
        for name in re.findall(r'^\s*#\s*include\s*"(.+?)"', (ROOT / file).read_text(), re.M):
            if (header := resolve(name, file, files)) and header.parent != file.parent:
                uses[file.parent].setdefault(header.parent, f"{file} includes {header}")
    faults = order_faults(uses, {file.parent for file in files})
    for fault in faults:
        print(f"docs/architecture.md: {fault}")
    status = 1 if faults else 0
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
