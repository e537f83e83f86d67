//! Wide systems in partitions and in chunks, which only a GPU has.

use tribatch::ElementType::{F32, F64};
use tribatch::{Accuracy, Gpu, Status};

use super::bands::{STORAGES, assert_mixed, batch_of, random_case, solve_both};
use crate::harness::{Entry, Target, Transpose, Wide};
use crate::matrices::{Kind, Random};

/// More partitions than one level of the reduced system takes.
pub fn sanitize_wide_partitions(target: &Target<Gpu>, block: usize) {
    let shaped = target.shaped(&format!("native/r3-s{}-p2", 4 * block));
    let case = batch_of(block, F32, 110, 7, false);
    solve_both(&shaped, &Wide { ranged: block == 1, periodic: block > 1, in_place: true, ..case });
}

pub fn wide_partitions_take_every_form(target: &Target<Gpu>, seed: u64) {
    let mut random = Random::new(seed + 200);
    for block in [1, 1, 2 + seed as usize] {
        let case = random_case(&mut random, block, &[2, 7, 42, 183]);
        let accuracy = if case.accuracy == Accuracy::Pivoted { Accuracy::Verified } else { case.accuracy };
        let shape = format!("native/r{}-s{}-p2", if block > 4 { 2 } else { 4 }, 4 * block);
        solve_both(&target.shaped(&shape), &Wide { accuracy, ..case });
    }
}

/// A pivot near zero spoils just a few rows of the fast method's answer. Each system has it in another.
pub fn a_fault_in_any_wide_row_is_caught(target: &Target<Gpu>, block: usize) {
    let case = batch_of(block, F32, 110, 110, false);
    case.solve(
        &target.shaped(&format!("native/r3-s{}-p2", 4 * block)),
        |entry @ Entry { system, row, .. }| {
            let usual = Kind::Dominant.entry(&case, entry);
            if entry.diagonal == Some(0) && row == system { usual * 1e-6 } else { usual }
        },
    )
    .assert_statuses(|_| Status::Solved);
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
