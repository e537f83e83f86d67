//! A worker's part in making stored factors and in using them.

use num_traits::{Float, One};

use super::tile::WholeWorker;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{Method, Repair, Verdict, check_pivoted_tile, wrapped};
use crate::cpu::solve::math::{Lanes, MOST_LANES, Number, vectorized};
use crate::cpu::solve::memory::Region;
use crate::cpu::solve::methods::{Kept, Slot, TileSlots, factor_matrix, is_finite, substitute_alone};
use crate::cpu::solve::schedule::Panel;
use crate::problem::Spec;
use crate::{Accuracy, Operand, Result, Status};

impl<V: Lanes, const M: usize, const X: usize> WholeWorker<V, M, X> {
    /// Factors those of a panel's matrices that need it, and says how many bytes that took.
    pub fn factor_panel(&mut self, panel: &Panel, slots: &[Slot]) -> Result<usize> {
        let (spec, mut bytes) = (panel.spec(), 0);
        self.tiles.load(&Region::whole(panel), Operand::MATRIX);
        for (tile, first) in (0..panel.systems()).step_by(V::COUNT).enumerate() {
            self.make_up_rhs(tile, spec.n);
            let verdicts = &mut [Verdict::Pivot(Repair::plain(true)); MOST_LANES]
                [..V::COUNT.min(panel.systems() - first)];
            if spec.accuracy == Accuracy::Verified {
                let check = self.eliminate_and_check(spec, tile, &mut Lookahead::idle());
                self.check_lanes(spec, tile, (&check, Method::Fast), verdicts, &|_| true);
            }
            for (lane, &verdict) in verdicts.iter().enumerate() {
                let (rows, _) = self.tiles.get(tile, spec.n);
                let row = |i| rows.row_of_lane(i, lane);
                let status = match verdict {
                    Verdict::Unsolved(status) => status,
                    Verdict::CorrectRows(repair) | Verdict::Pivot(repair) if repair.pins => Status::Singular,
                    Verdict::CorrectRows(repair) if repair.has_floating_part(spec.n, &row) => {
                        Status::Singular
                    }
                    Verdict::Pivot(repair) if !repair.is_diffusion => {
                        let (status, lu) = factor_matrix(spec, &row, self.serial_lu.unknowns())?;
                        bytes += lu.as_ref().map_or(0, |lu| lu.bytes());
                        slots[panel.status_index(first + lane)].get_or_init(|| match lu {
                            Some(lu) => Kept::Factors(Box::new(lu)),
                            None if status == Status::Solved => Kept::Nothing,
                            None => Kept::Fault,
                        });
                        status
                    }
                    _ => Status::Solved,
                };
                panel.set_status(first + lane, status);
            }
        }
        Ok(bytes)
    }

    /// Each row's weight, with a sign that has no pattern.
    fn make_up_rhs(&mut self, tile: usize, n: usize) {
        let (zero, mut state) = (self.tiles.zero, 1u32);
        self.tiles.rewrite(
            tile,
            n,
            #[inline(always)]
            move |_, mut row| {
                state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                let sign = if state >> 31 == 1 { -V::Real::one() } else { V::Real::one() };
                row.rhs = Number([zero; X]);
                row.rhs.0[0] = row.weight().smaller(zero.splat(V::Real::max_value())) * zero.splat(sign);
                row
            },
        );
    }

    /// Solves the lanes that need pivoting by their factors, and gives them their verdicts.
    pub fn substitute(
        &mut self,
        spec: &Spec,
        tile: usize,
        slots: TileSlots,
        verdicts: &mut [Verdict<V::Real>],
    ) {
        let ((rows, x), lu) = (self.tiles.get(tile, spec.n), |lane| slots.lu::<V::Real, M>(lane));
        if let Some(shared) = lu(0).filter(|_| slots.stride == 0) {
            vectorized!(x[0].re(), || {
                for (i, x) in x.iter_mut().enumerate() {
                    *x = rows.row(i).rhs;
                }
                shared.substitute(x);
            });
        } else {
            let alone = self.serial_lu.unknowns();
            for (lane, lu) in (0..verdicts.len()).filter_map(|lane| Some((lane, lu(lane)?))) {
                substitute_alone(lu, &|i| rows.row_of_lane(i, lane), alone);
                x.iter_mut().zip(&*alone).for_each(|(x, value)| x.set_lane(lane, *value));
            }
        }

        // These are the terms on which `SerialLu` keeps each of its two answers.
        let check = check_pivoted_tile(rows, x, wrapped(x));
        let has_plain_factors = |lane| lu(lane).is_some_and(|lu| !lu.is_equilibrated());
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            let own = check.lane::<V::Real>(lane);
            let is_finite_input =
                || own.traits.inputs.is_finite() || (0..spec.n).all(|i| is_finite(rows.row_of_lane(i, lane)));
            *verdict = match slots.get(lane) {
                None => continue,
                Some(Kept::Factors(_))
                    if own.norms.residuals.is_finite() && own.norms.largest_x.is_finite() =>
                {
                    Verdict::Solved(own.norms.largest_x)
                }
                Some(_) if !is_finite_input() => Verdict::Unsolved(Status::NonFinite),
                Some(Kept::Fault) => Verdict::Unsolved(Status::Singular),
                Some(_) => Verdict::Pivot(Repair::plain(own.traits.is_cut(spec))),
            };
        }
        self.check_lanes(spec, tile, (&check, Method::Pivoting), verdicts, &has_plain_factors);
    }
}
