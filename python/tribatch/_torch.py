"""PyTorch's tensors. Plain ones are lent as they are, and traced ones go through the custom op."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch._C._dynamo.guards import _empty_strided_cpu, _empty_strided_cuda
from torch.autograd import forward_ad

from ._form import Array, ArrayLike, Form, Scalars, Shape, encode
from ._framework import FLOATS, NUMBERS, is_array, is_complex
from ._lender import Description, Lender, dense_strides
from ._numpy import as_numpy

if TYPE_CHECKING:
    from ._convert import Steps

PLAIN = (torch.Tensor, torch.nn.Parameter)
PRE_DISPATCH = torch._C.DispatchKey.PreDispatch


def _is_traced() -> bool:
    return bool(
        torch.compiler.is_compiling()
        or forward_ad._current_level >= 0
        or torch._C._are_functorch_transforms_active()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_tracing()
        or torch._C._dispatch_tls_is_dispatch_key_included(PRE_DISPATCH)
    )


def _empty(shape: Shape, strides: Shape, dtype: Any, gpu: int | None) -> Array:
    """As compiled graphs allocate: past the dispatcher, which would take longer than the allocator."""
    if gpu is None:
        return _empty_strided_cpu(shape, strides, dtype)
    if gpu == torch._C._cuda_getDevice():
        return _empty_strided_cuda(shape, strides, dtype)
    return torch.empty_strided(shape, strides, dtype=dtype, device=gpu)


def _promoted(names: Sequence[str]) -> str | None:
    """Of those that are no integers."""
    kinds = sorted({name for name in names if name in FLOATS}, key=FLOATS.index)
    if "float64" in kinds and kinds[-1] == "complex64":
        return "complex128"
    return "float32" if kinds == ["float16", "bfloat16"] else kinds[-1] if kinds else None


class Torch(Lender):
    xp = torch
    kind = torch.Tensor

    def as_array(self, name: str, value: ArrayLike) -> ArrayLike:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, (list, tuple)):
            items = [self.as_array(name, item) for item in value]
            if any([isinstance(item, torch.Tensor) for item in value]):
                raise TypeError(f"`{name}` is a list of tensors, whose gradients would be lost; use `torch.stack`")
            return [item.tolist() if is_array(item) else item for item in items]
        if isinstance(value, NUMBERS):
            return value
        tensor = value if isinstance(value, torch.Tensor) else torch.tensor(np.array(as_numpy(name, value)))
        if tensor.layout != torch.strided or tensor.device.type not in ("cpu", "cuda", "meta"):
            raise TypeError(f"`{name}` must be a strided tensor on the CPU or on CUDA")
        return tensor

    def dtype_of(self, array: Array) -> str:
        return str(array.dtype).removeprefix("torch.")

    def device_of(self, array: Array) -> Hashable:
        return None if array.ndim == 0 and array.device.type == "cpu" else array.device

    def promote(self, values: Sequence[ArrayLike]) -> str:
        """A tensor without axes counts only if it is of a higher kind than those with some, and so does a number."""
        groups = [
            [self.dtype_of(value) for value in values if is_array(value) and (value.ndim > 0) == has]
            for has in (True, False)
        ]
        default = str(torch.get_default_dtype()).removeprefix("torch.")
        dtype = _promoted(groups[0]) or _promoted(groups[1]) or default
        if any([is_complex(value) for value in values]):
            return "complex128" if dtype in ("float64", "complex128") else "complex64"
        return dtype

    def make(self, value: ArrayLike, dtype: str, device: Hashable) -> Array:
        if isinstance(value, torch.Tensor):
            return value.to(value.device if device is None else device, getattr(torch, dtype))
        # Copying a number from the host would wait.
        options = {"dtype": getattr(torch, dtype), "device": device or "cpu"}
        return torch.full((), value, **options) if isinstance(value, NUMBERS) else torch.tensor(value, **options)

    def count_to(self, n: int, like: Array) -> Array:
        return torch.arange(n, device=like.device)

    def pad(self, array: Array, axis: int, before: int, after: int) -> Array:
        return torch.nn.functional.pad(array, (0, 0) * (-1 - axis) + (before, after))

    def product(self, scale: complex, left: Array, right: Array, out: Array = None) -> Array:
        """In one pass."""
        return torch.addcmul(left.new_zeros(()), left, right, value=scale, out=out)

    def padded_product(self, scale: complex, left: Array, right: Array, axis: int, before: int, after: int) -> Array:
        """In one pass, where nothing will differentiate it."""
        if self.signature([left, right]) is None:
            return super().padded_product(scale, left, right, axis, before, after)
        count, extents = left.shape[axis], [max(pair) * all(pair) for pair in zip(left.shape, right.shape, strict=True)]
        extents[axis] += before + after
        shape, dtype = tuple(extents), torch.result_type(left, right)
        padded = left.new_empty_strided(shape, dense_strides(shape, [(shape, left.stride())]), dtype=dtype)
        self.product(scale, left, right, padded.narrow(axis, before, count))
        for first, width in ((0, before), (before + count, after)):
            if width:
                padded.narrow(axis, first, width).zero_()
        return padded

    def signature_despite_gradients(self, values: Sequence[ArrayLike]) -> Hashable:
        return self.signature(values, heeds_gradients=False)

    def signature(self, values: Sequence[ArrayLike], heeds_gradients: bool = True) -> Hashable:
        if _is_traced():
            return None
        signature, records = [], heeds_gradients and torch.is_grad_enabled()
        for value in values:
            if type(value) not in PLAIN or (records and value.requires_grad) or not torch._C._has_storage(value):
                return None
            if value.is_conj() or value.is_neg() or value._is_zerotensor() or not (value.is_cuda or value.is_cpu):
                return None
            signature.append((value.dtype, value.shape, value.stride(), value.get_device()))
        return tuple(signature)

    def describe(self, array: Array) -> Description:
        return self.dtype_of(array), tuple(array.shape), array.stride()

    address = staticmethod(torch.Tensor.data_ptr)

    def gpu_of(self, array: Array) -> int | None:
        return int(array.get_device()) if array.is_cuda else None

    def empty(self, description: Description, gpu: int | None) -> Array:
        dtype, shape, strides = description
        return _empty(shape, strides, getattr(torch, dtype), gpu)

    def queue(self, gpu: int, workspace_bytes: int) -> tuple[int, int, Any]:
        workspace = _empty((workspace_bytes,), (1,), torch.uint8, gpu)
        return torch._C._cuda_getCurrentRawStream(gpu), workspace.data_ptr(), workspace

    def fill_where(self, array: Array, mask: Array, number: float) -> None:
        array.masked_fill_(mask, number)

    def on_host(self, array: Array) -> Array:
        return array.cpu().numpy()

    def solve(self, form: Form, arrays: Sequence[Array], scalars: Scalars, out: Array = None) -> tuple[Array, Array]:
        if self.signature(arrays if out is None else [*arrays, out]) is not None:
            if out is not None:
                torch.autograd.graph.increment_version(out)
            return super().solve(form, arrays, scalars, out)
        # The gradient needs what `out` may be about to replace.
        arrays = [array.clone() if array is out else array for array in arrays]
        if torch.compiler.is_compiling():
            from . import _torch_compile as compiled

            x, statuses = compiled.differentiably(
                compiled.encode(*form._replace(check=form.check is True)), scalars, *arrays
            )
        else:
            import tribatch._torch_op as op

            if self.signature_despite_gradients(arrays) is None:
                x, statuses = op.differentiably(encode(*form), scalars, *arrays)
            else:
                x, statuses = op.TribatchSolve.apply(form, scalars, *arrays)
        return x if out is None else out.copy_(x), statuses

    def convert(self, steps: "Steps", array: Array, shape: Shape, dtype: str) -> Array:
        array = array.resolve_conj().resolve_neg()
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self.convert)(steps, array, shape, dtype)
        if self.signature([array]) is None:
            raise TypeError("`convert` has no derivative, so `x` must be a plain tensor that needs no gradient")
        return super().convert(steps, array, shape, dtype)


TORCH = Torch()
