"""Builds a pipeline that was scheduled by hand into a library in the build folder, and calls it."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from binding import BUILD, pointer
from pictures import Pixels
from timing import Call

TARGETS = {
    "avx2": "sse41-avx-f16c-fma-avx2",
    "avx512": "sse41-avx-f16c-fma-avx2-avx512-avx512_skylake",
    "opencl": "opencl",
}
CALLER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include "peer.h"
#include "HalideRuntime.h"
static halide_dimension_t axes[2][3];
static halide_buffer_t source, target;
static halide_buffer_t image(char* data, int w, int h, int c, int margin, halide_dimension_t* own) {
    own[0] = (halide_dimension_t){margin, w - 2 * margin, PLANAR ? 1 : c};
    own[1] = (halide_dimension_t){margin, h - 2 * margin, PLANAR ? w : c * w};
    own[2] = (halide_dimension_t){0, c, PLANAR ? w * h : 1};
    data += (margin * w + margin) * BITS / 8;
    const struct halide_type_t type = {BITS == 8 ? halide_type_uint : halide_type_float, BITS, 1};
    return (halide_buffer_t){.host = (uint8_t*)data, .type = type, .dimensions = c > 1 ? 3 : 2, .dim = own};
}
void take_images(char* in, char* out, int w, int h, int in_channels, int out_channels) {
    source = image(in, w, h, in_channels, 0, axes[0]);
    target = image(out, w, h, out_channels, MARGIN, axes[1]);
    source.flags = halide_buffer_flag_host_dirty;
}
/* On a GPU the images stay there, and `fetch` brings the result back. */
int call(void) { return peer(&source, &target) || (target.device && halide_device_sync(0, &target)); }
int fetch(void) { return halide_copy_to_host(0, &target); }

/* Halide's OpenCL runtime creates its working buffers for each call. Here they come from a pool, as ours do. */
static struct { void* memory; size_t bytes; int is_lent; } pool[256];
static void* (*create)(void*, uint64_t, size_t, void*, int*);
static void* lend(void* context, uint64_t flags, size_t bytes, void* host, int* status) {
    int place = 0;
    while (pool[place].memory && (pool[place].is_lent || pool[place].bytes != bytes)) ++place;
    *status = 0;
    pool[place].memory = pool[place].memory ? pool[place].memory : create(context, flags, bytes, host, status);
    pool[place].bytes = bytes;
    pool[place].is_lent = 1;
    return pool[place].memory;
}
static int take_back(void* memory) {
    for (int place = 0; pool[place].memory; ++place) pool[place].is_lent &= pool[place].memory != memory;
    return 0;
}
void* halide_opencl_get_symbol(void* context, const char* name) {
    void* symbol = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), name);
    if (strcmp(name, "clCreateBuffer") == 0) return create = symbol, lend;
    return strcmp(name, "clReleaseMemObject") == 0 ? take_back : symbol;
}
"""


class Writer:
    """A subclass has a method for each pipeline, which returns its scheduled output."""

    def __init__(self, backend: str, is_planar: bool, channels: int, bits: int) -> None:
        import halide

        self.hl: Any = halide
        self.lanes, self.is_planar, self.is_gpu = 16 if backend == "avx512" else 8, is_planar, backend == "opencl"
        self.x, self.y, self.c, self.line = (halide.Var(name) for name in ("x", "y", "c", "line"))
        kind = halide.UInt(8) if bits == 8 else halide.Float(32)
        self.image = halide.ImageParam(kind, 3 if channels > 1 else 2, "image")
        if channels > 1:
            self.laid_out(self.image, channels)
        self.clamped = halide.BoundaryConditions.repeat_edge(self.image)

    def laid_out(self, buffer: Any, channels: int = 3) -> None:  # noqa: ANN401
        buffer.dim(2).set_bounds(0, channels)
        if not self.is_planar:
            buffer.dim(0).set_stride(channels).dim(2).set_stride(1)

    def func(self, value: Any, *further: Any) -> Any:  # noqa: ANN401
        made = self.hl.Func()
        made[(self.x, self.y, *further)] = value
        return made

    def luma(self, image: Any) -> Any:  # noqa: ANN401
        weights = enumerate((0.299, 0.587, 0.114))
        return self.func(sum(self.hl.f32(weight) * image[self.x, self.y, channel] for channel, weight in weights))


class HandScheduled:
    """Calls a pipeline on its own copy of an image. One with a `margin` makes only the interior."""

    def __init__(
        self,
        writer: type[Writer],
        name: str,
        backend: str,
        image: Pixels,
        out: Pixels,
        is_planar: bool,
        margin: int = 0,
    ) -> None:
        os.environ["HL_NUM_THREADS"] = "1"
        height, width, channels = image.shape
        path = BUILD / "benchmarks" / f"{name}-{backend}-{'planar' if is_planar else 'interleaved'}.so"
        if not path.exists():
            own = writer(backend, is_planar, channels, 8 * image.itemsize)
            self.build(
                own,
                name,
                backend,
                path,
                f"-DPLANAR={is_planar:d}",
                f"-DMARGIN={margin}",
                f"-DBITS={8 * image.itemsize}",
            )
        self.order = (2, 0, 1) if is_planar else (0, 1, 2)
        self.input, self.output = image.transpose(self.order).copy(), out.transpose(self.order).copy()
        self.library = ctypes.CDLL(str(path))
        self.library.take_images(pointer(self.input), pointer(self.output), width, height, channels, out.shape[2])
        self.run: Call = self.library.call

    @staticmethod
    def build(writer: Writer, name: str, backend: str, library: Path, *flags: str) -> None:
        target = writer.hl.Target(f"x86-64-linux-{TARGETS[backend]}")
        with tempfile.TemporaryDirectory() as folder:
            getattr(writer, name)().compile_to_static_library(f"{folder}/peer", [writer.image], "peer", target)
            Path(folder, "call.c").write_text(CALLER)
            command = ["cc", "-shared", "-fPIC", "-s", "-Wl,-Bsymbolic", f"-I{writer.hl.install_dir()}/include", *flags]
            subprocess.run([*command, "call.c", "peer.a", "-o", library], cwd=folder, check=True)

    def result(self) -> Pixels:
        self.library.fetch()
        return self.output.transpose([self.order.index(axis) for axis in range(3)])
