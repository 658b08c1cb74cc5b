"""Writes a function for each stage, and its stub, from the filters' own descriptions.

usage: write_stages.py FOLDER, the package's folder with the module _native in it
"""

import importlib
import re
import sys
import textwrap
from pathlib import Path
from typing import Any, NamedTuple

HEADING = '"""A function for each stage. The build writes this file from the descriptions in runtime/filters."""\n\n'
STUB_IMPORTS = """from collections.abc import Sequence
from os import PathLike
from typing import SupportsFloat

from numpy.typing import ArrayLike, DTypeLike

from halation._arrays import Array, Image
"""


class Parameter(NamedTuple):
    name: str
    annotation: str
    default: str = "None"


RUN_PARAMETERS = [
    Parameter("out", "Array | None"),
    Parameter("dtype", "DTypeLike | None"),
    Parameter("view", "str | None"),
    Parameter("axes", "str | None"),
    Parameter("backend", "str", '"auto"'),
    Parameter("device", "int | str | None"),
    Parameter("threads", "int | None"),
    Parameter("jit", "bool", "False"),
]


def keyword(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def parameter_of(flag: Any) -> Parameter:
    """The type follows from what the help calls the value, such as K, W[xH] or NAME."""
    if not flag.value:
        return Parameter(keyword(flag.name), "bool", "False")
    annotation = (
        "SupportsFloat | Sequence[SupportsFloat] | str" if re.search("[,x]", flag.value) else "SupportsFloat | str"
    )
    special = {"NAME": "str", "LIST": "str | Sequence[str]", **dict.fromkeys(("K", "PSF"), "ArrayLike | PathLike[str]")}
    return Parameter(keyword(flag.name), f"{special.get(flag.value, annotation)} | None")


def docstring(stage: Any) -> str:
    lines = [f"{stage.summary}.", ""]
    for flag in stage.flags:
        help_text = re.sub(r"--[a-z][a-z-]*", lambda found: keyword(found[0]), flag.help)
        lines.append(f"{keyword(flag.name)} : {flag.value or 'bool'}")
        lines += textwrap.wrap(help_text, 110, initial_indent="    ", subsequent_indent="    ")
    lines += ["", "The other keywords are those of `Pipeline` and of its call.", ""]
    return '    """' + textwrap.indent("\n".join(lines).replace("\\", "\\\\"), "    ").lstrip() + '    """\n'


def function_and_stub(stage: Any) -> tuple[str, str]:
    """The image and the first flag may be given by position. A stage that reads no image takes (width, height)."""
    first, first_type = ("image", "Image") if stage.reads_image else ("size", "int | Sequence[int]")
    parameters = [*map(parameter_of, stage.flags), *RUN_PARAMETERS]
    plain = [f"{each.name}={each.default}" for each in parameters]
    typed = [f"{each.name}: {each.annotation} = {each.default}" for each in parameters]
    # resize(image, 2) would look like a scale.
    for names in (plain, typed):
        names.insert(0 if parameters[0].name == "width" else 1, "*")
    flags = "".join(f"({flag.name!r}, {flag.value!r}, {keyword(flag.name)}), " for flag in stage.flags)
    options = ", ".join(f"{name}={name}" for name in [first, *(each.name for each in RUN_PARAMETERS)])
    return (
        f"def {stage.name}({first}, {', '.join(plain)}):\n{docstring(stage)}"
        f"    return run_stage({stage.name!r}, ({flags}), {options})\n",
        f"def {stage.name}({first}: {first_type}, {', '.join(typed)}) -> Array:\n{docstring(stage)}",
    )


def main(folder: str) -> None:
    sys.path.insert(0, folder)
    stages = importlib.import_module("_native").stages()
    names = f"\n__all__ = {[stage.name for stage in stages]}\n"
    functions, stubs = zip(*map(function_and_stub, stages), strict=True)
    Path(folder, "_stages.py").write_text(
        "\n\n".join([f"{HEADING}from halation._apply import run_stage\n{names}", *functions])
    )
    Path(folder, "_stages.pyi").write_text("\n".join([HEADING + STUB_IMPORTS + names, *stubs]))


if __name__ == "__main__":
    main(sys.argv[1])
