//! What becomes of a system once its answer is measured. docs/accuracy.md gives the rules and their reasons.

use super::band::Rows;
use super::check::Screen;
use super::evidence::Evidence;
use super::lanes::Real;
use super::remedy::Remedy;
use crate::Status;
use crate::problem::Spec;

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
pub(super) const UNSETTLED: u32 = u32::MAX;

impl<R: Real> Screen<R> {
    /// The code of a status, if it is plain. This has no branches, so a loop over lanes is vectorised.
    #[inline(always)]
    pub fn code<const X: usize>(&self, spec: &Spec, source: Source) -> u32 {
        let Self { norms, traits } = self;
        let is_whole = !traits.is_cut(spec);
        // A fill value may blind these norms. That is harmless where elimination is known to be stable.
        let is_safe = traits.is_provably_regular() & self.is_clear_of_underflow();
        let is_regular = norms.answer_is_modest::<X>() & !traits.is_balanced() & !traits.may_be_noisy(spec.n);
        let is_trusted = if source == Source::Fast { is_safe | (is_whole & is_regular) } else { is_whole };

        self.code_unless_faulty(norms.residual_is_small::<X>(spec.n) & is_trusted)
    }

    #[inline(always)]
    pub fn code_unless_faulty(&self, is_solved: bool) -> u32 {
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

impl<R: Real> Evidence<R> {
    /// It is never `Unclear`. `row` gives the system's rows.
    pub fn verdict<const M: usize, const X: usize>(
        &self,
        spec: &Spec,
        source: Source,
        row: Rows<R, M, X>,
    ) -> Verdict<R> {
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
        let zeroes_sums = is_diffusion && (pins || signs.some_sum_is_negative());
        let may_enclose = is_diffusion && signs.has_walls() && may_have_lost_mass;
        let remedy = Remedy { is_cut, is_diffusion, pins, sources: self.sources };
        let is_suspect = traits.is_balanced()
            || is_cut && signs.has_walls()
            || is_diffusion && traits.may_be_noisy(spec.n);
        let passes = is_stable && self.looks_regular::<X>() && !is_suspect;
        match zeroes_sums && !passes {
            true => Verdict::Amend(remedy),
            false if !passes && may_enclose && remedy.has_floating_part(spec.n, row) => {
                Verdict::Unsolved(Status::Singular)
            }
            // The fast method has already eliminated a diffusion matrix on its row sums.
            false => or_pivot(passes || is_diffusion && is_stable, remedy),
        }
    }
}
