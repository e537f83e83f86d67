"""The solves and the steps."""

from collections.abc import Sequence

from ._call import call
from ._form import FIVE_DIAGONALS, THREE_DIAGONALS, Accuracy, Array, ArrayLike, Boundary, Request
from ._framework import NUMBERS, framework_of
from ._operands import adopt

_OF_SOLVE = (*THREE_DIAGONALS, "rhs")


def _with_ranges(
    names: tuple[str, ...], given: tuple[ArrayLike, ...], start: ArrayLike, stop: ArrayLike
) -> tuple[tuple[str, ...], tuple[ArrayLike, ...]]:
    if start is None and stop is None:
        return names, given
    names, given = (*names, "start"), (*given, 0 if start is None else start)
    return (names, given) if stop is None else ((*names, "stop"), (*given, stop))


def _of_step(
    names: tuple[str, ...], given: tuple[ArrayLike, ...], mass: ArrayLike, source: ArrayLike
) -> tuple[tuple[str, ...], tuple[ArrayLike, ...]]:
    if type(mass) not in NUMBERS or mass != 1:
        names, given = (*names, "mass"), (*given, mass)
    return (names, given) if source is None else ((*names, "source"), (*given, source))


def solve(
    lower: ArrayLike,
    diag: ArrayLike,
    upper: ArrayLike,
    rhs: ArrayLike,
    axis: int = -1,
    periodic: bool = False,
    out: Array = None,
    *,
    start: ArrayLike = None,
    stop: ArrayLike = None,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
    return_status: bool = False,
) -> Array:
    """Solves `lower[i] x[i-1] + diag[i] x[i] + upper[i] x[i+1] = rhs[i]` along one axis, for all of the others.

    The four inputs broadcast as in NumPy, except that an array of one axis always lies along the systems. Each may be
    an array of NumPy, PyTorch, JAX or CuPy, a list or a number, and none is changed.

    Args:
        lower: n entries, of which the first is ignored whatever it holds, or n - 1.
        diag: n entries.
        upper: n entries, of which the last is ignored, or n - 1.
        rhs: n entries.
        axis: The axis of the answer that the systems run along.
        periodic: Whether `lower[0]` multiplies `x[n-1]`, and `upper[n-1]` multiplies `x[0]`.
        out: An array to write the answer to. It may be `rhs`.
        start: Each system's first row, in the shape of the answer without `axis`. The rows outside `start:stop` are
            ignored whatever they hold, and there the answer is `rhs`.
        stop: The row after each system's last.
        accuracy: "verified" checks each answer, and pivots where that fails. "pivoted" always pivots. "unchecked"
            does neither.
        check: Whether an unsolved system raises an error. By default it does on the CPU, unless the call is traced or
            has `return_status`. Otherwise its answer is NaN. On a GPU, checking waits for the solve.
        return_status: Whether to return each system's `Status` too, as an array of bytes beside the answer.

    Returns:
        The answer, or with `return_status` that and the statuses.

    Raises:
        numpy.linalg.LinAlgError: A system is unsolved, and is checked.
        ValueError: The shapes or the devices do not fit.
        TypeError: An argument's type does not fit.
    """
    names, given = _with_ranges(_OF_SOLVE, (lower, diag, upper, rhs), start, stop)
    return call(Request(names, axis, periodic, accuracy, check, return_status), given, out)


def solve_pentadiagonal(
    lower2: ArrayLike,
    lower: ArrayLike,
    diag: ArrayLike,
    upper: ArrayLike,
    upper2: ArrayLike,
    rhs: ArrayLike,
    axis: int = -1,
    periodic: bool = False,
    out: Array = None,
    *,
    start: ArrayLike = None,
    stop: ArrayLike = None,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
    return_status: bool = False,
) -> Array:
    """Like `solve`, where row i also has `lower2[i] x[i-2]` and `upper2[i] x[i+2]`. Each has n entries, or n - 2."""
    names, given = _with_ranges((*FIVE_DIAGONALS, "rhs"), (lower2, lower, diag, upper, upper2, rhs), start, stop)
    return call(Request(names, axis, periodic, accuracy, check, return_status), given, out)


def solve_blocks(
    lower: ArrayLike,
    diag: ArrayLike,
    upper: ArrayLike,
    rhs: ArrayLike,
    axis: int = -2,
    periodic: bool = False,
    out: Array = None,
    *,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
    return_status: bool = False,
) -> Array:
    """Like `solve`, for blocks of m x m up to 8 x 8.

    `rhs` has the shape (..., n, m), and `axis` is one of its axes. Each diagonal has (..., n, m, m), and broadcasts
    along all but the last two. So (n, m, m) is one matrix for all systems, and (m, m) one block throughout.
    """
    request = Request(_OF_SOLVE, axis, periodic, accuracy, check, return_status, blocks=True)
    return call(request, (lower, diag, upper, rhs), out)


