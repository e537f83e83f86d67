//! LU of a band matrix, as in LAPACK's gbtrf and gbtrs. Lanes go without pivoting.

use num_traits::Zero;

use super::check::WideCheck;
use super::shape::Shape;
use super::tile::Tile;
use crate::Result;
use crate::cpu::solve::check::Reduction;
use crate::cpu::solve::math::{Lanes, Number, vectorized};
use crate::error::{try_vec, try_with_capacity};

pub struct BandLu<V, const M: usize> {
    window: Vec<Number<V, M>>,
    pub factors: Factors<V, M>,
}

/// Each list is in the order of elimination. Without pivoting there is only `upper`, and each pivot is kept as its
/// reciprocal.
pub struct Factors<V, const M: usize> {
    /// Each equation, from its pivot on.
    upper: Vec<Number<V, M>>,
    multipliers: Vec<Number<V, M>>,
    /// How far below each row was the one that it traded places with.
    swaps: Vec<u8>,
}

/// Rows and columns count in the order of the band.
#[derive(Clone, Copy)]
struct Band {
    shape: Shape,
    /// The blocks right of the diagonal in the upper factor.
    fill: usize,
    /// The rows of blocks in the window, which are a power of two.
    ring: usize,
}

impl Band {
    #[inline(always)]
    fn new(shape: Shape, pivots: bool) -> Self {
        let half_width = shape.half_width();
        Self { shape, fill: half_width << usize::from(pivots), ring: (half_width + 1).next_power_of_two() }
    }

    #[inline(always)]
    fn width(self) -> usize {
        (self.shape.half_width() + 1 + self.fill) * self.shape.block
    }

    /// Where a row of blocks starts in the window.
    #[inline(always)]
    fn start(self, position: usize) -> usize {
        (position & (self.ring - 1)) * self.shape.block * self.width()
    }

    /// Where the entry of an equation in a column is in the window.
    #[inline(always)]
    fn place(self, [position, row]: [usize; 2], column: usize) -> usize {
        let block = self.shape.block;
        self.start(position) + row * self.width() + column + self.shape.half_width() * block
            - position * block
    }

    /// The entries of an equation from its pivot on.
    #[inline(always)]
    fn upper_len(self, row: usize) -> usize {
        (self.fill + 1) * self.shape.block - row
    }

    /// Those of all the equations in a row of blocks.
    #[inline(always)]
    fn upper_total(self) -> usize {
        (0..self.shape.block).map(|row| self.upper_len(row)).sum()
    }

    /// Visits the equations after one, for as long as they reach its column.
    #[inline(always)]
    fn for_each_below(self, [position, row]: [usize; 2], mut visit: impl FnMut([usize; 2])) {
        for later in row + 1..self.shape.block {
            visit([position, later]);
        }
        for step in 1..self.shape.half_width() + 1 {
            for later in 0..if position + step < self.shape.n { self.shape.block } else { 0 } {
                visit([position + step, later]);
            }
        }
    }

    #[inline(always)]
    fn unknown(self, [position, row]: [usize; 2]) -> usize {
        self.shape.row_at(position) * self.shape.block + row
    }
}

