"""From what a caller gave to arrays of one framework that fit a form."""

from collections.abc import Hashable, Sequence

import numpy as np

from ._form import OFFSETS, RANGE, Array, ArrayLike, Form, Request
from ._framework import INTEGERS, STORED, WIDE_INTEGERS, Framework, is_array, is_complex
from ._rows import narrow
from ._shapes import OF_ROWS, align

ACCURACIES = ("verified", "pivoted", "unchecked")
# Ranges reach the kernels as 32-bit integers.
LAST_BOUND = 2**31 - 1


def arithmetic_of(dtype: str, is_complex: bool) -> str:
    if dtype in ("float64", "complex128"):
        return "complex128" if is_complex else "float64"
    return "complex64" if is_complex else "float32"


def widened(framework: Framework, array: Array, dtype: str) -> Array:
    """In the precision that an answer of `dtype` is computed in."""
    return framework.make(array, arithmetic_of(dtype, is_complex(array)), framework.device_of(array))


def check_accuracy(accuracy: str) -> None:
    if accuracy not in ACCURACIES:
        raise ValueError(f"`accuracy` is {accuracy!r}; choose from {', '.join(ACCURACIES)}")


def common_device(framework: Framework, values: dict[str, ArrayLike]) -> Hashable:
    device, first = None, ""
    for name, value in values.items():
        own = framework.device_of(value) if is_array(value) else None
        if device is None:
            device, first = own, name
        elif own is not None and own != device:
            raise ValueError(f"`{name}` is on the device {own}, but `{first}` is on {device}")
    return device


def _make(framework: Framework, name: str, value: ArrayLike, dtype: str, device: Hashable) -> Array:
    try:
        return framework.make(value, dtype, device)
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"`{name}` is no array of numbers: {error}") from error


def _are_whole(value: ArrayLike) -> bool:
    return (
        all([_are_whole(item) for item in value])
        if isinstance(value, (list, tuple))
        else isinstance(value, (int, np.integer))
    )


def _bound(framework: Framework, name: str, value: ArrayLike, device: Hashable) -> Array:
    if not (framework.dtype_of(value) in INTEGERS + WIDE_INTEGERS if is_array(value) else _are_whole(value)):
        raise TypeError(f"`{name}` counts rows, so it must be whole numbers")
    if is_array(value) and framework.dtype_of(value) in (*WIDE_INTEGERS, "uint32"):
        # What is out of bounds must stay so.
        value = value.clip(-1 if framework.dtype_of(value) == "int64" else 0, LAST_BOUND)
    return _make(framework, name, value, "int32", device)


def adopt(
    framework: Framework, given: dict[str, ArrayLike], scalars: Sequence[ArrayLike] = ()
) -> tuple[dict[str, Array], str]:
    """Gives arrays on one device that the kernels can read, and the answer's type, which `scalars` affect too."""
    values = {name: framework.as_array(name, value) for name, value in given.items()}
    for name, value in values.items():
        if is_array(value) and framework.dtype_of(value) not in (*STORED, *WIDE_INTEGERS, "bool"):
            raise TypeError(f"`{name}` has the type {framework.dtype_of(value)}, which is not supported")
    device = common_device(framework, values)
    numbers = [framework.as_array("alpha", scalar) for scalar in scalars]
    dtype = framework.promote([value for name, value in values.items() if name not in RANGE] + numbers)
    arrays = {}
    for name, value in values.items():
        if name in RANGE:
            arrays[name] = _bound(framework, name, value, device)
        elif is_array(value) and framework.dtype_of(value) in STORED:
            arrays[name] = framework.make(value, framework.dtype_of(value), device)
        else:
            arrays[name] = _make(framework, name, value, arithmetic_of(dtype, is_complex(value)), device)
    return arrays, dtype


def arrange(
    framework: Framework, request: Request, arrays: dict[str, Array], dtype: str
) -> tuple[Form, dict[str, Array]]:
    """Gives each array every axis of the answer. Only conductances that lack their outer faces are copied."""
    check_accuracy(request.accuracy)
    if request.accuracy == "unchecked" and (request.check or request.return_status):
        raise ValueError('`accuracy="unchecked"` gives no statuses, so it takes neither `check` nor `return_status`')
    axis, n, shapes = align(request, {name: tuple(array.shape) for name, array in arrays.items()})
    if "start" in arrays and "stop" not in arrays:
        arrays = arrays | {"stop": framework.make(n, "int32", common_device(framework, arrays))}
        shapes["stop"] = (1,) * len(shapes["start"])
    if "start" in arrays and request.periodic:
        raise ValueError("a periodic system has no `start` or `stop`")
    if "start" in arrays and n >= LAST_BOUND:
        raise ValueError(f"`start` and `stop` need systems of under {LAST_BOUND} rows")
    views = {
        name: array if tuple(array.shape) == shapes[name] else array.reshape(shapes[name])
        for name, array in arrays.items()
    }

    rhs, along = "u" if "u" in views else "rhs", axis - request.blocks
    if not any([shapes[name][along if name == "diag" else axis] == n for name in OF_ROWS if name in shapes]):
        views[rhs] = framework.xp.broadcast_to(views[rhs], (*shapes[rhs][:axis], n, *shapes[rhs][axis:][1:]))
    # The kernels take the off-diagonals all short, or all whole.
    lengths = {name: shapes[name][along] for name in views if OFFSETS.get(name, 0)}
    short = any([length != 1 and length != n for length in lengths.values()])
    for name, length in lengths.items():
        if short and length == n:
            views[name] = narrow(views[name], along, max(-OFFSETS[name], 0), max(n - abs(OFFSETS[name]), 0))
    if "conductances" in views and not request.periodic and 1 != shapes["conductances"][axis] != n + 1:
        views["conductances"] = framework.pad(views["conductances"], axis, 1, 1)

    check = request.check
    if check is None and (request.return_status or request.accuracy == "unchecked"):
        check = False
    form = Form(
        operands=tuple(views),
        dtype=dtype,
        axis=axis,
        periodic=bool(request.periodic),
        short=short,
        transposed=False,
        blocks=request.blocks,
        step=rhs == "u",
        insulated=request.insulated,
        accuracy=request.accuracy,
        check=None if check is None else bool(check),
        return_status=bool(request.return_status),
    )
    return form, views
