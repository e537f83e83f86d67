"""Strides, `out`, and what is kept."""

import multiprocessing
import subprocess
import sys
import threading
import time
import tracemalloc

import numpy as np
import pytest
import tribatch
from dense import CASES, T, entries
from numpy.testing import assert_allclose, assert_array_equal


def test_strided_and_reversed_inputs(mutable):
    if mutable.library == "torch":
        rhs = mutable.array([0.0, 99, 1, 99, 10])[::2]
    else:
        rhs = mutable.array([10.0, 99, 1, 99, 0])[::-2]
    assert_allclose(mutable.numpy(tribatch.solve(-1, 4, -2, rhs)), [1, 2, 3], rtol=1e-14)


def test_the_answer_lies_like_the_right_hand_side(mutable):
    rhs = mutable.array(entries((7, 3), 0)).T
    x = tribatch.solve(1, 4, 1, rhs)
    assert (x.stride() == rhs.stride()) if mutable.library == "torch" else (x.strides == rhs.strides)


@pytest.mark.parametrize(
    "name", ["plain", "ranges", "five", "blocks", "step", "step-ranges", "step-scalars", "diffuse"]
)
def test_out_may_be_any_input(mutable, name):
    arrays = CASES[name].arrays()
    expected = CASES[name].answer(arrays)
    for replaced in [None, *(operand for operand, array in arrays.items() if array.shape == expected.shape)][
        :: 1 + mutable.on_gpu
    ]:
        given = {name: mutable.array(array) for name, array in arrays.items()}
        out = given[replaced] if replaced else mutable.array(np.zeros_like(expected))
        assert CASES[name].call(given | {"out": out}) is out
        assert_allclose(mutable.numpy(out), expected, rtol=1e-12)


def test_out_may_overlap_the_right_hand_side_anyhow_and_keeps_its_gaps(mutable):
    memory = mutable.array([*T[3], 7.0, 7.0, 7.0])
    tribatch.solve(*mutable.arrays(T[:3]), memory[:3], out=memory[1::2])
    assert_allclose(mutable.numpy(memory), [10, 1, 22, 2, 7, 3], rtol=1e-14)


def test_out_may_be_narrower_than_the_arithmetic(mutable):
    rhs = mutable.array(T[3], "float32")
    tribatch.solve(*mutable.arrays(T[:3]), rhs, out=rhs)
    assert_array_equal(mutable.numpy(rhs), [1, 2, 3])


def test_arrays_as_files_and_records_hold_them():
    record = np.zeros(3, [("flag", "u1"), ("rhs", "f8")])
    record["rhs"] = T[3]
    unaligned = np.frombuffer(b" " + np.array(T[3]).tobytes(), offset=1)
    for rhs in (np.array(T[3]), record["rhs"], unaligned, np.array(T[3], ">f8")):
        assert_allclose(tribatch.solve(*map(np.array, T[:3]), rhs), [1, 2, 3], rtol=1e-14)
    for out in (record["rhs"], np.zeros(3, ">f8")):
        assert_allclose(tribatch.solve(*T, out=out), [1, 2, 3], rtol=1e-14)


def test_strided_inputs_are_not_copied():
    memory = entries((4, 300, 2, 500), 0)
    memory[1] += 9
    lower, diag, upper, rhs = memory[:, ::-1, 0, ::2]
    tribatch.solve(lower[1:], diag, upper, rhs, axis=0, out=(out := np.empty(rhs.shape)))
    tracemalloc.start()
    tribatch.solve(lower[1:], diag, upper, rhs, axis=0, out=out)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rhs.nbytes / 10


def test_the_cache_is_bounded():
    tribatch.clear_cache()
    for n in range(1, 200):
        tribatch.solve(1, 4, 1, np.ones(n))
    assert tribatch.info().cached_plans == 128
    for n in range(12):
        tribatch.step(1, 4, 1, np.ones(500_000 + n), 0.1)
    assert 64 << 20 < tribatch.info().cached_bytes <= 256 << 20
    tribatch.clear_cache()
    assert (tribatch.info().cached_plans, tribatch.info().cached_bytes) == (0, 0)


def test_the_gil_is_released():
    """With so long an interval, the other thread gets a turn only if the solve gives way."""
    given, turns, interval = (
        [np.full((2000, 500), entry) for entry in (1.0, 4.0, 1.0, 1.0)],
        [],
        sys.getswitchinterval(),
    )
    tribatch.solve(*given, check=False)
    go = threading.Event()
    other = threading.Thread(target=lambda: turns.append(go.wait()))
    other.start()
    sys.setswitchinterval(1000)
    try:
        go.set()
        deadline = time.monotonic() + 30
        while not turns and time.monotonic() < deadline:
            tribatch.solve(*given, check=False)
        assert turns
    finally:
        sys.setswitchinterval(interval)
        other.join()


def solve_many(_):
    return float(tribatch.solve(0, 4, 0, np.ones((4000, 100))).sum())


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_child_has_threads_of_its_own():
    assert solve_many(0) == 100_000
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map_async(solve_many, [0]).get(60) == [100_000]


def test_no_framework_is_imported_until_its_arrays_arrive():
    program = (
        "import sys, tribatch; tribatch.solve(1, [4, 4], 1, 5); print(*{'torch', 'jax', 'cupy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout == "\n"
