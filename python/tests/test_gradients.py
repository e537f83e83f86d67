"""Derivatives in both frameworks, against differences of dense solves."""

import jax
import numpy as np
import pytest
import torch
import tribatch
from dense import CASES, T, entries
from numpy.testing import assert_allclose, assert_array_equal


def gradients(kit, function, arrays, weights):
    """Those of the real part of `sum(weights * function(arrays))`, by PyTorch's convention."""
    given, weights = {name: kit.array(array) for name, array in arrays.items()}, kit.array(weights)

    def loss(given, weights=weights):
        return (weights * function(given)).real.sum()

    if kit.library == "jax":
        return {name: kit.numpy(found).conj() for name, found in jax.jit(jax.grad(loss))(given, weights).items()}
    found = torch.autograd.grad(
        loss({name: array.requires_grad_() for name, array in given.items()}), list(given.values())
    )
    return dict(zip(given, map(kit.numpy, found), strict=True))


def direction(arrays, seed):
    return {
        name: np.asarray(entries(array.shape, seed + index, np.iscomplexobj(array)))
        for index, (name, array) in enumerate(arrays.items())
    }


def difference(case, arrays, along, order=1):
    step = 1e-6 if order == 1 else 2e-4
    before, here, after = (
        case.answer({name: array + sign * step * along[name] for name, array in arrays.items()}) for sign in (-1, 0, 1)
    )
    return (after - before) / (2 * step) if order == 1 else (after - 2 * here + before) / step**2


@pytest.mark.parametrize("name", CASES)
def test_every_array_has_its_gradient(differentiable, name):
    case, arrays = CASES[name], CASES[name].arrays()
    answer = case.answer(arrays)
    weights = entries(answer.shape, 9, np.iscomplexobj(answer))
    found = gradients(differentiable, case.call, arrays, weights)
    for operand, array in arrays.items():
        expected = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            for unit in (1, 1j)[: 1 + np.iscomplexobj(array)]:
                along = {name: np.zeros_like(array) for name, array in arrays.items()}
                along[operand][index] = unit
                expected[index] += unit * (weights * difference(case, arrays, along)).real.sum()
        assert_allclose(found[operand], expected, rtol=1e-6, atol=1e-8, strict=True, err_msg=operand)


@pytest.mark.parametrize("name", CASES)
def test_forward_mode_to_second_order(differentiable, name):
    case, arrays = CASES[name], CASES[name].arrays()
    along, jvp = direction(arrays, 20), jax.jvp if differentiable.library == "jax" else torch.func.jvp
    given, tangents = ({name: differentiable.array(array) for name, array in each.items()} for each in (arrays, along))

    def both(given):
        return jvp(lambda given: jvp(case.call, (given,), (tangents,))[1], (given,), (tangents,))

    first, second = jax.jit(both)(given) if differentiable.library == "jax" else both(given)
    assert_allclose(differentiable.numpy(first), difference(case, arrays, along), rtol=1e-6, atol=1e-8)
    assert_allclose(differentiable.numpy(second), difference(case, arrays, along, order=2), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ["short", "complex", "five-periodic", "blocks", "step-ranges", "diffuse-ranges"])
def test_a_gradient_has_a_gradient(differentiable, name):
    case, arrays = CASES[name], CASES[name].arrays()
    given, func = (
        [differentiable.array(array) for array in arrays.values()],
        jax if differentiable.library == "jax" else torch.func,
    )
    along = direction(arrays, 30)
    tangents = [differentiable.array(array) for array in along.values()]

    def loss(size):
        moved = [array + size * tangent for array, tangent in zip(given, tangents, strict=True)]
        return case.call(dict(zip(arrays, moved, strict=True))).real.sum()

    for outer in (func.grad, func.jacfwd):
        curvature = jax.jit(outer(func.grad(loss))) if func is jax else outer(func.grad(loss))
        assert_allclose(
            float(curvature(differentiable.array(0.0))), difference(case, arrays, along, order=2).real.sum(), rtol=1e-4
        )


def solve(given):
    return tribatch.solve(**given)


def test_a_shared_diagonals_gradient_is_summed_where_the_batch_is_n(differentiable):
    arrays = {
        "lower": [0.0, 1, 2],
        "diag": [3.0, 4, 5],
        "upper": [1.0, -1, 0],
        "rhs": [[5.0, 6, 19], [6, 3, -5], [1, 3, 7]],
    }
    found = gradients(differentiable, solve, arrays, [2.0, 1, 11])
    for name, expected in {
        "lower": [0, 3, -6],
        "diag": [-3, 3, -6],
        "upper": [-3, 3, 0],
        "rhs": [[1, -1, 2]] * 3,
    }.items():
        assert_allclose(found[name], expected, atol=1e-13)


def test_each_framework_keeps_its_complex_convention(differentiable):
    found = gradients(
        differentiable,
        lambda given: tribatch.solve(0, given["diag"], 0, given["rhs"]),
        {"diag": [1 + 1j], "rhs": [2 + 0j]},
        1.0,
    )
    assert_allclose([found["diag"][0], found["rhs"][0]], [-1j, 0.5 + 0.5j], atol=1e-15)


def test_ignored_entries_have_a_gradient_of_exactly_zero_and_spoil_no_other(differentiable):
    nan = np.nan
    arrays = {
        "lower": [nan, 1, 2, nan],
        "diag": [*T[1], nan],
        "upper": [3, 1, nan, nan],
        "u": [*T[3], nan],
        "mass": [1, 2, 3, nan],
    }
    for scalars in ({}, {"alpha": 0.1, "beta": 0.2}):
        found = gradients(
            differentiable,
            lambda given: tribatch.step(**{"alpha": 0.1, "beta": 0.2} | given, stop=3)[:3],
            arrays | scalars,
            1.0,
        )
        assert all(np.isfinite(gradient).all() for gradient in found.values())
        for name, array in arrays.items():
            assert_array_equal(found[name] == 0, np.isnan(array))
    found = gradients(
        differentiable, solve, {"lower": [nan, 1, 2], "diag": T[1], "upper": [3, 1, nan], "rhs": T[3]}, 1.0
    )
    assert_array_equal([found["lower"] == 0, found["upper"] == 0], [[True, False, False], [False, False, True]])


@pytest.mark.parametrize("name", ["plain", "ranges", "blocks", "step-scalars", "diffuse"])
def test_vmap_takes_any_one_operand(differentiable, name):
    case, arrays = CASES[name], CASES[name].arrays()
    given, vmap = (
        {name: differentiable.array(array) for name, array in arrays.items()},
        jax.vmap if differentiable.library == "jax" else torch.vmap,
    )
    for operand in list(arrays)[:: len(arrays) - 1]:
        versions = [arrays[operand] * scale for scale in (1, 0.5, 0.25)]
        found = vmap(lambda array, operand=operand: case.call(given | {operand: array}), -1)(
            differentiable.array(np.stack(versions, -1))
        )
        assert_allclose(
            differentiable.numpy(found), [case.answer(arrays | {operand: version}) for version in versions], rtol=1e-12
        )


def test_a_stiff_step_in_half_precision_has_an_accurate_gradient(differentiable):
    def stiff(given):
        return tribatch.step(1, -2, 1, given["u"], -200, 200)

    half, double = (
        gradients(differentiable, stiff, {"u": np.ones(32, dtype)}, np.ones(32, dtype))["u"]
        for dtype in ("float16", "float64")
    )
    assert half.dtype == "float16"
    assert_allclose(half, double, rtol=2e-3)
