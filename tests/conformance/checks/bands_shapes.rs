//! Wide systems in partitions, clusters, sweeps and chunks, which only a GPU has.

use tribatch::ElementType::{self, F32, F64};
use tribatch::{Accuracy, Device, Gpu, Status};

use super::bands::{STORAGES, assert_mixed, batch_of, random_case, solve_both};
use super::shapes::shaped_or_refused;
use crate::harness::{Entry, Target, Transpose, Wide};
use crate::matrices::{Kind, Random};

pub fn sanitize_wide_partitions(target: &Target<Gpu>, block: usize) {
    let shaped = target.shaped(&format!("native/r3-s{}-p2", 4 * block));
    let case = batch_of(block, F32, 110, 7, false);
    solve_both(&shaped, &Wide { ranged: block == 1, periodic: block > 1, in_place: true, ..case });
}

/// The reduced system has more partitions than one block takes.
pub fn wide_partitions_are_coupled_over_several_levels(target: &Target<Gpu>, block: usize, periodic: bool) {
    let shaped = target.shaped(&format!("native/r3-s{}-p1", 4 * block));
    solve_both(&shaped, &Wide { periodic, ..batch_of(block, F64, 1802 / block, 7, periodic) });
}

pub fn sanitize_wide_clusters(target: &Target<Gpu>, block: usize) {
    let Some(shaped) = shaped_or_refused(target, "native/r3-s8-b3") else { return };
    for in_place in [false, true] {
        solve_both(&shaped, &Wide { periodic: in_place, in_place, ..batch_of(block, F32, 23, 11, false) });
    }
}

pub fn sanitize_sweeps(target: &Target<Gpu>) {
    let case = Wide { in_place: true, ..batch_of(3, F64, 11, 13, false) };
    let shaped = target.shaped("native/r3-s30-t1");
    solve_both(&shaped, &case);
    for refused in [Wide { periodic: true, ..case }, batch_of(1, F64, 11, 13, false)] {
        let error = target.device.plan(&refused.problem().with_strategy(shaped.strategy)).unwrap_err();
        assert!(error.to_string().contains("only open systems of blocks"), "{error}");
    }
}

pub fn wide_partitions_take_every_form(target: &Target<Gpu>, seed: u64) {
    let mut random = Random::new(seed + 200);
    for (block, split) in [
        (1, "p2"),
        (1, "b3"),
        (2 + seed as usize, "p2"),
        (2 + seed as usize, "b3"),
        (2 + seed as usize, "t1"),
        (8, "t1"),
    ] {
        let case = random_case(&mut random, block, if split == "b3" { &[35, 42] } else { &[2, 7, 42, 183] });
        let accuracy = if case.accuracy == Accuracy::Pivoted { Accuracy::Verified } else { case.accuracy };
        let shape = format!("native/r{}-s{}-{split}", if block > 1 { 2 } else { 4 }, 4 * block);
        let Some(shaped) = shaped_or_refused(target, &shape) else { continue };
        solve_both(&shaped, &Wide { accuracy, periodic: case.periodic && split != "t1", ..case });
    }
}

/// A pivot near zero spoils just a few rows of the fast method's answer. Each system has it in another.
pub fn a_fault_in_any_wide_row_is_caught(target: &Target<Gpu>, block: usize) {
    let case = batch_of(block, F32, 110, 110, false);
    for split in &["p2", "b4", "t1"][..if block == 1 { 2 } else { 3 }] {
        let Some(shaped) = shaped_or_refused(target, &format!("native/r3-s{}-{split}", 4 * block)) else {
            continue;
        };
        let outcome = case.solve(&shaped, |entry @ Entry { system, row, .. }| {
            let usual = Kind::Dominant.entry(&case, entry);
            if entry.diagonal == Some(0) && row == system { usual * 1e-6 } else { usual }
        });
        outcome.assert_statuses(|_| Status::Solved);
    }
}

/// Each row of blocks has its equations in another order, with a zero wherever that leaves the diagonal small.
pub fn pivoting_within_blocks_needs_no_repair(target: &Target<Gpu>, block: usize, arithmetic: ElementType) {
    let case = batch_of(block, arithmetic, 23, 9, false);
    for split in ["b1", "p2", "t1"] {
        let outcome = case.solve(&target.shaped(&format!("native/r3-s{block}-{split}")), |entry| {
            let [own, column] = entry.within;
            let moved =
                (if entry.row % 2 == 0 { own } else { block - 1 - own } + entry.row / 2 + entry.system)
                    % block;
            let is_zero = entry.diagonal == Some(0) && own == column && moved != own;
            Kind::Dominant.entry(&case, Entry { within: [moved, column], ..entry }) * f64::from(!is_zero)
        });
        outcome.assert_statuses(|_| Status::Solved);
        assert_eq!(outcome.repaired(), 0, "{}", outcome.label);
    }
}

pub fn wide_host_data_goes_in_chunks(target: &Target<Gpu>, block: usize) {
    for storage in &STORAGES[..if block == 1 { 1 } else { 3 }] {
        let case = Wide {
            storage: *storage,
            halo: 1,
            transpose: Transpose::Plain,
            short: true,
            ..Wide::new(block, F64, &[40, 12, 9], 1)
        };
        let bytes = target.device.plan_host(&case.problem()).unwrap().scratch_bytes() / 2;
        let outcome = case
            .solve_from_host(&target.device, bytes, &|entry| Kind::mixed(entry.system).entry(&case, entry));
        assert!(!outcome.label.contains(" 1 chunk"), "{}", outcome.label);
        assert_mixed(&outcome);
    }
}
