"""Each backward pass against differences of its forward pass, in float64."""

from pathlib import Path
from typing import Any

import pytest
import torch
from halation.torch import Filter

SSIM = (Path(__file__).parents[2] / "examples/programs/ssim.txt").read_text()
BORDERS = ["reflect101", "symmetric", "clamp", "wrap", "constant", "crop"]
STAGES = [
    "blur --sigma 0.7,0.5",
    "blur --box 4x3",
    "convolve -k '1,2,0;-1,3,5' --bias 2",
    "convolve -k '1,2,1;0,-4,0;1,2,1' --anchor 0,1",
    "sharpen --sigma 0.6 --amount 1.5 --threshold 0.05",
    "gradient",
    "gradient --per-channel --operator scharr --component angle,x,magnitude",
    "gradient --sigma 0.5 --component y",
    "derivative --sigma 0.6 --order 1,2",
]
PROGRAMS = [
    "out = sin(in) * cos(2 * in) + tan(in) - tanh(3 * in - 1) + exp(-in) / (in + 1) + log(in) * log2(in)",
    "out = in^1.7 + 2^in + in^-2 + sqrt(in) + abs(in - 0.5) + in % 0.3 + 2 % (in + 1) + floor(in * 3) * in",
    "out = min(in, 0.6, in(x + 1, y)) + max(0.3, in) + clamp(in, 0.2, 0.8) + select(in > 0.5, in * in, -in)",
    "out = hypot(in, in(x, y + 1)) + atan2(in - 0.5, in(x - 1, y) - 0.5) * x / width + y * in",
    "out = (in - mean(in))^2 / sum(in * in)",
    "out = mean(abs(in(x + 1, y) - in))",
    "total = sum(in)\nout = total * total + mean(total)",
    "grey = in(x, y, 0) * in(x + 1, y, 2) + in(x, y, 7)\nout = in * grey + grey(x, y - 1)",
    "out = stack(in * in, in(x, y, 1)^2, 3) | blur --box 3",
    "out = image(width(in) + 2, 4, in(x - 1, y + 2) * in)",
    "out = image(width(in), height(in), 3, in(x, y, 1)^2 * (c + channels(in)))",
    "out = in(x + 0.25, y - 1.5)^2\ninterpolate cubic\nlast = out(x - 0.7, y + 0.4, 1) * out(x + 600, y)",
    "out = sum(i = -2..2, j = -1..1, (i + 3 * j) * in(x + i, y + j)) + maximum(i = -1..1, in(x + i, y))",
    "u = in\nfor i = 1..4\n    u = u + 0.2 * tanh(u(x - 1, y) + u(x, y + 1) - 2 * u)\nend",
    "u = in\nfor i = 1..70\n    u = sin(u) + 0.1\nend",
    "small = in | resize --scale 0.5 | gradient\nout = in * (small | resize --width 9 --height 7)",
    "soft = in | blur --sigma 1\nmask = in > 0.5\nboth = soft * in\noutput soft\noutput mask u8\noutput both",
    "out = in * (in > 0.5 | crop --area 0,0,9,7)",
    "param d = 1\nout = in(x + d, y)^2",
]


def noise(device: str, *shape: int) -> torch.Tensor:
    return (0.05 + 0.9 * torch.rand(shape, dtype=torch.float64)).to(device).requires_grad_()


def check(function: Any, *inputs: torch.Tensor) -> None:
    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, atol=1e-6, rtol=1e-5, check_undefined_grad=False)


@pytest.mark.parametrize("border", BORDERS)
def test_stages_with_every_border(border: str, device: str) -> None:
    more = " --border-value 0.3" * (border == "constant")
    for stage in [*STAGES, *["pad --by 3,0,11,2"] * (border != "crop")]:
        # The last two are smaller than the windows.
        for shape in [(2, 3, 9, 10), (1, 1, 2, 3), (1, 1)][: 1 if border == "crop" else 3]:
            if shape != (1, 1) or not stage.startswith("gradient"):
                check(Filter(f"{stage} --border {border}{more}"), noise(device, *shape))


@pytest.mark.parametrize("border", BORDERS)
def test_offsets_with_every_border(border: str, device: str) -> None:
    text = f"border {border}{' 0.3' * (border == 'constant')}\nout = in(x + 2, y - 1) * in(x - 1, y) + in * x"
    for shape in [(2, 2, 6, 7), (2, 1)][: 1 if border == "crop" else 2]:
        check(Filter(text), noise(device, *shape))


@pytest.mark.parametrize("kind", ["lanczos", "cubic", "linear", "box", "nearest"])
def test_resizing(kind: str, device: str) -> None:
    for size in ["--width 5 --height 23", "--width 31 --height 2", "--width 11 --height 8", "--scale 1"]:
        check(Filter(f"resize {size} --filter {kind}"), noise(device, 2, 8, 13))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("text", PROGRAMS)
def test_programs(text: str, layout: torch.memory_format, device: str) -> None:
    check(Filter(text), noise(device, 2, 3, 7, 9).detach().contiguous(memory_format=layout).requires_grad_())


