"""Someone's Halide program with many kernels: it raises contrast at each of seven scales, in linear light."""

import halide as hl
import numpy as np

SIDE = 1024
x, y, xi, yi = map(hl.Var, ("x", "y", "xi", "yi"))
photo = hl.ImageParam(hl.Float(32), 2, "photo")
gamma = hl.Param(hl.Float(32), "gamma", 2.2)


def kernel(name: str, value: hl.Expr, side: int = 16) -> hl.Func:
    func = hl.Func(name)
    func[x, y] = value
    return func.compute_root().gpu_tile(x, y, xi, yi, side, side)


levels = [kernel("linear", hl.pow(hl.BoundaryConditions.repeat_edge(photo)[x, y], gamma))]
for level in range(1, 8):
    above = levels[-1]
    rows = kernel(f"rows{level}", (above[x, 2 * y - 1] + 2 * above[x, 2 * y] + above[x, 2 * y + 1]) / 4)
    levels.append(kernel(f"down{level}", (rows[2 * x - 1, y] + 2 * rows[2 * x, y] + rows[2 * x + 1, y]) / 4, 4))
total = levels[-1]
for level in reversed(range(7)):
    detail = levels[level][x, y] - levels[level + 1][x // 2, y // 2]
    total = kernel(f"up{level}", total[x // 2, y // 2] + hl.f32(1.25) * detail)
result = kernel("result", hl.pow(hl.max(total[x, y], 0), 1 / gamma))

target = hl.Target("host-opencl")
result.compile_to_lowered_stmt("pyramid.stmt", [photo, gamma], target=target)
pixels = hl.Buffer(np.random.default_rng(1).random((SIDE, SIDE), np.float32))
pixels.set_host_dirty()
photo.set(pixels)
result.realize([SIDE, SIDE], target).copy_to_host()
