"""What the package needs of an array library, and which one a call's arrays belong to."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from ._form import Array, ArrayLike, Form, Scalars, Shape

if TYPE_CHECKING:
    from ._convert import Steps

INTEGERS = ("uint8", "int8", "uint16", "int16", "uint32", "int32")
FLOATS = ("float16", "bfloat16", "float32", "float64", "complex64", "complex128")
# The kernels read these as they are.
STORED = INTEGERS + FLOATS
WIDE_INTEGERS = ("uint64", "int64")
NUMBERS = (bool, int, float, complex)


class Framework(ABC):
    """Types go by NumPy's names."""

    xp: Any
    """The module with NumPy's functions."""

    @abstractmethod
    def as_array(self, name: str, value: ArrayLike) -> ArrayLike:
        """Leaves numbers as they are, and lists too if they do not count in promotion."""

    @abstractmethod
    def dtype_of(self, array: Array) -> str: ...

    @abstractmethod
    def device_of(self, array: Array) -> Hashable:
        """None for an array that follows the others to their device."""

    @abstractmethod
    def promote(self, values: Sequence[ArrayLike]) -> str:
        """The type of a quotient of these."""

    @abstractmethod
    def make(self, value: ArrayLike, dtype: str, device: Hashable) -> Array:
        """Casts and moves an array if it must, or makes one of a number or a list."""

    @abstractmethod
    def count_to(self, n: int, like: Array) -> Array: ...

    def pad(self, array: Array, axis: int, before: int, after: int) -> Array:
        widths = [(0, 0)] * array.ndim
        widths[axis] = (before, after)
        return self.xp.pad(array, widths)

    def product(self, scale: complex, left: Array, right: Array) -> Array:
        return scale * left * right

    def padded_product(self, scale: complex, left: Array, right: Array, axis: int, before: int, after: int) -> Array:
        return self.pad(self.product(scale, left, right), axis, before, after)

    @abstractmethod
    def solve(self, form: Form, arrays: Sequence[Array], scalars: Scalars, out: Array = None) -> tuple[Array, Array]:
        """Gives the answer, and the statuses if the form has them."""

    @abstractmethod
    def convert(self, steps: "Steps", array: Array, shape: Shape, dtype: str) -> Array: ...


def _library_of(value: ArrayLike) -> str:
    """A library that has not been imported has made no arrays."""
    for library, kind in (("torch", "Tensor"), ("jax", "Array"), ("cupy", "ndarray")):
        if isinstance(value, getattr(sys.modules.get(library), kind, ())):
            return library
    return "numpy"


def _load(library: str) -> Framework:
    """Every call comes here, and `from ... import` would take a microsecond."""
    if library == "torch":
        import tribatch._torch

        return tribatch._torch.TORCH
    if library == "jax":
        import tribatch._jax

        return tribatch._jax.JAX
    if library == "cupy":
        import tribatch._cupy

        return tribatch._cupy.CUPY
    import tribatch._numpy

    return tribatch._numpy.NUMPY


def framework_of(names: Sequence[str], values: Sequence[ArrayLike]) -> Framework:
    found, kind = "numpy", None
    for index, value in enumerate(values):
        if type(value) is kind:
            continue
        kind, library = type(value), _library_of(value)
        if library != found and library != "numpy":
            if found != "numpy":
                raise TypeError(f"`{names[index]}` is an array of {library}, but an earlier one is of {found}")
            found = library
    return _load(found)


def is_complex(value: ArrayLike) -> bool:
    if isinstance(value, (list, tuple)):
        return any([is_complex(item) for item in value])
    return isinstance(value, complex) if isinstance(value, NUMBERS) else "complex" in str(getattr(value, "dtype", ""))


def is_array(value: ArrayLike) -> bool:
    """Of what `as_array` gave."""
    return not isinstance(value, (*NUMBERS, list, tuple))