@pytest.mark.parametrize("other", [(2, 3, 6, 8), (1, 3, 6, 8), (2, 1, 6, 8), (6, 8)])
@pytest.mark.parametrize("gains", [(), (2,), (2, 1, 1, 1)])
def test_further_images_and_params(other: tuple[int, ...], gains: tuple[int, ...], device: str) -> None:
    for rest in ["", " + in(x, y, 0)"]:
        layer = Filter(
            f"param gain = 1\nparam s = 1 within 0..1\ninput b\nout = (gain * in * b | blur --sigma $s)^2{rest}"
        )
        sigmas = torch.tensor([0.4, 0.9], device=device)
        inputs = noise(device, 2, 3, 6, 8), noise(device, *other), noise(device, *gains)
        check(lambda a, b, gain, layer=layer, s=sigmas: layer(a, b=b, gain=gain, s=s), *inputs)


def test_a_param_that_the_plan_depends_on_may_differ_between_images(device: str) -> None:
    layer = Filter("param side = 3\nparam gain = 1\nout = gain * in * in | blur --box $side")
    sides = torch.tensor([2, 5], device=device)
    check(lambda image, gain: layer(image, side=sides, gain=gain), noise(device, 2, 2, 6, 8), noise(device))


@pytest.mark.parametrize("jit", [False, True])
def test_ssim_agrees_with_autograd_of_its_formula(jit: bool, device: str) -> None:
    taps = torch.exp(-0.5 * (torch.arange(-5.0, 6, dtype=torch.float64, device=device) / 1.5) ** 2)
    kernel = (torch.outer(taps, taps) / taps.sum() ** 2).expand(3, 1, -1, -1)

    def near(f: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.conv2d(torch.nn.functional.pad(f, (5,) * 4, "reflect"), kernel, groups=3)

    a, b = noise(device, 2, 3, 70, 150), noise(device, 2, 3, 70, 150)
    ma, mb = near(a), near(b)
    spread, joint = near(a * a) - ma * ma + near(b * b) - mb * mb, near(a * b) - ma * mb
    truth = (2 * ma * mb + 1e-4) * (2 * joint + 9e-4) / ((ma * ma + mb * mb + 1e-4) * (spread + 9e-4))
    ours = Filter(SSIM, jit=jit)(a.float(), b=b.float())
    torch.testing.assert_close(ours.double(), truth, atol=2e-5, rtol=0)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), a) for each in (ours, truth)), atol=2e-4, rtol=0)


def test_fused_code_has_the_same_gradients(device: str) -> None:
    text = "param s = 1 within 0.5..2\nout = (in(x + 1, y) * in | blur --sigma $s | resize --width 5 | gradient)^2"
    image, sigmas = noise(device, 2, 3, 9, 12), torch.tensor([0.6, 1.7], device=device)
    fused, plain = (torch.autograd.grad(Filter(text, jit=jit)(image, s=sigmas).sum(), image) for jit in (True, False))
    torch.testing.assert_close(fused, plain)


@pytest.mark.parametrize(
    "text",
    [
        "gradient",
        "gradient --component angle",
        "out = sqrt(in^2 + in(x + 1, y)^2)",
        "out = hypot(in, in) + abs(in) + in^1.5",
        "logs = log(in)\nout = select(in > 0, logs + 1 / in, 0)",
    ],
)
def test_black_has_a_gradient_of_zero(text: str, device: str) -> None:
    black = torch.zeros(1, 1, 5, 6, device=device, requires_grad=True)
    Filter(text)(black).sum().backward()
    assert black.grad is not None and not black.grad.any()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
def test_a_gradient_has_the_type_and_layout_of_its_image(dtype: torch.dtype, device: str) -> None:
    exact = noise(device, 2, 3, 9, 11)
    image = exact.detach().to(dtype, memory_format=torch.channels_last).requires_grad_()
    own, truth = (torch.autograd.grad(Filter("blur --sigma 1")(each).sum(), each)[0] for each in (image, exact))
    assert (own.dtype, own.stride()) == (dtype, image.stride())
    torch.testing.assert_close(own, truth.to(dtype), check_stride=False)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("median --size 3 | blur --sigma 1", "median has no gradient"),
        ("edges", "edges has no gradient"),
        ("blur --sigma 1 --linear", "--linear"),
        ("blur --sigma 1 --alpha auto", "alpha"),
        ("blur --sigma 1 --nodata 0", "missing samples"),
        ("soft = in + 1\nout = soft(2 * x, y)", "line 2.*address"),
        ("out = in / maximum(in)", "maximum"),
        ("out = with_alpha(in, 1)", "with_alpha"),
    ],
)
def test_what_has_no_gradient_is_named_at_once(text: str, cause: str) -> None:
    image = torch.rand(1, 4, 8, 8, requires_grad=True)
    with pytest.raises(ValueError, match=cause):
        Filter(text)(image)
    with torch.no_grad():
        assert Filter(text)(image).shape[-2:] == (8, 8)


def test_a_flag_has_no_gradient_but_a_stage_beside_the_way_needs_none() -> None:
    image, number = torch.rand(1, 1, 8, 8), torch.tensor(1.0, requires_grad=True)
    for within in ["", " within 0..2"]:
        with pytest.raises(ValueError, match="no gradient"):
            Filter(f"param s = 1{within}\nout = in | blur --sigma $s")(image, s=number)
    Filter("param gain = 1\nout = gain * (in | median --size 3)")(image, gain=number).sum().backward()
    torch.testing.assert_close(number.grad, Filter("median --size 3")(image).sum())


def test_there_is_no_second_derivative() -> None:
    image = torch.rand(8, 8, requires_grad=True)
    (first,) = torch.autograd.grad(Filter("out = in^3")(image).sum(), image, create_graph=True)
    with pytest.raises(RuntimeError, match="second derivative"):
        first.sum().backward()
