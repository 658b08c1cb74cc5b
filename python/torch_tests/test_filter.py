"""`Filter` forwards, beside the same text on NumPy's arrays."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path
from typing import Any

import halation
import numpy as np
import pytest
import torch
from halation.torch import Filter

TEXTS = [
    "blur --sigma 1.5",
    "convolve -k sharpen | median --size 3",
    "dilate --size 5",
    "gradient --component x,y",
    "bilateral --sigma 1 --range 40",
    "resize --width 21 --height 40",
    "edges",
    "histogram --bins 8 --range 0,256",
    "out = in(y, x) - mean(in) + in(x, y, 1)",
    "u = in\nfor i = 1..70\n    u = (u + u(x + 1, y)) / 2\nend",
]
LAYOUTS: dict[str, Any] = {
    "planar": lambda batch: batch,
    "channels-last": lambda batch: batch.contiguous(memory_format=torch.channels_last),
    "a part": lambda batch: batch[1:, :, 1:-2, 3:],
    "a channels-last part": lambda batch: batch.contiguous(memory_format=torch.channels_last)[::2, :, 1:, 1:],
    "transposed": lambda batch: batch.transpose(2, 3),
    "repeated": lambda batch: batch[:1, :1].expand(2, 3, -1, -1),
}


def by_numpy(text: str, batch: torch.Tensor, **options: Any) -> torch.Tensor:
    made = np.stack([halation.apply(text, each, axes="cyx", **options) for each in batch.cpu().numpy()])
    return torch.from_numpy(made if made.ndim == 4 else made[:, None]).to(batch.device)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32])
@pytest.mark.parametrize("text", TEXTS)
def test_every_layout_gives_what_numpy_gets(text: str, dtype: torch.dtype, device: str) -> None:
    whole = torch.randint(0, 256, (3, 3, 29, 45), device=device).to(dtype)
    for name, arrange in LAYOUTS.items():
        batch = arrange(whole)
        made, expected = Filter(text)(batch), by_numpy(text, batch)
        levels = 2e-3 if made.is_floating_point() else 1 if text.startswith(("resize", "bilateral")) else 0
        torch.testing.assert_close(
            made, expected, atol=levels, rtol=1e-5, msg=lambda text, name=name: f"{name}: {text}"
        )
        assert made.is_contiguous(memory_format=torch.channels_last if "last" in name else torch.contiguous_format)


def test_the_result_has_the_axes_that_it_needs(device: str) -> None:
    image = torch.rand(3, 8, 9, device=device)
    assert Filter("blur --box 3")(image[0]).shape == (8, 9)
    assert Filter("gradient --component x,y")(image[0]).shape == (2, 8, 9)
    assert Filter("gradient")(image).shape == (1, 8, 9)
    assert Filter("resize --width 3 --height 2")(image[None][:0]).shape == (0, 3, 2, 3)
    permuted = torch.rand(8, 9, 3, device=device).permute(2, 0, 1)
    assert Filter("blur --box 3")(permuted).stride() == permuted.stride()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_four_channels_are_plain_data_and_so_are_thousands(layout: torch.memory_format, device: str) -> None:
    for channels in (4, 1500):
        batch = torch.rand(2, channels, 5, 6, device=device).contiguous(memory_format=layout)
        expected = torch.nn.functional.avg_pool2d(batch, 3, 1, 1)
        torch.testing.assert_close(Filter("blur --box 3 --border constant")(batch), expected)


def test_several_outputs_keep_their_integer_types(device: str) -> None:
    image = torch.rand(2, 3, 8, 9, device=device).half()
    twice, mask, level = Filter("a = 2 * in\nb = in > 0.5\nm = mean(in)\noutput a\noutput b u8\noutput m")(image)
    assert torch.equal(twice, 2 * image) and torch.equal(mask, (image > 0.5).to(torch.uint8))
    torch.testing.assert_close(level, image.mean((2, 3), keepdim=True))


@pytest.mark.parametrize(
    "stage",
    [
        "blur --sigma $s",
        "blur --sigma $s,1 --radius 3 --border crop",
        "sharpen --sigma $s --amount $s --threshold $s",
        "sharpen --amount $s",
        "gradient --sigma $s",
        "derivative --sigma $s --order 3,1",
        "blur --sigma $s --linear",
        "bilateral --sigma $s --range 50",
        "convolve -k sharpen --bias $s",
    ],
)
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
def test_each_image_has_its_own_param(stage: str, dtype: torch.dtype, device: str) -> None:
    text = f"param s = 1 within 0.3..2\nout = in | {stage}\noutput out {'u8' * (dtype == torch.uint8)}"
    batch, values = torch.randint(0, 256, (3, 3, 20, 31), device=device).to(dtype), [0.5, 1.25, 2.0]
    expected = torch.cat([by_numpy(text, batch[index, None], params={"s": s}) for index, s in enumerate(values)])
    levels = 1 if dtype == torch.uint8 else 5e-3 if dtype == torch.float32 else 1e-9
    for place in {device, "cpu"}:
        torch.testing.assert_close(
            Filter(text)(batch, s=torch.tensor(values, device=place)), expected, atol=levels, rtol=0
        )
    torch.testing.assert_close(Filter(text)(batch[1], s=1.25), expected[1], atol=levels, rtol=0)


def test_a_flag_may_follow_a_param_through_a_function(device: str) -> None:
    text = "param s = 1 within 0.5..1\ndef soft(f, r) = f | blur --sigma $r\nout = soft(in, s) - soft(in, 2 * s)"
    image = torch.rand(1, 1, 20, 20, device=device)
    torch.testing.assert_close(Filter(text)(image, s=0.75), by_numpy(text, image, params={"s": 0.75}))


def test_nan_spreads_only_as_far_as_the_images_own_window(device: str) -> None:
    batch = torch.ones(2, 1, 30, 30, device=device)
    batch[:, :, 15, 15] = torch.nan
    made = Filter("param s = 1 within 0..3\nout = in | blur --sigma $s")(batch, s=torch.tensor([0.5, 0], device=device))
    assert made.isnan().sum((1, 2, 3)).tolist() == [25, 1] and (made[~made.isnan()] == 1).all()


def test_a_param_may_set_the_size() -> None:
    layer, batch = Filter("param w = 4\nout = in | resize --width $w --height 3"), torch.rand(2, 1, 6, 6)
    assert layer(batch, w=5).shape == (2, 1, 3, 5)
    with pytest.raises(ValueError, match="different sizes"):
        layer(batch, w=torch.tensor([4, 5]))


def test_bad_calls_raise_and_leave_it_working(device: str) -> None:
    layer = Filter("param s = 1 within 0.7..2\ninput b\nout = in + b | blur --sigma $s")
    image = torch.rand(2, 3, 8, 8, device=device)
    faults: list[tuple[Any, dict[str, Any], str]] = [
        (image.cpu().numpy(), {"b": image}, "takes a tensor"),
        (image[0, 0, 0], {"b": image}, "must be .H, W."),
        (image[None], {"b": image}, "must be .H, W."),
        (image[..., :0], {"b": image[..., :0]}, "0x8"),
        (image.long(), {"b": image}, "int64"),
        (image.to(torch.complex64), {"b": image}, "complex64"),
        (image, {}, "further image b"),
        (image, {"b": image, "t": 1}, "no input or param 't'"),
        (image, {"b": image[..., :5]}, "one size"),
        (image, {"b": image[:, :2]}, "channels"),
        (image[:1], {"b": image}, "b has 2 images"),
        (image, {"b": image.to("meta")}, "device"),
        (image, {"b": image, "s": 3}, "within 0.7..2"),
        (image, {"b": image, "s": float("nan")}, "within 0.7..2"),
        (image, {"b": image, "s": torch.tensor([1, 0.6])}, "within 0.7..2"),
        (image, {"b": image, "s": torch.ones(3)}, "each of 2 images"),
        (image, {"b": image, "s": "1"}, "number or a tensor"),
    ]
    for first, others, cause in faults:
        with pytest.raises((TypeError, ValueError), match=cause):
            layer(first, **others)
    assert layer(image, b=image, s=torch.tensor([0.7, 2], device=device)).isfinite().all()


def test_it_is_copied_and_pickled_with_its_kernel_file(tmp_path: Path) -> None:
    (file := tmp_path / "kernel.csv").write_text("1,2,3")
    layer, image = Filter(f"convolve -k {file}"), torch.rand(5, 6)
    expected = Filter("convolve -k 1,2,3")(image)
    file.write_text("3,2,1")
    for each in (layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert torch.equal(each(image), expected)
    assert torch.equal(Filter(f"convolve -k {file}")(image), Filter("convolve -k 3,2,1")(image))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("rest", ["blur --sigma 0", "gradient | resize --width 5"])
def test_the_operators_keep_pytorchs_rules(rest: str, layout: torch.memory_format, device: str) -> None:
    layer = Filter(f"param gain = 1\ninput b\nout = in * b * gain | {rest}")
    tensors = [torch.rand(2, 3, 6, 7).contiguous(memory_format=layout).half(), torch.rand(6, 7), torch.rand(2)]
    arguments = layer._key, [each.to(device).requires_grad_() for each in tensors], "gain", "", list[float]()
    torch.library.opcheck(torch.ops.halation.filter, arguments)


def test_one_compiled_graph_serves_any_batch_size_and_number(device: str) -> None:
    layer = Filter(
        "param s = 1 within 0..2\nparam side = 3\ninput b\nout = in * b | blur --sigma $s | blur --box $side"
    )

    def loss(image: torch.Tensor, s: Any) -> Any:
        return layer(image * 2, b=image[0], s=s, side=2).square().sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for turn, shape in enumerate([(4, 3, 9, 11), (5, 3, 12, 7), (6, 3, 20, 21)]):
        image = torch.rand(shape, device=device, requires_grad=True)
        with torch.compiler.set_stance("fail_on_recompile" if turn else "default"):
            made = compiled(image, torch.rand(len(image), device=device))
            assert torch.autograd.grad(made, image)[0].shape == shape
    for s in (0.5, 1.5):
        torch.testing.assert_close(*(torch.autograd.grad(each(image, s), image) for each in (compiled, loss)))


def test_tracers_and_vmap_see_it() -> None:
    layer, first, second = Filter("blur --box 3 | crop --area 1,1,4,3"), torch.rand(2, 1, 6, 6), torch.rand(2, 1, 6, 6)
    assert torch.equal(torch.export.export(layer, (first,)).module()(second), layer(second))
    assert layer(first.to("meta")).shape == (2, 1, 3, 4)


def test_the_package_imports_no_pytorch() -> None:
    code = "import sys, halation, halation.ndimage; halation.blur([[1.0]], box=3); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_further_images_may_follow_in_order_as_for_any_loss() -> None:
    difference = Filter("input b\ninput weight\nout = weight * (in - b)")
    image, b, weight = torch.rand(3, 2, 5, 6).unbind()
    expected = weight * (image - b)
    torch.testing.assert_close(difference(image, b, weight), expected)
    torch.testing.assert_close(difference(image, b, weight=weight), expected)
    compiled = torch.compile(difference, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(image, b, weight), expected)
    for further, named in ((b, weight, b), {}), ((b, weight), {"b": b}):
        with pytest.raises(TypeError, match="too many images"):
            difference(image, *further, **named)
