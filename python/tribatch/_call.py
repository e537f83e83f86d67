"""The way of every solve and step, from the caller's arguments to a framework."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ._form import NO_SCALARS, Array, ArrayLike, Form, Request, Scalars, Shape
from ._framework import FLOATS, NUMBERS, Framework, framework_of
from ._lender import MOST_PREPARED, Lender, Prepared
from ._operands import adopt, arrange, common_device, widened
from ._rows import Rows


class Repeat(NamedTuple):
    prepared: Prepared
    form: Form
    # What the arrays are reshaped to for autograd, unless one had to be cut or broadcast.
    shapes: list[Shape] | None


# Calls whose arrays were lent as they came. A repeat of one skips every check.
repeats: dict[Hashable, Repeat] = {}


def call(request: Request, given: Sequence[ArrayLike], out: Array = None, step: Sequence[ArrayLike] = ()) -> Array:
    """`step` is alpha and beta, if it is one."""
    if step:
        framework = framework_of((*request.operands, "alpha", "beta"), (*given, *step))
        scalars, types = _parts_of(request, step), tuple(map(type, step))
    else:
        framework, scalars, types = framework_of(request.operands, given), NO_SCALARS, ()
    if out is not None or scalars is None or not isinstance(framework, Lender):
        return _call_afresh(framework, request, given, out, step)[0]
    signature, has_gradients = framework.signature(given), False
    if signature is None:
        signature, has_gradients = framework.signature_despite_gradients(given), True
    if signature is None:
        return _call_afresh(framework, request, given, out, step)[0]
    key = (request, signature, types)
    try:
        known = repeats.get(key)
    except TypeError:  # An option is an array, which has no hash.
        return _call_afresh(framework, request, given, out, step)[0]
    if known is None:
        answer, form, arrays = _call_afresh(framework, request, given, out, step)
        _remember(framework, key, form, arrays, given)
        return answer
    prepared, form, shapes = known
    if not has_gradients:
        x = framework.empty(prepared.x, prepared.gpu)
        statuses = framework.launch(prepared, given, scalars, x)
    elif shapes is None:
        return _call_afresh(framework, request, given, out, step)[0]
    else:
        views = [own if own.shape == shape else own.reshape(shape) for own, shape in zip(given, shapes, strict=True)]
        x, statuses = framework.solve(form, views, scalars)
    return (x, statuses) if request.return_status else x


def _remember(framework: Lender, key: Hashable, form: Form, arrays: Sequence[Array], given: Sequence[Array]) -> None:
    # The type of an answer from integers alone may follow a setting.
    if form.is_ranged or not any(framework.dtype_of(array) in FLOATS for array in arrays):
        return
    pairs = list(zip(arrays, given, strict=True))
    if not all(framework.address(array) == framework.address(own) != 0 for array, own in pairs):
        return
    if len(repeats) >= MOST_PREPARED:
        repeats.clear()
    is_whole = all(math.prod(array.shape) == math.prod(own.shape) for array, own in pairs)
    shapes = [array.shape for array in arrays] if is_whole else None
    repeats[key] = Repeat(framework.prepare(form, arrays), form, shapes)


def _sign(operands: Sequence[str]) -> float:
    """The library's matrix of conductances is minus the diffusion operator."""
    return -1.0 if "conductances" in operands else 1.0


def _parts_of(request: Request, step: Sequence[ArrayLike]) -> Scalars | None:
    """None if either is an array, which could be on a GPU or need a gradient."""
    if not all([isinstance(scalar, (*NUMBERS, np.number)) for scalar in step]):
        return None
    sign = _sign(request.operands)
    parts: list[float] = []
    for name, scalar in zip(("alpha", "beta"), step, strict=True):
        number = scalar.item() if isinstance(scalar, np.number) else scalar
        if number - number != 0:
            raise ValueError(f"`{name}` is {number}, but must be finite")
        parts += [sign * number.real, sign * number.imag] if isinstance(number, complex) else [sign * number, 0.0]
    return parts[0], parts[1], parts[2], parts[3]


def _call_afresh(
    framework: Framework, request: Request, given: Sequence[ArrayLike], out: Array, step: Sequence[ArrayLike]
) -> tuple[Array, Form, list[Array]]:
    scalars = _parts_of(request, step) if step else NO_SCALARS
    named = dict(zip(request.operands, given, strict=True))
    factors = dict(zip(("alpha", "beta"), step, strict=True)) if step else {}
    arrays, dtype = adopt(framework, named | factors) if scalars is None else adopt(framework, named, step)
    alpha, beta = arrays.pop("alpha", None), arrays.pop("beta", None)
    form, arrays = arrange(framework, request, arrays, dtype)
    if scalars is None:
        form, arrays = _fold_scalars(framework, form, arrays, alpha, beta)
        scalars = (1.0, 0.0, 0.0, 0.0)
    if out is not None:
        _check_out(framework, form, arrays, out)
    x, statuses = framework.solve(form, list(arrays.values()), scalars, out)
    return (x, statuses) if request.return_status else x, form, list(arrays.values())


def _fold_scalars(
    framework: Framework, form: Form, arrays: dict[str, Array], alpha: Array, beta: Array
) -> tuple[Form, dict[str, Array]]:
    """The same step with an alpha of 1 and no beta. The kernels take only scalars that the host knows."""
    for name, scalar in (("alpha", alpha), ("beta", beta)):
        if any([extent != 1 for extent in scalar.shape]):
            raise ValueError(f"`{name}` has the shape {tuple(scalar.shape)}, but must be one number")
    alpha, beta = [
        _sign(form.operands) * widened(framework, scalar.reshape(()), form.dtype) for scalar in (alpha, beta)
    ]
    rows = Rows(framework, form, arrays, form.shape_of_answer([array.shape for array in arrays.values()])[form.axis])
    wide = {name: widened(framework, arrays[name], form.dtype) for name in (*rows.matrix, "u")}
    explicit = beta * rows.times(wide, wide["u"], transposed=False)
    folded = {**arrays, **{name: alpha * rows.cleaned(name, wide[name]) for name in rows.matrix}}
    folded["source"] = explicit + arrays["source"] if "source" in arrays else explicit
    return form._replace(operands=tuple(folded), short=False), folded


def _check_out(framework: Framework, form: Form, arrays: dict[str, Array], out: Array) -> None:
    if not isinstance(framework, Lender):
        raise TypeError("`out` cannot be used with JAX, whose arrays never change")
    if not isinstance(out, framework.kind) or isinstance(out, np.ma.MaskedArray):
        raise TypeError(f"`out` is a {type(out).__name__}, but must be an array of the same kind as the others")
    common_device(framework, {**arrays, "out": out})
    shape, dtype = form.shape_of_answer([array.shape for array in arrays.values()]), framework.dtype_of(out)
    if tuple(out.shape) != shape:
        raise ValueError(f"`out` has the shape {tuple(out.shape)}, but the answer has {shape}")
    if dtype not in FLOATS or ("complex" in dtype) != ("complex" in form.dtype):
        raise TypeError(f"`out` has the type {dtype}, but the answer is {form.dtype}")
    if isinstance(out, np.ndarray) and not out.flags.writeable:
        raise ValueError("`out` is read-only")
    _, _, strides = framework.describe(out)
    if any([stride == 0 and extent > 1 for extent, stride in zip(shape, strides, strict=True)]) and 0 not in shape:
        raise ValueError("`out` is broadcast, so its entries would be written twice")