impl<V: Lanes, const M: usize> BandLu<V, M> {
    /// With room for either way, if it is for one lane.
    pub fn new(shape: Shape, zero: V) -> Result<Self> {
        let pivots = V::COUNT == 1;
        let band = Band::new(shape, pivots);
        let (entries, pivoted_rows) = (shape.block * band.width(), if pivots { shape.n } else { 0 });
        let numbers = |rows: usize, each| try_vec(Number([zero; M]), rows.saturating_mul(each));
        let factors = Factors {
            upper: numbers(shape.n, band.upper_total())?,
            multipliers: numbers(pivoted_rows, entries - band.upper_total())?,
            swaps: try_vec(0, pivoted_rows * shape.block)?,
        };
        Ok(Self { window: numbers(band.ring, entries)?, factors })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.window[..]) + self.factors.bytes()
    }

    /// The fast method. Unless it `checks`, what it gives back says nothing.
    pub fn solve_without_pivoting<const X: usize>(
        &mut self,
        tile: &mut Tile<V, M, X>,
        checks: bool,
    ) -> WideCheck<V> {
        tile.x.copy_from_slice(&tile.rhs);
        vectorized!(tile.zero, || tile.shape.specialised(
            #[inline(always)]
            |shape| {
                self.factor::<X, false>(shape, tile);
                self.factors.substitute_backwards::<X, false>(shape, &mut tile.x);
                if checks { WideCheck::of(tile, shape) } else { WideCheck::none(tile.zero) }
            }
        ))
    }

    /// With pivoting, it stops at a pivot that is zero and returns false. Without, it substitutes forwards in the tile's
    /// `x` as it goes, which spares the cache the multipliers. `shape` is the tile's.
    #[inline(always)]
    pub fn factor<const X: usize, const PIVOTS: bool>(
        &mut self,
        shape: Shape,
        tile: &mut Tile<V, M, X>,
    ) -> bool {
        let (band, Factors { upper, multipliers, swaps }) = (Band::new(shape, PIVOTS), &mut self.factors);
        let mut window = Window { band, entries: &mut self.window };
        let (mut upper, mut multipliers) = (&mut upper[..], multipliers.iter_mut());
        for entering in 0..shape.n + shape.half_width() {
            if entering < shape.n {
                window.enter::<X, PIVOTS>(entering, tile);
            }
            let Some(position) = entering.checked_sub(shape.half_width()) else { continue };
            for row in 0..shape.block {
                if PIVOTS {
                    let Some(swap) = window.choose_pivot([position, row]) else { return false };
                    swaps[position * shape.block + row] = swap;
                }
                let room = upper.split_off_mut(..band.upper_len(row)).expect("each equation has room");
                let (known, x) = (tile.x[band.unknown([position, row])], &mut tile.x[..]);
                window.eliminate::<PIVOTS>(
                    [position, row],
                    room,
                    #[inline(always)]
                    |other, multiplier| match PIVOTS {
                        true => *multipliers.next().expect("each multiplier has room") = multiplier,
                        false => x[band.unknown(other)] = x[band.unknown(other)] - known * multiplier,
                    },
                );
            }
        }
        true
    }
}

/// The few equations that are being eliminated, in a ring that stays in the nearest cache.
struct Window<'a, V, const M: usize> {
    band: Band,
    entries: &'a mut [Number<V, M>],
}