def step(
    lower: ArrayLike,
    diag: ArrayLike,
    upper: ArrayLike,
    u: ArrayLike,
    alpha: ArrayLike,
    beta: ArrayLike = 0.0,
    mass: ArrayLike = 1.0,
    source: ArrayLike = None,
    axis: int = -1,
    periodic: bool = False,
    out: Array = None,
    *,
    start: ArrayLike = None,
    stop: ArrayLike = None,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
    return_status: bool = False,
) -> Array:
    """Solves `(M + alpha A) x = (M + beta A) u + source` in one pass, where `A` has the three diagonals.

    For `M u' = A u`, backward Euler has `alpha=-dt`, and Crank-Nicolson has `alpha=-dt / 2` and `beta=dt / 2`.

    Args:
        alpha: A number. An array of one element can have a gradient or be traced, and costs further passes.
        beta: Likewise.
        mass: The diagonal of `M`, which broadcasts as `diag` does.
        source: It is added as it is, with no factor of the time step.

    The other arguments are those of `solve`, with `u` for `rhs`.
    """
    names, given = _with_ranges(*_of_step((*THREE_DIAGONALS, "u"), (lower, diag, upper, u), mass, source), start, stop)
    return call(Request(names, axis, periodic, accuracy, check, return_status), given, out, (alpha, beta))


def diffuse(
    conductances: ArrayLike,
    u: ArrayLike,
    alpha: ArrayLike,
    beta: ArrayLike = 0.0,
    mass: ArrayLike = 1.0,
    source: ArrayLike = None,
    axis: int = -1,
    periodic: bool = False,
    out: Array = None,
    *,
    boundaries: Boundary | Sequence[Boundary] = "fixed",
    start: ArrayLike = None,
    stop: ArrayLike = None,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
    return_status: bool = False,
) -> Array:
    """The same as `step`, where `(A u)[i] = k[i+1] (u[i+1] - u[i]) - k[i] (u[i] - u[i-1])` for the conductances `k`.

    So Crank-Nicolson has `alpha=-dt / 2` and `beta=dt / 2` here too. The row sums are exact, and a step between
    insulated ends conserves the total of `M u` to rounding.

    Args:
        conductances: Those of the n + 1 faces. Between two insulated ends the inner n - 1 will do. A periodic system
            has n, of which the first joins its ends.
        boundaries: What lies beyond the outer faces, for both ends or for each. "fixed" is a wall at zero. Nothing
            flows through an end that is "insulated", and its face is ignored.
    """
    ends = (boundaries, boundaries) if isinstance(boundaries, str) else tuple(boundaries)
    if len(ends) != 2 or any([end not in ("fixed", "insulated") for end in ends]):
        raise ValueError(f'`boundaries` is {boundaries!r}, but must be "fixed", "insulated" or a pair of those')
    if periodic and "insulated" in ends:
        raise ValueError("a periodic system has no `boundaries` to insulate")
    names, given = _with_ranges(*_of_step(("conductances", "u"), (conductances, u), mass, source), start, stop)
    request = Request(
        names, axis, periodic, accuracy, check, return_status, False, (ends[0] == "insulated", ends[1] == "insulated")
    )
    return call(request, given, out, (alpha, beta))


def solve_banded(
    l_and_u: tuple[int, int],
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    *,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
) -> Array:
    """SciPy's `solve_banded`, for the bands (1, 1) and (2, 2), with any batch axes in front.

    `ab` has the shape (..., 3, n) or (..., 5, n), with `ab[u + i - j, j] == a[i, j]`. `b` has (n,) or (..., n, k), as
    in SciPy. The three flags change nothing: no input is overwritten, and one that is not finite leaves its system
    unsolved.
    """
    if tuple(l_and_u) not in ((1, 1), (2, 2)):
        raise ValueError(f"`l_and_u` is {l_and_u}, but only (1, 1) and (2, 2) are supported")
    reach, framework = l_and_u[0], framework_of(("ab", "b"), (ab, b))
    arrays, _ = adopt(framework, {"ab": ab, "b": b})
    ab, b = arrays["ab"], arrays["b"]
    if ab.ndim < 2 or ab.shape[-2] != 2 * reach + 1:
        raise ValueError(f"`ab` has the shape {tuple(ab.shape)}, but must end in ({2 * reach + 1}, n)")
    n, is_vector = ab.shape[-1], b.ndim == 1
    if b.ndim == 0 or b.shape[-1 if is_vector else -2] != n:
        raise ValueError(f"`b` has the shape {tuple(b.shape)}, but must be ({n},) or end in ({n}, k) to fit `ab`")
    batches = zip(ab.shape[:-2][::-1], b.shape[:-2][::-1], strict=False)
    if any([1 != own != other != 1 for own, other in batches]):
        raise ValueError(f"`b` has the shape {tuple(b.shape)}, whose batch does not fit {tuple(ab.shape)} of `ab`")
    diagonals = [
        ab[..., reach - offset, max(offset, 0) : max(n + min(offset, 0), 0)] for offset in range(-reach, reach + 1)
    ]
    diagonals = [diagonal if is_vector else diagonal[..., None] for diagonal in diagonals]
    request = Request(
        (*(THREE_DIAGONALS if reach == 1 else FIVE_DIAGONALS), "rhs"),
        -1 if is_vector else -2,
        False,
        accuracy,
        check,
        False,
    )
    return call(request, (*diagonals, b))
