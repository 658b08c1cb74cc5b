"""Four more of Halide's applications, with the algorithms and the schedules that its own generators have.

They take the types of our examples, 8-bit but for the interpolation, and round where ours do.
"""

from typing import Any

from peers.halide_library import Writer

ALPHA = 0.14
LEVELS = 8


class Applications(Writer):
    def to_bytes(self, value: Any) -> Any:  # noqa: ANN401
        return self.hl.u8(self.hl.clamp(value + 0.5, 0, 255))

    def by_pixel(self, output: Any) -> Any:  # noqa: ANN401
        """Interleaved channels are made together."""
        self.laid_out(output.output_buffer())
        output.bound(self.c, 0, 3).reorder(self.c, self.x, self.y)
        return output if self.is_planar and not self.is_gpu else output.unroll(self.c)

    def in_tiles(self, stage: Any, width: int, height: int) -> Any:  # noqa: ANN401
        inner = self.hl.Var("item"), self.hl.Var("row")
        return stage.compute_root().never_partition_all().gpu_tile(self.x, self.y, *inner, width, height)

    def local_laplacian(self) -> Any:  # noqa: ANN401
        hl, x, y, c, k = self.hl, self.x, self.y, self.c, self.hl.Var("k")
        halved: list[Any] = []

        def down(fine: Any, *more: Any) -> Any:  # noqa: ANN401
            def taps(read: Any) -> Any:  # noqa: ANN401
                return (read(-1) + 3 * (read(0) + read(1)) + read(2)) / 8

            halved.append(rows := self.func(taps(lambda at: fine[(x, 2 * y + at, *more)]), *more))
            return self.func(taps(lambda at: rows[(2 * x + at, y, *more)]), *more)

        def up(coarse: Any, *more: Any) -> Any:  # noqa: ANN401
            def between(read: Any, at: Any) -> Any:  # noqa: ANN401
                return hl.lerp(read((at + 1) / 2), read((at - 1) / 2), hl.f32(at % 2 * 2 + 1) / 4)

            wide = self.func(between(lambda at: coarse[(at, y, *more)], x), *more)
            return between(lambda at: wide[(x, at, *more)], y)

        remap, step = hl.Func(), hl.f32(x) / 256
        remap[x] = hl.f32(ALPHA) * step * hl.exp(-step * step / 2)
        grey = self.func(self.luma(self.clamped)[x, y] / 255)
        index = hl.clamp(hl.i32(grey[x, y] * ((LEVELS - 1) * 256)), 0, (LEVELS - 1) * 256)
        curved, plain = [self.func(grey[x, y] + remap[index - 256 * k], k)], [grey]
        for _ in range(7):
            curved.append(down(curved[-1], k))
            plain.append(down(plain[-1]))
        made: list[Any] = []
        for level in range(7, -1, -1):
            band = self.func(curved[level][x, y, k] - up(curved[level + 1], k), k) if made else curved[level]
            place = plain[level][x, y] * (LEVELS - 1)
            below = hl.clamp(hl.i32(place), 0, LEVELS - 2)
            detail = hl.lerp(band[x, y, below], band[x, y, below + 1], place - below)
            made.insert(0, self.func(detail + up(made[0]) if made else detail))
        gain = (made[0][x, y] + hl.f32(0.01)) / (grey[x, y] + hl.f32(0.01))
        output = self.by_pixel(self.func(self.to_bytes(self.image[x, y, c] * gain), c))

        remap.compute_root()
        if self.is_gpu:
            self.in_tiles(output, 16, 8)
            for level in range(8):
                for stage in (made[level], plain[level], curved[level].reorder(k, x, y))[: 3 if level else 1]:
                    self.in_tiles(stage, *((16, 8) if level < 4 else (2, 2)))
            return output
        strip, rounds_up = hl.Var("strip"), hl.TailStrategy.RoundUp
        output.split(y, strip, y, 64).parallel(strip).vectorize(x, self.lanes)
        grey.compute_root().never_partition([y]).parallel(y, 32).vectorize(x, self.lanes)
        for level in range(1, 5):
            plain[level].compute_root().parallel(y, 32).vectorize(x, self.lanes)
            curved[level].compute_root().reorder_storage(x, k, y).reorder(k, y).split(y, strip, y, 8)
            curved[level].parallel(strip).vectorize(x, self.lanes)
            made[level].store_at(output, strip).compute_at(output, y).fold_storage(y, 4)
            made[level].vectorize(x, self.lanes, rounds_up)
            for stage in (plain[level], curved[level]) if level > 1 else ():
                stage.never_partition_all()
        curved[0].clone_in(halved[0]).store_at(curved[1], strip).compute_at(curved[1], y).vectorize(x, self.lanes)
        made[0].compute_at(output, y).hoist_storage(output, strip).vectorize(x, self.lanes, rounds_up)
        for level in range(5, 8):
            for stage in (plain[level], curved[level], made[level]):
                stage.compute_root()
        return output

    def bilateral_grid(self) -> Any:  # noqa: ANN401
        hl, x, y, c, z = self.hl, self.x, self.y, self.c, self.hl.Var("z")
        cell = hl.RDom([(0, 8), (0, 8)])
        value = hl.f32(self.clamped[8 * x + cell.x - 4, 8 * y + cell.y - 4])
        grid = self.func(hl.f32(0), z, c)
        grid[x, y, hl.i32(value * hl.f32(1 / 25.5) + 0.5), c] += hl.mux(c, [value, hl.f32(1)])
        taps = list(zip(range(-2, 3), (1, 4, 6, 4, 1), strict=True))
        deep = self.func(sum(weight * grid[x, y, z + at, c] for at, weight in taps), z, c)
        across = self.func(sum(weight * deep[x + at, y, z, c] for at, weight in taps), z, c)
        down = self.func(sum(weight * across[x, y + at, z, c] for at, weight in taps), z, c)
        level = hl.f32(self.image[x, y]) * hl.f32(1 / 25.5)
        below = hl.i32(level)

        def in_plane(plane: Any) -> Any:  # noqa: ANN401
            rows = [
                hl.lerp(down[x / 8, y / 8 + at, plane, c], down[x / 8 + 1, y / 8 + at, plane, c], hl.f32(x % 8) / 8)
                for at in (0, 1)
            ]
            return hl.lerp(*rows, hl.f32(y % 8) / 8)

        sliced = self.func(hl.lerp(in_plane(below), in_plane(below + 1), level - below), c)
        output = self.func(self.to_bytes(sliced[x, y, 0] / sliced[x, y, 1]))
        if self.is_gpu:
            item, row, layer, rounds_up = hl.Var("item"), hl.Var("row"), hl.Var("layer"), hl.TailStrategy.RoundUp
            deep.compute_root().reorder(c, z, x, y).gpu_tile(x, y, item, row, 8, 8)
            grid.reorder(c, z, x, y).compute_at(deep, x).gpu_threads(x, y)
            grid.update().reorder(c, cell.x, cell.y, x, y).gpu_threads(x, y).unroll(c)
            for stage in (across, down):
                stage.compute_root().reorder(c, x, y, z).reorder_storage(c, x, y, z).vectorize(c).unroll(
                    y, 2, rounds_up
                )
                stage.gpu_tile(x, y, z, item, row, layer, 32, 8, 1, rounds_up)
            output.gpu_tile(x, y, item, row, 32, 8)
            sliced.compute_at(output, item).vectorize(c)
            return output
        deep.compute_at(across, y).reorder(c, z, x, y).vectorize(x, self.lanes).unroll(c)
        grid.compute_at(deep, y).update().reorder(c, cell.x, cell.y, x, y).unroll(c)
        across.compute_root().reorder(c, x, z, y).parallel(y).vectorize(x, self.lanes).unroll(c)
        down.compute_at(output, y).store_in(hl.MemoryType.Stack).reorder(c, x, y, z).reorder_storage(c, z, x, y)
        down.vectorize(x, self.lanes).unroll(c)
        return output.parallel(y, 8).vectorize(x, self.lanes)

    def fill(self) -> Any:  # noqa: ANN401
        hl, x, y, c, image = self.hl, self.x, self.y, self.c, self.clamped
        coarse = [self.func(hl.select(c < 3, image[x, y, c] * image[x, y, 3], image[x, y, 3]), c)]
        halved = []
        for level in range(1, 10):
            fine = coarse[-1]
            if level == 4:
                held = hl.clamp(x, 0, self.image.width() / 8), hl.clamp(y, 0, self.image.height() / 8)
                fine = self.func(fine[(*held, c)], c)
            halved.append(self.func((fine[2 * x - 1, y, c] + 2 * fine[2 * x, y, c] + fine[2 * x + 1, y, c]) / 4, c))
            rows = [halved[-1][x, 2 * y + at, c] for at in (-1, 0, 1)]
            coarse.append(self.func((rows[0] + 2 * rows[1] + rows[2]) / 4, c))
        filled, doubled = {9: self.func(coarse[9][x, y, c], c)}, {}
        for level in range(8, -1, -1):
            doubled[level] = self.func((filled[level + 1][x / 2, y, c] + filled[level + 1][(x + 1) / 2, y, c]) / 2, c)
            around = (doubled[level][x, y / 2, c] + doubled[level][x, (y + 1) / 2, c]) / 2
            filled[level] = self.func(coarse[level][x, y, c] + (1 - coarse[level][x, y, 3]) * around, c)
        output = self.by_pixel(self.func(filled[0][x, y, c] / filled[0][x, y, 3], c))
        output.bound(x, 0, self.image.width()).bound(y, 0, self.image.height())

        item, row, lane, line, strip = (hl.Var(name) for name in ("item", "row", "lane", "own_line", "strip"))
        if self.is_gpu:
            for stage in (output, *(filled[level].compute_root().reorder(c, x, y).unroll(c) for level in (3, 5, 7, 9))):
                stage.never_partition_all().tile(x, y, item, row, 32, 32, hl.TailStrategy.RoundUp)
                stage.tile(item, row, lane, line, 2, 2).gpu_blocks(x, y).gpu_threads(item, row).unroll(lane).unroll(
                    line
                )
            for stage in coarse[1:]:
                self.in_tiles(stage.reorder(c, x, y).unroll(c), 16, 16)
            for stage, sides in ((doubled[1], (2, 1)), (filled[1], (2, 2)), (filled[2], (1, 1))):
                stage.compute_at(output, x).never_partition_all().reorder(c, x, y).tile(x, y, lane, line, *sides)
                stage.unroll(lane).unroll(line).unroll(c).gpu_threads(x, y)
            return output
        for stage in coarse[1:9]:
            stage.compute_root().never_partition([x]).reorder(x, c, y).split(y, strip, row, 8).parallel(strip)
            stage.vectorize(x, self.lanes)
        first = coarse[0].clone_in(halved[0]).store_at(coarse[1], strip).compute_at(coarse[1], row)
        first.reorder(c, x, y).unroll(c).vectorize(x, self.lanes).never_partition([y])
        output.never_partition([y]).split(x, x, lane, self.lanes).split(y, strip, row, 32).vectorize(lane).parallel(
            strip
        )
        if self.is_planar:
            output.reorder(lane, c, x, row, strip).unroll(c)
        for level in range(1, 10):
            filled[level].store_at(output, strip).compute_at(output, row).never_partition_all().vectorize(x, self.lanes)
        return output

    def equalise(self) -> Any:  # noqa: ANN401
        hl, x, y, c, image = self.hl, self.x, self.y, self.c, self.image
        grey = self.luma(image)
        column, line, later = hl.RDom([(0, image.width())]), hl.RDom([(0, image.height())]), hl.RDom([(1, 255)])
        by_row, counts, below = self.func(0), hl.Func(), hl.Func()
        by_row[hl.i32(hl.clamp(grey[column.x, y] + 0.5, 0, 255)), y] += 1
        counts[x] = 0
        counts[x] += by_row[x, line.x]
        below[x] = counts[0]
        below[later.x] = below[later.x - 1] + counts[later.x]
        even = self.func(below[self.to_bytes(grey[x, y])] * (255 / hl.f32(image.width() * image.height())) - grey[x, y])
        output = self.by_pixel(self.func(self.to_bytes(image[x, y, c] + even[x, y]), c))

        below.bound(x, 0, 256).compute_root()
        counts.compute_root()
        item, row, part, layer = (hl.Var(name) for name in ("item", "row", "part", "layer"))
        if self.is_gpu:
            outer, inner = hl.RVar("outer"), hl.RVar("inner")
            by_row.compute_root().gpu_tile(x, y, item, row, 32, 8)
            pieces = by_row.update().split(column.x, outer, inner, 256).rfactor(outer, part)
            stored = pieces.in_().compute_root().gpu_tile(y, part, row, layer, 16, 1)
            pieces.compute_at(stored, y).split(x, x, item, 16).gpu_threads(item).update().gpu_threads(y)
            by_row.update().gpu_tile(x, y, item, row, 32, 8)
            grey.clone_in(pieces).compute_at(stored, y).split(x, x, item, 16).gpu_threads(item)
            counts.gpu_tile(x, item, 16).update().gpu_tile(x, item, 16)
            below.gpu_tile(x, item, 16).update().gpu_single_thread()
            # OpenCL has no vector for four interleaved pixels.
            output.gpu_tile(x, y, item, row, 128, 4)
            (output.vectorize if self.is_planar else output.unroll)(item, 4)
            even.compute_at(output, item)
            (even.vectorize if self.is_planar else even.unroll)(x)
            below.in_().compute_at(output, x).split(x, x, item, 64).vectorize(item, 2).gpu_threads(item, x)
            return output
        stored = by_row.in_().compute_root().vectorize(x, self.lanes).parallel(y, 4)
        grey.clone_in(by_row).compute_at(stored, y).vectorize(x, self.lanes)
        by_row.compute_at(stored, y).vectorize(x, self.lanes).update().reorder(y, column.x).unroll(y)
        counts.vectorize(x, self.lanes).update().reorder(x, line.x).vectorize(x, self.lanes).unroll(x, 4)
        counts.update().parallel(x).reorder(line.x, x)
        below.update().unscheduled()
        return output.unroll(c).parallel(y, 8).vectorize(x, 2 * self.lanes)
