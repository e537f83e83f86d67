"""Frameworks whose arrays have addresses, and solving on those where they lie."""

import functools
import json
import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from . import _native
from ._form import Array, ArrayLike, Form, Scalars, Shape, encode, raise_if_unsolved
from ._framework import Framework
from ._nvrtc import load_nvrtc

if TYPE_CHECKING:
    from ._convert import Steps

# The name of a type, a shape, and strides in elements.
Description: TypeAlias = tuple[str, Shape, Shape]
MOST_PREPARED = 128


def dense_strides(shape: Shape, models: Sequence[tuple[Shape, Shape]] = ()) -> Shape:
    """With the axes in the order of the last of the `models`, each a shape and strides, that fills `shape`."""
    order = list(range(len(shape)))[::-1]
    for own, strides in models:
        if tuple(own) == shape and all(stride != 0 or extent == 1 for extent, stride in zip(own, strides, strict=True)):
            order = sorted(range(len(shape) - 1, -1, -1), key=[abs(stride) for stride in strides].__getitem__)
    dense, stride = [0] * len(shape), 1
    for axis in order:
        dense[axis], stride = stride, stride * max(shape[axis], 1)
    return tuple(dense)


def layout_of_answer(form: Form, layouts: Sequence[tuple[Shape, Shape]]) -> tuple[Shape, Shape]:
    """Like the right-hand side's if it can be, since the kernels are fastest where all arrays lie alike."""
    shape = form.shape_of_answer([shape for shape, _ in layouts])
    return shape, dense_strides(shape, [*layouts, layouts[form.operands.index(form.rhs)]])


class Prepared(NamedTuple):
    """All that a call needs beside its addresses."""

    solve: _native.Solve
    x: Description
    gpu: int | None
    workspace_bytes: int
    statuses: Shape | None
    raises: bool


@functools.lru_cache(maxsize=MOST_PREPARED)
def prepare(
    form: Form, inputs: tuple[Description, ...], out: Description | None, in_place: bool, gpu: int | None
) -> Prepared:
    if gpu is not None:
        load_nvrtc()
    x = out or (form.dtype, *layout_of_answer(form, [(shape, strides) for _, shape, strides in inputs]))
    solve = _native.Solve(encode(*form), inputs, x, in_place, gpu)
    raises = gpu is None if form.check is None else form.check
    statuses = form.shape_of_statuses(x[1]) if raises or form.return_status else None
    return Prepared(solve, x, gpu, solve.workspace_bytes, statuses, raises)


class Lender(Framework):
    kind: Any
    """The class of its arrays."""

    @abstractmethod
    def signature(self, values: Sequence[ArrayLike]) -> Hashable:
        """All that a call depends on but addresses. None unless the values are arrays to lend as they are."""

    def signature_despite_gradients(self, values: Sequence[ArrayLike]) -> Hashable:
        """Likewise, if all that keeps them from being lent is that they need gradients."""
        return None

    @abstractmethod
    def describe(self, array: Array) -> Description: ...

    @abstractmethod
    def address(self, array: Array) -> int: ...

    @abstractmethod
    def gpu_of(self, array: Array) -> int | None: ...

    @abstractmethod
    def empty(self, description: Description, gpu: int | None) -> Array: ...

    @abstractmethod
    def queue(self, gpu: int, workspace_bytes: int) -> tuple[int, int, Any]:
        """The current stream, the address of a workspace on it, and what holds that."""

    @abstractmethod
    def fill_where(self, array: Array, mask: Array, number: float) -> None: ...

    @abstractmethod
    def on_host(self, array: Array) -> Array: ...

    def stream(self, gpu: int | None) -> int:
        return 0 if gpu is None else self.queue(gpu, 0)[0]

    def prepare(self, form: Form, arrays: Sequence[Array], out: Array = None, in_place: bool = False) -> Prepared:
        written = None if out is None else self.describe(out)
        return prepare(form, tuple(map(self.describe, arrays)), written, in_place, self.gpu_of(arrays[0]))

    def room_for_statuses(self, prepared: Prepared) -> Array:
        shape = prepared.statuses
        return None if shape is None else self.empty(("uint8", shape, dense_strides(shape)), prepared.gpu)

    def launch(self, prepared: Prepared, arrays: Sequence[Array], scalars: Scalars, x: Array) -> Array:
        """Gives the statuses, if any."""
        address, statuses, gpu = self.address, self.room_for_statuses(prepared), prepared.gpu
        stream, workspace, _held = (0, 0, None) if gpu is None else self.queue(gpu, prepared.workspace_bytes)
        codes = 0 if statuses is None else address(statuses)
        prepared.solve.run([*map(address, arrays)], address(x), codes, scalars, (stream, workspace))
        if prepared.raises:
            raise_if_unsolved(self.on_host(statuses))
        return statuses

    def solve(self, form: Form, arrays: Sequence[Array], scalars: Scalars, out: Array = None) -> tuple[Array, Array]:
        prepared = None if out is None else self._prepare_into(form, arrays, out)
        if prepared is None:
            prepared = self.prepare(form, arrays)
            x = self.empty(prepared.x, prepared.gpu)
        else:
            x = out
        if form.is_ranged:
            self._fill_outside_ranges(form, dict(zip(form.operands, arrays, strict=True)), x)
        statuses = self.launch(prepared, arrays, scalars, x)
        if out is not None and x is not out:
            out[...] = x
        return x if out is None else out, statuses

    def _prepare_into(self, form: Form, arrays: Sequence[Array], out: Array) -> Prepared | None:
        """None where the answer must go through an array of its own."""
        if self.signature([out]) is None:
            return None
        rhs = arrays[form.operands.index(form.rhs)]
        is_rhs = self.address(out) == self.address(rhs) and self.describe(out) == self.describe(rhs)
        if form.is_ranged and not is_rhs:
            return None
        prepared = self.prepare(form, arrays, out, is_rhs)
        return (
            None if prepared.solve.overlaps([self.address(array) for array in arrays], self.address(out)) else prepared
        )

    def _fill_outside_ranges(self, form: Form, arrays: dict[str, Array], x: Array) -> None:
        rhs, start, stop = arrays[form.rhs], arrays["start"], arrays["stop"]
        if self.address(x) != self.address(rhs):
            x[...] = rhs
        if self.gpu_of(x) is not None:
            # A GPU leaves a system whose range is out of bounds as it was, which would pass for an answer.
            self.fill_where(x, (start < 0) | (start > stop) | (stop > x.shape[form.axis]), math.nan)

    def convert(self, steps: "Steps", array: Array, shape: Shape, dtype: str) -> Array:
        gpu, description = self.gpu_of(array), (dtype, shape, dense_strides(shape))
        conversion = _native.Convert(json.dumps(steps._asdict()), self.describe(array), description)
        if gpu is not None:
            load_nvrtc()
        converted = self.empty(description, gpu)
        conversion.run(self.address(array), self.address(converted), gpu, self.stream(gpu))
        return converted