impl<V: Lanes, const M: usize> Window<'_, V, M> {
    /// Entries that meet in one place, as in a short periodic system, add up.
    #[inline(always)]
    fn enter<const X: usize, const PIVOTS: bool>(&mut self, position: usize, tile: &Tile<V, M, X>) {
        let (band, shape) = (self.band, self.band.shape);
        // Otherwise the entries fill the band, but for corners that reach no answer.
        let has_gaps = PIVOTS || shape.is_periodic;
        if has_gaps {
            self.entries[band.start(position)..][..shape.block * band.width()].fill(Number([tile.zero; M]));
        }
        for row in 0..shape.block {
            tile.for_each_entry(
                shape,
                [shape.row_at(position), row],
                #[inline(always)]
                |entry, neighbour, column| {
                    let place =
                        band.place([position, row], shape.position_of(neighbour) * shape.block + column);
                    self.entries[place] = if has_gaps { self.entries[place] + entry } else { entry };
                },
            );
        }
    }

    /// Gives how far below the pivot was, unless it is zero. Ties go to the earlier row.
    #[inline(always)]
    fn choose_pivot(&mut self, own @ [position, row]: [usize; 2]) -> Option<u8> {
        let (band, block) = (self.band, self.band.shape.block);
        let column = position * block + row;
        let size = |equation| self.entries[band.place(equation, column)].sum_of_parts().lane(0);
        let (mut best, mut largest) = (own, size(own));
        band.for_each_below(own, |other| {
            if size(other) > largest {
                (best, largest) = (other, size(other));
            }
        });
        let [one, other] = [own, best].map(|equation| band.place(equation, column));
        (0..band.upper_len(row)).for_each(|step| self.entries.swap(one + step, other + step));
        (!largest.is_zero()).then_some((best[0] * block + best[1] - column) as u8)
    }

    /// Moves an equation to `upper`, and takes it from those below. `record` gets each of those, with its multiplier.
    #[inline(always)]
    fn eliminate<const PIVOTS: bool>(
        &mut self,
        own @ [position, row]: [usize; 2],
        upper: &mut [Number<V, M>],
        mut record: impl FnMut([usize; 2], Number<V, M>),
    ) {
        let (band, column, len) = (self.band, position * self.band.shape.block + row, upper.len());
        let entries = &self.entries[band.place(own, column)..][..len];
        let pivot = if PIVOTS { entries[0] } else { entries[0].unit() / entries[0] };
        upper[0] = pivot;
        upper[1..].copy_from_slice(&entries[1..]);
        band.for_each_below(
            own,
            #[inline(always)]
            |other| {
                let entries = &mut self.entries[band.place(other, column)..][..len];
                let multiplier = if PIVOTS { entries[0].true_quotient(pivot) } else { entries[0] * pivot };
                for step in 1..len {
                    entries[step] = entries[step] - multiplier * upper[step];
                }
                record(other, multiplier);
            },
        );
    }
}

impl<V: Lanes, const M: usize> Factors<V, M> {
    pub fn try_clone(&self) -> Result<Self> {
        fn copy<T: Copy>(items: &[T]) -> Result<Vec<T>> {
            let mut copy = try_with_capacity(items.len())?;
            copy.extend(items);
            Ok(copy)
        }
        Ok(Self {
            upper: copy(&self.upper)?,
            multipliers: copy(&self.multipliers)?,
            swaps: copy(&self.swaps)?,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.upper[..]) + size_of_val(&self.multipliers[..]) + self.swaps.len()
    }

    /// Turns a right-hand side into the answer. The factors must be those of pivoting.
    #[inline(always)]
    pub fn substitute<const X: usize>(&self, shape: Shape, x: &mut [Number<V, X>]) {
        let (band, block, mut used) = (Band::new(shape, true), shape.block, 0);
        for position in 0..shape.n {
            for row in 0..block {
                let (own, column) = (band.unknown([position, row]), position * block + row);
                let other = column + usize::from(self.swaps[column]);
                x.swap(own, band.unknown([other / block, other % block]));
                let known = x[own];
                band.for_each_below(
                    [position, row],
                    #[inline(always)]
                    |other| {
                        let unknown = band.unknown(other);
                        x[unknown] = x[unknown] - known * self.multipliers[used];
                        used += 1;
                    },
                );
            }
        }
        self.substitute_backwards::<X, true>(shape, x);
    }

    /// `PIVOTS` is as it was in `factor`.
    #[inline(always)]
    fn substitute_backwards<const X: usize, const PIVOTS: bool>(&self, shape: Shape, x: &mut [Number<V, X>]) {
        let (band, block) = (Band::new(shape, PIVOTS), shape.block);
        let mut upper = &self.upper[..shape.n * band.upper_total()];
        for position in (0..shape.n).rev() {
            for row in (0..block).rev() {
                let entries;
                (upper, entries) = upper.split_at(upper.len() - band.upper_len(row));
                let own = band.unknown([position, row]);
                let mut remainder = x[own];
                for step in (0..band.fill + 1).filter(|step| position + step < shape.n) {
                    let known = &x[band.unknown([position + step, 0])..][..block];
                    for column in if step == 0 { row + 1 } else { 0 }..block {
                        remainder = remainder - known[column] * entries[step * block + column - row];
                    }
                }
                x[own] = if PIVOTS { remainder.true_quotient(entries[0]) } else { remainder * entries[0] };
            }
        }
    }
}
