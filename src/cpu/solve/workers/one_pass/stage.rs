//! One interval of a panel, on its way from the caller's arrays to its answers.

use std::ops::Range;

use super::seams::Seams;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::QuickCheck;
use crate::cpu::solve::math::{Lanes, Number, vectorized};
use crate::cpu::solve::memory::Tiles;
use crate::cpu::solve::methods::{
    EliminatedRow, SHARED_TILES, SharedMatrix, eliminate_open, substitute_open,
};
use crate::cpu::solve::schedule::Panel;
use crate::cpu::solve::workers::long::interval::Interval;
use crate::error::try_vec;
use crate::{Operand, Result};

/// What every interval of a panel is solved with.
#[derive(Clone, Copy)]
pub struct Job<'a, V: Lanes, const M: usize> {
    pub panel: &'a Panel<'a>,
    pub intervals: &'a [Interval],
    pub shared: Option<&'a SharedMatrix<V::Real, M>>,
    /// The rows over which a guess is expected to be forgotten.
    pub reach: usize,
}

impl<V: Lanes, const M: usize> Job<'_, V, M> {
    pub fn tiles(&self) -> usize {
        self.panel.systems().div_ceil(V::COUNT)
    }

    /// The systems in a tile.
    pub fn lanes(&self, tile: usize) -> usize {
        V::COUNT.min(self.panel.systems() - tile * V::COUNT)
    }
}

pub struct Stage<V: Lanes, const M: usize, const X: usize> {
    tiles: Tiles<V, M, X>,
    /// As many for each tile, unless the matrix is shared.
    ratios: Vec<Number<V, M>>,
    rows: usize,
    /// The eliminated row above each partition, where the lanes are partitions.
    starts: EliminatedRow<V, M, X>,
    pub seams: Vec<Seams<V, M, X>>,
}

impl<V: Lanes, const M: usize, const X: usize> Stage<V, M, X> {
    pub fn new(tiles: usize, rows: usize, is_shared: bool, zero: V) -> Result<Self> {
        let tiles = if is_shared { tiles.next_multiple_of(SHARED_TILES) } else { tiles };
        Ok(Self {
            tiles: Tiles::apart(tiles, rows, !is_shared, zero)?,
            ratios: try_vec(Number([zero; M]), if is_shared { 0 } else { tiles * rows })?,
            rows,
            starts: EliminatedRow::beyond(zero, false),
            seams: try_vec(Seams::new(zero), tiles)?,
        })
    }

    pub fn bytes(&self) -> usize {
        self.tiles.bytes() + size_of_val(&self.ratios[..]) + size_of_val(&self.seams[..])
    }

    /// Loads an interval and eliminates it, from the `above` of each tile to its `bottom`. It says whether every guess
    /// was right.
    pub fn go_down(&mut self, job: &Job<V, M>, interval: Interval, ahead: &mut Lookahead) -> bool {
        let operands = if job.shared.is_some() { &[Operand::Rhs] } else { Operand::INPUTS };
        self.tiles.load(&interval.region(job.panel), operands);
        if let Some(matrix) = job.shared {
            self.eliminate_sides(matrix, job.tiles(), interval, ahead);
        } else if interval.is_partitioned {
            let (above, rows) = (self.seams[0].above, interval.rows);
            let guess = EliminatedRow::beyond(self.tiles.zero, false);
            let ends = self.eliminate(0, rows.saturating_sub(job.reach)..rows, guess, ahead);
            let mut sweeps = 0;
            (self.starts, self.seams[0].bottom) =
                interval.propagate(interval.hand_on(above, ends, false), false, &mut |starts| {
                    sweeps += 1;
                    self.eliminate(0, 0..rows, starts, ahead)
                });
            return sweeps == 1;
        } else {
            for tile in 0..job.tiles() {
                self.seams[tile].bottom =
                    self.eliminate(tile, 0..interval.rows, self.seams[tile].above, ahead);
            }
        }
        true
    }

    /// The first unknown of each lane of an eliminated tile, if those beyond its first few rows were zero.
    pub fn guess_top(&mut self, job: &Job<V, M>, interval: Interval, tile: usize) -> Number<V, X> {
        let (zero, bottom, len) = (self.tiles.zero, self.seams[tile].bottom.y, interval.rows);
        let [(_, y)] = self.tiles.sides(tile, len);
        let (reach, ratios) = (job.reach.min(len), self.ratios.get(tile * self.rows..).unwrap_or_default());
        vectorized!(zero, move || {
            let mut x = y.get(reach).copied().unwrap_or(bottom);
            for i in (1..reach).rev() {
                x = y[i]
                    - x * match job.shared {
                        Some(matrix) => matrix.ratio_above(interval.first_row + i).splat(zero),
                        None => ratios[i],
                    };
            }
            x
        })
    }

