use num_complex::Complex;

use super::partition::recipe::Answers;
use super::partition::shapes;
use super::pivot::SerialRecipe;
use super::solver::Design;
use super::*;
use crate::cuda::driver::{Limits, assert_compiles};
use crate::problem::Spec;
use crate::strategy::KernelShape;
use crate::{ElementType, Layout, Operand, Problem, Scalar, Stencil, Strategy};

fn spec<T: Scalar>(problem: Problem<T>) -> Spec {
    Spec::new(&problem).unwrap()
}

fn shape(name: &str) -> Option<KernelShape> {
    name.parse::<Strategy>().unwrap().shape
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    let shared = Layout::scalar();
    let specs = [
        spec(Problem::<f32>::new(Layout::strided(8, 1000))),
        spec(Problem::<f32>::new(Layout::interleaved(256, 5000)).with_layout(Operand::MATRIX, shared)),
        spec(Problem::<f32>::new(Layout::strided(256, 5000))),
        spec(Problem::<f64>::new(Layout::interleaved(1000, 1000))),
        spec(Problem::<f64>::new(Layout::strided(1 << 20, 2)).in_place()),
        spec(
            Problem::<f32>::new(Layout::strided(2, 10)).periodic().with_type(Operand::ALL, ElementType::F16),
        ),
        spec(Problem::<Complex<f32>>::new(Layout::strided(99, 10)).periodic().conjugate_transposed()),
        spec(
            Problem::<Complex<f64>>::new(Layout::interleaved(99, 10))
                .with_layout(Operand::MATRIX, shared)
                .with_type(Operand::MATRIX, ElementType::I16),
        ),
        spec(Problem::<Complex<f32>>::new(Layout::interleaved(99, 10)).with_weighted_shift()),
        spec(
            Problem::<f32>::new(Layout::interleaved(99, 100))
                .with_conductances(Default::default())
                .with_step()
                .with_mass()
                .with_source()
                .with_ranges()
                .with_sides(2)
                .in_place(),
        ),
        spec(
            Problem::<f64>::new(Layout::strided(20_000, 64))
                .with_layout(Operand::MATRIX, shared)
                .with_stencil(Stencil::new(&[-1.0, 0.0, 1.0]).with_ends(&[&[-2.0, 2.0]], &[&[-2.0, 2.0]])),
        ),
    ];
    let given = Answers::Elsewhere(Dense { row_stride: 1000, system_stride: 1 });
    assert_compiles(|limits| {
        let own = specs.iter().map(|spec| (spec, Answers::Own));
        let designs = own.chain([(&specs[1], given), (&specs[2], Answers::InSolution)]);
        let factoring = [&specs[1], &specs[4], &specs[5], &specs[6]]
            .into_iter()
            .flat_map(|spec| [SerialRecipe::factoring(spec), SerialRecipe::substituting(spec, true)]);
        let shaped =
            [(&specs[3], "native/r9-s8-o8"), (&specs[4], "native/r9-s1-p64"), (&specs[6], "native/r5-s1-o4")];
        designs
            .map(|(spec, answers)| (spec, None, answers))
            .chain(shaped.map(|(spec, name)| (spec, shape(name), Answers::Own)))
            .flat_map(|(spec, shape, answers)| {
                Design::new(spec, shape, answers, limits).unwrap().sources(spec)
            })
            .chain(factoring.map(|recipe| recipe.source()))
            .collect()
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn wide_kernels_compile() {
    let blocks =
        |shape: &[usize]| Problem::<Complex<f64>>::new(Layout::c_order(shape).unwrap()).with_blocks();
    let specs = [
        spec(Problem::<f32>::new(Layout::interleaved(30_001, 63)).pentadiagonal().with_ranges().in_place()),
        spec(blocks(&[7, 20_000, 2]).periodic().with_type(Operand::MATRIX, ElementType::F16)),
    ];
    let sources =
        |spec: &Spec, limits: &Limits| Design::new(spec, None, Answers::Own, limits).unwrap().sources(spec);
    assert_compiles(|limits| specs.iter().flat_map(|spec| sources(spec, limits)).collect());
}

#[test]
fn every_wide_size_has_a_shape_on_every_device() {
    let lengths = (2..40).chain([61, 421, 2521, 27_721, 720_721, 232_792_561]);
    for (n, limits) in lengths.flat_map(|n| Limits::CARDS.map(|limits| (n, limits))) {
        for (batch, element) in
            [1, 7, (1usize << 22).div_ceil(n)].into_iter().zip([ElementType::C64, ElementType::F32].repeat(2))
        {
            let five = [Layout::strided, Layout::interleaved]
                .map(|layout| Problem::of_type(element, layout(n, batch)).pentadiagonal());
            let grids =
                [2, 5, 8].into_iter().flat_map(|block| [([batch, n, block], 1), ([n, batch, block], 0)]);
            let blocks = grids.map(|(shape, axis)| {
                Problem::of_type(element, Layout::c_order(&shape).unwrap()).with_blocks().along(axis)
            });
            for spec in five.into_iter().chain(blocks).map(|problem| Spec::new(&problem).unwrap()) {
                shapes::best(&spec, Answers::Own, &limits)
                    .unwrap_or_else(|error| panic!("{error}: {spec} on {limits:?}"));
            }
        }
    }
}

fn every_kind(n: usize, batch: usize) -> Vec<Spec> {
    let mut specs = Vec::new();
    for (layout, other) in [
        (Layout::strided(n, batch), Layout::interleaved(n, batch)),
        (Layout::interleaved(n, batch), Layout::strided(n, batch)),
    ] {
        specs.extend([
            spec(Problem::<f32>::new(layout)),
            spec(Problem::<f32>::new(layout).with_type(Operand::INPUTS, ElementType::U8).periodic()),
            spec(Problem::<f64>::new(layout).in_place().transposed()),
            spec(Problem::<Complex<f64>>::new(layout).with_layout([Operand::Diag, Operand::Solution], other)),
        ]);
    }
    specs
}

#[test]
fn every_size_has_a_shape_on_every_device() {
    let ladder =
        std::iter::successors(Some(1usize), |n| Some(n + n.div_ceil(3))).take_while(|&n| n < 1 << 32);
    for (n, limits) in ladder.flat_map(|n| Limits::CARDS.map(|limits| (n, limits))) {
        for spec in [1, 7, (1usize << 26).div_ceil(n)].into_iter().flat_map(|batch| every_kind(n, batch)) {
            let given = Answers::Elsewhere(Dense { row_stride: spec.batch as isize, system_stride: 1 });
            for answers in [Answers::Own, given] {
                let recipe =
                    shapes::best(&spec, answers, &limits).unwrap_or_else(|error| panic!("{error}: {spec:?}"));
                assert!(recipe.tile.cluster() == 1 || limits.has_clusters(), "{spec:?}");
                assert!(recipe.tile.tiles.is_multiple_of(recipe.tile.cluster()), "{spec:?}");
                // Otherwise a block could wait for one that has not started.
                assert!(recipe.lag >= recipe.band * recipe.tile.partitions, "{spec:?}");
            }
        }
    }
}

#[test]
fn the_estimate_keeps_systems_on_the_chip_while_they_fit() {
    let is_one_pass = |layout, limits| {
        !shapes::best(&spec(Problem::<f32>::new(layout)), Answers::Own, &limits).unwrap().tile.has_passes()
    };
    assert!(is_one_pass(Layout::strided(4096, 8192), Limits::H100));
    assert!(is_one_pass(Layout::interleaved(512, 65536), Limits::H100));
    assert!(is_one_pass(Layout::strided(1024, 32768), Limits::T4));
    assert!(!is_one_pass(Layout::strided(16384, 2048), Limits::T4));
}

#[test]
fn the_passes_overlap_while_a_system_fits_the_cache() {
    let is_overlapped = |layout| {
        let recipe = shapes::best(&spec(Problem::<f32>::new(layout)), Answers::Own, &Limits::H100);
        recipe.unwrap().tile.is_overlapped()
    };
    assert!(is_overlapped(Layout::strided(252_000, 133)) && is_overlapped(Layout::interleaved(4096, 8192)));
    assert!(!is_overlapped(Layout::strided(1 << 25, 1)) && !is_overlapped(Layout::interleaved(65_536, 512)));
}

#[test]
fn a_shape_that_does_not_fit_says_why() {
    let spec = spec(Problem::<f32>::new(Layout::strided(4096, 100)));
    for (name, limits, word) in [
        ("native/r17-s1-b2", Limits::RTX_4090, "no clusters"),
        ("native/r17-s1-b1", Limits::T4, "shared memory"),
        ("native/r3-s1-b1", Limits::H100, "threads"),
        ("native/r65535-s65535-p65535", Limits::H100, "registers"),
        ("native/r5-s1-b16", Limits::H100, "cluster"),
    ] {
        let message = Design::new(&spec, shape(name), Answers::Own, &limits).err().unwrap().to_string();
        assert!(message.contains(name) && message.contains(word), "{message}");
    }
}

/// The others that are listed measured within 5% of the first, on an H100.
#[test]
fn narrow_and_wide_types_get_shapes_that_measured_best() {
    fn best<T: Scalar>(n: usize, axis: usize, form: impl Fn(Problem<T>) -> Problem<T>) -> String {
        let mut shape = vec![256, (1 << 17) / n];
        shape.insert(axis, n);
        let problem = form(Problem::new(Layout::c_order(&shape).unwrap()).along(axis));
        ranked(&spec(problem), &Limits::H100)[0].0.to_string()
    }
    for axis in [0, 1] {
        let half = |problem: Problem<f32>| problem.with_type(Operand::ALL, ElementType::F16);
        let shared =
            |problem: Problem<f64>| problem.with_layout(Operand::MATRIX, Layout::c_order(&[512]).unwrap());
        for (chosen, good) in [
            (best(256, axis, half), &["r32-s32-b1", "r33-s32-b1"][..]),
            (best(512, axis, half), &["r33-s16-b1"]),
            (best(512, axis, shared), &["r43-s16-b1", "r33-s8-b1", "r32-s16-b1"]),
            (best::<Complex<f64>>(512, axis, |problem| problem), &["r11-s8-b3", "r15-s8-b3"]),
        ] {
            assert!(good.iter().any(|shape| chosen.ends_with(shape)), "{chosen} is not among {good:?}");
        }
    }
}

/// On an H100, strips of 33 rows meet in the banks at an odd pitch of 255, and take 1.14 times as long.
#[test]
fn five_diagonals_get_shapes_that_measured_best() {
    for (n, good) in [(255, "native/r17-s4-b1"), (1023, "native/r33-s2-b1")] {
        let problem = Problem::<f32>::new(Layout::strided(n, ((1 << 25) / n) | 1)).pentadiagonal();
        assert_eq!(ranked(&spec(problem), &Limits::H100)[0].0.to_string(), good);
    }
}
