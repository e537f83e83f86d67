//! The methods and checks that run on one loaded tile of whole systems.

use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{
    FullCheck, Method, Part, RowCheck, StandardCheck, Verdict, check_pivoted_tile, check_residual, wrapped,
};
use crate::cpu::solve::math::{Lanes, Number, Tile, vectorized};
use crate::cpu::solve::memory::Tiles;
use crate::cpu::solve::methods::{
    Band, EliminatedRow, OPEN_WIDTH, PERIODIC_WIDTH, RowCorrection, SerialLu, denoised_diag, serial_lu,
    solve_open, solve_periodic,
};
use crate::error::{try_vec, try_with_capacity};
use crate::problem::{Ends, Operands, Spec};
use crate::{Accuracy, Result};

/// The scratch for one panel of whole systems, whose coefficients have `M` parts and whose answers have `X`.
pub struct WholeWorker<V: Lanes, const M: usize, const X: usize> {
    pub tiles: Tiles<V, M, X>,
    /// Of one tile. A periodic one that is not pivoted has `eliminated` instead.
    pub upper_factor: Vec<Number<V, M>>,
    pub eliminated: Vec<EliminatedRow<V, M, X>>,
    /// Room for a tile's diagonal, where repair corrects it part by part.
    pub denoised: Vec<Number<V, M>>,
    pub serial_lu: Box<dyn SerialLu<V::Real, M, X>>,
    /// Whether the quick check would not have done for the last tile, and so is unlikely to do for the next.
    pub needs_row_sums: bool,
    /// The operands that every tile of this call shares, once they have been loaded.
    pub shared: Option<Operands<bool>>,
}

impl<V: Lanes, const M: usize, const X: usize> WholeWorker<V, M, X> {
    pub fn new(spec: &Spec, tiles: usize, zero: V) -> Result<Self> {
        Self::with_tiles(spec, Tiles::new(tiles, spec.n, zero)?)
    }

    pub fn with_tiles(spec: &Spec, tiles: Tiles<V, M, X>) -> Result<Self> {
        let (zero, is_verified) = (tiles.zero, spec.accuracy == Accuracy::Verified);
        let (factor_width, eliminated) = match (spec.accuracy, spec.ends) {
            (Accuracy::Pivoted, Ends::Periodic) => (PERIODIC_WIDTH, 0),
            (Accuracy::Pivoted, _) => (OPEN_WIDTH, 0),
            (_, Ends::Periodic) => (0, spec.n),
            _ => (1, 0),
        };
        Ok(Self {
            tiles,
            denoised: try_with_capacity(if is_verified { spec.n } else { 0 })?,
            upper_factor: try_vec(Number([zero; M]), spec.n.saturating_mul(factor_width))?,
            eliminated: try_vec(EliminatedRow::beyond(zero, false), eliminated)?,
            serial_lu: serial_lu(spec, spec.n)?,
            needs_row_sums: false,
            shared: None,
        })
    }

    /// Solves one tile by the fast method, and gives what `finish` makes of its check. Meanwhile it fetches `ahead`.
    /// The compiler drops the work for whatever `finish` does not use.
    pub fn eliminate<S: RowCheck<V>, T>(
        &mut self,
        spec: &Spec,
        tile: usize,
        ahead: &mut Lookahead,
        finish: impl FnOnce(S) -> T,
    ) -> T {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        let (ratios, eliminated) = (&mut self.upper_factor[..], &mut self.eliminated[..]);
        if spec.ends == Ends::Periodic {
            vectorized!(zero, || solve_periodic(
                rows.reader(x.len()),
                eliminated,
                x,
                S::NEEDS_ROW_SUMS,
                ahead
            ));
            return vectorized!(zero, move || finish(S::of_tile(rows, x, wrapped(x))));
        }
        vectorized!(zero, move || finish(solve_open(rows.reader(x.len()), ratios, x, ahead)))
    }

