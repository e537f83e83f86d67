//! What becomes of a system once its answer is measured. docs/accuracy.md gives the rules and their reasons.

use std::sync::atomic::Ordering;

use super::check::Screen;
use super::evidence::Evidence;
use super::job::{Job, Tally};
use super::lanes::{Lanes, MOST_LANES, Real, lanes_where};
use super::panels::Panel;
use super::remedy::Remedy;
use super::transfer::fits;
use crate::problem::Spec;
use crate::{Operand, Status};

/// The method that gave an answer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Fast,
    Pivoting,
}

#[derive(Clone, Copy)]
pub(super) enum Verdict<R> {
    /// With the largest part of the answer.
    Solved(R),
    /// Solved, at the second try.
    Repaired(R),
    Unsolved(Status),
    /// Only its `Evidence` can tell.
    Unclear,
    /// The fast method is to run again, on amended rows.
    Amend(Remedy<R>),
    Pivot(Remedy<R>),
}

/// The code of a lane to which the screen gives no status.
const UNSETTLED: u32 = u32::MAX;

impl<R: Real> Screen<R> {
    /// The code of a status, if it is plain. This has no branches, so a loop over lanes is vectorised.
    #[inline(always)]
    fn code<const X: usize>(&self, spec: &Spec, source: Source) -> u32 {
        let Self { norms, traits } = self;
        let is_whole = !traits.is_cut(spec);
        // A fill value may blind these norms. That is harmless where elimination is known to be stable.
        let is_safe = traits.is_provably_regular() & self.is_clear_of_underflow();
        let is_regular = norms.answer_is_modest::<X>() & !traits.is_balanced() & !traits.may_be_noisy(spec.n);
        let is_trusted = if source == Source::Fast { is_safe | (is_whole & is_regular) } else { is_whole };

        self.code_unless_faulty(norms.residual_is_small::<X>(spec.n) & is_trusted)
    }

    #[inline(always)]
    fn code_unless_faulty(&self, is_solved: bool) -> u32 {
        let mut code = if is_solved { Status::Solved as u32 } else { UNSETTLED };
        code = if self.has_zero_row() { Status::Singular as u32 } else { code };
        if self.traits.inputs.is_nan() { Status::NonFinite as u32 } else { code }
    }

    /// The status that the input alone gives, if it is plain.
    pub fn fault(&self) -> Option<Status> {
        self.traits
            .inputs
            .is_nan()
            .then_some(Status::NonFinite)
            .or(self.has_zero_row().then_some(Status::Singular))
    }

    pub fn verdict<const X: usize>(&self, spec: &Spec, source: Source) -> Verdict<R> {
        let traits = &self.traits;
        let only_pivoting_helps =
            source == Source::Pivoting || traits.is_far_from_dominant() && !traits.is_balanced();
        match self.fault() {
            Some(status) => Verdict::Unsolved(status),
            None if self.code::<X>(spec, source) != UNSETTLED => Verdict::Solved(self.norms.largest_x),
            None if only_pivoting_helps && traits.inputs.is_finite() && !traits.is_cut(spec) => {
                Verdict::Pivot(Remedy::plain(false))
            }
            None => Verdict::Unclear,
        }
    }
}

/// The statuses of a tile's systems, if the screen settles them all. Short systems cannot afford to find them out
/// lane by lane.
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
        Self::from_codes(
            screen,
            lanes,
            spec,
            #[inline(always)]
            |own| own.code::<X>(spec, source),
        )
    }

    /// The same, but only if every system is easy.
    #[inline(always)]
    pub fn if_easy<V: Lanes, const X: usize>(screen: &Screen<V>, lanes: usize, spec: &Spec) -> Option<Self> {
        Self::from_codes(
            screen,
            lanes,
            spec,
            #[inline(always)]
            |own| own.code_unless_faulty(own.is_easy::<X>(spec.n)),
        )
    }

    #[inline(always)]
    fn from_codes<V: Lanes>(
        screen: &Screen<V>,
        lanes: usize,
        spec: &Spec,
        code: impl Fn(Screen<V::Real>) -> u32,
    ) -> Option<Self> {
        let (mut codes, mut any) = ([0; MOST_LANES], 0);
        for lane in 0..V::COUNT {
            codes[lane] = code(screen.lane(lane)) & u32::from((lane as u32) < lanes as u32).wrapping_neg();
            any |= codes[lane];
        }
        let stored = spec.arrays[Operand::Solution as usize].element;
        if any == UNSETTLED {
            return None;
        } else if any == 0 && stored == spec.arithmetic {
            return Some(Self { codes, unsolved: 0 });
        }
        for (lane, code) in codes.iter_mut().enumerate().take(lanes) {
            if stored != spec.arithmetic && *code == 0 && !fits(screen.norms.largest_x.lane(lane), stored) {
                *code = Status::NonFinite as u32;
            }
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

impl<R: Real> Evidence<R> {
    /// It is never `Unclear`.
    pub fn verdict<const X: usize>(&self, spec: &Spec, source: Source) -> Verdict<R> {
        let Self { traits, signs, .. } = self;
        if !self.input_is_finite() {
            return Verdict::Unsolved(Status::NonFinite);
        } else if self.norms.smallest_weight.is_zero() {
            return Verdict::Unsolved(Status::Singular);
        }
        let (is_stable, is_cut) = (self.is_stable::<X>(spec), traits.is_cut(spec));
        let or_pivot =
            |holds, remedy| if holds { Verdict::Solved(self.largest_x) } else { Verdict::Pivot(remedy) };
        if source == Source::Pivoting {
            return or_pivot(is_stable, Remedy::plain(is_cut));
        }

        let (is_diffusion, may_have_lost_mass) = (signs.is_diffusion(), !signs.all_sums_are_positive());
        let pins = traits.is_balanced() && may_have_lost_mass;
        let zeroes_sums =
            is_diffusion && (pins || signs.some_sum_is_negative() || signs.has_walls() && may_have_lost_mass);
        let remedy = Remedy { is_cut, is_diffusion, pins, sources: self.sources };
        let is_suspect = traits.is_balanced()
            || is_cut && signs.has_walls()
            || is_diffusion && traits.may_be_noisy(spec.n);
        let passes = is_stable && self.looks_regular::<X>() && !is_suspect;
        match zeroes_sums && !passes {
            true => Verdict::Amend(remedy),
            // The fast method has already eliminated a diffusion matrix on its row sums.
            false => or_pivot(passes || is_diffusion && is_stable, remedy),
        }
    }
}
