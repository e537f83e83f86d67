"""What is particular to PyTorch."""

import numpy as np
import pytest
import torch
import tribatch
from dense import CASES, T
from numpy.testing import assert_allclose, assert_array_equal
from torch.fx.experimental.proxy_tensor import make_fx

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("name", ["complex", "step"])
def test_autograd_passes_its_own_checks(torch_kit, name):
    arrays = CASES[name].arrays()
    given = [torch_kit.array(array).requires_grad_() for array in arrays.values()]

    def call(*given):
        return CASES[name].call(dict(zip(arrays, given, strict=True)))

    assert torch.autograd.gradcheck(call, given, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(call, given, check_fwd_over_rev=True, fast_mode=True)


@pytest.mark.parametrize("name", ["plain", "broadcast", "short", "complex", "blocks", "step", "diffuse-inner"])
def test_a_repeated_call_has_the_gradients_of_its_own_arrays(torch_kit, name):
    case = CASES[name]
    for scale, wanted in [(1, case.shapes), (1.1, case.shapes), (0.9, [next(iter(case.shapes))])]:
        arrays = {name: scale * array for name, array in case.arrays().items()}
        given = {name: torch_kit.array(array).requires_grad_(name in wanted) for name, array in arrays.items()}
        x = case.call(given)
        assert_allclose(torch_kit.numpy(x), case.answer(arrays), rtol=1e-12)
        found = torch.autograd.grad(x, [given[name] for name in wanted], x.detach())
        # A transform keeps nothing from earlier calls.
        (expected,) = torch.func.vjp(case.call, given)[1](x.detach())
        torch.testing.assert_close(found, [expected[name] for name in wanted])


def test_a_repeated_call_with_gradients_gives_its_own_statuses(torch_kit):
    for diagonal, expected in [(2.0, tribatch.Status.SOLVED), (0.0, tribatch.Status.SINGULAR)]:
        off, diag, rhs = torch_kit.arrays([[0.0], [diagonal], [[4.0]]])
        x, statuses = tribatch.solve(off, diag.requires_grad_(), off, rhs, return_status=True)
        assert (statuses.tolist(), statuses.requires_grad, x.requires_grad) == ([expected], False, True)


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        ("plain", "inductor"),
        *((name, "aot_eager") for name in ("short", "ranges", "blocks", "step", "step-scalars", "diffuse-inner")),
    ],
)
def test_compiled_calls_have_the_same_answers_and_gradients(torch_kit, name, backend):
    case = CASES[name]
    given = {name: torch_kit.array(array).requires_grad_() for name, array in case.arrays().items()}
    torch.compiler.reset()
    compiled = torch.compile(lambda given: 2 * case.call(given), fullgraph=True, backend=backend)
    found, expected = (
        (x, *torch.autograd.grad(x.square().sum(), list(given.values())))
        for x in (compiled(given), 2 * case.call(given))
    )
    torch.testing.assert_close(found, expected)


def test_a_compiled_call_takes_other_sizes_strides_and_steps(torch_kit):
    torch.compiler.reset()
    compiled = torch.compile(
        lambda u, dt: tribatch.step(1.0, -2.0, 1.0, u, -dt, axis=0) + 1, fullgraph=True, backend="aot_eager"
    )
    for n, dt in [(4, 0.1), (6, 0.2), (7, 0.3)]:
        u = torch_kit.array(np.arange(3.0 * n).reshape(3, n)).T
        torch.testing.assert_close(compiled(u, dt), tribatch.step(1.0, -2.0, 1.0, u, -dt, axis=0) + 1)


def test_a_compiled_call_raises_only_if_asked(torch_kit):
    torch.compiler.reset()
    compiled, rhs = torch.compile(tribatch.solve, fullgraph=True, backend="aot_eager"), torch_kit.array(T[3])
    assert compiled(0, 0, 0, rhs).isnan().all()
    with pytest.raises(np.linalg.LinAlgError, match="singular"):
        compiled(0, 0, 0, rhs, check=True)


@pytest.mark.parametrize("pre_dispatch", [False, True])
@pytest.mark.parametrize("has_gradient", [False, True])
def test_a_traced_graph_solves_with_its_own_arguments(torch_kit, pre_dispatch, has_gradient):
    lower, diag, upper, rhs = torch_kit.arrays(T)
    given = lower, diag.requires_grad_(has_gradient), upper
    tribatch.solve(*given, rhs)
    graph = make_fx(lambda *arrays: tribatch.solve(*arrays), pre_dispatch=pre_dispatch)(*given, rhs)
    assert_allclose(torch_kit.numpy(graph(*given, 100 * rhs)), [100, 200, 300])


def test_calls_with_and_without_gradients_take_turns(torch_kit):
    lower, diag, upper, rhs = torch_kit.arrays([*T[:3], [T[3]]])
    for has_gradient in (False, True, False):
        for axis in (1, np.array(1)):
            x = tribatch.solve(lower, diag.requires_grad_(has_gradient), upper, rhs, axis)
            assert x.requires_grad == has_gradient
            assert_allclose(torch_kit.numpy(x), [[1, 2, 3]])


def test_lazy_conjugates_and_negatives_have_their_values(torch_kit):
    rhs = torch_kit.array(np.multiply(T[3], 1 + 2j))
    assert_allclose(torch_kit.numpy(tribatch.solve(*T[:3], rhs.conj())), np.multiply([1, 2, 3], 1 - 2j))
    assert_allclose(torch_kit.numpy(tribatch.solve(*T[:3], rhs.conj().imag)), [-2, -4, -6])
    tribatch.solve(*T[:3], rhs.clone(), out=rhs.conj())
    assert_allclose(torch_kit.numpy(rhs), np.multiply([1, 2, 3], 1 - 2j))


