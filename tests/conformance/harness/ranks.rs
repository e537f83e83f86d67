//! Runs a case with its rows split over ranks, which are threads. So any check that only solves applies to ranks too.

use std::ops::Range;

use tribatch::ranks::{RankPlan, ThreadTransport, Transport};
use tribatch::{Cpu, Device, Layout, Operand, Statuses, Strategy};

use super::image::{Image, images};
use super::target::{by_role, on_device};
use super::{Case, Outcome, Target};
use crate::matrices::Random;
use crate::oracle::System;

#[derive(Clone, Debug)]
pub enum Split {
    /// One to five ranks, which often have few rows or none. On a GPU, the second is on the CPU in half the cases.
    Seeded(u64),
    Given(Vec<usize>),
}

impl Split {
    fn rows(&self, case: &Case) -> Vec<Range<usize>> {
        let (n, mut ends) = (case.n(), vec![0]);
        match self {
            Self::Given(rows) => rows.iter().for_each(|rows| ends.push(ends[ends.len() - 1] + rows)),
            Self::Seeded(seed) => {
                let mut random = Random::new(seed << 48 ^ (n as u64) << 16 ^ case.batch() as u64);
                for _ in 0..random.pick(&[0, 1, 2, 2, 3, 3, 4]) {
                    let (anywhere, beside) = (random.below(n + 1), ends[ends.len() - 1] + random.below(3));
                    ends.push(if random.one_in(3) { beside.min(n) } else { anywhere });
                }
                ends.push(n);
                ends.sort_unstable();
            }
        }
        ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    fn is_on_cpu(&self, case: &Case, rank: usize) -> bool {
        matches!(self, Self::Seeded(seed) if rank == 1 && (*seed as usize + case.n()) % 2 == 1)
    }
}

/// As `Planned::solve`. Every rank must get the same statuses, and write only its own rows.
pub fn solve<D: Device>(
    target: &Target<D>,
    split: &Split,
    case: &Case,
    system: &mut dyn FnMut(usize) -> System,
) -> Outcome {
    let (before, rows) = (images(case, system), split.rows(case));
    let label = format!("ranks with the rows {rows:?}: {case:?}");
    let results = ThreadTransport::run(rows.len(), |mut transport| {
        let own = rows[transport.rank()].clone();
        match split.is_on_cpu(case, transport.rank()) {
            true => as_rank(&Cpu::new(), Strategy::NATIVE, &mut transport, case, &before, own),
            false => as_rank(&target.device, target.strategy, &mut transport, case, &before, own),
        }
    });
    let results = results.into_iter().collect::<tribatch::Result<Vec<_>>>();
    let results = results.unwrap_or_else(|error| panic!("{error}\n{label}"));
    let mut after = before.clone();
    for ((x, statuses), rows) in results.iter().zip(rows) {
        assert_eq!(statuses, &results[0].1, "the ranks' statuses differ\n{label}");
        after.last_mut().unwrap().take_rows(x, rows);
    }
    Outcome::new(case, label, &before, &after, results[0].1.clone(), None)
}

/// Gives the rank's copy of the output, and its statuses. A case that is `factored` is solved again with its matrix kept.
fn as_rank<D: Device>(
    device: &D,
    strategy: Strategy,
    transport: &mut ThreadTransport,
    case: &Case,
    whole: &[Image],
    rows: Range<usize>,
) -> tribatch::Result<(Image, Option<Statuses>)> {
    let own_part = |layout: Layout| {
        let axes = layout.shape().len();
        let axis =
            if axes == 1 { Some(0) } else { (case.axis + axes).checked_sub(case.layout.shape().len()) };
        let axis = axis.filter(|&axis| layout.shape()[axis] == case.n());
        axis.map_or(layout, |axis| layout.slice(axis, rows.clone()).unwrap())
    };
    let (mut own, mut images) = (Case { layout: own_part(case.layout), ..case.clone() }, whole.to_vec());
    for image in &mut images {
        own.layouts[image.operand as usize] = Some(own_part(case.layout_of(image.operand)));
        image.view = Some(own_part(image.view.unwrap_or(case.layout_of(image.operand))));
        if image.operand != Operand::Solution {
            image.spoil_outside(rows.clone());
        }
    }

    let mut plan = RankPlan::new(device, &own.problem().with_strategy(strategy), transport)?;
    plan.keep_matrix(case.factored);
    let mut solve =
        || on_device(device, &images, |views, x| plan.solve_with(transport, by_role(&images, views, x)));
    let mut after = solve()?;
    if case.factored {
        assert!(
            solve()?.iter().zip(&after).all(|(kept, first)| kept.bytes == first.bytes),
            "keeping changed bits"
        );
    }
    let x = after.pop().unwrap();
    assert!(
        after.iter().zip(&images).all(|(after, before)| after.bytes == before.bytes),
        "an input was modified"
    );
    assert!(x.differs_only_in(&images[after.len()], &vec![rows; case.batch()]), "a rank wrote past its rows");
    Ok((x, plan.status().ok()))
}
