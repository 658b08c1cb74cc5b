"""Harris's response, an unsharp mask and non-local means as a Halide programmer would write and schedule them.

The schedules are those of Halide's own applications: strips of 32 rows down which the stages slide, and for non-local
means tiles of 16x8. On a GPU, Harris has tiles of 62x14 in local memory, and non-local means goes through global
memory for each row of its search. As there, Harris makes only the interior, and so has no borders to pay for. Each is
built for f32 RGB with interleaved or planar channels. Libraries stay in the build folder.
"""

import ctypes
import math
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from binding import BUILD, pointer
from pictures import Pixels
from timing import Call

# Of Harris's result.
MARGIN = 3
SIGMA = 1.5
PATCH_SIGMA = 0.12
TARGETS = {
    "avx2": "sse41-avx-f16c-fma-avx2",
    "avx512": "sse41-avx-f16c-fma-avx2-avx512-avx512_skylake",
    "opencl": "opencl",
}
CALLER = """
#include "peer.h"
#include "HalideRuntime.h"
static halide_dimension_t whole[3], inner[2];
static halide_buffer_t source, target;
void take_images(float* in, float* out, int w, int h) {
    whole[0] = (halide_dimension_t){0, w, PLANAR ? 1 : 3};
    whole[1] = (halide_dimension_t){0, h, PLANAR ? w : 3 * w};
    whole[2] = (halide_dimension_t){0, 3, PLANAR ? w * h : 1};
    inner[0] = (halide_dimension_t){M, w - 2 * M, 1};
    inner[1] = (halide_dimension_t){M, h - 2 * M, w};
    source = (halide_buffer_t){.host = (uint8_t*)in, .type = {halide_type_float, 32, 1}, .dimensions = 3, .dim = whole};
    target = source;
    target.host = (uint8_t*)(out + M * w + M);
    target.dimensions = M ? 2 : 3;
    target.dim = M ? inner : whole;
    source.flags = halide_buffer_flag_host_dirty;
}
/* On a GPU the images stay there, and `fetch` brings the result back. */
int call(void) { return peer(&source, &target) || (target.device && halide_device_sync(0, &target)); }
int fetch(void) { return halide_copy_to_host(0, &target); }
"""


