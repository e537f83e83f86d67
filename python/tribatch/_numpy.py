"""NumPy's arrays, and whatever it makes arrays of."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ._form import Array, ArrayLike
from ._framework import FLOATS, NUMBERS
from ._lender import Description, Lender


def as_numpy(name: str, value: ArrayLike) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"`{name}` is a masked array, whose mask would be lost; fill it, and see `start` and `stop`")
    try:
        array = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise TypeError(f"`{name}` is no array of numbers: {error}") from error
    if array.dtype.kind in "OSUMm":
        raise TypeError(f"`{name}` is no array of numbers: it has the type {array.dtype}")
    return array


def is_addressable(array: Array, address: int) -> bool:
    """Whether each entry lies on a multiple of its size, in the machine's order of bytes."""
    return bool(array.dtype.isnative) and not any(step % array.itemsize for step in (address, *array.strides))


class NumPy(Lender):
    xp = np
    kind = np.ndarray

    def as_array(self, name: str, value: ArrayLike) -> ArrayLike:
        return value if type(value) in NUMBERS else as_numpy(name, value)

    def dtype_of(self, array: Array) -> str:
        return str(array.dtype.name)

    def device_of(self, array: Array) -> Hashable:
        return None

    def promote(self, values: Sequence[ArrayLike]) -> str:
        name = np.result_type(*[value if isinstance(value, NUMBERS) else value.dtype for value in values]).name
        return name if name in FLOATS else "float64"

    def make(self, value: ArrayLike, dtype: str, device: Hashable) -> Array:
        array = np.asarray(value, dtype)
        return array if is_addressable(array, self.address(array)) else array.copy("K")

    def count_to(self, n: int, like: Array) -> Array:
        return np.arange(n)

    def signature(self, values: Sequence[ArrayLike]) -> Hashable:
        if all(
            type(value) is np.ndarray and value.itemsize and is_addressable(value, self.address(value))
            for value in values
        ):
            return tuple([(value.dtype, value.shape, value.strides) for value in values])
        return None

    def describe(self, array: Array) -> Description:
        return self.dtype_of(array), array.shape, tuple(stride // array.itemsize for stride in array.strides)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def gpu_of(self, array: Array) -> int | None:
        return None

    def empty(self, description: Description, gpu: int | None) -> Array:
        dtype, shape, strides = np.dtype(description[0]), description[1], description[2]
        return np.ndarray(shape, dtype, strides=None if 0 in shape else [stride * dtype.itemsize for stride in strides])

    def queue(self, gpu: int, workspace_bytes: int) -> tuple[int, int, Any]:
        raise TypeError("NumPy's arrays are never on a GPU")

    def fill_where(self, array: Array, mask: Array, number: float) -> None:
        self.xp.copyto(array, array.dtype.type(number), where=mask)

    def on_host(self, array: Array) -> Array:
        return array


NUMPY = NumPy()
