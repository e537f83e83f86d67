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
    /// A row for each equation. Multipliers replace the entries that they eliminate. Without pivoting, each pivot is
    /// kept as its reciprocal.
    entries: Vec<Number<V, M>>,
    /// How far below each row was the one that it traded places with.
    swaps: Vec<u8>,
}

/// Rows and columns count in the order of the band.
#[derive(Clone, Copy)]
struct Band {
    shape: Shape,
    /// The blocks right of the diagonal in the upper factor.
    fill: usize,
}

impl Band {
    #[inline(always)]
    fn new(shape: Shape, pivots: bool) -> Self {
        Self { shape, fill: shape.half_width() << usize::from(pivots) }
    }

    #[inline(always)]
    fn width(self) -> usize {
        (self.shape.half_width() + 1 + self.fill) * self.shape.block
    }

    /// Where the entry of an equation in a column is kept.
    #[inline(always)]
    fn place(self, [position, row]: [usize; 2], column: usize) -> usize {
        let block = self.shape.block;
        (position * block + row) * self.width() + column + self.shape.half_width() * block - position * block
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
        let (unknowns, pivots) = (shape.unknowns(), V::COUNT == 1);
        let entries = try_vec(Number([zero; M]), unknowns.saturating_mul(Band::new(shape, pivots).width()))?;
        Ok(Self { entries, swaps: try_vec(0, if pivots { unknowns } else { 0 })? })
    }

    pub fn try_clone(&self) -> Result<Self> {
        let mut copy = Self {
            entries: try_with_capacity(self.entries.len())?,
            swaps: try_with_capacity(self.swaps.len())?,
        };
        copy.entries.extend(&self.entries);
        copy.swaps.extend(&self.swaps);
        Ok(copy)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..]) + self.swaps.len()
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
                self.substitute::<X, false>(shape, &mut tile.x);
                if checks { WideCheck::of(tile, shape) } else { WideCheck::none(tile.zero) }
            }
        ))
    }

    /// With pivoting, it stops at a pivot that is zero and returns false. `shape` is the tile's.
    #[inline(always)]
    pub fn factor<const X: usize, const PIVOTS: bool>(&mut self, shape: Shape, tile: &Tile<V, M, X>) -> bool {
        let band = Band::new(shape, PIVOTS);
        // Rows enter just before they are needed, while the cache has those that they meet.
        for entering in 0..shape.n + shape.half_width() {
            if entering < shape.n {
                self.enter(band, entering, tile);
            }
            let Some(position) = entering.checked_sub(shape.half_width()) else { continue };
            for row in 0..shape.block {
                if PIVOTS && !self.choose_pivot(band, [position, row]) {
                    return false;
                }
                self.eliminate::<PIVOTS>(band, [position, row]);
            }
        }
        true
    }

    /// Entries that meet in one place, as in a short periodic system, add up.
    #[inline(always)]
    fn enter<const X: usize>(&mut self, band: Band, position: usize, tile: &Tile<V, M, X>) {
        let (shape, len) = (band.shape, band.width() * band.shape.block);
        self.entries[position * len..][..len].fill(Number([tile.zero; M]));
        for row in 0..shape.block {
            tile.for_each_entry(
                shape,
                [shape.row_at(position), row],
                #[inline(always)]
                |entry, neighbour, column| {
                    let place =
                        band.place([position, row], shape.position_of(neighbour) * shape.block + column);
                    self.entries[place] = self.entries[place] + entry;
                },
            );
        }
    }

    /// Ties go to the earlier row.
    #[inline(always)]
    fn choose_pivot(&mut self, band: Band, own @ [position, row]: [usize; 2]) -> bool {
        let (block, column) = (band.shape.block, position * band.shape.block + row);
        let size = |equation| self.entries[band.place(equation, column)].sum_of_parts().lane(0);
        let (mut best, mut largest) = (own, size(own));
        band.for_each_below(own, |other| {
            if size(other) > largest {
                (best, largest) = (other, size(other));
            }
        });
        self.swaps[column] = (best[0] * block + best[1] - column) as u8;
        let [one, other] = [own, best].map(|equation| band.place(equation, column));
        (0..(band.fill + 1) * block - row).for_each(|step| self.entries.swap(one + step, other + step));
        !largest.is_zero()
    }

    #[inline(always)]
    fn eliminate<const PIVOTS: bool>(&mut self, band: Band, own @ [position, row]: [usize; 2]) {
        let (column, len) = (position * band.shape.block + row, (band.fill + 1) * band.shape.block - row);
        let start = band.place(own, column);
        let (above, below) = self.entries.split_at_mut(start + len);
        let (pivot, upper) = above[start..].split_first_mut().expect("a row has its pivot");
        if !PIVOTS {
            *pivot = pivot.unit() / *pivot;
        }
        band.for_each_below(
            own,
            #[inline(always)]
            |other| {
                let entries = &mut below[band.place(other, column) - (start + len)..][..len];
                let factor = if PIVOTS { entries[0].true_quotient(*pivot) } else { entries[0] * *pivot };
                entries[0] = factor;
                for step in 1..len {
                    entries[step] = entries[step] - factor * upper[step - 1];
                }
            },
        );
    }

    /// Turns a right-hand side into the answer. `PIVOTS` is as it was in `factor`.
    #[inline(always)]
    pub fn substitute<const X: usize, const PIVOTS: bool>(&self, shape: Shape, x: &mut [Number<V, X>]) {
        let (band, block) = (Band::new(shape, PIVOTS), shape.block);
        for position in 0..shape.n {
            for row in 0..block {
                let (own, column) = (band.unknown([position, row]), position * block + row);
                if PIVOTS {
                    let other = column + usize::from(self.swaps[column]);
                    x.swap(own, band.unknown([other / block, other % block]));
                }
                let known = x[own];
                band.for_each_below(
                    [position, row],
                    #[inline(always)]
                    |other| {
                        let unknown = band.unknown(other);
                        x[unknown] = x[unknown] - known * self.entries[band.place(other, column)];
                    },
                );
            }
        }
        for position in (0..shape.n).rev() {
            for row in (0..block).rev() {
                let own = band.unknown([position, row]);
                let (mut remainder, entries) =
                    (x[own], &self.entries[band.place([position, row], position * block)..]);
                for step in (0..band.fill + 1).filter(|step| position + step < shape.n) {
                    let known = &x[band.unknown([position + step, 0])..][..block];
                    for column in if step == 0 { row + 1 } else { 0 }..block {
                        remainder = remainder - known[column] * entries[step * block + column];
                    }
                }
                x[own] =
                    if PIVOTS { remainder.true_quotient(entries[row]) } else { remainder * entries[row] };
            }
        }
    }
}
