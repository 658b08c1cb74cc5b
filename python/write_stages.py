"""Writes a function for each stage from the filters' own descriptions.

usage: write_stages.py FOLDER, the package's folder with the module _native in it
"""

import importlib
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

HEADING = '''"""A function for each stage. The build writes this file from the descriptions in runtime/filters."""

from __future__ import annotations

from collections.abc import Sequence
from os import PathLike
from typing import SupportsFloat

from numpy.typing import ArrayLike, DTypeLike

from halation._apply import run_stage
from halation._arrays import Array, Image
'''

RUN_PARAMETERS = {
    "out": "Array | None = None",
    "dtype": "DTypeLike | None = None",
    "view": "str | None = None",
    "axes": "str | None = None",
    "backend": 'str = "auto"',
    "device": "int | str | None = None",
    "threads": "int | None = None",
    "jit": "bool = False",
}


def keyword(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def type_and_default(flag: Any) -> str:
    """The type follows from what the help calls the value, such as K, W[xH] or NAME."""
    if not flag.value:
        return "bool = False"
    annotation = (
        "SupportsFloat | Sequence[SupportsFloat] | str" if re.search("[,x]", flag.value) else "SupportsFloat | str"
    )
    special = {"NAME": "str", "LIST": "str | Sequence[str]", **dict.fromkeys(("K", "PSF"), "ArrayLike | PathLike[str]")}
    return f"{special.get(flag.value, annotation)} | None = None"


def docstring(stage: Any) -> str:
    lines = [f"{stage.summary}.", ""]
    for flag in stage.flags:
        help_text = re.sub(r"--[a-z][a-z-]*", lambda found: keyword(found[0]), flag.help)
        lines.append(f"{keyword(flag.name)} : {flag.value or 'bool'}")
        lines += textwrap.wrap(help_text, 110, initial_indent="    ", subsequent_indent="    ")
    lines += ["", "The other keywords are those of `Pipeline` and of its call.", ""]
    return '    """' + textwrap.indent("\n".join(lines).replace("\\", "\\\\"), "    ").lstrip() + '    """\n'


def function(stage: Any) -> str:
    """The image and the first flag may be given by position. A stage that reads no image takes (width, height)."""
    first, first_type = ("image", "Image") if stage.reads_image else ("size", "int | Sequence[int]")
    keywords = {keyword(flag.name): type_and_default(flag) for flag in stage.flags} | RUN_PARAMETERS
    parameters = [f"{name}: {rest}" for name, rest in keywords.items()]
    # resize(image, 2) would look like a scale.
    parameters.insert(0 if parameters[0].startswith("width:") else 1, "*")
    flags = "".join(f"({flag.name!r}, {flag.value!r}, {keyword(flag.name)}), " for flag in stage.flags)
    options = ", ".join(f"{name}={name}" for name in [first, *RUN_PARAMETERS])
    return (
        f"def {stage.name}({first}: {first_type}, {', '.join(parameters)}) -> Array:\n{docstring(stage)}"
        f"    return run_stage({stage.name!r}, ({flags}), {options})\n"
    )


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    stages = importlib.import_module("_native").stages()
    names = f"\n__all__ = {[stage.name for stage in stages]}\n"
    Path(folder, "_stages.py").write_text("\n\n".join([HEADING + names, *map(function, stages)]))


if __name__ == "__main__":
    main(sys.argv[1])
