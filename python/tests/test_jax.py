"""What is particular to JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tribatch
from dense import T
from numpy.testing import assert_allclose, assert_array_equal


def test_a_traced_call_raises_only_if_asked(jax_kit):
    rhs = jax_kit.array(T[3])
    x, status = jax.jit(lambda rhs: tribatch.solve(0, 0, 0, rhs, return_status=True))(rhs)
    assert np.isnan(x).all()
    assert status == tribatch.Status.SINGULAR
    assert np.isnan(jax.jit(lambda rhs: tribatch.solve(0, 0, 0, rhs))(rhs)).all()
    with pytest.raises(Exception, match="the system is singular"):
        jax.block_until_ready(jax.jit(lambda rhs: tribatch.solve(0, 0, 0, rhs, check=True))(rhs))
    # JAX would report the failure again when the process ends.
    jax._src.dispatch.runtime_tokens.clear()


def test_statuses_are_mapped(jax_kit):
    _, statuses = jax.vmap(lambda diag: tribatch.solve(0, diag, 0, T[3], return_status=True))(jax_kit.array([1.0, 0.0]))
    assert_array_equal(statuses, [0, 1])


def test_a_time_loop_is_differentiated_by_its_step(jax_kit):
    def final(dt):
        u, _ = jax.lax.scan(lambda u, _: (tribatch.step(0, -1, 0, u, alpha=-dt), None), jnp.ones(2), length=3)
        return u[0]

    assert_allclose(jax.jit(jax.grad(final))(jax_kit.array(0.5)), -3 / 1.5**4, rtol=1e-13)


def test_without_x64_everything_is_single(jax_kit):
    with jax.enable_x64(False):
        x = tribatch.solve(
            np.array(T[0]), T[1], np.array(T[2], "int64"), jax_kit.array(T[3], "float32"), stop=np.int64(3)
        )
        if not jax_kit.on_gpu:
            with pytest.raises(Exception, match="range"):
                tribatch.solve(1, 4, 1, jnp.ones(3, device=jax.devices("cpu")[0]), stop=np.int64(2**32 + 1))
    assert_allclose(jax_kit.numpy(x), np.array([1, 2, 3], "float32"), rtol=1e-6, strict=True)


def test_subnormals_survive_xlas_threads(jax_kit):
    assert_array_equal(
        jax_kit.numpy(jax.jit(lambda rhs: tribatch.solve(0, 4, 0, rhs))(jax_kit.array([2.0**-1022]))), 2.0**-1024
    )
