"""Runs the commands of the manual as they are written, and checks its links. It needs a finished build in build/.

Each `sh` block runs in bash, in a scratch folder that shows the checkout. A command that needs the reader's own files
or tools, or that builds the project, stands in a `bash` block.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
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


def failed_commands(page: Path, folder: Path) -> list[str]:
    environment = os.environ | {"PATH": f"{ROOT}/build/bin:{os.environ['PATH']}", "PYTHONPATH": f"{ROOT}/build/python"}
    failed = []
    for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S):
        # CI has run the tests already.
        command = ["bash", "-e", "-o", "pipefail", "-c", block.replace("scripts/test\n", "")]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            failed.append(f"{page.name}: this failed\n{block}{done.stderr}")
    return failed


def main() -> int:
    faults = []
    with tempfile.TemporaryDirectory() as folder:
        for name in ("build", "examples", "images", "scripts", "requirements.txt", ".venv"):
            Path(folder, name).symlink_to(ROOT / name)
        for page in PAGES:
            faults += broken_links(page) + failed_commands(page, Path(folder))
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    raise SystemExit(main())
