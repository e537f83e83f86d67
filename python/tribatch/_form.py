"""What a call asks for, as plain values that can key a cache and pass through a compiler."""

import enum
import json
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""An array of NumPy, PyTorch, JAX or CuPy."""
ArrayLike: TypeAlias = Any
"""That, a number, or nested lists of numbers."""
Shape: TypeAlias = tuple[int, ...]
Scalars: TypeAlias = tuple[float, float, float, float]
"""The real and imaginary parts of a step's alpha, and then of its beta."""
Accuracy: TypeAlias = Literal["verified", "pivoted", "unchecked"]
Boundary: TypeAlias = Literal["fixed", "insulated"]

NO_SCALARS: Scalars = (0.0, 0.0, 0.0, 0.0)
# How far right of the main diagonal each one lies.
OFFSETS = {"lower2": -2, "lower": -1, "diag": 0, "upper": 1, "upper2": 2}
THREE_DIAGONALS = ("lower", "diag", "upper")
FIVE_DIAGONALS = tuple(OFFSETS)
RANGE = ("start", "stop")


class Status(enum.IntEnum):
    """What became of one system. Unless it is `SOLVED`, its answer is NaN."""

    SOLVED = 0
    SINGULAR = 1
    NOT_FINITE = 2
    """Its input holds NaN or infinity, or its answer overflows."""
    OUT_OF_BOUNDS = 3
    """Its range, on a GPU, does not lie within its rows."""


class Request(NamedTuple):
    """The options of a call, as they were given."""

    operands: tuple[str, ...]
    axis: int
    periodic: bool
    accuracy: str
    check: bool | None
    return_status: bool
    blocks: bool = False
    insulated: tuple[bool, bool] = (False, False)


class Form(NamedTuple):
    """A request whose arrays each have every axis of the answer. Mirrors crates/python/src/systems.rs."""

    operands: tuple[str, ...]
    dtype: str
    axis: int  # From the end.
    periodic: bool
    short: bool
    transposed: bool
    blocks: bool
    step: bool
    insulated: tuple[bool, bool]
    accuracy: str
    check: bool | None
    return_status: bool

    @property
    def rhs(self) -> str:
        return "u" if self.step else "rhs"

    @property
    def is_ranged(self) -> bool:
        return "start" in self.operands

    @property
    def has_statuses(self) -> bool:
        return self.check is not False or self.return_status

    def shape_of_answer(self, shapes: Sequence[Shape]) -> Shape:
        named = dict(zip(self.operands, shapes, strict=True))
        shape = list(named[self.rhs])
        for name, own in named.items():
            for axis in range(len(shape) - self.blocks):
                if own[axis] != 1 and (axis != len(shape) + self.axis or name in ("diag", "mass", "source")):
                    shape[axis] = own[axis]
        return tuple(shape)

    def shape_of_statuses(self, shape: Shape) -> Shape:
        axis = len(shape) + self.axis
        return (*shape[:axis], *shape[axis + 1 : len(shape) - self.blocks]) if self.has_statuses else (0,)


def encode(*fields: Any) -> str:
    return json.dumps(Form(*fields)._asdict())


def decode(text: str) -> Form:
    return Form._make(tuple(field) if isinstance(field, list) else field for field in json.loads(text).values())


def raise_if_unsolved(statuses: Array) -> None:
    """`statuses` are in host memory."""
    codes = np.asarray(statuses)
    if codes.any():
        first = tuple(int(index) for index in np.argwhere(codes)[0])
        system = f"system {first[0] if len(first) == 1 else first}" if first else "the system"
        status = Status(codes[first]).name.lower().replace("_", " ")
        raise np.linalg.LinAlgError(f"{system} is {status} ({np.count_nonzero(codes)} of {codes.size} are unsolved)")
