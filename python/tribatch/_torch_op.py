"""The custom op `tribatch::solve`, with its rules for autograd, `vmap` and the compiler."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ._derivatives import Derivatives
from ._form import Array, Form, Scalars, decode
from ._lender import Lender, layout_of_answer
from ._torch import TORCH

_library = torch.library.Library("tribatch", "DEF")
_library.define("solve(Tensor[] arrays, str form, float[] scalars) -> (Tensor, Tensor)")
_op = torch.ops.tribatch.solve.default


def _solve(arrays: Sequence[Array], form: Form, scalars: Scalars) -> tuple[Array, Array]:
    x, statuses = Lender.solve(TORCH, form, arrays, scalars)
    return x, statuses if form.return_status else x.new_empty(0, dtype=torch.uint8)


def _outline(arrays: Sequence[Array], text: str, scalars: Scalars) -> tuple[Array, Array]:
    form = decode(text)
    shape, strides = layout_of_answer(form, [(tuple(array.shape), array.stride()) for array in arrays])
    statuses = arrays[0].new_empty(form.shape_of_statuses(shape) if form.return_status else 0, dtype=torch.uint8)
    return arrays[0].new_empty_strided(shape, strides, dtype=getattr(torch, form.dtype)), statuses


def _mapped_first(arrays: Sequence[Array], axes: Sequence[int | None]) -> list[Array]:
    return [array[None] if axis is None else array.movedim(axis, 0) for array, axis in zip(arrays, axes, strict=True)]


def _mapped_outputs(text: str) -> tuple[int, int | None]:
    return 0, 0 if decode(text).return_status else None


def _mapped(_: Any, axes: Any, arrays: Sequence[Array], text: str, scalars: Scalars) -> Any:
    return _op(_mapped_first(arrays, axes[0]), text, scalars), _mapped_outputs(text)


def _keep(context: Any, arrays: Sequence[Array], form: Form, scalars: Scalars, outputs: Sequence[Array]) -> list[Array]:
    context.form, context.scalars = form, scalars
    context.outlines = [(tuple(array.shape), array.is_complex()) for array in arrays]
    # A right-hand side and a source may change before the backward pass, which does not need them.
    names = context.form.operands
    kept = [None if name in ("rhs", "source") else array for name, array in zip(names, arrays, strict=True)]
    context.save_for_backward(outputs[0], *kept)
    context.mark_non_differentiable(outputs[1])
    return [outputs[0], *kept]


def _derivatives(context: Any, saved: Sequence[Array]) -> Derivatives:
    x, *kept = saved
    arrays = {name: array for name, array in zip(context.form.operands, kept, strict=True) if array is not None}
    return Derivatives(TORCH, context.form, context.scalars, arrays, x)


def _gradients(context: Any, cotangent: Array, wanted: Sequence[bool]) -> list[Array]:
    """PyTorch's are the conjugates of those that a transpose gives."""
    names = context.form.operands
    if cotangent is None:
        return [None] * len(names)
    shapes = {name: shape for name, (shape, _), wants in zip(names, context.outlines, wanted, strict=True) if wants}
    found = _derivatives(context, context.saved_tensors).transposed(cotangent.conj(), shapes)
    return [
        (found[name].conj() if is_complex else found[name].real).sum_to_size(shape) if name in found else None
        for name, (shape, is_complex) in zip(names, context.outlines, strict=True)
    ]


_library.impl("solve", lambda arrays, text, scalars: _solve(arrays, decode(text), scalars), "CompositeExplicitAutograd")
torch.library.register_fake(_op, _outline, lib=_library)
torch.library.register_vmap(_op, _mapped, lib=_library)
torch.library.register_autograd(
    _op,
    lambda ctx, cotangent, _: (_gradients(ctx, cotangent, ctx.needs_input_grad[0]), None, None),
    setup_context=lambda ctx, inputs, output: _keep(ctx, inputs[0], decode(inputs[1]), inputs[2], output),
    lib=_library,
)


class _Solve(torch.autograd.Function):  # type: ignore[misc]
    """An op's own rule has no forward mode, and `torch.func` would take its derivative for zero."""

    @staticmethod
    def forward(text: str, scalars: "_Opaque", *arrays: Array) -> Any:
        return _op(arrays, text, scalars.parts)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.set_materialize_grads(False)
        ctx.save_for_forward(*_keep(ctx, inputs[2:], decode(inputs[0]), inputs[1].parts, output))

    @staticmethod
    def vmap(_: Any, axes: Any, text: str, scalars: "_Opaque", *arrays: Array) -> Any:
        return _Solve.apply(text, scalars, *_mapped_first(arrays, axes[2:])), _mapped_outputs(text)

    @staticmethod
    def backward(ctx: Any, cotangent: Array, _: Array) -> tuple[Array, ...]:
        return None, None, *_gradients(ctx, cotangent, ctx.needs_input_grad[2:])

    @staticmethod
    def jvp(ctx: Any, *tangents: Array) -> tuple[Array, None]:
        named = zip(ctx.form.operands, tangents[2:], strict=True)
        # PyTorch turns forward mode off here, which would silently drop the terms of an outer one.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [None if array is None else forward_ad.unpack_dual(array).primal for array in ctx.saved_tensors]
            derivatives = _derivatives(ctx, saved)
            residual = derivatives.residual({name: tangent for name, tangent in named if tangent is not None})
            return derivatives.solve(residual, transposed=False).to(ctx.saved_tensors[0].dtype), None


class TribatchSolve(torch.autograd.Function):  # type: ignore[misc]
    """For tensors that only autograd follows. The dispatcher and a `setup_context` would take longer than a solve."""

    @staticmethod
    def forward(ctx: Any, form: Form, scalars: Scalars, *arrays: Array) -> Any:
        outputs = _solve(arrays, form, scalars)
        ctx.set_materialize_grads(False)
        _keep(ctx, arrays, form, scalars, outputs)
        return outputs

    backward = staticmethod(_Solve.backward)


class _Opaque:
    """`torch.func` would take a tuple for several arguments."""

    def __init__(self, parts: Scalars) -> None:
        self.parts = parts


def differentiably(text: str, scalars: Scalars, *arrays: Array) -> Any:
    return _Solve.apply(text, _Opaque(scalars), *arrays)
