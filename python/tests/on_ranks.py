"""What test_mpi.py runs on each rank. The arguments name kinds of array, which the ranks take in turn."""

import sys

import numpy as np
import pytest
import tribatch
from mpi4py import MPI

comm = MPI.COMM_WORLD
is_last = comm.rank == comm.size - 1
kind = sys.argv[1:][comm.rank % len(sys.argv[1:])]
if kind == "numpy":
    own, back = np.asarray, np.asarray
elif kind == "cupy":
    import cupy

    own, back = cupy.asarray, lambda array: array.get()
else:
    import torch

    own, back = lambda array: torch.as_tensor(array, device=kind), lambda array: array.cpu().numpy()


def seeded_split(seed):
    random = np.random.default_rng(seed)
    shape, axis, periodic = [3, 4, 5], seed % 3, seed % 2 == 1
    n = shape[axis] = int(random.integers(2, 60))
    ends = [0, *np.sort(np.minimum(random.integers(0, n + n // 3, comm.size - 1), n)), n]
    dtype = [np.float64, np.float32, np.complex128, np.float64][seed % 4]
    lower, diag, upper, rhs = (random.uniform(-1, 1, (4, *shape)) + np.reshape([0, 4, 0, 0], (4, 1, 1, 1))).astype(
        dtype
    )
    shift = random.uniform(0, 1, [1 if other == axis else extent for other, extent in enumerate(shape)]).astype(dtype)
    whole = tribatch.solve(lower, diag + shift, upper, rhs, axis, periodic)

    def part(array):
        return np.take(array, range(ends[comm.rank], ends[comm.rank + 1]), axis)

    given = [own(part(array)) for array in (lower, diag, upper, rhs)]
    x = tribatch.mpi.solve(comm, *given, axis, periodic, shift=own(shift))
    assert type(x) is type(given[0])
    assert back(x).dtype == dtype
    np.testing.assert_allclose(back(x), part(whole), rtol=0, atol=8 * np.finfo(dtype).eps)


def constants_and_ranks_of_one_row():
    x = tribatch.mpi.solve(comm, -1.0, 4.0, -2.0, own(np.ones((2, 1))), periodic=True)
    np.testing.assert_allclose(back(x), np.ones((2, 1)), rtol=1e-14)


def every_rank_learns_of_a_singular_system():
    diag = np.full((3, 2), 4.0)
    diag[1, 1] *= not is_last
    with pytest.raises(np.linalg.LinAlgError, match="system 1 is singular"):
        tribatch.mpi.solve(comm, 0.0, own(diag), 0.0, 2.0)
    x, statuses = tribatch.mpi.solve(comm, 0.0, own(diag), 0.0, 2.0, return_status=True)
    assert list(back(statuses)) == [tribatch.Status.SOLVED, tribatch.Status.SINGULAR, tribatch.Status.SOLVED]
    np.testing.assert_array_equal(back(x), [[0.5, 0.5], [np.nan, np.nan], [0.5, 0.5]])


def misuse_on_one_rank_raises_on_all():
    rhs = own(np.ones((2, 4)))
    for lower, error, words in [(np.ones(3), ValueError, "an entry for each row"), ("one", TypeError, "`lower`")]:
        with pytest.raises(error if is_last else RuntimeError, match=words):
            tribatch.mpi.solve(
                comm, (lower if isinstance(lower, str) else own(lower)) if is_last else 1.0, 4.0, 1.0, rhs
            )
    if comm.size > 1:
        with pytest.raises(ValueError, match="the ranks disagree"):
            tribatch.mpi.solve(comm, 1.0, 4.0, 1.0, own(np.ones((2 + is_last, 4))))
    if is_last:
        tribatch.mpi.abandon(comm, "its file is missing")
    else:
        with pytest.raises(RuntimeError, match="failed: its file is missing"):
            tribatch.mpi.solve(comm, 1.0, 4.0, 1.0, rhs)
    with pytest.raises(TypeError, match="`comm`"):
        tribatch.mpi.solve(None, 1.0, 4.0, 1.0, rhs)


misuse_on_one_rank_raises_on_all()
constants_and_ranks_of_one_row()
every_rank_learns_of_a_singular_system()
for seed in range(12 if set(sys.argv[1:]) <= {"numpy", "cpu"} else 3):
    seeded_split(seed)
print("passed")
