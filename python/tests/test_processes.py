"""Signals, threads, workers, memory and the import."""

import multiprocessing
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import halation
import halation.ndimage
import numpy as np
import pytest
from numpy.random import Generator
from numpy.testing import assert_array_equal


def output_of(script: str) -> str:
    imports = "import os, signal, sys, threading, time, numpy as np, halation, halation.ndimage as ndi\n"
    return subprocess.check_output(
        [sys.executable, "-c", imports + textwrap.dedent(script)], text=True, timeout=600
    ).strip()


def test_it_needs_only_numpy_and_loads_no_driver() -> None:
    script = """
        ndi.median_filter(halation.blur(np.ones((9, 9)), 1), 3)
        print({"scipy", "dask", "halide"} & {*sys.modules}, "OpenCL" in open("/proc/self/maps").read())
    """
    assert output_of(script) == "set() False"


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    "call",
    [
        "ndi.correlate(source, np.random.rand(9, 9, 99), out)",
        "halation.apply('convolve -k disk:6 | ' * 31 + 'sharpen', source, out=out, axes='nyx')",
    ],
)
def test_an_interrupt_stops_a_call(call: str, threads: int) -> None:
    """The signal is sent, by a thread that so shows the GIL to be free, as soon as the first result is there."""
    script = f"""
        halation.set_threads({threads})
        source, out = np.broadcast_to(np.ones(512), (200, 512, 512)), np.zeros((200, 512, 512))
        def interrupt():
            while out[0, 0, 0] == 0:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(out[-1, -1, -1], ndi.maximum_filter([1, 2], 3))
    """
    assert output_of(script) == "0.0 [2 2]"


@pytest.mark.parametrize(
    "call",
    [
        "halation.apply('edges | dilate --size 3', source, out=out)",
        "halation.blur(source[:, ::-1], 2, out=out)",
        "halation.apply('pad --by 9000 | blur --sigma 1 --border wrap | resize --width 9000', source, out=out)",
        "ndi.gaussian_filter(source, 3000, output=out)",
    ],
)
def test_a_memory_cap_raises_and_does_no_harm(call: str) -> None:
    script = f"""
        import resource
        source, out = np.ones((2, 9000, 9000), np.uint8)
        cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + 2**25
        resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
        try:
            {call}
        except MemoryError:
            print(halation.dilate(np.eye(2), 3).sum())
    """
    assert output_of(script) == "4.0"


def test_a_daemon_thread_may_be_in_a_call_at_exit() -> None:
    script = """
        def work():
            while True:
                ndi.gaussian_filter(np.ones((64, 64)), 1)
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """
    assert output_of(script) == "done"


def test_many_threads_share_a_pipeline(backend: str, rng: Generator) -> None:
    pipeline = halation.Pipeline("blur --sigma 1", backend=backend)
    images = [rng.random((300 + index % 5, 500), np.float32) for index in range(40)]
    with ThreadPoolExecutor(8) as pool:
        for image, result in zip(images, pool.map(pipeline, images), strict=True):
            assert_array_equal(result, pipeline(image))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers(method: str, rng: Generator) -> None:
    pipeline, image = halation.Pipeline("blur --sigma 2", threads=2), rng.random((700, 700))
    expected = pipeline(image), halation.ndimage.sobel(image)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert_array_equal(pool.apply(pipeline, (image,)), expected[0])
        assert_array_equal(pool.apply(halation.ndimage.sobel, (image,)), expected[1])


def test_opencl_after_a_fork_raises() -> None:
    script = """
        image = np.ones((9, 9), np.uint8)
        halation.blur(image, 1, backend="opencl")
        if os.fork() == 0:
            try:
                halation.blur(image, 1, backend="opencl")
            except RuntimeError as error:
                print(error, flush=True)
            os._exit(0)
        os.wait()
    """
    assert "spawn" in output_of(script)


@pytest.mark.parametrize(
    "call",
    [
        "gaussian_filter(volume, 2)",
        "gaussian_filter(volume, 12)",
        "gaussian_laplace(volume, 2)",
        "uniform_filter(volume, 9)",
        "maximum_filter(volume, 7)",
    ],
)
@pytest.mark.parametrize("code", ["u1", "f4"])
def test_a_separable_filter_holds_at_most_one_more_copy(call: str, code: str) -> None:
    script = f"""
        peak = lambda: next(int(line.split()[1]) * 1024 for line in open("/proc/self/status") if "VmHWM" in line)
        halation.set_threads(4)
        volume = np.ones((256, 512, 512 // np.dtype("{code}").itemsize), "{code}")
        before = peak()
        ndi.{call}
        print((peak() - before) / volume.nbytes - 1)
    """
    assert float(output_of(script)) <= 1


def test_devices_are_listed_and_chosen() -> None:
    device, image = halation.devices()[0], np.eye(5, dtype=np.uint8) * 90
    assert device.name and device.memory_bytes > 0
    for choice in (0, device.name):
        assert_array_equal(halation.blur(image, box=3, device=choice), halation.blur(image, box=3))
