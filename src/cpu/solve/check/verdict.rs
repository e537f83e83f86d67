//! What becomes of a system once its answer is measured. docs/accuracy.md gives the rules and their reasons.

use super::full::FullCheck;
use super::part::Part;
use super::standard::StandardCheck;
use crate::Status;
use crate::cpu::solve::math::{Real, Rows};
use crate::problem::Spec;

/// The method that gave an answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Fast,
    Pivoting,
}

#[derive(Clone, Copy)]
pub enum Verdict<R> {
    /// With the largest part of the answer.
    Solved(R),
    /// Solved, at the second try.
    Repaired(R),
    Unsolved(Status),
    /// It has not been checked yet.
    Undecided,
    /// The fast method is to run again, on corrected rows.
    CorrectRows(Repair<R>),
    Pivot(Repair<R>),
}

impl<R> Verdict<R> {
    /// Whether it asks for rows to be corrected part by part.
    pub fn corrects_parts(&self) -> bool {
        matches!(self, Self::CorrectRows(Repair { parts_may_differ: true, .. }))
    }
}

/// What the second try at a rejected system must know.
#[derive(Clone, Copy)]
pub struct Repair<R> {
    pub is_cut: bool,
    pub is_diffusion: bool,
    pub pins: bool,
    /// A small sum may be noise in one part, and a mass in another.
    pub parts_may_differ: bool,
    /// The sum of `|rhs|`, if it `pins`.
    pub sources: R,
}

impl<R: Real> Repair<R> {
    /// Pivoting, of the system as it is.
    pub fn plain(is_cut: bool) -> Self {
        Self { is_cut, is_diffusion: false, pins: false, parts_may_differ: false, sources: R::zero() }
    }

    /// Whether a part of a diffusion matrix floats, even after pinning. Elimination on row sums then meets a pivot that
    /// is exactly zero.
    pub fn has_floating_part<const M: usize, const X: usize>(&self, n: usize, row: Rows<R, M, X>) -> bool {
        let from = |i| (self.is_cut && i < n).then(|| Part::around(i, n, row));
        std::iter::successors(from(0), |part| from(part.end))
            .any(|part| if self.pins { part.is_enclosed() && !part.has_row(n - 1, n) } else { part.floats() })
    }
}

/// Accepts or rejects one system's answer. `full` is called only where the standard check leaves a doubt.
pub fn check_residual<R: Real, const M: usize, const X: usize>(
    spec: &Spec,
    method: Method,
    standard: &StandardCheck<R>,
    full: impl FnOnce() -> FullCheck<R>,
    row: Rows<R, M, X>,
) -> Verdict<R> {
    let traits = &standard.traits;
    let only_pivoting_helps =
        method == Method::Pivoting || traits.is_far_from_dominant() && !traits.is_balanced();
    match standard.fault() {
        Some(status) => Verdict::Unsolved(status),
        None if standard.code::<X>(spec, method) != UNDECIDED => Verdict::Solved(standard.norms.largest_x),
        None if only_pivoting_helps && traits.inputs.is_finite() && !traits.is_cut(spec) => {
            Verdict::Pivot(Repair::plain(false))
        }
        None => full().verdict(spec, method, row),
    }
}

/// The code of a lane to which the standard check gives no status.
pub const UNDECIDED: u32 = u32::MAX;

impl<R: Real> StandardCheck<R> {
    /// The code of a status, if it is plain. This has no branches, so a loop over lanes is vectorised.
    #[inline(always)]
    pub fn code<const X: usize>(&self, spec: &Spec, method: Method) -> u32 {
        let Self { norms, traits } = self;
        let is_whole = !traits.is_cut(spec);
        // A fill value may blind these norms. That is harmless where elimination is known to be stable.
        let is_safe = traits.is_provably_regular() & self.is_clear_of_underflow();
        let is_regular = norms.answer_is_modest::<X>() & !traits.is_balanced() & !traits.may_be_noisy(spec.n);
        let is_trusted = if method == Method::Fast { is_safe | (is_whole & is_regular) } else { is_whole };

        self.code_unless_faulty(norms.residual_is_small::<X>(spec.n) & is_trusted)
    }

    #[inline(always)]
    pub fn code_unless_faulty(&self, is_solved: bool) -> u32 {
        let mut code = if is_solved { Status::Solved as u32 } else { UNDECIDED };
        code = if self.has_zero_row() { Status::Singular as u32 } else { code };
        if self.traits.inputs.is_nan() { Status::NonFinite as u32 } else { code }
    }

    /// The status that the input alone gives, if it is plain.
    pub fn fault(&self) -> Option<Status> {
        Status::from_code(self.code_unless_faulty(false) as u8)
    }
}

impl<R: Real> FullCheck<R> {
    fn verdict<const M: usize, const X: usize>(
        &self,
        spec: &Spec,
        method: Method,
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
            |holds, repair| if holds { Verdict::Solved(self.largest_x) } else { Verdict::Pivot(repair) };
        if method == Method::Pivoting {
            return or_pivot(is_stable, Repair::plain(is_cut));
        }

        let (is_diffusion, may_have_lost_mass) = (signs.is_diffusion(), !signs.all_sums_are_positive());
        let pins = traits.is_balanced() && may_have_lost_mass;
        let zeroes_sums = is_diffusion && (pins || signs.some_sum_is_negative());
        let may_enclose = is_diffusion && signs.has_walls() && may_have_lost_mass;
        let parts_may_differ = is_cut && !pins && signs.has_small_sum();
        let repair = Repair { is_cut, is_diffusion, pins, parts_may_differ, sources: self.sources };
        let is_suspect = traits.is_balanced()
            || is_cut && signs.has_walls()
            || is_diffusion && traits.may_be_noisy(spec.n);
        let passes = is_stable && self.looks_regular::<X>() && !is_suspect;
        match zeroes_sums && !passes {
            true => Verdict::CorrectRows(repair),
            false if !passes && may_enclose && repair.has_floating_part(spec.n, row) => {
                Verdict::Unsolved(Status::Singular)
            }
            // The fast method has already eliminated a diffusion matrix on its row sums.
            false => or_pivot(passes || is_diffusion && is_stable, repair),
        }
    }
}