    /// As `eliminate`, with row sums and the standard check.
    pub fn eliminate_and_check(
        &mut self,
        spec: &Spec,
        tile: usize,
        ahead: &mut Lookahead,
    ) -> StandardCheck<V> {
        self.eliminate::<StandardCheck<V>, _>(
            spec,
            tile,
            ahead,
            #[inline(always)]
            |check| check,
        )
    }

    /// As `eliminate_and_check`, with pivoting in every lane.
    pub fn pivot(&mut self, spec: &Spec, tile: usize, ahead: &mut Lookahead) -> StandardCheck<V> {
        let (zero, (rows, x)) = (self.tiles.zero, self.tiles.get(tile, spec.n));
        let (factor, n) = (&mut self.upper_factor[..], spec.n);
        vectorized!(zero, || match spec.ends {
            Ends::Periodic => Band::<PERIODIC_WIDTH> { n }.solve::<V, M, X, 3>(rows, factor, x, ahead),
            Ends::Open | Ends::Folded => {
                Band::<OPEN_WIDTH> { n }.solve::<V, M, X, 2>(rows, factor, x, ahead)
            }
        });
        check_pivoted_tile(rows, x, wrapped(x))
    }

    /// Gives a verdict to each lane that is `checked`.
    pub fn check_lanes(
        &mut self,
        spec: &Spec,
        tile: usize,
        (check, method): (&StandardCheck<V>, Method),
        verdicts: &mut [Verdict<V::Real>],
        checked: &dyn Fn(usize) -> bool,
    ) {
        let (as_given, (rows, x), mut full) =
            (RowCorrection::none(self.tiles.zero), self.tiles.get(tile, spec.n), None);
        for (lane, verdict) in verdicts.iter_mut().enumerate().filter(|&(lane, _)| checked(lane)) {
            let full = || full.get_or_insert_with(|| full_check(as_given, rows, x)).lane(lane);
            *verdict = check_residual(spec, method, &check.lane(lane), full, &|i| rows.row_of_lane(i, lane));
        }
    }

    /// Runs the fast method again if some verdict asks for it. The other lanes get the bits that they had.
    pub fn correct_rows(&mut self, spec: &Spec, tile: usize, verdicts: &mut [Verdict<V::Real>]) {
        let Some(correction) = RowCorrection::of(self.tiles.zero, verdicts) else { return };
        let (zero, (stored, x), idle) =
            (self.tiles.zero, self.tiles.get(tile, spec.n), &mut Lookahead::idle());
        let mut rows = stored;
        if verdicts.iter().any(Verdict::corrects_parts) {
            stored.diag[..spec.n].clone_into(&mut self.denoised);
            for lane in (0..verdicts.len()).filter(|&lane| verdicts[lane].corrects_parts()) {
                let row = |i| stored.row_of_lane(i, lane);
                Part::default().for_noisy_rows(0..spec.n, spec.n, &row, |i| {
                    self.denoised[i].set_lane(lane, denoised_diag(row(i)))
                });
            }
            rows.diag = &self.denoised;
        }
        let (ratios, eliminated, answer) = (&mut self.upper_factor[..], &mut self.eliminated[..], &mut *x);
        let row = correction.of_tile(rows, spec.n);
        vectorized!(zero, move || {
            if spec.ends == Ends::Periodic {
                return solve_periodic(row, eliminated, answer, true, idle);
            }
            solve_open::<StandardCheck<V>, V, M, X>(row, ratios, answer, idle);
        });
        let full = full_check(correction, rows, x);
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            if let Verdict::CorrectRows(repair) = *verdict {
                let beside = [x[spec.n.saturating_sub(2)].lane(lane), x[0].lane(lane)];
                *verdict =
                    repair.after_correction(spec, &full.lane(lane), &|i| stored.row_of_lane(i, lane), beside);
            }
        }
    }
}

fn full_check<V: Lanes, const M: usize, const X: usize>(
    correction: RowCorrection<V>,
    rows: Tile<V, M, X>,
    x: &[Number<V, X>],
) -> FullCheck<V> {
    vectorized!(x[0].re(), move || FullCheck::of(x, correction.of_tile(rows, x.len())))
}
