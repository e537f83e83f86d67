"""Factor once, solve many times."""

import copy
import threading
from collections.abc import Hashable, Sequence

from . import _native
from ._call import call
from ._form import FIVE_DIAGONALS, THREE_DIAGONALS, Accuracy, Array, ArrayLike, Request, raise_if_unsolved
from ._framework import framework_of
from ._lender import Lender
from ._operands import adopt, arrange, check_accuracy

MOST_LAYOUTS = 4


def names_of(diagonals: Sequence[ArrayLike]) -> tuple[str, ...]:
    if len(diagonals) not in (3, 5):
        raise TypeError(f"a matrix has 3 or 5 diagonals, not {len(diagonals)}")
    return THREE_DIAGONALS if len(diagonals) == 3 else FIVE_DIAGONALS


class Factored:
    """A copy of a matrix, with the factors of those of its systems that need pivoting. Made by `factor`."""

    def __init__(
        self, diagonals: Sequence[ArrayLike], axis: int, periodic: bool, blocks: bool, accuracy: Accuracy
    ) -> None:
        names = names_of(diagonals)
        if blocks and len(names) == 5:
            raise ValueError("`blocks` need three diagonals")
        check_accuracy(accuracy)
        adopt(framework_of(names, diagonals), dict(zip(names, diagonals, strict=True)))
        self._diagonals = [given.clone() if hasattr(given, "clone") else copy.deepcopy(given) for given in diagonals]
        self._request = Request((*names, "rhs"), axis, periodic, accuracy, None, False, blocks)
        # Each comes with the arrays that it reads.
        self._factors: dict[Hashable, tuple[_native.Factors, list[Array]]] = {}
        self._last: _native.Factors | None = None
        self._lock = threading.Lock()

    @property
    def factored_matrices(self) -> int:
        """How many matrices had factors in the last solve that could use any."""
        return 0 if self._last is None else self._last.count

    def solve(self, rhs: ArrayLike, *, check: bool | None = None, return_status: bool = False) -> Array:
        """Like `tribatch.solve` with this matrix. The first solve for each layout of `rhs` factors it, and may wait.

        With JAX, or with gradients, it solves afresh. On a GPU, asking for the statuses waits.
        """
        request, given = self._request._replace(check=check, return_status=return_status), (*self._diagonals, rhs)
        framework = framework_of(request.operands, given)
        form, named = arrange(framework, request, *adopt(framework, dict(zip(request.operands, given, strict=True))))
        arrays = list(named.values())
        if not isinstance(framework, Lender) or framework.signature(arrays) is None:
            return call(request, given)
        prepared = framework.prepare(form, arrays)
        stream, key = (
            framework.stream(prepared.gpu),
            (framework, prepared.gpu, form.dtype, framework.describe(arrays[-1])),
        )
        with self._lock:
            if key not in self._factors:
                if len(self._factors) >= MOST_LAYOUTS:
                    del self._factors[next(iter(self._factors))]
                matrix = arrays[:-1]
                self._factors[key] = (
                    _native.Factors(prepared.solve, [framework.address(array) for array in matrix], stream),
                    matrix,
                )
            factors, _held = self._factors[key]
            self._last = factors
        x, statuses = framework.empty(prepared.x, prepared.gpu), framework.room_for_statuses(prepared)
        factors.run(
            framework.address(arrays[-1]),
            framework.address(x),
            0 if statuses is None else framework.address(statuses),
            stream,
        )
        if prepared.raises:
            raise_if_unsolved(framework.on_host(statuses))
        return (x, statuses) if return_status else x


def factor(
    *diagonals: ArrayLike,
    axis: int | None = None,
    periodic: bool = False,
    blocks: bool = False,
    accuracy: Accuracy = "verified",
) -> Factored:
    """Keeps a matrix for many solves, which then need not pivot again. One that needs no pivoting gains nothing.

    Args:
        diagonals: Three or five, from the lowest, as `solve` or `solve_pentadiagonal` takes them. They are copied.
        axis: As in those. By default it is the last that does not lie within a block.
        periodic: As in `solve`.
        blocks: Whether the diagonals are of blocks, as `solve_blocks` takes them.
        accuracy: As in `solve`.
    """
    return Factored(diagonals, -1 - blocks if axis is None else axis, periodic, blocks, accuracy)
