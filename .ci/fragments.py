"""Runs a page's blocks of C, C++ and Python, with the variables and files that the manual leaves to its reader."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

C_PROGRAM = """#include <CL/cl.h>
#include <stdlib.h>
{includes}
int main(void) {{
    enum {{ width = 200, height = 120, in_stride = width, out_stride = width }};
    static uint8_t in[width * height], out[width * height];
    int status = 0;
    {block}
    return status;
}}
"""

CPP_PROGRAM = """#include <halation/halation.h>
#include <iostream>
{includes}
int main() {{
    constexpr int width = 40, height = 30, count = 2, depth = 5, in_stride = 3 * width, out_stride = 3 * width;
    static float in[9999], out[9999], soft[9999], slopes[9999];
    const halation::Shape shape{{width, height, 3}};
    const std::string text = "param k = 1\\nout = k * in";
    const halation::Pipeline pipeline("a = in | blur --sigma 2\\nb = a | gradient\\noutput a\\noutput b");
    {blocks}
}}
"""

PYTHON_START = """import numpy, skimage.filters
image, volume = numpy.random.rand(30, 40, 3), numpy.random.rand(8, 30, 40)
frames, dark, result = [image], image / 2, numpy.empty_like(image)
"""

READERS_FILES = """halation apply 'out = in' images/noisy.png stack.tif
python3 -c 'import numpy, zarr; zarr.save("in.zarr", numpy.ones((8, 30, 40)))'
"""


def blocks_of(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def c_command(block: str, folder: Path) -> str:
    """The block belongs to the library in gen/ that is named by the start of its first function's name.

    A declaration must equal that of the library's header, and a block that sets `status` must set it to 0.
    """
    function = re.findall(r"(\w+)\(", block)[0]
    name = max((each.stem for each in folder.glob("gen/*.h") if function.startswith(each.stem)), key=len)
    declared = "".join(f"(void){each};\n" for each in re.findall(r"^(?:int|const char\*) (\w+)\(", block, re.M))
    source = C_PROGRAM.format(
        includes=f'#include "gen/{name}.h"', block=declared + block.replace("int status", "status")
    )
    (folder / "main.c").write_text(source)
    return f"cc main.c gen/lib{name}.a -lpthread -ldl -lm; ./a.out"


def cpp_command(blocks: list[str], folder: Path) -> str:
    include = re.compile(r"^#include.*", re.M)
    scopes = "\n".join(f"{{{include.sub('', block)}}}" for block in blocks)
    source = CPP_PROGRAM.format(includes="\n".join(include.findall("".join(blocks))), blocks=scopes)
    (folder / "main.cpp").write_text(source)
    return (
        f"c++ -std=c++20 -I'{ROOT}/runtime/include' main.cpp -Lbuild/lib -lhalation -lhalation_io; "
        "LD_LIBRARY_PATH=build/lib ./a.out"
    )


def fragment_commands(page: Path, folder: Path) -> Iterator[str]:
    """Shell commands, each to be run in `folder` before the next is asked for."""
    for block in blocks_of(page, "c"):
        yield c_command(block, folder)
    if blocks := blocks_of(page, "cpp"):
        yield cpp_command(blocks, folder)
    # CuPy needs a card.
    if blocks := [block for block in blocks_of(page, "python") if "import cupy" not in block]:
        (folder / "main.py").write_text(PYTHON_START + "".join(blocks))
        yield "python3 main.py"
