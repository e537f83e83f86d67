"""What `torch.compile` needs. Importing this imports the compiler, which takes seconds."""

from typing import Any

import torch
from torch.autograd import forward_ad

from . import _form, _torch_op
from ._form import Array, Scalars


def _encode(*fields: Any) -> str:
    return _form.encode(*fields)


def _solve(text: str, scalars: Scalars, *arrays: Array) -> Any:
    return _torch_op.differentiably(text, scalars, *arrays)


encode = torch.compiler.assume_constant_result(_encode)
# Dynamo refuses a function that has a forward mode, but the stages after it can trace one.
_in_graph = torch.compiler.allow_in_graph(_solve)
_eagerly = torch.compiler.disable(_torch_op.differentiably)


def differentiably(text: str, scalars: Scalars, *arrays: Array) -> Any:
    """None of them can trace forward mode itself through it."""
    return (_eagerly if forward_ad._current_level >= 0 else _in_graph)(text, scalars, *arrays)
