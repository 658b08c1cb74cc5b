"""Runs the commands and the code of the manual as they are written, and checks its links.

It needs a finished build in build/. Each `sh` block runs in bash, in a scratch folder that shows the checkout.
A command that needs the reader's own files or tools, or that builds the project, stands in a `bash` block.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fragments import READERS_FILES, ROOT, blocks_of, fragment_commands

# The recipes make files that other pages use.
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], key=lambda page: (page.stem != "recipes", page))


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page: Path) -> list[str]:
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
    broken = []
    for link in re.findall(r"\]\((?!https:)(.+?)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(f"{page.name}: the link {link} leads nowhere")
    return broken


def failed_commands(place: str, blocks: Iterable[str], folder: Path) -> list[str]:
    environment = os.environ | {"PATH": f"{ROOT}/build/bin:{os.environ['PATH']}", "PYTHONPATH": f"{ROOT}/build/python"}
    failed = []
    for block in blocks:
        # CI has run the tests already.
        command = ["bash", "-e", "-o", "pipefail", "-c", block.replace("scripts/test\n", "")]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            failed.append(f"{place}: this failed\n{block.strip()}\n{done.stderr}")
    return failed


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("build", "examples", "images", "scripts", "requirements.txt", ".venv"):
            (folder / name).symlink_to(ROOT / name)
        faults = failed_commands("the reader's files", [READERS_FILES], folder)
        for page in PAGES:
            faults += broken_links(page) + failed_commands(page.name, blocks_of(page, "sh"), folder)
            faults += failed_commands(page.name, fragment_commands(page, folder), folder)
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    raise SystemExit(main())
