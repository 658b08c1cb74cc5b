"""Arrays on a CUDA device: streams, graphs, memory, and the libraries that have such arrays."""

import gc
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import halation
import halation.ndimage
import numpy as np
import pytest
import torch
from halation.torch import Filter

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
BLUR = "param s = 1 within 0.1..2\nout = in | blur --sigma $s"


@pytest.fixture
def cupy() -> Any:
    return pytest.importorskip("cupy")


def noise(shape: tuple[int, ...], dtype: Any) -> Any:
    return (
        (np.random.default_rng(0).random(shape) * (2 if dtype == "?" else 120))
        .astype("u1" if dtype == "?" else dtype)
        .astype(dtype)
    )


def launches_of(call: Any) -> list[str]:
    call()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
        torch.cuda.synchronize()
    return [each.name for each in profile.events() if each.device_type == torch.autograd.DeviceType.CUDA]


def test_a_batch_is_one_launch_for_each_kernel() -> None:
    for count in (1, 50):
        batch = torch.rand(count, 3, 31, 45, device="cuda")
        assert len(launches_of(lambda batch=batch: Filter("blur --sigma 2")(batch))) == 1


def test_more_pages_than_a_grid_has() -> None:
    batch = torch.rand(30000, 3, 3, 4, device="cuda")
    torch.testing.assert_close(Filter("blur --box 3")(batch).cpu(), Filter("blur --box 3")(batch.cpu()))


def test_work_goes_into_the_current_stream_and_is_not_waited_for() -> None:
    layer, stream = Filter(BLUR + " | median --size 3"), torch.cuda.Stream()
    batch, sigmas = torch.rand(4, 3, 64, 64, device="cuda"), torch.full((4,), 1.5, device="cuda")
    expected, late = layer(batch, s=sigmas), torch.zeros_like(batch)
    with torch.cuda.stream(stream):
        layer(late, s=sigmas)
        torch.cuda.synchronize()
        torch.cuda._sleep(10**9)
        made = layer(late.copy_(batch), s=sigmas)
        assert not stream.query()
    stream.synchronize()
    assert torch.equal(made, expected)


def test_a_sigma_outside_its_range_spoils_only_its_image() -> None:
    made = Filter(BLUR)(torch.rand(2, 1, 9, 9, device="cuda"), s=torch.tensor([2.5, 0.1], device="cuda"))
    assert made[0].isnan().all() and made[1].isfinite().all()


def test_a_graph_of_both_passes_needs_no_warm_up_and_outlives_the_filter() -> None:
    text = "param s = 1 within 0.1..2\nout = (in | blur --sigma $s | convolve -k 1,5,2 | resize --scale 0.5)^2"
    batch, sigmas = torch.rand(2, 3, 40, 40, device="cuda"), torch.ones(2, device="cuda")

    def step() -> torch.Tensor:
        own = batch.detach().requires_grad_()
        return torch.autograd.grad(Filter(text)(own, s=sigmas).sum(), own)[0]

    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        made = step()
    halation.torch._programs.program_of.cache_clear()
    gc.collect()
    Filter("convolve -k 7,1,9")(batch)
    batch.uniform_()
    sigmas.uniform_(0.5, 2)
    graph.replay()
    assert torch.equal(made, step())


def test_working_memory_is_pytorchs() -> None:
    layer, batch = Filter("median --size 3 | blur --sigma 1"), torch.rand(8, 3, 256, 256, device="cuda")
    gc.collect()
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    made = layer(batch)
    assert torch.cuda.max_memory_allocated() - before == 2 * batch.nbytes
    assert torch.cuda.memory_allocated() - before == made.nbytes


def test_running_out_of_memory_raises_and_leaves_it_working() -> None:
    layer = Filter("out = in * mean(in | resize --scale 1000)")
    with pytest.raises(torch.OutOfMemoryError):
        layer(torch.ones(1, 1, 30, 30, device="cuda").expand(1000, -1, -1, -1))
    assert torch.allclose(layer(torch.ones(2, 2, device="cuda")), torch.ones(2, 2, device="cuda"))


def test_threads_with_streams_of_their_own() -> None:
    batch = torch.rand(2, 3, 90, 90, device="cuda")
    torch.cuda.synchronize()

    def agrees(turn: int) -> bool:
        layer = Filter(f"blur --sigma {1 + turn / 64} | median --size 3")
        with torch.cuda.stream(torch.cuda.Stream()):
            return torch.allclose(layer(batch).cpu(), layer(batch.cpu()), atol=1e-5)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(agrees, range(36)))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8", "f2", "i1", "i8", "?"])
