"""Each mistake is an error that names its argument."""

import jax.numpy as jnp
import numpy as np
import pytest
import torch
import tribatch
from dense import T


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"lower": np.ones(5)}, ValueError, "`lower`.*3 or 2"),
        ({"lower": np.ones(2), "periodic": True}, ValueError, "`lower`.*periodic"),
        ({"diag": np.ones((3, 3)), "rhs": np.ones((2, 3))}, ValueError, "`rhs`.*`diag`"),
        ({"diag": np.ones(2)}, ValueError, "`rhs`.*`diag`"),
        ({"axis": None}, TypeError, "`axis`"),
        ({"axis": 1}, ValueError, "`axis`"),
        ({"upper": [[1, 2], [3]]}, TypeError, "`upper`"),
        ({"upper": "one"}, TypeError, "`upper`"),
        ({"upper": None}, TypeError, "`upper`"),
        ({"upper": ["1", "2"]}, TypeError, "`upper`"),
        ({"upper": np.ma.ones(3).view(np.ma.MaskedArray)}, TypeError, "`upper`.*mask"),
        ({"accuracy": "fast"}, ValueError, "`accuracy`"),
        ({"accuracy": "unchecked", "check": True}, ValueError, "`check`"),
        ({"stop": 2.0}, TypeError, "`stop`"),
        ({"stop": [1, 2]}, ValueError, "`stop`"),
        ({"start": 1, "periodic": True}, ValueError, "`start`"),
        ({"out": [0, 0, 0]}, TypeError, "`out`"),
    ],
)
def test_a_mistake_names_its_argument(kit, change, error, words):
    given = dict(zip(("lower", "diag", "upper", "rhs"), kit.arrays(T), strict=True))
    change = {name: kit.array(value) if type(value) is np.ndarray else value for name, value in change.items()}
    with pytest.raises(error, match=words):
        tribatch.solve(**given | change)


def test_out_must_fit(mutable):
    given = mutable.arrays(T)
    for out, error in [([0.0] * 4, ValueError), ([0] * 3, TypeError), ([0j] * 3, TypeError)]:
        with pytest.raises(error, match="`out`"):
            tribatch.solve(*given, out=mutable.array(out))


def test_out_must_be_writable_once():
    with pytest.raises(ValueError, match="`out` is read-only"):
        tribatch.solve(*T, out=np.broadcast_to(0.0, 3))
    with pytest.raises(ValueError, match=r"`out`.*twice"):
        tribatch.solve(*T[:3], torch.tensor(T[3]), out=torch.zeros(1).expand(3))


def test_libraries_and_devices_do_not_mix(kit):
    other = torch.ones(3) if kit.library == "jax" else jnp.ones(3)
    if kit.library != "numpy":
        with pytest.raises(TypeError, match="`rhs` is an array of"):
            tribatch.solve(*kit.arrays(T[:3]), other)
    if kit.library == "torch" or (kit.library == "cupy" and kit.on_gpu):
        with pytest.raises((TypeError, ValueError), match="`rhs`"):
            tribatch.solve(*kit.arrays(T[:3]), np.ones(3) if kit.on_gpu else torch.ones(3, device="meta"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tribatch.solve(1, 4, 1, 1), "no axis"),
        (lambda: tribatch.solve(1, 4, 1, np.ones((2,) * 9)), "`rhs` has 9 axes"),
        (lambda: tribatch.step(*T, np.nan), "`alpha`"),
        (lambda: tribatch.step(*T, 1, np.ones(3)), "`beta`"),
        (lambda: tribatch.diffuse(np.ones(2), T[3], -1), "`conductances`.*need 4"),
        (lambda: tribatch.diffuse(1, T[3], -1, boundaries="open"), "`boundaries`"),
        (lambda: tribatch.solve_blocks(1, np.eye(2), np.eye(2), np.ones((3, 2))), "`lower`"),
        (lambda: tribatch.solve_blocks(*[np.eye(9)] * 3, np.ones((3, 9))), "8 x 8"),
        (lambda: tribatch.solve_blocks(*[np.eye(2)] * 3, np.ones((3, 2)), axis=-1), "`axis`"),
        (lambda: tribatch.solve_banded((1, 2), np.ones((4, 3)), T[3]), "`l_and_u`"),
        (lambda: tribatch.solve_banded((1, 1), np.ones((4, 3)), T[3]), "`ab`"),
        (lambda: tribatch.solve_banded((1, 1), np.ones((3, 3)), np.ones((2, 3))), "`b`"),
        (lambda: tribatch.solve_banded((1, 1), np.ones((4, 3, 3)), np.ones((2, 3, 1))), "`b`.*`ab`"),
        (lambda: tribatch.factor(*T[:3], accuracy="fast"), "`accuracy`"),
        (lambda: tribatch.convert(T[3], axes=(1,)), "`axes`"),
        (lambda: tribatch.convert(T[3], fir=[[1.0]]), "`fir`"),
        (lambda: tribatch.convert(T[3], decimate=0), "`decimate`"),
        (lambda: tribatch.tune(*T), "GPU"),
    ],
)
def test_other_calls_name_their_mistakes(call, words):
    with pytest.raises(ValueError, match=words):
        call()