    /// Substitutes and checks an eliminated interval, from the `below` of each tile to its `top`. It says whether every
    /// guess was right.
    pub fn go_up(&mut self, job: &Job<V, M>, interval: Interval, ahead: &mut Lookahead) -> bool {
        if !interval.is_partitioned {
            vectorized!(self.tiles.zero, || {
                for tile in 0..job.tiles() {
                    let Seams { bottom, below, .. } = self.seams[tile];
                    self.seams[tile].top = self.substitute(job, interval, tile, bottom, below, ahead);
                }
            });
            return true;
        }
        let (zero, tops, mut sweeps) = (self.tiles.zero, self.guess_top(job, interval, 0), 0);
        // Each partition ends where the next was found to start.
        let bottoms = interval.hand_on(self.seams[0].bottom, self.starts, true);
        let belows = interval.hand_on([self.seams[0].below], [tops], true);
        (_, [self.seams[0].top]) = interval.propagate(belows, true, &mut |[below]| {
            sweeps += 1;
            if sweeps > 1 {
                self.eliminate(0, 0..interval.rows, self.starts, ahead);
            }
            [vectorized!(zero, || self.substitute(job, interval, 0, bottoms, below, ahead))]
        });
        sweeps == 1
    }

    pub fn store(&mut self, job: &Job<V, M>, interval: Interval) {
        self.tiles.store(&interval.region(job.panel));
    }

    fn eliminate(
        &mut self,
        tile: usize,
        rows: Range<usize>,
        above: EliminatedRow<V, M, X>,
        ahead: &mut Lookahead,
    ) -> EliminatedRow<V, M, X> {
        let (zero, (equations, x)) = (self.tiles.zero, self.tiles.get(tile, rows.end));
        let (x, ratios) = (&mut x[rows.start..], &mut self.ratios[tile * self.rows..]);
        let check = &mut self.seams[tile].check;
        vectorized!(zero, move || {
            let row = equations.after(rows.start).reader(x.len());
            let (last, dominance) = eliminate_open::<QuickCheck<V>, V, M, X>(row, ratios, x, above, ahead);
            check.dominance = dominance;
            last
        })
    }

    fn eliminate_sides(
        &mut self,
        matrix: &SharedMatrix<V::Real, M>,
        tiles: usize,
        interval: Interval,
        ahead: &mut Lookahead,
    ) {
        let (zero, rows) = (self.tiles.zero, interval.first_row..interval.first_row + interval.rows);
        vectorized!(zero, move || {
            let ratio = matrix.ratio_above(rows.end).splat(zero);
            for first in (0..tiles).step_by(SHARED_TILES) {
                let seams = &mut self.seams[first..first + SHARED_TILES];
                let mut y: [_; SHARED_TILES] = std::array::from_fn(|tile| seams[tile].above.y);
                let found =
                    matrix.eliminate_sides(rows.clone(), self.tiles.sides(first, rows.len()), &mut y, ahead);
                for (tile, seams) in seams.iter_mut().enumerate() {
                    (seams.bottom.ratio, seams.bottom.y, seams.check.dominance) =
                        (ratio, y[tile], found[tile]);
                }
            }
        });
    }

    #[inline(always)]
    fn substitute(
        &mut self,
        job: &Job<V, M>,
        interval: Interval,
        tile: usize,
        bottom: EliminatedRow<V, M, X>,
        below: Number<V, X>,
        ahead: &mut Lookahead,
    ) -> Number<V, X> {
        let is_last = interval.first_row + interval.rows == job.panel.spec().n;
        let last = [if is_last { bottom.y } else { bottom.y - below * bottom.ratio }, below];
        self.seams[tile].check.norms = if let Some(matrix) = job.shared {
            let [sides] = self.tiles.sides(tile, interval.rows);
            matrix.substitute(interval.first_row, sides, last, ahead)
        } else {
            let (equations, x) = self.tiles.get(tile, interval.rows);
            let ratios = &self.ratios[tile * self.rows..][..x.len()];
            substitute_open::<QuickCheck<V>, V, M, X>(
                equations.reader(x.len()),
                #[inline(always)]
                |i| ratios[i],
                x,
                last,
                ahead,
            )
        };
        let [(_, x)] = self.tiles.sides(tile, 1);
        x[0]
    }
}