def test_pipelines_give_what_they_give_on_the_host(dtype: str, cupy: Any) -> None:
    host = noise((3, 33, 47, 3), dtype)
    for text in ["dilate --size 3", "convolve -k 1,-3,4", "out = in(x + 1, y) * 2"]:
        for part, axes in [(np.s_[0], None), (np.s_[:, 1:, ::-2], "nyxc"), (np.s_[..., 1], "cyx"), (np.s_[:0], "nyxc")]:
            made = halation.apply(text, cupy.asarray(host)[part], axes=axes)
            assert isinstance(made, cupy.ndarray)
            np.testing.assert_array_equal(made.get(), halation.apply(text, host[part], axes=axes), strict=True)


def test_out_further_images_volumes_and_kernels(cupy: Any) -> None:
    host = noise((9, 20, 31), "f4")
    array = cupy.asarray(host)
    assert halation.median(array, size=3, axes="zyx", out=array) is array
    np.testing.assert_array_equal(array.get(), host := halation.median(host, size=3, axes="zyx"))
    made = halation.convolve(array[0], cupy.asarray([[0, 2]]))
    np.testing.assert_array_equal(made.get(), halation.convolve(host[0], [[0, 2]]))
    text = "input b\nboth = in + b\nmask = in > b\noutput both\noutput mask u8"
    made = halation.apply(text, array, axes="nyx", b=torch.from_dlpack(array[0]))
    for own, expected in zip(made, halation.apply(text, host, axes="nyx", b=host[0]), strict=True):
        np.testing.assert_array_equal(own.get(), expected, strict=True)
    for fault in [{"out": host}, {"out": array[1:]}, {"backend": "cpu"}, {"backend": "opencl"}]:
        with pytest.raises(ValueError):
            halation.blur(array, sigma=1, axes="nyx", **fault)


def test_tensors_and_jax_arrays_stay_what_they_are() -> None:
    tensor = torch.rand(20, 30, device="cuda")
    expected = halation.blur(tensor.cpu().numpy(), sigma=1)
    np.testing.assert_allclose(halation.blur(tensor, sigma=1).cpu(), expected, atol=1e-6)
    np.testing.assert_allclose(halation.ndimage.gaussian_filter(tensor, 1, mode="mirror").cpu(), expected, atol=1e-6)
    assert halation.blur(tensor.bfloat16(), sigma=1).dtype == torch.bfloat16
    with pytest.raises(RuntimeError, match="requires a gradient"):
        halation.blur(tensor.clone().requires_grad_(), sigma=1)
    jax = pytest.importorskip("jax")
    made = halation.apply("median --size 1 | blur --sigma 1", jax.numpy.asarray(tensor.cpu().numpy()))
    assert isinstance(made, jax.Array) and made.device.platform == "gpu"
    np.testing.assert_allclose(made, expected, atol=1e-6)


@pytest.mark.parametrize("shape", [(50,), (33, 47), (9, 20, 31), (6, 16, 32), (5, 6, 7, 8), (4, 5, 6, 300)])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8", "i8", "?", "c8"])
def test_ndimage_gives_what_it_gives_on_the_host(shape: tuple[int, ...], dtype: str, cupy: Any) -> None:
    host, axes = noise(shape, dtype), tuple(range(min(len(shape), 3)))
    calls: dict[str, dict[str, Any]] = {
        "gaussian_filter": {"sigma": 1.2},
        "uniform_filter": {"size": 3, "axes": axes[-2:], "mode": "wrap"},
        "correlate": {"weights": noise((3,) * len(axes), "f8") / 999, "axes": axes, "mode": "constant"},
        "sobel": {"axis": 0},
        "gaussian_gradient_magnitude": {"sigma": 0.8},
    }
    if dtype != "c8":
        calls |= {"median_filter": {"size": 3, "axes": axes}, "white_tophat": {"size": 5, "axes": axes[::2]}}
    for name, options in calls.items():
        function = getattr(halation.ndimage, name)
        on_device = {key: cupy.asarray(each) if isinstance(each, np.ndarray) else each for key, each in options.items()}
        made, expected = function(cupy.asarray(host), **on_device), function(host, **options)
        assert isinstance(made, cupy.ndarray) and made.dtype == expected.dtype
        assert np.abs(made.get().astype(complex) - expected).max() <= (1 if dtype in ("u1", "i8") else 2e-3), name


def test_ndimage_fills_any_output(cupy: Any) -> None:
    host = noise((9, 20, 31), "f4")
    expected = halation.ndimage.maximum_filter(host, 3)
    array = cupy.asarray(host)
    for output in [cupy.empty_like(array), cupy.empty(host.shape, "f8", "F"), array]:
        assert halation.ndimage.maximum_filter(array, 3, output=output) is output
        np.testing.assert_array_equal(output.get(), expected)
    with pytest.raises(TypeError, match="output"):
        halation.ndimage.maximum_filter(array, 3, output=host)
