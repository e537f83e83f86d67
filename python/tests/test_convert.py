"""The fused conversion, and the calls that report."""

import doctest
import importlib.metadata
import pathlib
import re

import jax
import numpy as np
import pytest
import scipy.signal
import tribatch
from numpy.testing import assert_allclose, assert_array_equal

SAMPLES = np.random.default_rng(0).integers(-32768, 32767, (3, 4, 50)).astype("int16")


@pytest.mark.parametrize("dtype", [None, "float16", np.float64])
def test_axes_and_type_change_together(kit, dtype):
    converted = kit.numpy(tribatch.convert(kit.array(SAMPLES), dtype, (2, 0, -2)))
    assert converted.flags.c_contiguous
    assert_array_equal(converted, SAMPLES.transpose(2, 0, 1).astype(dtype or "int16"), strict=True)


def test_channels_are_preprocessed(kit):
    taps, x = [0.25, 0.5, 1.0, -0.5j], SAMPLES.transpose(0, 2, 1)
    found = tribatch.convert(
        kit.array(x), "complex128", (1, 2, 0), axis=1, demean=True, scale=0.5, mix_down=0.1, fir=taps, decimate=3
    )
    mixed = 0.5 * (SAMPLES - SAMPLES.mean(-1, keepdims=True)) * np.exp(-0.2j * np.pi * np.arange(50))
    assert_allclose(kit.numpy(found), scipy.signal.convolve(mixed, [[taps]], "same")[..., ::3].T, atol=1e-9)


def test_a_conversion_loses_nothing_unasked(kit):
    for x, dtype in [([1j], "float32"), ([1.5], "int32"), ([2**60], "float32")]:
        with pytest.raises(TypeError, match=r"`dtype`|`x`"):
            tribatch.convert(kit.array(x), dtype)


def test_jax_maps_a_conversion(jax_kit):
    found = jax.jit(jax.vmap(lambda x: tribatch.convert(x, "float64", (1, 0), demean=True)))(jax_kit.array(SAMPLES))
    assert_allclose(jax_kit.numpy(found), (SAMPLES - SAMPLES.mean(-1, keepdims=True)).transpose(0, 2, 1), atol=1e-10)


def test_a_tuned_shape_is_stored_and_solves(kit, tmp_path, monkeypatch):
    if not kit.on_gpu:
        pytest.skip("only a GPU has shapes")
    monkeypatch.setenv("TRIBATCH_CACHE_DIR", str(tmp_path))
    given = [kit.array(np.full((300, 40), entry), "float32") for entry in (0, 4, 0, 8)]
    assert "native/" in tribatch.tune(*given, seconds=0.1)
    assert "native/" in (tmp_path / "tuning.json").read_text()
    assert_array_equal(kit.numpy(tribatch.solve(*given)), np.full((300, 40), 2))


def test_info_describes_this_process(kit):
    info = tribatch.info()
    assert info.version == tribatch.__version__ == importlib.metadata.version("tribatch")
    assert re.search(rf"threads +{info.threads}\n", str(info))
    assert not kit.on_gpu or (info.gpus and re.fullmatch(r"[\d.]+", info.nvrtc))


def test_the_documented_examples_run():
    assert doctest.testmod(tribatch) == (0, 2)
    page = (pathlib.Path(__file__).parents[2] / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) >= 4
    for example in examples:
        exec(example, {})
