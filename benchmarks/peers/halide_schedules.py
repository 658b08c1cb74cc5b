"""Harris's response, an unsharp mask and non-local means as a Halide programmer would write and schedule them.

The schedules are those of Halide's own applications: strips of 32 rows down which the stages slide, and for non-local
means tiles of 16x8. On a GPU, Harris has tiles of 62x14 in local memory, and non-local means goes through global
memory for each row of its search. As there, Harris makes only the interior, and so has no borders to pay for. Each is
built for f32 RGB with interleaved or planar channels.
"""

import math
from typing import Any

from peers.halide_library import Writer

# Of Harris's result.
MARGIN = 3
SIGMA = 1.5
PATCH_SIGMA = 0.12


class Stencils(Writer):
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
