//! Takes a panel of wide systems to its answers and statuses.

use super::repair::Single;
use super::tile::Tile;
use super::{lu::BandLu, shape::Shape};
use crate::cpu::solve::check::{Repair, Tally, Verdict};
use crate::cpu::solve::math::{Lanes, Number, Real};
use crate::cpu::solve::methods::{Kept, Slot};
use crate::cpu::solve::schedule::{Call, Panel, Worker};
use crate::problem::Spec;
use crate::{Accuracy, Result, Status};

pub struct BandWorker<V: Lanes, const M: usize, const X: usize> {
    /// `None` where systems are taken one at a time.
    lanes: Option<(Tile<V, M, X>, BandLu<V, M>)>,
    single: Single<V::Real, M, X>,
}

impl<V: Lanes, const M: usize, const X: usize> BandWorker<V, M, X> {
    pub fn new(spec: &Spec, has_lanes: bool, zero: V) -> Result<Self> {
        let lanes = if has_lanes {
            Some((Tile::new(spec, zero)?, BandLu::new(Shape::of(spec), zero)?))
        } else {
            None
        };
        Ok(Self { lanes, single: Single::new(spec)? })
    }
}

impl<V: Lanes, const M: usize, const X: usize> Worker for BandWorker<V, M, X> {
    fn solve_panel(&mut self, panel: &Panel, _: Option<&Panel>, tally: &mut Tally) {
        let (Self { lanes, single }, spec) = (self, panel.spec());
        let Some((tile, lu)) = lanes else {
            return (0..panel.systems())
                .for_each(|system| solve_alone(single, &panel.part(system, 1), tally));
        };
        for first in (0..panel.systems()).step_by(V::COUNT) {
            let part = panel.part(first, V::COUNT);
            tile.load(&part);
            let check = lu.solve_without_pivoting(tile, spec.accuracy != Accuracy::Unchecked);
            for lane in (0..part.systems()).filter(|_| spec.accuracy != Accuracy::Unchecked) {
                let own = check.lane::<V::Real>(lane);
                let accepted = own.is_accepted::<X>(spec, tile.shape).then_some(own.largest_x);
                if settle(single, &part, lane, accepted, tally) {
                    tile.x.iter_mut().zip(&single.tile.x).for_each(|(x, &alone)| x.set_lane(lane, alone));
                }
            }
            tile.store(&part);
        }
    }

    fn factor(&mut self, call: &Call, slots: &[Slot]) -> Result<usize> {
        let mut bytes = 0;
        for panel in call.take_panels() {
            for system in 0..panel.systems() {
                let (status, kept) = self.single.factor(&panel.part(system, 1))?;
                panel.set_status(system, status);
                if let Some((kept, own_bytes)) = kept {
                    slots[panel.status_index(system)].get_or_init(|| kept);
                    bytes += own_bytes;
                }
            }
        }
        Ok(bytes)
    }

    fn scratch_bytes(&self) -> usize {
        self.single.bytes() + self.lanes.as_ref().map_or(0, |(tile, lu)| tile.bytes() + lu.bytes())
    }
}

fn solve_alone<R: Real, const M: usize, const X: usize>(
    single: &mut Single<R, M, X>,
    panel: &Panel,
    tally: &mut Tally,
) {
    let spec = panel.spec();
    let accepted = if spec.accuracy == Accuracy::Pivoted || kept(panel, 0).is_some() {
        None
    } else {
        single.tile.load(panel);
        single.solve_fast(spec)
    };
    if spec.accuracy != Accuracy::Unchecked {
        settle(single, panel, 0, accepted, tally);
    }
    single.tile.store(panel);
}

/// Gives a system its status. `accepted` is the largest part of the fast method's answer, if that stands. Returns whether
/// what the system is to store is in `single` instead.
fn settle<R: Real, const M: usize, const X: usize>(
    single: &mut Single<R, M, X>,
    panel: &Panel,
    lane: usize,
    accepted: Option<R>,
    tally: &mut Tally,
) -> bool {
    let (spec, kept) = (panel.spec(), kept(panel, lane));
    // A matrix that has a slot never keeps the fast method's answer, so its bits do not depend on whether that ran.
    let largest = match kept {
        None => accepted,
        Some(Kept::Factors(factors)) => {
            factors.downcast_ref().and_then(|factors| single.substitute(&panel.part(lane, 1), factors))
        }
        Some(_) => None,
    };
    let verdict = largest.map_or(Verdict::Pivot(Repair::plain(true)), Verdict::Solved);
    let is_repair = spec.accuracy == Accuracy::Verified || kept.is_some();
    let status = tally.count(spec, verdict, is_repair, |_| single.pivot(&panel.part(lane, 1)));
    panel.set_status(lane, status);
    if status != Status::Solved {
        single.tile.x.fill(Number::all(R::nan()));
    }
    status != Status::Solved || kept.is_some() || accepted.is_none()
}

fn kept<'a>(panel: &Panel<'a>, lane: usize) -> Option<&'a Kept> {
    panel.call().factors?.of_tile(panel.status_index(0)).get(lane)
}
