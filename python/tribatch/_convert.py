"""Changing an array's axes, type and values in one pass."""

import math
import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._form import Array, ArrayLike
from ._framework import FLOATS, STORED, framework_of, is_array
from ._operands import adopt, arithmetic_of
from ._shapes import axis_from_the_end


class Steps(NamedTuple):
    """Mirrors crates/python/src/convert.rs. Axes count from the end."""

    axes: tuple[int, ...]
    axis: int
    demean: bool
    scale: float | None
    mix_down: float | None
    fir: tuple[tuple[float, float], ...] | None
    decimate: int | None


def _finite(name: str, number: float | None) -> float | None:
    if number is not None and not math.isfinite(number):
        raise ValueError(f"`{name}` is {number}, but must be finite")
    return None if number is None else float(number)


def _taps(fir: ArrayLike) -> tuple[tuple[float, float], ...] | None:
    if fir is None:
        return None
    taps = np.asarray(fir.tolist() if hasattr(fir, "tolist") else fir, complex)
    if taps.ndim != 1 or not np.isfinite(taps).all():
        raise ValueError("`fir` must be one axis of finite taps")
    return tuple(zip(taps.real.tolist(), taps.imag.tolist(), strict=True))


def _name_of(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    return name if name in STORED else np.dtype(dtype).name


def convert(
    x: ArrayLike,
    dtype: Any = None,
    axes: Sequence[int] | None = None,
    *,
    axis: int = -1,
    demean: bool = False,
    scale: float | None = None,
    mix_down: float | None = None,
    fir: ArrayLike = None,
    decimate: int | None = None,
) -> Array:
    """Returns `x.transpose(axes).astype(dtype)` in C order, from one pass that can also preprocess each channel.

    The steps are optional, and always come in the order of the arguments. There are no gradients.

    Args:
        x: An array of NumPy, PyTorch, JAX or CuPy.
        dtype: A floating-point type, or that of `x`. By default it is that of `x`, made floating-point or complex if a
            step needs that.
        axes: The new order of the axes, as in `numpy.transpose`. By default they stay as they are.
        axis: The axis of `x` that the samples run along. Every other axis counts channels.
        demean: Whether to subtract each channel's mean.
        scale: A factor for every sample.
        mix_down: A carrier in cycles per sample. Sample i is multiplied by `exp(-2j pi mix_down i)`.
        fir: Real or complex taps to convolve with, as `scipy.signal.convolve` does in the mode "same".
        decimate: Keeps the first sample of every so many.
    """
    framework = framework_of(["x"], [x])
    given = framework.as_array("x", x)
    if is_array(given) and framework.dtype_of(given) not in STORED:
        # Casting on the way would round twice, and lose what subtracting the mean is meant to keep.
        raise TypeError(f"`x` has the type {framework.dtype_of(given)}, but must have one of {', '.join(STORED)}")
    arrays, floating = adopt(framework, {"x": given})
    x, own = arrays["x"], framework.dtype_of(arrays["x"])
    if x.ndim == 0:
        raise ValueError("`x` needs at least one axis")
    order = list(range(x.ndim)) if axes is None else [operator.index(axis) for axis in axes]
    if sorted(axis + x.ndim * (axis < 0) for axis in order) != list(range(x.ndim)):
        raise ValueError(f"`axes` is {tuple(order)}, which is no permutation of the {x.ndim} axes of `x`")
    if decimate is not None and operator.index(decimate) < 1:
        raise ValueError(f"`decimate` is {decimate}, but must be at least 1")
    steps = Steps(
        axes=tuple(axis % x.ndim - x.ndim for axis in order),
        axis=axis_from_the_end(axis, x.ndim),
        demean=bool(demean),
        scale=_finite("scale", scale),
        mix_down=_finite("mix_down", mix_down),
        fir=_taps(fir),
        decimate=None if decimate is None else operator.index(decimate),
    )
    if mix_down is not None or any(imaginary for _, imaginary in steps.fir or ()):
        floating = arithmetic_of(floating, is_complex=True)
    has_steps = steps.demean or any(step is not None for step in steps[3:])
    name = _name_of(dtype) if dtype is not None else floating if has_steps else own
    if name not in FLOATS and (name != own or has_steps):
        raise TypeError(f"`dtype` is {name}, but must be a floating-point type, or that of `x` if there are no steps")
    if "complex" in floating and "complex" not in name:
        raise TypeError(f"`dtype` is {name}, but the result is complex")
    extents = [
        -(-x.shape[axis] // (steps.decimate or 1)) if axis == steps.axis else x.shape[axis] for axis in steps.axes
    ]
    return framework.convert(steps, x, tuple(extents), name)
