//! Which shapes problems are given, on the H100 and on other cards.

use super::*;
use crate::{Layout, Problem, Scalar};

fn large<T: Scalar>(layout: fn(usize, usize) -> Layout, n: usize) -> Spec {
    Spec::new(&Problem::<T>::new(layout(n, 1 << 17))).unwrap()
}

#[test]
fn interleaved_systems_take_one_pass_while_their_aligned_tile_fits() {
    let h100_with_99_kb = Limits {
        shared_bytes_per_multiprocessor: 100 << 10,
        shared_bytes_per_block: 99 << 10,
        largest_cluster: 1,
        ..Limits::H100
    };
    for (limits, lengths) in [
        (h100_with_99_kb, 254..=256),
        (Limits::RTX_4090, 254..=352),
        (Limits::RTX_5090, 254..=352),
        (Limits::T4, 163..=224),
    ] {
        for n in lengths {
            let recipe = best(&large::<f32>(Layout::interleaved, n), Answers::Own, &limits).unwrap();
            assert!(!recipe.tile.has_passes(), "n = {n} takes {:?} with {limits:?}", recipe.tile.shape);
            assert_eq!(recipe.tilings.len(), 2);
            assert!(recipe.tilings.iter().all(|tiling| tiling.shared_bytes <= limits.shared_bytes_per_block));
        }
    }
}

/// Separate passes would read Poisson systems twice from memory, which takes 1.4 times as long on an H100.
#[test]
fn long_strided_systems_that_fit_the_cache_overlap_their_passes() {
    for n in [65_536, 155_696, 252_000, 475_502] {
        let layout = Layout::strided(n, (1 << 25) / n);
        for spec in [Spec::new(&Problem::<f32>::new(layout)), Spec::new(&Problem::<f64>::new(layout))] {
            let tile = best(&spec.unwrap(), Answers::Own, &Limits::H100).unwrap().tile;
            assert!(tile.is_overlapped(), "n = {n} takes {:?}", tile.shape);
        }
    }
}

/// The launches of separate passes take up to twice as long in all on an H100.
#[test]
fn a_few_long_systems_take_one_launch() {
    let interleaved =
        [(4000, 8), (4000, 65), (16_384, 8), (6413, 11)].map(|(n, batch)| Layout::interleaved(n, batch));
    let strided = [(16_384, 2), (125_677, 1)].map(|(n, batch)| Layout::strided(n, batch));
    for layout in interleaved.into_iter().chain(strided) {
        for spec in [Spec::new(&Problem::<f32>::new(layout)), Spec::new(&Problem::<f64>::new(layout))] {
            let recipe = best(&spec.unwrap(), Answers::Own, &Limits::H100).unwrap();
            assert_eq!(recipe.scopes.len(), 1, "{layout:?} takes {:?}", recipe.tile.shape);
        }
    }
}

/// A cluster takes 1.13 times as long on an H100.
#[test]
fn two_sides_along_a_middle_axis_stay_in_one_block() {
    let problem = Problem::<f32>::new(Layout::c_order(&[301, 319, 349]).unwrap()).along(1).with_sides(2);
    let tile = best(&Spec::new(&problem).unwrap(), Answers::Own, &Limits::H100).unwrap().tile;
    assert!(tile.cluster() == 1 && !tile.has_passes(), "it takes {:?}", tile.shape);
}

#[test]
fn an_h100_takes_the_largest_tiles_only_on_demand() {
    let spec = large::<f32>(Layout::interleaved, 593);
    let demanded: Strategy = "native/r25-s16-b1".parse().unwrap();
    let recipe = Recipe::new(&spec, demanded.shape.unwrap(), Answers::Own, &Limits::H100).unwrap();
    assert!(recipe.stages_less_when_unaligned());
    assert!(ranked(&spec, &Limits::H100).iter().all(|&(strategy, _)| strategy != demanded));
    for answers in [Answers::Own, Answers::InSolution] {
        assert!(!best(&spec, answers, &Limits::H100).unwrap().stages_less_when_unaligned());
    }
}

#[test]
fn the_estimate_follows_the_bandwidth_and_the_rate_of_f64() {
    let (singles, doubles) = (large::<f32>(Layout::strided, 256), large::<f64>(Layout::strided, 256));
    let slowdown = |spec, limits| ranked(spec, &limits)[0].1 / ranked(spec, &Limits::H100)[0].1;
    let narrow = Limits { bytes_per_us: Limits::H100.bytes_per_us / 4, ..Limits::H100 };
    assert!((3.0..4.0).contains(&slowdown(&singles, narrow)), "{}", slowdown(&singles, narrow));

    let consumer = Limits { doubles_per_cycle: 2, ..Limits::H100 };
    assert_eq!(slowdown(&singles, consumer), 1.0);
    // 44 operations for each of 2^25 rows, two at a time on each of 132 multiprocessors, take 2.8 ms.
    let doubles_us = ranked(&doubles, &consumer)[0].1;
    assert!((2800.0..4500.0).contains(&doubles_us), "{doubles_us}");
}

#[test]
fn neighbouring_batches_share_their_kernels() {
    let kernels = |layout: fn(usize, usize) -> Layout, batches: &mut dyn Iterator<Item = usize>| {
        let sources = batches.flat_map(|batch| {
            let spec = Spec::new(&Problem::<f32>::new(layout(100, batch))).unwrap();
            best(&spec, Answers::Own, &Limits::H100).unwrap().sources(&spec).into_iter().take(1)
        });
        sources.collect::<std::collections::HashSet<_>>().len()
    };
    let batches = || (0..30).map(|step| 16_000 + 275 * step);
    // The best shape may change once along the way.
    assert!(kernels(Layout::strided, &mut batches()) <= 2);
    assert_eq!(kernels(Layout::interleaved, &mut batches().filter(|batch| batch % 4 != 0)), 1);
}