def test_an_answer_heeds_inference_mode_but_not_the_default_device(torch_kit):
    given = torch_kit.arrays(T)
    assert not tribatch.solve(*given).is_inference()
    with torch.inference_mode(), torch.device("meta"):
        x = tribatch.solve(*given)
    assert x.is_inference()
    assert_allclose(torch_kit.numpy(x), [1, 2, 3], rtol=1e-14)


def test_promotion_is_pytorchs(torch_kit):
    kinds = [torch.int32, torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64]
    for diag_type, rhs_type in zip(kinds, kinds[1:] + kinds[:1], strict=True):
        for diag in (torch_kit.array(4.0).to(diag_type), torch_kit.array([4.0]).to(diag_type)):
            rhs = torch_kit.array([8.0]).to(rhs_type)
            torch.testing.assert_close(tribatch.solve(0, diag, 0, rhs), rhs / diag)


def test_writing_to_out_is_known_to_autograd(torch_kit):
    weight, rhs = torch_kit.array(2.0).requires_grad_(), torch_kit.array(T[3])
    product = (weight * rhs).sum()
    tribatch.solve(*T[:3], rhs, out=rhs)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()
    u = weight * torch_kit.array([1.0, 1.0])
    tribatch.step(0, 1, 0, u, alpha=1, mass=weight, out=u).sum().backward()
    assert weight.grad.item() == pytest.approx(2 * 8 / 9)


def test_a_conversion_refuses_to_drop_a_gradient():
    with pytest.raises(TypeError, match="no derivative"):
        tribatch.convert(torch.ones(3, requires_grad=True))


@needs_gpu
def test_nothing_waits_and_all_follows_the_current_stream():
    rhs, factored = torch.zeros(3, device="cuda"), tribatch.factor(-1, 4, -2)
    filled = torch.tensor([0.0, 1, 10], device="cuda")

    def work():
        return [
            tribatch.solve(-1, 4, -2, rhs),
            factored.solve(rhs),
            tribatch.solve(-1, 4, -2, tribatch.convert(rhs, scale=1.0)),
        ]

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        work()
        torch.cuda._sleep(1_000_000_000)
        asleep = torch.cuda.current_stream().record_event()
        rhs.copy_(filled)
        answers = work()
        assert not asleep.query()
        assert_allclose(torch.stack(answers).cpu(), [[1, 2, 3]] * 3, rtol=1e-6)


@needs_gpu
def test_a_cuda_graph_replays_a_solve_and_its_gradient():
    diag, rhs = torch.full((3,), 4.0, device="cuda", requires_grad=True), torch.zeros(2, 3, device="cuda")

    def work():
        x, statuses = tribatch.solve(-1, diag, -2, rhs, return_status=True)
        return x.detach(), statuses, *torch.autograd.grad(x[0].sum(), diag)

    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        work()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = work()
    tribatch.clear_cache()
    for last in (np.nan, 10):
        rhs.copy_(torch.tensor([[0, 1, 10], [0, 1, last]]))
        graph.replay()
        torch.testing.assert_close(captured, work(), equal_nan=True)
    assert_array_equal(captured[0].cpu().round(), [[1, 2, 3]] * 2)


def test_forward_modes_nest_on_either_side_of_vmap(torch_kit):
    def inverse(diag):
        return tribatch.solve(0, diag[..., None], 0, 1)[..., 0]

    diag, jacfwd = torch_kit.array([2.0, 4.0]), torch.func.jacfwd
    torch.testing.assert_close(torch.vmap(jacfwd(jacfwd(inverse)))(diag), 2 / diag**3)
    torch.testing.assert_close(jacfwd(jacfwd(torch.vmap(inverse)))(diag).sum((1, 2)), 2 / diag**3)
    torch.testing.assert_close(torch.vmap(jacfwd(jacfwd(torch.func.grad(inverse))))(diag), -6 / diag**4)


@pytest.mark.parametrize("transform", [torch.func.jacfwd, torch.func.grad])
def test_transforms_work_inside_a_compiled_function(torch_kit, transform):
    torch.compiler.reset()
    slope = transform(lambda diag: tribatch.solve(0.0, diag, 0.0, 1.0).sum())
    found = torch.compile(slope, fullgraph=transform is torch.func.grad, backend="aot_eager")(
        torch_kit.array([2.0, 4.0])
    )
    assert_allclose(torch_kit.numpy(found), [-1 / 4, -1 / 16])


def test_a_list_of_tensors_is_refused():
    with pytest.raises(TypeError, match=r"`diag`.*torch\.stack"):
        tribatch.solve(1, [[torch.ones((), requires_grad=True)] * 3], 1, torch.ones(3))


def test_a_gradient_that_pytorch_knows_to_be_zero_passes_through(torch_kit):
    diag = torch_kit.array(T[1]).requires_grad_()
    tribatch.solve(1, diag, 1, 1).sgn().sum().backward()
    assert not diag.grad.any()


def test_integers_follow_the_default_type():
    given = [torch.tensor(values, dtype=torch.int32) for values in T]
    for dtype in (torch.float64, torch.float32):
        torch.set_default_dtype(dtype)
        assert tribatch.solve(*given).dtype == dtype
