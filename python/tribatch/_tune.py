"""Choosing a GPU kernel's shape by measurement."""

from ._factor import names_of
from ._form import Accuracy, ArrayLike, Request
from ._framework import framework_of
from ._info import clear_cache
from ._lender import Lender, dense_strides, prepare
from ._operands import adopt, arrange


def tune(
    *arrays: ArrayLike,
    axis: int | None = None,
    periodic: bool = False,
    blocks: bool = False,
    accuracy: Accuracy = "verified",
    seconds: float = 4.0,
) -> str:
    """Times kernel shapes for a solve on a GPU, and returns a report.

    The winner is stored in the user's cache folder. Later solves of such arrays use it, in any process.

    Args:
        arrays: The three or five diagonals and the right-hand side. Only their shapes, strides, types and device count.
        axis: As in `factor`, and so are `periodic`, `blocks` and `accuracy`.
        seconds: About how long to go on trying shapes.
    """
    names = (*names_of(arrays[:-1]), "rhs")
    request = Request(names, -1 - blocks if axis is None else axis, periodic, accuracy, False, False, blocks)
    framework = framework_of(names, arrays)
    form, named = arrange(framework, request, *adopt(framework, dict(zip(names, arrays, strict=True))))
    if isinstance(framework, Lender):
        prepared = framework.prepare(form, list(named.values()))
    else:
        device = next(iter(named["rhs"].devices()))
        inputs = tuple((framework.dtype_of(array), array.shape, dense_strides(array.shape)) for array in named.values())
        prepared = prepare(form, inputs, None, False, None if device.platform == "cpu" else device.local_hardware_id)
    report = prepared.solve.tune(seconds)
    clear_cache()
    return report
