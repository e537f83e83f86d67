//! The statuses of a tile's systems, where the screen settles them all. Short systems cannot afford to find them out
//! lane by lane.

use std::sync::atomic::Ordering;

use super::check::Screen;
use super::job::{Job, Tally};
use super::lanes::{Lanes, MOST_LANES};
use super::measure::lanes_where;
use super::panels::Panel;
use super::transfer::fits;
use super::verdict::{Source, UNSETTLED};
use crate::problem::Spec;
use crate::{Operand, Status};

pub(super) struct Plain {
    codes: [u32; MOST_LANES],
    pub unsolved: usize,
}

impl Plain {
    /// Only the first `lanes` hold systems.
    #[inline(always)]
    pub fn of<V: Lanes, const X: usize>(
        screen: &Screen<V>,
        lanes: usize,
        spec: &Spec,
        source: Source,
    ) -> Option<Self> {
        Self::from_codes::<V>(
            #[inline(always)]
            |lane| screen.lane(lane),
            lanes,
            spec,
            #[inline(always)]
            |own| own.code::<X>(spec, source),
        )
    }

    /// The same, but only if every system is easy. `screen` gives that of one lane.
    #[inline(always)]
    pub fn if_easy<V: Lanes, const X: usize>(
        screen: impl Fn(usize) -> Screen<V::Real>,
        lanes: usize,
        spec: &Spec,
    ) -> Option<Self> {
        Self::from_codes::<V>(
            screen,
            lanes,
            spec,
            #[inline(always)]
            |own| own.code_unless_faulty(own.is_easy::<X>(spec.n)),
        )
    }

    #[inline(always)]
    fn from_codes<V: Lanes>(
        screen: impl Fn(usize) -> Screen<V::Real>,
        lanes: usize,
        spec: &Spec,
        code: impl Fn(Screen<V::Real>) -> u32,
    ) -> Option<Self> {
        let (mut codes, mut any) = ([0; MOST_LANES], 0);
        for (lane, kept) in codes[..V::COUNT].iter_mut().enumerate() {
            *kept = code(screen(lane)) & u32::from((lane as u32) < lanes as u32).wrapping_neg();
            any |= *kept;
        }
        let stored = spec.arrays[Operand::Solution].element;
        if any == UNSETTLED {
            return None;
        } else if stored != spec.arithmetic {
            for (lane, code) in codes[..lanes].iter_mut().enumerate() {
                if *code == 0 && !fits(screen(lane).norms.largest_x, stored) {
                    *code = Status::NonFinite as u32;
                }
            }
        } else if any == 0 {
            return Some(Self { codes, unsolved: 0 });
        }
        Some(Self { codes, unsolved: codes.iter().filter(|&&code| code != 0).count() })
    }

    /// Sets and counts the statuses of the systems, which are those of `tile`.
    #[inline(always)]
    pub fn record(&self, job: &Job, tile: &Panel, tally: &mut Tally) {
        tally.unsolved += self.unsolved;
        let (first, stride) = (tile.first_status, job.spec.batch_axes[0].status_stride);
        for (lane, &code) in self.codes[..tile.systems].iter().enumerate() {
            job.statuses[first + lane * stride].store(code as u8, Ordering::Relaxed);
        }
    }

    #[inline(always)]
    pub fn unsolved_lanes<V: Lanes>(&self, zero: V) -> V {
        lanes_where(zero, |lane| self.codes[lane] != 0)
    }
}
