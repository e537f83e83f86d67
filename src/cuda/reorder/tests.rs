use super::copy::{Extras, Recipe};
use super::{FilterShape, MeansShape};
use crate::ElementType::{self, *};
use crate::cuda::driver::{Limits, Source, assert_compiles};
use crate::reorder::ReorderSpec;
use crate::{Layout, Reorder};

/// The kernels of a reorder, and the shared memory that each takes.
fn kernels(reorder: &Reorder, limits: &Limits) -> Vec<(Source, usize)> {
    let ReorderSpec { conversion, scale, preprocessing, counts, .. } = ReorderSpec::new(reorder).unwrap();
    match preprocessing {
        Some(steps) => {
            let filter = FilterShape::new(&conversion, &steps, counts, limits).unwrap();
            vec![
                (MeansShape::new(&steps.by_parts(), conversion.from.real(), limits).source, 0),
                (filter.source, filter.shared_bytes),
            ]
        }
        None => {
            let extras = Extras { scales: scale.is_some(), counts };
            let recipes = [false, true].map(|aligned| Recipe::new(&conversion, extras, aligned, limits));
            recipes.map(|recipe| (recipe.source, recipe.shared_bytes)).to_vec()
        }
    }
}

fn entry(reorder: &Reorder) -> &'static str {
    kernels(reorder, &Limits::H100)[0].0.entry()
}

#[test]
fn large_jobs_with_contiguous_axes_are_tiled_and_the_rest_gathered() {
    for (n, batch) in [(8192, 8192), (2, 1 << 33), (1 << 33, 3), (65_537, 65_537)] {
        assert_eq!(entry(&Reorder::interleave(n, batch, U8, U8)), "reorder_tile");
    }
    assert_eq!(entry(&Reorder::interleave(30, 30, F32, F32)), "reorder_gather");
    let spaced = Layout::new(0, &[1000, 1000], &[2000, 2]).unwrap();
    assert_eq!(entry(&Reorder::new(spaced, F32, Layout::strided(1000, 1000), F32)), "reorder_gather");
}

#[test]
fn every_shape_fits_the_shared_memory_of_every_device() {
    for limits in Limits::CARDS {
        for &from in ElementType::ALL {
            for (n, batch) in [(1, 1 << 24), (3, 1 << 22), (8191, 8193), (1 << 24, 5), (1 << 19, 128)] {
                let mut reorders = vec![Reorder::interleave(n, batch, from, from)];
                reorders.push(Reorder::new(
                    Layout::padded(n, batch, n + 1),
                    from,
                    Layout::interleaved(n, batch),
                    C64,
                ));
                // The longest filter on c64 fits no card of 64 KB.
                for taps in [1, 33, if from == C64 { 4000 } else { Reorder::MAX_TAPS }] {
                    let filter = |to| Reorder::deinterleave(n, batch, from, to).fir(&vec![1.0; taps]);
                    reorders.extend((!from.is_complex()).then(|| filter(F16)));
                    let factors = [1, 3, 32, Reorder::MAX_DECIMATION];
                    reorders.extend(factors.map(|factor| filter(C32).mix_down(0.1).decimate(factor)));
                }
                for (source, shared_bytes) in reorders.iter().flat_map(|reorder| kernels(reorder, &limits)) {
                    assert!(shared_bytes <= limits.shared_bytes_per_block, "{source:?}");
                }
            }
        }
    }
}

#[test]
fn a_filter_that_outgrows_shared_memory_is_refused() {
    let spec = ReorderSpec::new(&Reorder::interleave(9, 1, C64, C64).fir(&[1.0; Reorder::MAX_TAPS])).unwrap();
    let fits = |limits| {
        FilterShape::new(&spec.conversion, spec.preprocessing.as_ref().unwrap(), false, limits).is_ok()
    };
    assert!(fits(&Limits::H100) && !fits(&Limits::T4));
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    let many_axes = Layout::c_order(&[7, 5, 9, 6, 11, 3]).unwrap();
    let reorders = [
        Reorder::interleave(8191, 8193, I16, F16),
        Reorder::interleave(1 << 20, 3, U8, Bf16).scale(2.0),
        Reorder::deinterleave(1 << 20, 3, C32, C64),
        Reorder::permute(many_axes, &[5, 3, 4, 0, 2, 1], F64, F32).unwrap(),
        Reorder::interleave(3, 3, I32, C32),
        Reorder::interleave(1 << 24, 4, I16, F32).demean().fir(&[1.0; 33]),
        Reorder::deinterleave(1 << 19, 128, F16, F64).demean().fir(&[1.0; 4096]),
        Reorder::interleave(1 << 19, 128, I32, Bf16).demean(),
        Reorder::interleave(1 << 19, 4, U32, F16).demean(),
        Reorder::interleave(1 << 19, 4, F64, F16).demean().count_overflows(),
        Reorder::interleave(1 << 19, 4, C64, C32).count_overflows(),
        Reorder::interleave(4096, 8192, I16, C32)
            .demean_running(1e6)
            .mix_down(0.2)
            .fir(&[1.0; 33])
            .decimate(4)
            .continuous(),
        Reorder::deinterleave(4096, 3, U8, C64).iq_pairs().demean().decimate(1000).mix_down(0.2),
        Reorder::interleave(4096, 3, C32, C32).continuous().count_overflows(),
        Reorder::interleave(4096, 30, C32, C64).scale(2.0),
        Reorder::interleave(3, 3, U16, F16).scale(2.0).count_overflows(),
    ];
    assert_compiles(|limits| {
        reorders.iter().flat_map(|reorder| kernels(reorder, limits)).map(|(source, _)| source).collect()
    });
}
