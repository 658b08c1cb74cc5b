"""SciPy's names in `halation.ndimage`, and ours in `scipy.ndimage`."""

import importlib
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import halation.ndimage as ndi
import numpy as np
import pytest
import scipy.ndimage
from halation.ndimage import _axes, _filters
from numpy.random import Generator
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def runs(monkeypatch: pytest.MonkeyPatch) -> list[Any]:
    """Grows by one whenever one of our filters runs."""
    seen: list[Any] = []
    own = _axes.plan

    def plan(*arguments: Any) -> Any:
        seen.append(arguments)
        return own(*arguments)

    monkeypatch.setattr(_axes, "plan", plan)
    return seen


@pytest.fixture(autouse=True)
def scipy_is_restored() -> Iterator[None]:
    before = {name: getattr(scipy.ndimage, name) for name in _filters.__all__}
    yield
    assert all(getattr(scipy.ndimage, name) is function for name, function in before.items())


def test_the_names_that_we_lack_are_scipys() -> None:
    from halation.ndimage import zoom

    assert ndi.label is scipy.ndimage.label and zoom is scipy.ndimage.zoom
    everything: dict[str, Any] = {}
    exec("from halation.ndimage import *", everything)
    assert {*scipy.ndimage.__all__} <= {*everything} & {*dir(ndi)}
    assert everything["label"] is scipy.ndimage.label and everything["sobel"] is _filters.sobel
    with pytest.raises(AttributeError, match="'lable', nor has scipy"):
        _ = ndi.lable


@pytest.mark.parametrize(
    "statement, last_line",
    [
        ("ndi.label", "AttributeError: 'label' .* pip install scipy"),
        ("from halation.ndimage import label", "ImportError: 'label' .* pip install scipy"),
        ("with ndi.accelerate(): pass", "ImportError: .* pip install scipy"),
        ("from halation.ndimage import *; sys.exit(f'{sobel([1, 3])} {hasattr(ndi, \"label\")}')", r"\[2 2\] False"),
        ("sys.exit(str({'sobel', 'label'} & {*dir(ndi)}))", "{'sobel'}"),
    ],
)
def test_without_scipy(statement: str, last_line: str) -> None:
    script = f"import sys; sys.modules['scipy'] = None; import halation.ndimage as ndi\n{statement}"
    errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=600).stderr
    assert re.match(last_line, errors.splitlines()[-1])


def test_every_way_of_importing_is_accelerated_and_restored(
    runs: list[Any], tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("imported_before", "imported_within"):
        (tmp_path / f"{name}.py").write_text(
            "from scipy import ndimage\nfrom scipy.ndimage import sobel, laplace as curve\nkept = [sobel]\n"
        )
    image, before = np.eye(4), importlib.import_module("imported_before")
    with ndi.accelerate():
        within = importlib.import_module("imported_within")
        for module in (before, within):
            for function in (module.ndimage.sobel, module.sobel, module.curve):
                function(image)
        assert len(runs) == 6
    for module in (before, within):
        assert module.sobel is scipy.ndimage.sobel and module.curve is scipy.ndimage.laplace
    assert_array_equal(within.kept[0](image), scipy.ndimage.sobel(image))
    assert len(runs) == 6


def test_blocks_nest_overlap_and_survive_exceptions(runs: list[Any]) -> None:
    has_entered, may_leave = threading.Event(), threading.Event()

    def hold() -> None:
        with ndi.accelerate():
            has_entered.set()
            may_leave.wait()

    other = threading.Thread(target=hold, daemon=True)
    with pytest.raises(KeyError), ndi.accelerate():
        with ndi.accelerate():
            other.start()
            has_entered.wait()
        raise KeyError
    scipy.ndimage.sobel(np.eye(3))
    may_leave.set()
    other.join()
    scipy.ndimage.sobel(np.eye(3))
    assert len(runs) == 1


@pytest.mark.parametrize(
    "name, code, options, is_ours",
    [
        ("gaussian_filter", "f8", {"sigma": 1}, True),
        ("gaussian_filter", "u1", {"sigma": 1, "output": float}, True),
        ("median_filter", "u1", {"size": 3}, True),
        ("grey_opening", "?", {"size": 3}, True),
        ("grey_erosion", "f4", {"size": 3, "mode": "constant", "cval": np.inf}, True),
        ("gaussian_filter", "u1", {"sigma": 1}, False),
        ("sobel", "u1", {}, False),
        ("sobel", "?", {}, False),
        ("median_filter", "f8", {"size": 3, "output": np.uint8}, False),
        ("maximum_filter", "u1", {"size": 3, "mode": "constant", "cval": 200.75}, False),
        ("grey_dilation", "u1", {"structure": np.full((3, 3), 200)}, False),
        ("white_tophat", "u1", {"size": 3, "mode": "constant", "cval": 255}, False),
    ],
)
def test_accelerated_results_stay_scipys(
    name: str, code: str, options: dict[str, Any], is_ours: bool, runs: list[Any], rng: Generator
) -> None:
    image = (rng.random((9, 11)) * 120 * (rng.random((9, 11)) < 0.8)).astype(code)
    expected = getattr(scipy.ndimage, name)(image, **options)
    with ndi.accelerate():
        assert_allclose(getattr(scipy.ndimage, name)(image, **options), expected, atol=1e-12, strict=True)
    assert bool(runs) == is_ours


def test_what_we_cannot_do_is_left_to_scipy() -> None:
    original = scipy.ndimage.sobel
    with ndi.accelerate():
        assert scipy.ndimage.median_filter(np.full(3, 5.0), 70001, mode="nearest").tolist() == [5, 5, 5]
        with pytest.raises(RuntimeError, match="boundary mode"):
            scipy.ndimage.sobel(np.eye(3), mode="edge")
        for function in (original, scipy.ndimage.sobel):
            assert pickle.loads(pickle.dumps(function)) is function
