"""Filters a Zarr volume that is larger than the memory of two Dask workers, and checks the result against SciPy."""

import argparse
import sys
import tempfile
import time

import dask.array
import halation.ndimage
import numpy as np
import scipy.ndimage
from distributed import Client

SIGMA, REACH, CHUNK = 2, 8, 128


def peak_mebibytes() -> float:
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def check(source: dask.array.Array, result: dask.array.Array) -> None:
    """In boxes at the volume's first and last corner, and around corners at which chunks meet."""
    side = source.shape[0]
    for start in (0, CHUNK - 20, side // 2 - 20, side - 40):
        first = max(start - REACH, 0)
        around = source[(slice(first, start + 40 + REACH),) * 3].compute()
        truth = scipy.ndimage.gaussian_filter(around, SIGMA)[(slice(start - first, start - first + 40),) * 3]
        if not np.allclose(result[(slice(start, start + 40),) * 3].compute(), truth, rtol=0, atol=1e-5):
            sys.exit(f"the result differs from SciPy's around {start}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=1024, help="of the cube of f32; 1024 is 4 GiB and needs 8 of disk")
    side = parser.parse_args().side
    workers = Client(n_workers=2, threads_per_worker=1, memory_limit="1GiB", host="127.0.0.1", dashboard_address=None)
    with workers, tempfile.TemporaryDirectory() as folder:
        noise = dask.array.random.default_rng(0).random((side,) * 3, np.float32, chunks=CHUNK)
        noise.to_zarr(f"{folder}/in.zarr")
        names = set(workers.nthreads())
        start = time.perf_counter()
        volume = dask.array.from_zarr(f"{folder}/in.zarr")
        dask.array.to_zarr(halation.ndimage.gaussian_filter(volume, SIGMA), f"{folder}/out.zarr")
        seconds = time.perf_counter() - start
        peaks = workers.run(peak_mebibytes)
        if set(peaks) != names:
            sys.exit("a worker ran out of memory and was restarted")
        check(volume, dask.array.from_zarr(f"{folder}/out.zarr"))
        print(f"{volume.nbytes / 2**30:.2f} GiB in {seconds:.0f} s; a worker's peak is {max(peaks.values()):.0f} MiB")


if __name__ == "__main__":
    main()
