//! Rows that are made from more than three diagonals and a right-hand side. Tiles hold such systems whole.
//!
//! The operands are loaded as they are stored, and then one pass turns them into equations. Mirrors
//! kernels/solve/common/row.cuh.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::Tiles;
use crate::Operand::{Conductance, Diag, Lower, Mass, Rhs, Shift, Source, Upper, Weight};
use crate::cpu::solve::math::{Lanes, MOST_LANES, Number, QUAD, Real, Row, vectorized};
use crate::cpu::solve::memory::pass_stencil;
use crate::cpu::solve::memory::transfer::Transfer;
use crate::cpu::solve::memory::{Entries, Form, Region};
use crate::cpu::solve::schedule::{Call, Panel};
use crate::problem::{Ends, Spec};
use crate::{Boundary, Operand, Result};

impl<V: Lanes, const M: usize, const X: usize> Tiles<V, M, X> {
    pub fn composed(spec: &Spec, tiles: usize, zero: V) -> Result<Self> {
        let tiles = Self::with_arrays(tiles, spec.n.saturating_add(1), [4, 2], zero)?;
        Ok(Self { has_sums: spec.form.has(Conductance), ..tiles })
    }

    /// Makes the rows of every system of a region. Any source stays where the answer will go.
    pub fn load_composed(&mut self, region: &Region) {
        let (call, n, tiles) = (region.panel.call(), region.rows.len(), region.lanes.div_ceil(V::COUNT));
        if self.has_sums {
            (0..tiles).for_each(|tile| self.clear(tile, &[Diag], n));
        }
        self.load_operands(call.spec, tiles, n, |tiles, operand| tiles.copy_in(region, operand));
        for tile in 0..tiles {
            if self.has_sums {
                (0..V::COUNT).for_each(|lane| self.close_faces(call.spec, tile, lane, n));
            }
            self.compose(call, tile, n);
        }
    }

    /// The same for the first tile, from a range of each of a panel's systems. Each starts in row 0, and rows of the identity
    /// follow it, up to the `longest`.
    pub fn load_ranges(&mut self, panel: &Panel, ranges: &[Range<usize>], longest: usize) {
        let spec = panel.spec();
        self.clear(0, &[Lower, Diag, Upper, Rhs], longest + 1);
        if spec.form.is_step {
            self.clear(0, &[Mass, Source], longest + 1);
        }
        self.load_operands(spec, 1, longest, |tiles, operand| {
            if matches!(operand, Lower | Upper | Conductance) && spec.is_shifted() {
                tiles.clear(0, &[operand], longest);
            }
            tiles.copy_ranges::<false>(panel, ranges, operand);
        });
        let ones = self.start_of(if spec.form.is_step { Mass } else { Diag });
        for lane in 0..V::COUNT {
            let len = ranges.get(lane).map_or(0, Range::len);
            if self.has_sums && len > 0 {
                self.close_faces(spec, 0, lane, len);
            }
            self.matrices[ones..][len..longest]
                .iter_mut()
                .for_each(|entry| entry.0[0].set_lane(lane, V::Real::of(1.0)));
        }
        self.compose(panel.call(), 0, longest);
    }

    /// Copies an operand of each system's range into its lane of the first tile, or if it `STORES` out of it.
    pub fn copy_ranges<const STORES: bool>(
        &mut self,
        panel: &Panel,
        ranges: &[Range<usize>],
        operand: Operand,
    ) {
        assert!(ranges.len() <= panel.systems().min(V::COUNT) && (!STORES || operand == Operand::Solution));
        let rows_of = |len: usize| match operand {
            _ if len == 0 => 0..0,
            Lower => 1..len,
            Upper => 0..len - 1,
            Conductance => 0..len + 1,
            _ => 0..len,
        };
        let (entries, stride) = (Entries::of(panel, operand), panel.spec().batch_axes[0].strides[operand]);
        let (region, zero) = (Region::new(panel, 0..0, 1), self.zero);
        let longest = rows_of(ranges.iter().map(Range::len).max().unwrap_or(0)).end;
        let whole = Transfer {
            system_stride: stride,
            ..self.transfer_from(&region, operand, &entries, entries.strided(0), 0..longest)
        };
        let transfer = |lane: usize, systems: usize, rows: Range<usize>| {
            whole.part(lane..lane + systems, ranges[lane].start, rows)
        };
        let own = |lane: usize| rows_of(ranges[lane].len());
        let (is_full, first) = (V::COUNT > 1 && ranges.len() == V::COUNT, usize::from(operand == Lower));
        let is_by_quads = is_full && whole.has_quads();
        // Otherwise, ranges that start together have some rows in common, which go in whole vectors.
        let together =
            ranges.iter().map(|range| if range.start == ranges[0].start { range.len() } else { 0 });
        let common = rows_of(together.min().filter(|_| ranges.len() == V::COUNT).unwrap_or(0));
        // SAFETY: the systems are part of a panel, and a call's ranges have been checked against its arrays.
        unsafe {
            if is_by_quads {
                let lanes: ArrayVec<_, MOST_LANES> =
                    (0..V::COUNT).map(|lane| transfer(lane, 1, first..own(lane).end)).collect();
                Transfer::by_quads::<V, STORES>(&lanes, zero);
            } else if !common.is_empty() {
                transfer(0, V::COUNT, common.clone()).run::<V, STORES>(zero);
            }
            for (lane, own) in (0..ranges.len()).map(|lane| (lane, own(lane))) {
                // The next tile's ranges are likely to be much the same.
                if stride != 0 {
                    transfer(lane, 1, own.clone()).prefetch_along_rows(V::COUNT);
                }
                let done = if is_by_quads { own.end - own.len() % QUAD } else { own.start.max(common.end) };
                if own.end > done {
                    transfer(lane, 1, done..own.end).by_elements::<STORES>();
                }
            }
        }
    }

