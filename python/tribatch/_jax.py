"""JAX's arrays, through a call to XLA's foreign function interface. Mirrors crates/python/src/xla/mod.rs."""

import ctypes
import functools
import json
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from . import _native
from ._derivatives import Derivatives
from ._form import RANGE, Array, ArrayLike, Form, Scalars, Shape, raise_if_unsolved
from ._framework import FLOATS, NUMBERS, Framework, is_array, is_complex
from ._numpy import as_numpy
from ._nvrtc import load_nvrtc
from ._rows import Rows

if TYPE_CHECKING:
    from ._convert import Steps

TARGET = "tribatch"
for _platform, _handler in zip(("cpu", "CUDA"), _native.xla_handlers(), strict=True):
    jax.ffi.register_ffi_target(TARGET, jax.ffi.pycapsule(ctypes.c_void_p(_handler)), platform=_platform)
if jax.default_backend() != "cpu":
    load_nvrtc()


def _call(job: dict[str, Any], outputs: Any, arrays: Sequence[Array]) -> Any:
    return jax.ffi.ffi_call(TARGET, outputs, vmap_method="expand_dims")(*arrays, job=json.dumps(job))


def _solve_once(form: Form, scalars: Scalars, *arrays: Array) -> tuple[Array, Array]:
    shape = form.shape_of_answer([array.shape for array in arrays])
    outputs = jax.ShapeDtypeStruct(shape, form.dtype), jax.ShapeDtypeStruct(form.shape_of_statuses(shape), np.uint8)
    x, statuses = _call({"solve": [form._asdict(), scalars]}, outputs, arrays)
    if form.is_ranged:
        # The handler writes neither outside a range, nor in one that is out of bounds.
        named, n = dict(zip(form.operands, arrays, strict=True)), shape[form.axis]
        start, stop = (named[name] for name in RANGE)
        x = Rows(JAX, form, named, n).inside(x, named[form.rhs].astype(x.dtype))
        x = jnp.where((start >= 0) & (start <= stop) & (stop <= n), x, jnp.nan)
    return x, statuses


_differentiable = jax.custom_jvp(_solve_once, nondiff_argnums=(0, 1))
_solve = jax.jit(_differentiable, static_argnums=(0, 1))


def _push_forward(form: Form, scalars: Scalars, arrays: Sequence[Array], tangents: Sequence[Array]) -> Any:
    x, statuses = _solve(form, scalars, *arrays)
    derivatives = Derivatives(JAX, form, scalars, dict(zip(form.operands, arrays, strict=True)), x)
    named = zip(form.operands, tangents, strict=True)
    moving = {name: tangent for name, tangent in named if not isinstance(tangent, jax.custom_derivatives.SymbolicZero)}
    tangent = jax.lax.custom_linear_solve(
        lambda vector: derivatives.times(vector).astype(derivatives.x.dtype),
        derivatives.residual(moving).astype(derivatives.x.dtype),
        solve=lambda _, vector: derivatives.solve(vector, transposed=False),
        transpose_solve=lambda _, vector: derivatives.solve(vector, transposed=True),
    )
    return (x, statuses), (tangent.astype(x.dtype), np.zeros(statuses.shape, jax.dtypes.float0))


_differentiable.defjvp(_push_forward, symbolic_zeros=True)


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _convert(steps: "Steps", shape: Shape, dtype: str, array: Array) -> Array:
    return _call({"convert": steps._asdict()}, jax.ShapeDtypeStruct(shape, dtype), [array])


def _is_traced(array: Array) -> bool:
    return isinstance(array, jax.core.Tracer)


class Jax(Framework):
    xp = jnp

    def as_array(self, name: str, value: ArrayLike) -> ArrayLike:
        if isinstance(value, (list, tuple)) and not any(map(_is_traced, jax.tree.leaves(value))):
            as_numpy(name, value)
        return (
            value if type(value) in (*NUMBERS, list, tuple) or isinstance(value, jax.Array) else as_numpy(name, value)
        )

    def dtype_of(self, array: Array) -> str:
        return str(array.dtype.name)

    def device_of(self, array: Array) -> Hashable:
        is_committed = isinstance(array, jax.Array) and not _is_traced(array) and array.committed
        return tuple(sorted(map(str, array.devices()))) if is_committed else None

    def promote(self, values: Sequence[ArrayLike]) -> str:
        weak = [value if is_array(value) else 0j if is_complex(value) else 0 for value in values]
        dtype = jnp.result_type(*weak)
        return str(
            (dtype if dtype.name in FLOATS else jax.eval_shape(jnp.divide, *[np.ones((), dtype)] * 2).dtype).name
        )

    def make(self, value: ArrayLike, dtype: str, device: Hashable) -> Array:
        if isinstance(value, jax.Array) and value.dtype.name == dtype:
            return value
        return jnp.asarray(value, jax.dtypes.canonicalize_dtype(dtype))

    def count_to(self, n: int, like: Array) -> Array:
        return jnp.arange(n)

    def solve(self, form: Form, arrays: Sequence[Array], scalars: Scalars, out: Array = None) -> tuple[Array, Array]:
        if form.check is None and any(map(_is_traced, arrays)):
            form = form._replace(check=False)
        x, statuses = _solve(form, scalars, *arrays)
        if _is_traced(statuses):
            if form.check:
                jax.debug.callback(raise_if_unsolved, statuses)
        elif form.check or (form.check is None and next(iter(x.devices())).platform == "cpu"):
            raise_if_unsolved(statuses)
        return x, statuses

    def convert(self, steps: "Steps", array: Array, shape: Shape, dtype: str) -> Array:
        return _convert(steps, shape, jax.dtypes.canonicalize_dtype(dtype).name, array)


JAX = Jax()
