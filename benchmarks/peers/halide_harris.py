"""Harris's response as a Halide programmer would write it, with a schedule by hand and with each autoscheduler's.

Like apps/harris in Halide's repository, these make only the interior, and so have no borders to pay for. The schedule
by hand follows that one's: strips of 32 rows, down which the slopes slide. Libraries stay in the build folder, since
an autoscheduler can take a minute.
"""

import ctypes
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from binding import BUILD, pointer
from pictures import Pixels
from timing import Call

SCHEDULES = ["by hand", "Adams2019", "Mullapudi2016", "Li2018"]
# The windows need 2, but some of the schedules start their tiles earlier.
MARGIN = 16
CALLER = """
#include "harris.h"
#include "HalideRuntime.h"
int call(uint8_t* in, float* out, int width, int height) {
    halide_dimension_t whole[] = {{-M, width, 1}, {-M, height, width}};
    halide_dimension_t inner[] = {{0, width - 2 * M, 1}, {0, height - 2 * M, width}};
    halide_buffer_t source = {.host = in, .type = {halide_type_uint, 8, 1}, .dimensions = 2, .dim = whole};
    halide_buffer_t target = {
        .host = (uint8_t*)(out + M * width + M), .type = {halide_type_float, 32, 1}, .dimensions = 2, .dim = inner};
    return harris(&source, &target);
}
"""


def build(schedule: str, width: int, height: int, library: Path) -> None:
    import halide as hl

    x, y, line = hl.Var("x"), hl.Var("y"), hl.Var("line")
    image = hl.ImageParam(hl.UInt(8), 2, "image")

    def func(name: str, value: Any) -> Any:  # noqa: ANN401
        made = hl.Func(name)
        made[x, y] = value
        return made

    grey = func("grey", hl.f32(image[x, y]))
    smoothing = list(zip((-1, 0, 1), (1, 2, 1), strict=True))
    gx = func("gx", sum(weight * (grey[x + 1, y + at] - grey[x - 1, y + at]) for at, weight in smoothing))
    gy = func("gy", sum(weight * (grey[x + at, y + 1] - grey[x + at, y - 1]) for at, weight in smoothing))
    products = [func(name, a[x, y] * b[x, y]) for name, a, b in (("xx", gx, gx), ("yy", gy, gy), ("xy", gx, gy))]
    xx, yy, xy = (
        func("mean", sum(each[x + i, y + j] for i in (-1, 0, 1) for j in (-1, 0, 1)) / 9)[x, y] for each in products
    )
    corners = func("corners", xx * yy - xy * xy - hl.f32(0.04) * (xx + yy) * (xx + yy))

    target, pipeline = hl.get_host_target(), hl.Pipeline(corners)
    if schedule == "by hand":
        lanes = target.natural_vector_size(hl.Float(32))
        corners.split(y, y, line, 32).parallel(y).vectorize(x, lanes)
        for each in (grey, gx, gy):
            each.store_at(corners, y).compute_at(corners, line).vectorize(x, lanes)
        gx.compute_with(gy, x)
    else:
        hl.load_plugin(str(next(Path(hl.install_dir()).glob(f"lib*/libautoschedule_{schedule.lower()}.so"))))
        image.set_estimates([(-MARGIN, width), (-MARGIN, height)])
        corners.set_estimates([(0, width - 2 * MARGIN), (0, height - 2 * MARGIN)])
        pipeline.apply_autoscheduler(target, hl.AutoschedulerParams(schedule, {"parallelism": "1"}))
    with tempfile.TemporaryDirectory() as folder:
        pipeline.compile_to_static_library(f"{folder}/harris", [image], "harris", target)
        Path(folder, "call.c").write_text(f"#define M {MARGIN}{CALLER}")
        include = f"-I{hl.install_dir()}/include"
        subprocess.run(["cc", "-shared", "-fPIC", include, "call.c", "harris.a", "-o", library], cwd=folder, check=True)


def calls_for(image: Pixels, out: Pixels) -> dict[str, Call]:
    os.environ["HL_NUM_THREADS"] = "1"
    height, width, _ = image.shape
    calls: dict[str, Call] = {}
    for schedule in SCHEDULES:
        library = BUILD / "benchmarks" / f"harris-{schedule.replace(' ', '-')}-{width}x{height}.so"
        if not library.exists():
            build(schedule, width, height, library)
        calls[schedule] = partial(ctypes.CDLL(str(library)).call, pointer(image), pointer(out), width, height)
    return calls
