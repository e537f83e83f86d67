"""Answers, in every library."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.linalg
import tribatch
from dense import CASES, T, entries
from numpy.testing import assert_allclose, assert_array_equal


def close(found, expected):
    assert found.shape == np.shape(expected)
    assert_allclose(found, expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("name", CASES)
def test_every_form_agrees_with_dense_lu(kit, name):
    arrays = CASES[name].arrays()
    given = {name: kit.array(array) for name, array in arrays.items()}
    # The second call takes the way of a repeat.
    for _ in range(2):
        close(kit.numpy(CASES[name].call(given)), CASES[name].answer(arrays))
    for operand, array in arrays.items():
        assert_array_equal(kit.numpy(given[operand]), array)


@pytest.mark.parametrize("order", ["C", "F"])
def test_systems_lie_along_any_axis(kit, order):
    x = entries((5, 7, 9), 0)
    for axis in (0, 1, -1):
        n, moved = x.shape[axis], np.moveaxis(x, axis, -1)
        rhs = np.moveaxis(moved @ (4 * np.eye(n) - np.eye(n, k=-1) - 2 * np.eye(n, k=1)).T, -1, axis)
        close(kit.numpy(tribatch.solve(-1, kit.array([4.0] * n), -2, kit.array(np.asarray(rhs, order=order)), axis)), x)


def test_one_axis_lies_along_the_systems_even_in_a_square(kit):
    x = tribatch.solve(*kit.arrays(T[:3]), kit.array(np.outer(T[3], [1, 2, 3])), axis=0)
    close(kit.numpy(x), np.outer([1, 2, 3], [1, 2, 3]))


def test_lists_and_numbers_follow_the_arrays_without_losing_digits(kit):
    close(kit.numpy(tribatch.solve(0.1, [4.1, 5.1], (0.3,), kit.array([4.7, 10.3]))), [1, 2])
    close(kit.numpy(tribatch.solve(kit.array([0.0, 1.0]), 4, 2, 7)), [1, 1.5])


def test_ignored_entries_may_hold_anything(kit):
    nan = np.nan
    close(kit.numpy(tribatch.solve(*kit.arrays([[nan, 1, 2], T[1], [3, 1, nan], T[3]]))), [1, 2, 3])
    column = tribatch.solve(*kit.arrays([[nan, 1, nan], [4, 5, nan], [3, nan, nan], [10, 11, -7.0]]), stop=2)
    close(kit.numpy(column), [1, 2, -7])


def test_tiny_and_empty_problems(kit):
    close(kit.numpy(tribatch.solve(*kit.arrays([[], [2.0], [], [3.0]]))), [1.5])
    close(kit.numpy(tribatch.solve(*kit.arrays([[1.0], [4.0, 3.0], [2.0], [8.0, 7.0]]))), [1, 2])
    for shape in [(0, 4), (4, 0)]:
        x, statuses = tribatch.solve(1, 4, 1, kit.array(np.zeros(shape)), return_status=True)
        assert kit.numpy(x).shape == shape
        assert_array_equal(kit.numpy(statuses), np.zeros(shape[0]))


@pytest.mark.parametrize(
    ("matrix", "rhs", "answer"),
    [
        ("float32", "float32", "float32"),
        ("float32", "float64", "float64"),
        ("int16", "float32", "float32"),
        ("float16", "float16", "float16"),
        ("float32", "complex64", "complex64"),
        ("float64", "complex64", "complex128"),
        ("int64", "float64", "float64"),
    ],
)
def test_types_are_promoted(kit, matrix, rhs, answer):
    x = kit.numpy(tribatch.solve(*[kit.array(diagonal, matrix) for diagonal in T[:3]], kit.array(T[3], rhs)))
    assert x.dtype == answer
    assert_allclose(x, [1, 2, 3], rtol=4 * np.finfo(answer).eps)


def test_integers_give_what_dividing_them_would(kit):
    for dtype in ("int16", "int64"):
        given = [kit.array(values, dtype) for values in T]
        assert tribatch.solve(*given).dtype == (given[3] / given[1]).dtype
    assert kit.numpy(tribatch.solve(1, 4.5, 1j, kit.array(T[3], "float32"))).dtype == "complex64"


def test_pivoting_is_not_dropped(kit):
    given = kit.arrays([[0.0, 1, 1], [0.0, 0, 1], [1.0, 1, 0], np.tile([2.0, 4, 5], (1000, 1))])
    for accuracy in ("verified", "pivoted"):
        close(kit.numpy(tribatch.solve(*given, accuracy=accuracy)), np.tile([1, 2, 3], (1000, 1)))
    assert np.isnan(kit.numpy(tribatch.solve(*given, accuracy="unchecked"))).any()


def test_unsolved_systems_raise_on_the_cpu_and_are_nan_on_a_gpu(kit):
    diag = np.full((2, 2, 3), 4.0)
    diag[1, 0, 1], diag[1, 1, 0] = 0, np.inf
    given = (0, kit.array(diag), 0, 8)
    with pytest.raises(np.linalg.LinAlgError, match=r"system \(1, 0\) is singular \(2 of 4"):
        tribatch.solve(*given, check=True if kit.on_gpu else None)
    x, statuses = tribatch.solve(*given, return_status=True)
    assert_array_equal(kit.numpy(statuses), [[0, 0], [tribatch.Status.SINGULAR, tribatch.Status.NOT_FINITE]])
    for answer in (x, tribatch.solve(*given, check=None if kit.on_gpu else False)):
        assert_array_equal(kit.numpy(answer), np.repeat([2, np.nan], 6).reshape(2, 2, 3))


def test_a_range_out_of_bounds_never_passes_for_an_answer(kit):
    given = {"rhs": kit.array(np.full((3, 2), 8.0)), "stop": kit.array([1, 3, 2**32 + 1])}
    if kit.on_gpu:
        x, statuses = tribatch.solve(0, 4, 0, **given, return_status=True)
        assert_array_equal(kit.numpy(x), [[2, 8], [np.nan] * 2, [np.nan] * 2])
        assert_array_equal(kit.numpy(statuses), [0] + 2 * [tribatch.Status.OUT_OF_BOUNDS])
    else:
        with pytest.raises((ValueError, RuntimeError), match=r"system 1 has the range 0\.\.3"):
            tribatch.solve(0, 4, 0, **given)


def test_an_insulated_step_conserves_its_total(kit):
    u = entries((3, 200), 1).astype("float32")
    after = tribatch.diffuse(
        kit.array(1e7 * entries((3, 199), 2), "float32"), kit.array(u), alpha=-1, boundaries="insulated"
    )
    assert_allclose(kit.numpy(after), np.broadcast_to(u.mean(1, keepdims=True), u.shape), rtol=1e-4)


def test_diffuse_is_the_step_of_the_laplacian(kit):
    u = kit.array(entries(9, 0))
    close(kit.numpy(tribatch.diffuse(2.0, u, -0.1, 0.1)), kit.numpy(tribatch.step(2.0, -4.0, 2.0, u, -0.1, 0.1)))


@pytest.mark.parametrize("reach", [1, 2])
def test_solve_banded_is_scipys(kit, reach):
    for n, batch, columns in [(6, (), ()), (6, (), (6,)), (6, (4,), ()), (6, (4,), (2,)), (2, (), ()), (1, (), (2,))]:
        ab, b = entries((*batch, 2 * reach + 1, n), 3), entries((*batch * len(columns), n, *columns), 4)
        ab[..., reach, :] += 9
        expected = scipy.linalg.solve_banded((reach, reach), ab, b)
        close(kit.numpy(tribatch.solve_banded((reach, reach), kit.array(ab), kit.array(b))), expected)


def test_factors_belong_to_a_copy_of_the_matrix(kit):
    matrix = kit.arrays([[0.0, 1, 1], [0.0, 0, 1], [1.0, 1, 0]])
    factored = tribatch.factor(*matrix)
    if kit.library != "jax":
        matrix[1][...] = 7
    for systems in (1, 5, 5):
        close(
            kit.numpy(factored.solve(kit.array(np.tile([2.0, 4, 5], (systems, 1))))), np.tile([1, 2, 3], (systems, 1))
        )
    assert factored.factored_matrices == (kit.library != "jax")
    with pytest.raises(np.linalg.LinAlgError, match="the system is not finite"):
        factored.solve(kit.array([1, np.nan, 1]), check=True)


@pytest.mark.parametrize("name", ["five", "blocks-periodic"])
def test_wide_matrices_are_factored(kit, name):
    case = CASES[name]
    *matrix, rhs = kit.arrays(case.arrays().values())
    factored = tribatch.factor(*matrix, blocks="blocks" in name, accuracy="pivoted", **case.options)
    close(kit.numpy(factored.solve(rhs)), case.answer(case.arrays()))


def test_threads_share_plans_safely(kit):
    def work(seed):
        x = entries((50, 3), seed)
        matrix = np.diag(T[0][1:], -1) + np.diag(T[1]) + np.diag(T[2][:2], 1)
        for _ in range(20):
            close(kit.numpy(tribatch.solve(*kit.arrays([*T[:3], x @ matrix.T]))), x)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(12)))


def test_unsigned_scalars_do_not_wrap(kit):
    u = kit.array(entries(4, 0))
    for beta in (np.uint8(1), kit.array(1, "uint8")):
        close(kit.numpy(tribatch.diffuse(1.0, u, -1, beta)), kit.numpy(tribatch.diffuse(1.0, u, -1.0, 1.0)))


def test_a_range_changes_neither_its_own_rows_nor_the_others(kit):
    outside = complex(np.inf, 1)
    assert_array_equal(kit.numpy(tribatch.solve(0, 4, 0, kit.array([8, outside]), stop=np.int64(1))), [2, outside])
    assert_allclose(kit.numpy(tribatch.solve(0, kit.array([2.0**-10] * 2, "float16"), 0, 2.0**-26, start=0)), 2.0**-16)
