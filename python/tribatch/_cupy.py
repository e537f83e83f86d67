"""CuPy's arrays."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import cupy
import numpy as np

from ._form import Array, ArrayLike
from ._framework import NUMBERS
from ._lender import Description
from ._numpy import NumPy, as_numpy, is_addressable


class CuPy(NumPy):
    xp = cupy
    kind = cupy.ndarray

    def as_array(self, name: str, value: ArrayLike) -> ArrayLike:
        if type(value) in NUMBERS or isinstance(value, cupy.ndarray):
            return value
        array = as_numpy(name, value)
        if isinstance(value, np.ndarray) and value.ndim > 0:
            raise TypeError(f"`{name}` is an array of NumPy in host memory, beside one of CuPy")
        return array

    def device_of(self, array: Array) -> Hashable:
        return array.device.id if isinstance(array, cupy.ndarray) else None

    def make(self, value: ArrayLike, dtype: str, device: Hashable) -> Array:
        with cupy.cuda.Device(device):
            # Copying a number from the host would wait.
            is_number = not isinstance(value, cupy.ndarray) and np.ndim(value) == 0
            array = cupy.full((), np.asarray(value, dtype).item(), dtype) if is_number else cupy.asarray(value, dtype)
            return array if is_addressable(array, self.address(array)) else array.copy()

    def count_to(self, n: int, like: Array) -> Array:
        return cupy.arange(n)

    def signature(self, values: Sequence[ArrayLike]) -> Hashable:
        if all(type(value) is cupy.ndarray and is_addressable(value, value.data.ptr) for value in values):
            return tuple([(value.dtype, value.shape, value.strides, value.data.device_id) for value in values])
        return None

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def gpu_of(self, array: Array) -> int | None:
        return int(array.data.device_id)

    def empty(self, description: Description, gpu: int | None) -> Array:
        dtype, shape, strides = np.dtype(description[0]), description[1], description[2]
        with cupy.cuda.Device(gpu):
            memory = cupy.cuda.alloc(math.prod(shape) * dtype.itemsize)
            steps = None if 0 in shape else tuple(stride * dtype.itemsize for stride in strides)
            return cupy.ndarray(shape, dtype, memory, steps)

    def queue(self, gpu: int, workspace_bytes: int) -> tuple[int, int, Any]:
        with cupy.cuda.Device(gpu):
            workspace = cupy.cuda.alloc(workspace_bytes)
            return cupy.cuda.get_current_stream().ptr, workspace.ptr, workspace

    def on_host(self, array: Array) -> Array:
        return array.get()


CUPY = CuPy()
