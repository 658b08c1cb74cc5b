"""Halide's first lesson on OpenCL, as a program to trace."""

import halide as hl

x, y, xi, yi = map(hl.Var, ("x", "y", "xi", "yi"))
gradient = hl.Func("gradient")
gradient[x, y] = x + y + 1000
gradient.gpu_tile(x, y, xi, yi, 8, 8)
result = gradient.realize([16, 16], hl.Target("host-opencl"))
result.copy_to_host()
print(result[3, 4])
