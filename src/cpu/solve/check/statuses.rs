//! From checks and verdicts to statuses and their counts.

use super::standard::{RowCheck, StandardCheck};
use super::verdict::{Method, Repair, UNDECIDED, Verdict};
use crate::cpu::convert::fits;
use crate::cpu::solve::math::{Lanes, MOST_LANES, Real, lanes_where};
use crate::problem::Spec;
use crate::{Operand, Status};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub repaired: usize,
    pub unsolved: usize,
    /// For the next pool to solve.
    pub left: usize,
}

impl Tally {
    pub fn plus(self, other: Self) -> Self {
        Self {
            repaired: self.repaired + other.repaired,
            unsolved: self.unsolved + other.unsolved,
            left: self.left + other.left,
        }
    }

    /// Counts a system and gives its status. `pivot` gives the largest part of its answer, or why it has none.
    #[inline(always)]
    pub fn count<R: Real>(
        &mut self,
        spec: &Spec,
        verdict: Verdict<R>,
        pivoting_is_repair: bool,
        pivot: impl FnOnce(Repair<R>) -> Result<R, Status>,
    ) -> Status {
        let (largest, is_repair) = match verdict {
            Verdict::Solved(largest) => (Ok(largest), false),
            Verdict::Repaired(largest) => (Ok(largest), true),
            Verdict::Unsolved(status) => (Err(status), false),
            Verdict::Pivot(repair) => (pivot(repair), pivoting_is_repair),
            Verdict::Undecided | Verdict::CorrectRows(_) => {
                unreachable!("these are resolved before a system is counted")
            }
        };
        let status = match largest {
            Ok(largest) if fits(largest, spec.arrays[Operand::Solution].element) => Status::Solved,
            Ok(_) => Status::NonFinite,
            Err(status) => status,
        };
        self.repaired += usize::from(is_repair && status == Status::Solved);
        self.unsolved += usize::from(status != Status::Solved);
        status
    }
}

/// The statuses of a tile's systems, where no system needs the full check or repair. Short systems cannot afford to
/// find them out lane by lane.
pub struct TileStatuses {
    pub codes: [u32; MOST_LANES],
    pub unsolved: usize,
}

impl TileStatuses {
    /// Only the first `lanes` hold systems.
    #[inline(always)]
    pub fn of<V: Lanes, const X: usize>(
        check: &StandardCheck<V>,
        lanes: usize,
        spec: &Spec,
        method: Method,
    ) -> Option<Self> {
        Self::from_codes(
            check,
            lanes,
            spec,
            #[inline(always)]
            |own| own.code::<X>(spec, method),
        )
    }

    /// The same, but only if every system is easy.
    #[inline(always)]
    pub fn if_easy<V: Lanes, const X: usize>(
        check: &impl RowCheck<V>,
        lanes: usize,
        spec: &Spec,
    ) -> Option<Self> {
        Self::from_codes(
            check,
            lanes,
            spec,
            #[inline(always)]
            |own| own.code_unless_faulty(own.is_easy::<X>(spec.n)),
        )
    }

    #[inline(always)]
    fn from_codes<V: Lanes>(
        check: &impl RowCheck<V>,
        lanes: usize,
        spec: &Spec,
        code: impl Fn(StandardCheck<V::Real>) -> u32,
    ) -> Option<Self> {
        let (mut codes, mut any) = ([0; MOST_LANES], 0);
        for (lane, kept) in codes[..V::COUNT].iter_mut().enumerate() {
            *kept =
                code(check.standard_of_lane(lane)) & u32::from((lane as u32) < lanes as u32).wrapping_neg();
            any |= *kept;
        }
        let stored = spec.arrays[Operand::Solution].element;
        if any == UNDECIDED {
            return None;
        } else if stored != spec.arithmetic {
            for (lane, code) in codes[..lanes].iter_mut().enumerate() {
                if *code == 0 && !fits(check.standard_of_lane(lane).norms.largest_x, stored) {
                    *code = Status::NonFinite as u32;
                }
            }
        } else if any == 0 {
            return Some(Self { codes, unsolved: 0 });
        }
        Some(Self { codes, unsolved: codes.iter().filter(|&&code| code != 0).count() })
    }

    #[inline(always)]
    pub fn unsolved_lanes<V: Lanes>(&self, zero: V) -> V {
        lanes_where(zero, |lane| self.codes[lane] != 0)
    }
}
