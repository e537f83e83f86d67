"""Times the package beside its peers, by the wall clock. Prints medians in microseconds.

`python python/benches/peers.py gpu` needs PyTorch, JAX and CuPy. With `cpu` instead, it needs SciPy.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tribatch

UNKNOWNS = 1 << 25


def median_us(work: Callable[[], Any], wait: Callable[[Any], Any], calls: int = 20) -> float:
    """Of one call among several that follow one another, as in a time loop."""
    times = []
    for _ in range(8):
        start = time.perf_counter()
        for _ in range(calls - 1):
            work()
        wait(work())
        times.append(1e6 * (time.perf_counter() - start) / calls)
    return statistics.median(times[1:])


def on_cpu() -> None:
    import scipy.linalg

    os.environ["RAYON_NUM_THREADS"] = "1"
    random = np.random.default_rng(0)
    ab, b = random.random((10_000, 3, 64)) + np.array([[0], [3], [0]]), random.random((10_000, 64, 1))
    np.testing.assert_allclose(
        tribatch.solve_banded((1, 1), ab, b), scipy.linalg.solve_banded((1, 1), ab, b), atol=1e-13
    )
    for name, solve in (("tribatch", tribatch.solve_banded), ("SciPy", scipy.linalg.solve_banded)):
        us = median_us(partial(solve, (1, 1), ab, b), id, calls=2)
        print(f"10,000 systems of 64 rows, {name}: {us:.0f}")


def on_gpu() -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import cupy
    import jax
    import jax.numpy as jnp
    import torch

    def jax_solve(lower: Any, diag: Any, upper: Any, rhs: Any, axis: int) -> Any:
        *matrix, rhs = (jnp.moveaxis(array, axis, -1) for array in (lower, diag, upper, rhs))
        return jnp.moveaxis(jax.lax.linalg.tridiagonal_solve(*matrix, rhs[..., None])[..., 0], -1, axis)

    def jax_step(k: Any, u: Any, axis: int) -> Any:
        n = u.shape[axis]
        before, after = (0.5 * jax.lax.slice_in_dim(k, first, first + n, axis=axis) for first in (0, 1))
        rhs = u + before * (jnp.roll(u, 1, axis) - u) + after * (jnp.roll(u, -1, axis) - u)
        return jax_solve(-before, 1 + before + after, -after, rhs, axis)

    def jitted(function: Callable[..., Any], arrays: list[Any], axis: int) -> float:
        return median_us(partial(jax.jit(partial(function, axis=axis)), *arrays), jax.block_until_ready)

    def eager(work: Callable[[], Any], calls: int = 20) -> float:
        return median_us(work, lambda _: torch.cuda.synchronize(), calls)

    def with_gradients(solve: Callable[..., Any]) -> Any:
        return jax.grad(lambda *arrays, axis: (solve(*arrays, axis=axis) ** 2).sum(), (0, 1, 2, 3))

    def ours(k: Any, u: Any, axis: int) -> Any:
        return tribatch.diffuse(k, u, alpha=-0.5, beta=0.5, axis=axis, boundaries="insulated")

    def squares(tensors: list[Any], axis: int) -> Any:
        lower, diag, upper, rhs = tensors
        return tribatch.solve(lower, diag, upper, rhs, axis).square().sum()

    def backward(loss: Callable[..., Any], tensors: list[Any], axis: int) -> Any:
        return torch.autograd.grad(loss(tensors, axis), tensors)

    losses = [squares, torch.compile(squares, fullgraph=True, dynamic=False)]

    print(
        tribatch.info().gpus[0],
        "\nn, axis: solve from PyTorch, CuPy, JAX, JAX's own",
        "| with gradients: PyTorch, compiled, JAX, own | step: JAX, own",
    )
    for n, axis in [(n, axis) for n in (64, 256, 1024) for axis in (0, 1)]:
        shape = [UNKNOWNS // n] * 2
        shape[axis] = n
        tensors = [torch.rand(shape, device="cuda") + offset for offset in (0, 3, 0, 0)]
        faces = torch.rand([extent + (own == axis) for own, extent in enumerate(shape)], device="cuda")
        # JAX's own solver needs zeros in the corners, and its step at the walls.
        for tensor, index in ((tensors[0], 0), (tensors[2], -1), (faces, 0), (faces, -1)):
            tensor.select(axis, index).zero_()
        torch.cuda.synchronize()
        cupys, (*arrays, k) = (
            [cupy.from_dlpack(tensor) for tensor in tensors],
            [jnp.from_dlpack(tensor) for tensor in (*tensors, faces)],
        )
        solved = [solve(arrays[0], arrays[1], arrays[2], arrays[3], axis) for solve in (tribatch.solve, jax_solve)]
        assert abs(solved[0] - solved[1]).max() < 1e-5
        assert abs(ours(k, arrays[3], axis) - jax_step(k, arrays[3], axis)).max() < 1e-5
        solves = [
            eager(partial(tribatch.solve, given[0], given[1], given[2], given[3], axis)) for given in (tensors, cupys)
        ]
        solves += [jitted(solve, arrays, axis) for solve in (tribatch.solve, jax_solve)]
        leaves = [tensor.detach().requires_grad_() for tensor in tensors]
        gradients = [eager(partial(backward, loss, leaves, axis)) for loss in losses]
        gradients += [jitted(with_gradients(solve), arrays, axis) for solve in (tribatch.solve, jax_solve)]
        steps = [jitted(step, [k, arrays[3]], axis) for step in (ours, jax_step)]
        print(
            f"{n}, {axis}:",
            " | ".join(" ".join(f"{us:.0f}" for us in row) for row in (solves, gradients, steps)),
            flush=True,
        )

    tensors = [torch.rand(1024, 64, device="cuda") + offset for offset in (0, 3, 0, 0)]
    work = partial(tribatch.solve, *tensors)
    own = partial(jax.jit(partial(jax_solve, axis=1)), *map(jnp.from_dlpack, tensors))
    queued = eager(work, 500), median_us(own, jax.block_until_ready, 500)
    print("1024 systems of 64 rows from PyTorch: {:.1f}; JAX's own: {:.1f}".format(*queued))
    waiting = [lambda: (work(), torch.cuda.synchronize()), lambda: own().block_until_ready()]
    print("The same, waiting for each: {:.1f}; {:.1f}".format(*[median_us(each, id, 500) for each in waiting]))


if __name__ == "__main__":
    {"cpu": on_cpu, "gpu": on_gpu}[sys.argv[1]]()
