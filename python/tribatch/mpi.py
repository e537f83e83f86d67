"""Tridiagonal systems whose rows are split over MPI ranks. mpi4py is imported only once a communicator arrives."""

from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._form import THREE_DIAGONALS, Accuracy, Array, ArrayLike, Form, Request, encode, raise_if_unsolved
from ._framework import framework_of
from ._lender import Lender, layout_of_answer
from ._nvrtc import load_nvrtc
from ._operands import adopt, arrange

__all__ = ["abandon", "solve"]


class _Part(NamedTuple):
    """A rank's own arrays."""

    framework: Lender
    form: Form
    # Held so that converted inputs outlive the solve.
    inputs: list[Array]
    x: Array
    queue: tuple[int, int] | None
    # The description and the address of each input, and then of `x`.
    placed: list[tuple[Any, int]]


def _prepare(request: Request, given: dict[str, ArrayLike]) -> _Part:
    framework = framework_of(tuple(given), tuple(given.values()))
    if not isinstance(framework, Lender):
        raise TypeError("a solve across ranks takes no arrays of JAX; convert them with `from_dlpack`")
    form, named = arrange(framework, request, *adopt(framework, given))
    inputs, gpu = list(named.values()), framework.gpu_of(named["rhs"])
    if form.short:
        raise ValueError("`lower` and `upper` need an entry for each row, since they couple a rank to its neighbours")
    if framework.signature(inputs) is None:
        raise TypeError("a solve across ranks takes only plain tensors, which need no gradient and are not traced")
    if gpu is not None:
        load_nvrtc()
    layout = layout_of_answer(form, [framework.describe(array)[1:] for array in inputs])
    queue = None if gpu is None else (gpu, framework.stream(gpu))
    x = framework.empty((form.dtype, *layout), gpu)
    placed = [(framework.describe(array), framework.address(array)) for array in (*inputs, x)]
    return _Part(framework, form, inputs, x, queue, placed)


def abandon(comm: Any, reason: object) -> None:
    """Takes the place of `solve` on a rank that cannot go on. The other ranks raise an error that quotes `reason`."""
    comm.allgather(str(reason))


def solve(
    comm: Any,
    lower: ArrayLike,
    diag: ArrayLike,
    upper: ArrayLike,
    rhs: ArrayLike,
    axis: int = -1,
    periodic: bool = False,
    *,
    shift: ArrayLike = None,
    accuracy: Accuracy = "verified",
    check: bool | None = None,
    return_status: bool = False,
    device_pointers: bool = False,
) -> Array:
    """Like `tribatch.solve`, where each rank has some consecutive rows of every system. Every rank must call it.

    A rank may have any number of rows, or none, in arrays of NumPy, PyTorch or CuPy on its CPU or its GPU. The call
    waits for the solve, has no gradients, and raises on every rank if it does on any.

    Args:
        comm: An intracommunicator of mpi4py. Lower ranks have earlier rows.
        lower: An entry for each of this rank's rows. The first multiplies the last unknown of the rank before.
        diag: An entry for each row.
        upper: An entry for each row. The last multiplies the first unknown of the next rank.
        rhs: An entry for each row.
        axis: The axis of the answer that the systems run along.
        periodic: Whether the last row of all is coupled to the first. Otherwise those two entries are ignored.
        shift: What to add to `diag`. It broadcasts likewise, so systems that differ only by it need no whole matrix.
        accuracy: As in `tribatch.solve`.
        check: Whether an unsolved system raises an error. By default it does, on a GPU too, unless the call has
            `return_status`. Otherwise its answer is NaN.
        return_status: Whether to return each system's `Status` too. They are the same on every rank.
        device_pointers: Whether this MPI takes CUDA device pointers. Otherwise messages go through pinned host memory.

    Returns:
        This rank's rows of the answer, or with `return_status` those and the statuses.

    Raises:
        numpy.linalg.LinAlgError: A system is unsolved, and is checked.
        ValueError: The shapes or the devices do not fit, or the ranks' batches, types or options differ.
        TypeError: An argument's type does not fit.
        RuntimeError: Another rank has raised an error, which the message quotes.
    """
    from mpi4py import MPI

    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise TypeError("`comm` must be an intracommunicator of mpi4py")

    def all_to_all(send: int, receive: int, count: int) -> None:
        comm.Alltoall(*[[MPI.buffer.fromaddress(address, count), MPI.BYTE] for address in (send, receive)])

    given = dict(zip(THREE_DIAGONALS, (lower, diag, upper), strict=True))
    given |= {"rhs": rhs} if shift is None else {"shift": shift, "rhs": rhs}
    try:
        part = _prepare(Request(tuple(given), axis, periodic, accuracy, check, return_status), given)
        encoded, device_pointers = encode(*part.form), bool(device_pointers)
    except Exception as error:
        abandon(comm, f"{type(error).__name__}: {error}")
        raise
    framework, form, _, x, queue, (*placed, answer) = part
    rows = comm.allgather(x.shape[form.axis])
    for rank, found in enumerate(rows):
        if isinstance(found, str):
            raise RuntimeError(f"rank {rank} failed: {found}")

    codes = _native.Ranks(all_to_all, comm.rank, rows, device_pointers).solve(encoded, placed, answer, queue)
    if not form.has_statuses:
        return x
    statuses = np.frombuffer(codes, np.uint8).reshape(form.shape_of_statuses(tuple(x.shape))).copy()
    if form.check is not False:
        raise_if_unsolved(statuses)
    return (x, framework.make(statuses, "uint8", framework.device_of(x))) if return_status else x
