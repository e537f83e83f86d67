use num_complex::Complex;

use super::*;
use crate::cuda::cusparse::{Algorithm, Routine};
use crate::cuda::solve::engine::Kernels;
use crate::measure::{Data, WORST_PASSING_RATIO, Workload};
use crate::{Device, ElementType, Error, Gpu, Layout, Plan, Problem};

const STRIDED: Strategy = Strategy::CUSPARSE_STRIDED;
const THOMAS: Strategy = Strategy::CUSPARSE_INTERLEAVED;

fn packing(problem: &Problem<f32>, strategy: Strategy) -> Result<Packing> {
    Packing::new(&Spec::new(problem).unwrap(), strategy)
}

fn unchecked(layout: Layout) -> Problem<f32> {
    Problem::new(layout).with_accuracy(Accuracy::Unchecked)
}

#[test]
fn only_what_the_contract_needs_is_copied() {
    use Operand::{Lower, Rhs, Upper};
    let (strided, interleaved) = (Layout::strided(8, 5), Layout::interleaved(8, 5));
    for (problem, strategy, packed, copied, unpacks) in [
        (unchecked(strided).in_place(), STRIDED, &[Lower, Upper][..], &[Lower, Upper][..], false),
        (Problem::new(strided), STRIDED, &[Lower, Upper, Rhs], &[Lower, Upper], false),
        (Problem::new(strided).in_place(), STRIDED, &[Lower, Upper, Rhs], &[Lower, Upper, Rhs], false),
        (unchecked(interleaved).in_place(), THOMAS, Operand::MATRIX, Operand::MATRIX, false),
        (unchecked(Layout::padded(8, 5, 9)), STRIDED, Operand::INPUTS, Operand::INPUTS, true),
        (unchecked(strided), THOMAS, Operand::INPUTS, Operand::INPUTS, true),
    ] {
        let packing = packing(&problem, strategy).unwrap();
        let arrays: Vec<_> = packing.packs.iter().map(|pack| pack.operand).collect();
        assert_eq!((&arrays[..], &packing.copied[..], packing.unpack.is_some()), (packed, copied, unpacks));
        assert!(
            packing.packs.iter().all(|pack| pack.conversion == packing.packs[0].conversion),
            "one launch does them all"
        );
    }
}

#[test]
fn scratch_is_estimated_without_the_library() {
    let problem = Problem::new(Layout::strided(64, 100));
    let arrays = |strategy| packing(&problem, strategy).unwrap().estimated_scratch_bytes() / (64 * 100 * 4);
    assert_eq!([STRIDED, THOMAS, Strategy::CUSPARSE_INTERLEAVED_LU].map(arrays), [10, 4, 5]);
}

#[test]
fn systems_too_short_for_the_strided_routine_take_the_interleaved_one() {
    let routine = |n| packing(&Problem::new(Layout::strided(n, 5)), STRIDED).unwrap().routine;
    let thomas = Routine::Interleaved(Algorithm::Thomas);
    assert_eq!([1, 2, 3].map(routine), [thomas, thomas, Routine::Strided]);
}

#[test]
fn what_overflows_an_int_goes_in_chunks_or_is_refused() {
    let many = Problem::new(Layout::strided(1024, 1 << 21));
    assert_eq!(packing(&many, STRIDED).unwrap().systems_per_call, 1 << 16);
    for error in [packing(&many, THOMAS), packing(&Problem::new(Layout::strided(1 << 31, 1)), STRIDED)] {
        assert!(matches!(error, Err(Error::Unsupported { reason, .. }) if reason.contains("32 bits")));
    }
}

#[test]
fn periodic_systems_are_refused() {
    for (n, &strategy) in [1, 2, 3, 64].into_iter().zip(&Strategy::ALL[1..]) {
        let error = packing(&Problem::new(Layout::strided(n, 5)).periodic(), strategy);
        assert!(matches!(error, Err(Error::Unsupported { reason, .. }) if reason.contains("periodic")));
    }
}

fn assert_solves(gpu: &Gpu, plan: &mut Plan<Gpu>) {
    let mut workload = Workload::new(gpu).unwrap();
    workload.load_spec(&plan.spec, Data::Dominant, 1).unwrap();
    workload.solve(plan).unwrap();
    let ratio = workload.worst_ratio().unwrap();
    assert!(ratio <= WORST_PASSING_RATIO, "{ratio} for {plan}: {:?}", plan.spec);
}

#[test]
#[ignore = "needs a GPU"]
fn chunks_cover_every_system() {
    let gpu = Gpu::new(0).unwrap();
    let mut plan = gpu.plan(&unchecked(Layout::strided(5, 11)).with_strategy(STRIDED)).unwrap();
    let mut packing = Packing::new(&plan.spec, STRIDED).unwrap();
    packing.systems_per_call = 4;
    let mut regions = Regions::default();
    let chunked = Cusparse::build(gpu.context().unwrap(), plan.spec.clone(), packing, &mut regions).unwrap();
    plan.solver.engine.kernels = Kernels::Cusparse(chunked.into());
    plan.solver.scratch = regions.allocate(&gpu).unwrap();
    assert_solves(&gpu, &mut plan);
}

/// Unchecked, because repair would hide a matrix that was packed wrongly.
#[test]
#[ignore = "needs a GPU"]
fn every_form_is_packed_as_it_is_meant() {
    let gpu = Gpu::new(0).unwrap();
    let reversed = Layout::new(60, &[2, 6, 4], &[-30, -5, 1]).unwrap();
    for strategy in [STRIDED, THOMAS] {
        for problem in [
            unchecked(reversed).along(1).transposed().in_place(),
            unchecked(Layout::strided(2, 3)).with_short_off_diagonals(),
            unchecked(Layout::interleaved(5, 3))
                .with_layout(Operand::MATRIX, Layout::scalar())
                .with_type(Operand::Rhs, ElementType::I16)
                .with_type(Operand::Solution, ElementType::F16),
        ] {
            assert_solves(&gpu, &mut gpu.plan(&problem.with_strategy(strategy)).unwrap());
        }
        let adjoint = Problem::<Complex<f64>>::new(Layout::strided(5, 3))
            .conjugate_transposed()
            .with_type(Operand::Diag, ElementType::F64)
            .with_accuracy(Accuracy::Unchecked);
        assert_solves(&gpu, &mut gpu.plan(&adjoint.with_strategy(strategy)).unwrap());
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    let real = Spec::new(&Problem::<f32>::new(Layout::strided(5, 3))).unwrap();
    let adjoint =
        Spec::new(&Problem::<Complex<f64>>::new(Layout::strided(5, 3)).conjugate_transposed()).unwrap();
    crate::cuda::driver::assert_compiles(|_| vec![tidy_source(&real), tidy_source(&adjoint)]);
}