class Writer:
    """Each of the three methods returns a scheduled output."""

    def __init__(self, backend: str, is_planar: bool) -> None:
        import halide

        self.hl: Any = halide
        self.lanes, self.is_planar, self.is_gpu = 16 if backend == "avx512" else 8, is_planar, backend == "opencl"
        self.x, self.y, self.c, self.line = (halide.Var(name) for name in ("x", "y", "c", "line"))
        self.image = self.laid_out(halide.ImageParam(halide.Float(32), 3, "image"))
        self.clamped = halide.BoundaryConditions.repeat_edge(self.image)

    def laid_out(self, buffer: Any) -> Any:  # noqa: ANN401
        buffer.dim(2).set_bounds(0, 3)
        if not self.is_planar:
            buffer.dim(0).set_stride(3).dim(2).set_stride(1)
        return buffer

    def func(self, value: Any, *further: Any) -> Any:  # noqa: ANN401
        made = self.hl.Func()
        made[(self.x, self.y, *further)] = value
        return made

    def luma(self, image: Any) -> Any:  # noqa: ANN401
        weights = enumerate((0.299, 0.587, 0.114))
        return self.func(sum(self.hl.f32(weight) * image[self.x, self.y, channel] for channel, weight in weights))

    def in_strips(self, output: Any, *stages: Any) -> None:  # noqa: ANN401
        output.split(self.y, self.y, self.line, 32).vectorize(self.x, self.lanes).parallel(self.y)
        for stage in stages:
            stage.store_at(output, self.y).compute_at(output, self.line).vectorize(self.x, self.lanes)

    def harris(self) -> Any:  # noqa: ANN401
        x, y, grey = self.x, self.y, self.luma(self.image)
        weights = [(at, self.hl.f32(weight / 12)) for at, weight in ((-1, 1), (0, 2), (1, 1))]
        gx = self.func(sum(weight * (grey[x + 1, y + at] - grey[x - 1, y + at]) for at, weight in weights))
        gy = self.func(sum(weight * (grey[x + at, y + 1] - grey[x + at, y - 1]) for at, weight in weights))
        products = [self.func(a[x, y] * b[x, y]) for a, b in ((gx, gx), (gy, gy), (gx, gy))]
        xx, yy, xy = (sum(each[x + i, y + j] for i in (-1, 0, 1) for j in (-1, 0, 1)) for each in products)
        corners = self.func(xx * yy - xy * xy - self.hl.f32(0.04) * (xx + yy) * (xx + yy))
        if self.is_gpu:
            item, row = self.hl.Var("item"), self.hl.Var("row")
            corners.gpu_tile(x, y, item, row, 62, 14).unroll(item, 2)
            grey.compute_at(corners, x).gpu_threads(x, y).tile(x, y, item, row, 3, 2).unroll(item).unroll(row)
            for slope in (gx, gy):
                slope.compute_at(corners, x).gpu_threads(x, y).unroll(x, 2)
            for stage, level in ((grey, (gy, x)), (gx, (corners, item)), (gy, (corners, item))):
                stage.in_().compute_at(*level).vectorize(x, 2).unroll(x).unroll(y)
        else:
            self.in_strips(corners, grey, gx, gy)
        gx.compute_with(gy, x)
        return corners

    def unsharp(self) -> Any:  # noqa: ANN401
        x, y, c, grey = self.x, self.y, self.c, self.luma(self.clamped)
        bell = [math.exp(-at * at / (2 * SIGMA**2)) for at in range(4)]
        centre, *taps = (self.hl.f32(each / (2 * sum(bell) - 1)) for each in bell)
        down = self.func(
            centre * grey[x, y] + sum(t * (grey[x, y - k] + grey[x, y + k]) for k, t in enumerate(taps, 1))
        )
        soft = centre * down[x, y] + sum(t * (down[x - k, y] + down[x + k, y]) for k, t in enumerate(taps, 1))
        ratio = self.func((2 * grey[x, y] - soft) / grey[x, y])
        sharp = self.func(ratio[x, y] * self.image[x, y, c], c)
        sharp.reorder(x, c, y) if self.is_planar else sharp.reorder(c, x, y).unroll(c)
        self.in_strips(sharp, grey, down, ratio)
        self.laid_out(sharp.output_buffer())
        return sharp

    def nonlocal_means(self) -> Any:  # noqa: ANN401
        hl, x, y, c, image = self.hl, self.x, self.y, self.c, self.clamped
        dx, dy, tile_x, tile_y = (hl.Var(name) for name in ("dx", "dy", "tile_x", "tile_y"))
        patch, search = hl.RDom([(-3, 7)]), hl.RDom([(-3, 7), (-3, 7)])
        distance = self.func(sum((image[x, y, k] - image[x + dx, y + dy, k]) ** 2 for k in range(3)), dx, dy)
        down = self.func(hl.sum(distance[x, y + patch.x, dx, dy]), dx, dy)
        across = self.func(hl.sum(down[x + patch.x, y, dx, dy]), dx, dy)
        weight = hl.fast_exp(across[x, y, search.x, search.y] * hl.f32(-1 / (49 * PATCH_SIGMA**2)))
        sums = self.func(hl.f32(0), c)
        sums[x, y, c] += weight * hl.mux(c, [*(image[x + search.x, y + search.y, k] for k in range(3)), hl.f32(1)])
        means = self.func(sums[x, y, c] / sums[x, y, 3], c)
        self.laid_out(means.output_buffer())
        if self.is_gpu:
            item, row, inner_x, inner_y = (hl.Var(name) for name in ("item", "row", "inner_x", "inner_y"))
            means.reorder(c, x, y).unroll(c).gpu_tile(x, y, item, row, 32, 16)
            sums.compute_root().bound(c, 0, 4).gpu_tile(x, y, item, row, 32, 16)
            update = sums.update().reorder(c, search.x, x, y, search.y).tile(x, y, item, row, 32, 16)
            update.gpu_blocks(x, y).gpu_threads(item, row).unroll(c)
            across.compute_at(sums, search.y).tile(x, y, item, row, 122, 26).tile(item, row, inner_x, inner_y, 32, 16)
            across.gpu_threads(inner_x, inner_y).gpu_blocks(x, y, dx)
            for stage in (distance, down):
                stage.compute_at(across, x).tile(x, y, item, row, 32, 16).gpu_threads(item, row)
            return means
        means.reorder(c, x, y).tile(x, y, tile_x, tile_y, x, y, 16, 8).vectorize(x, self.lanes).parallel(tile_y)
        if not self.is_planar:
            means.unroll(c)
        for stage in (distance, down.reorder(y, x)):
            stage.compute_at(means, tile_x).hoist_storage(means, tile_y).vectorize(x, self.lanes)
        sums.compute_at(means, x).reorder(c, x, y).bound(c, 0, 4).unroll(c).vectorize(x, self.lanes)
        sums.update().reorder(c, x, y, search.x, search.y).unroll(c).vectorize(x, self.lanes)
        across.compute_at(sums, x).vectorize(x, self.lanes)
        return means


def build(name: str, backend: str, is_planar: bool, library: Path) -> None:
    writer = Writer(backend, is_planar)
    target = writer.hl.Target(f"x86-64-linux-{TARGETS[backend]}")
    with tempfile.TemporaryDirectory() as folder:
        getattr(writer, name)().compile_to_static_library(f"{folder}/peer", [writer.image], "peer", target)
        Path(folder, "call.c").write_text(CALLER)
        flags = f"-I{writer.hl.install_dir()}/include", f"-DPLANAR={is_planar:d}", f"-DM={MARGIN * (name == 'harris')}"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-s", *flags, "call.c", "peer.a", "-o", library], cwd=folder, check=True
        )


def library_for(name: str, backend: str, is_planar: bool) -> Path:
    library = BUILD / "benchmarks" / f"{name}-{backend}-{'planar' if is_planar else 'interleaved'}.so"
    if not library.exists():
        build(name, backend, is_planar, library)
    return library


def calls_for(name: str, backend: str, image: Pixels, out: Pixels) -> tuple[Call, Call]:
    """The call, and one that fetches its result. The image's shape is (3, height, width) or (height, width, 3)."""
    os.environ["HL_NUM_THREADS"] = "1"
    is_planar = image.shape[0] == 3
    height, width = image.shape[1:] if is_planar else image.shape[:2]
    library = ctypes.CDLL(str(library_for(name, backend, is_planar)))
    library.take_images(pointer(image), pointer(out), width, height)
    return library.call, library.fetch