    fn load_operands(
        &mut self,
        spec: &Spec,
        tiles: usize,
        len: usize,
        mut copy: impl FnMut(&mut Self, Operand),
    ) {
        let present =
            |operands: &'static [Operand]| operands.iter().copied().filter(|&operand| spec.form.has(operand));
        present(&[Diag, Shift, Weight]).for_each(|operand| copy(self, operand));
        if spec.is_shifted() {
            self.add_shifts(tiles, len, spec.form.has(Weight));
        }
        present(&[Lower, Upper, Conductance, Mass, Rhs, Source]).for_each(|operand| copy(self, operand));
    }

    fn clear(&mut self, tile: usize, operands: &[Operand], len: usize) {
        for &operand in operands {
            let (start, pitch) = (self.start_of(operand), self.pitch);
            match operand.is_of_matrix() {
                true => self.matrices[tile * self.matrix_step * pitch + start..][..len]
                    .fill(Number([self.zero; M])),
                false => {
                    self.sides[tile * self.side_step * pitch + start..][..len].fill(Number([self.zero; X]))
                }
            }
        }
    }

    /// Leaves one lane only the faces between its rows. Those to a wall join the row sums, in the diagonal's place.
    fn close_faces(&mut self, spec: &Spec, tile: usize, lane: usize, len: usize) {
        let (faces, sums) = self.matrices[tile * self.matrix_step * self.pitch..].split_at_mut(self.pitch);
        if spec.ends != Ends::Open {
            let first = faces[0].lane(lane);
            return faces[len].set_lane(lane, first);
        }
        for (boundary, (face, row)) in spec.form.boundaries.into_iter().zip([(0, 0), (len, len - 1)]) {
            if boundary == Boundary::Fixed {
                let sum = sums[row].lane(lane) + faces[face].lane(lane);
                sums[row].set_lane(lane, sum);
            }
            faces[face].set_lane(lane, Number::all(V::Real::of(0.0)));
        }
    }

    fn compose(&mut self, call: &Call, tile: usize, len: usize) {
        let (spec, pitch, zero, has_sums) = (call.spec, self.pitch, self.zero, self.has_sums);
        let mut arrays = self.matrices[tile * self.matrix_step * pitch..].chunks_exact_mut(pitch);
        let [lower, diag, upper, masses] =
            std::array::from_fn(|_| arrays.next().expect("the tiles are composed"));
        let (sources, rhs) = self.sides[tile * self.side_step * pitch..].split_at_mut(pitch);
        let (lower, diag, upper, masses) =
            (&mut lower[..=len], &mut diag[..len], &mut upper[..len], &mut masses[..len]);
        let (sources, rhs) = (&mut sources[..len], &mut rhs[..len]);
        if let Some(stencil) = &spec.form.stencil {
            sources.copy_from_slice(rhs);
            vectorized!(zero, || pass_stencil(stencil, sources, rhs));
        }
        let (form, is_step, has_mass, has_source) =
            (Form::of(spec), spec.form.is_step, spec.form.has(Mass), spec.form.has(Source));
        if !has_sums && !is_step && form == Form::AsStored {
            return;
        }
        let [alpha, beta] = call.scalars::<V::Real, M>();
        vectorized!(zero, move || {
            let (alpha, beta, nought) = (alpha.splat(zero), beta.splat(zero), Number([zero; M]));
            let (mut before, beyond) = if spec.ends == Ends::Open {
                (rhs[0].zeroed(), rhs[0].zeroed())
            } else {
                (rhs[len - 1], rhs[0])
            };
            for i in 0..len {
                let mut row = match has_sums {
                    true => Row::of_sum(nought - lower[i], diag[i], nought - lower[i + 1], rhs[i]),
                    false => Row::new(lower[i], diag[i], upper[i], rhs[i]),
                };
                if is_step {
                    let (mass, after) = (
                        if has_mass { masses[i] } else { nought.unit() },
                        *rhs.get(i + 1).unwrap_or(&beyond),
                    );
                    let side = stepped(row, mass, beta).times([before, row.rhs, after]);
                    before = row.rhs;
                    row = Row {
                        rhs: if has_source { side + sources[i] } else { side },
                        ..stepped(row, mass, alpha)
                    };
                }
                let row = form.fold(i, row);
                (lower[i], diag[i], upper[i], rhs[i]) = (row.lower, row.diag, row.upper, row.rhs);
                if let Some(sum) = row.exact_sum {
                    masses[i] = sum;
                }
            }
        });
    }
}

/// From a row of `A`, that of `M + scalar A`.
#[inline(always)]
fn stepped<V: Lanes, const M: usize, const X: usize>(
    row: Row<V, M, X>,
    mass: Number<V, M>,
    scalar: Number<V, M>,
) -> Row<V, M, X> {
    let (lower, upper) = (row.lower * scalar, row.upper * scalar);
    match row.exact_sum {
        Some(sum) => Row::of_sum(lower, mass + sum * scalar, upper, row.rhs),
        None => Row::new(lower, mass + row.diag * scalar, upper, row.rhs),
    }
}
