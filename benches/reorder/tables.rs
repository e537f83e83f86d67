//! The tables. Each compares with a copy that was timed beside it.

use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;
use tribatch::ElementType::{self, F16, F32, I16};
use tribatch::measure::HasFloor;
use tribatch::{Layout, Reorder, Result};

use crate::rig::{Rig, TypedReorder};

/// Elements in a typical reorder, and in the largest.
pub const ELEMENTS: usize = 1 << 26;
pub const MOST_ELEMENTS: usize = ELEMENTS + ELEMENTS / 16;

pub const ALIGNED: &[[usize; 2]] = &[[8192, 8192], [1 << 20, 64], [64, 1 << 20], [1 << 24, 4], [4, 1 << 24]];
pub const UNALIGNED: &[[usize; 2]] = &[[8191, 8193], [8193, 8191], [3, 22_000_001], [22_000_001, 3]];
pub const TYPES: [(ElementType, ElementType); 3] = [(F32, F32), (I16, F32), (I16, F16)];

/// Both ways, with a long side that is odd.
pub fn short_sides() -> Vec<[usize; 2]> {
    (2..=31)
        .map(|short| [short, (ELEMENTS / short) | 1])
        .flat_map(|[short, long]| [[short, long], [long, short]])
        .collect()
}

pub fn transposes<D: HasFloor>(rig: &mut Rig<D>, shapes: &[[usize; 2]]) -> Result<()> {
    println!("Transposes: us and share of a copy");
    println!("{:>20} {:>16} {:>16} {:>16}", "shape", "f32 ", "i16 to f32 ", "i16 to f16 ");
    for &shape in shapes {
        print!("{:>20}", format!("{} x {}", shape[0], shape[1]));
        for (from, to) in TYPES {
            let (time, share) = rig.share_of_copy(&TypedReorder::transpose(shape, from, to))?;
            print!(" {time:9.1} {share:5.2} ");
        }
        println!();
    }
    Ok(())
}

/// Shapes of 3 to 6 axes whose extents are random, not round, each with an order that is not the identity.
pub fn seeded_permutations() -> Vec<(Vec<usize>, Vec<usize>)> {
    let rng = &mut SmallRng::seed_from_u64(3);
    let mut permutation = |axes: usize| loop {
        let shares: Vec<f64> = (0..axes).map(|_| rng.random_range(0.25..1.0)).collect();
        let extent =
            |share: &f64| (ELEMENTS as f64).powf(share / shares.iter().sum::<f64>()).round() as usize;
        let (shape, mut order): (Vec<usize>, Vec<usize>) =
            (shares.iter().map(extent).collect(), (0..axes).collect());
        order.shuffle(rng);
        if !order.is_sorted() && shape.iter().product::<usize>() <= MOST_ELEMENTS {
            return (shape, order);
        }
    };
    (0..50).map(|index| permutation(3 + index % 4)).collect()
}

pub fn planned_permutations<D: HasFloor>(device: &D) -> Result<Vec<TypedReorder>> {
    // Planning side by side compiles side by side, and later plans find their kernels ready.
    let typed = |(shape, order): &(Vec<usize>, Vec<usize>)| {
        let reorder = Reorder::permute(Layout::c_order(shape)?, order, F32, F32)?;
        device.plan_reorder(&reorder).map(|_| TypedReorder { reorder, from: F32, to: F32 })
    };
    seeded_permutations().par_iter().map(typed).collect()
}

pub fn permutations<D: HasFloor>(rig: &mut Rig<D>) -> Result<()> {
    println!("Permutations of f32: us and share of a copy");
    let mut shares = Vec::new();
    for ((shape, order), typed) in seeded_permutations().iter().zip(planned_permutations(&rig.device)?) {
        let (time, share) = rig.share_of_copy(&typed)?;
        println!("{:>28} {:<18} {time:7.1} {share:5.2}", format!("{shape:?}"), format!("{order:?}"));
        shares.push(share);
    }
    shares.sort_by(f64::total_cmp);
    let middle = (shares[(shares.len() - 1) / 2] + shares[shares.len() / 2]) / 2.0;
    println!("median {middle:.2}, worst {:.2}", shares[0]);
    Ok(())
}

pub fn taps(count: usize) -> Vec<f32> {
    (1..=count).map(|tap| 1.0 / tap as f32).collect()
}

pub fn prepare(shape: [usize; 2]) -> TypedReorder {
    TypedReorder::transpose(shape, I16, F32).with(|reorder| reorder.demean().fir(&taps(33)))
}

pub fn preprocessing<D: HasFloor>(rig: &mut Rig<D>) -> Result<()> {
    println!("Mean, 33 taps and interleave, i16 to f32, against a copy of two reads and a write");
    println!("{:>20} {:>9} {:>6}", "channels x samples", "us", "share");
    for shape in [[4, 1 << 24], [128, 1 << 19], [4, 252_000]] {
        let typed = prepare(shape);
        let (time, copy) = (rig.time(&typed)?, rig.time_copy(typed.elements() * 8)?);
        println!("{:>20} {time:9.1} {:6.2}", format!("{} x {}", shape[0], shape[1]), copy / time);
    }
    Ok(())
}

pub fn fusing<D: HasFloor>(rig: &mut Rig<D>) -> Result<()> {
    println!("What fusing costs and saves, i16 to f32: us");
    let columns = ["convert", "+ fused transpose", "+ separate one", "mean", "mean + transpose"];
    println!("{:>20}{}", "channels x samples", columns.map(|column| format!("{column:>19}")).concat());
    for shape in [[4, 252_000], [4, 1 << 24], [128, 1 << 19], [8192, 8192]] {
        let (fused, layout) = (TypedReorder::transpose(shape, I16, F32), Layout::strided(shape[1], shape[0]));
        let convert = rig.time(&fused.clone().with(|_| Reorder::new(layout, I16, layout, F32)))?;
        let (separate, demean) =
            (rig.time(&TypedReorder::transpose(shape, F32, F32))?, fused.clone().with(Reorder::demean));
        let times =
            [convert, rig.time(&fused)?, convert + separate, rig.time_means(&demean)?, rig.time(&demean)?];
        println!(
            "{:>20}{}",
            format!("{} x {}", shape[0], shape[1]),
            times.map(|time| format!("{time:19.1}")).concat()
        );
    }
    Ok(())
}
