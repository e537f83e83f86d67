//! One wide system alone: pivoting, on plain and then on equilibrated rows, and stored factors.

use arrayvec::ArrayVec;

use super::check::{Equation, WideCheck};
use super::lu::{BandLu, Factors};
use super::shape::Shape;
use super::tile::Tile;
use crate::cpu::solve::math::{Number, Real};
use crate::cpu::solve::methods::{DroppedRow, Kept, powers_to_unit};
use crate::cpu::solve::schedule::Panel;
use crate::problem::{LARGEST_BLOCK, Spec};
use crate::{Accuracy, Result, Status};

pub struct Single<R, const M: usize, const X: usize> {
    pub tile: Tile<R, M, X>,
    lu: BandLu<R, M>,
}

/// Puts the rows of a system in the tile.
type Load<'a, R, const M: usize, const X: usize> = &'a dyn Fn(&mut Tile<R, M, X>);

impl<R: Real, const M: usize, const X: usize> Single<R, M, X> {
    pub fn new(spec: &Spec) -> Result<Self> {
        Ok(Self { tile: Tile::new(spec, R::zero())?, lu: BandLu::new(Shape::of(spec), R::zero())? })
    }

    pub fn bytes(&self) -> usize {
        self.tile.bytes() + self.lu.bytes()
    }

    /// The fast method, on the system that is loaded. It gives the largest part of an answer that stands.
    pub fn solve_fast(&mut self, spec: &Spec) -> Option<R> {
        let check = self.lu.solve_without_pivoting(&mut self.tile, spec.accuracy != Accuracy::Unchecked);
        check.is_accepted::<X>(spec, self.tile.shape).then_some(check.largest_x)
    }

    /// Leaves the answer of a panel's only system in the tile and gives its largest part, or says why it has none.
    pub fn pivot(&mut self, panel: &Panel) -> Result<R, Status> {
        self.pivot_loading(panel.spec(), &|tile| tile.load(panel))
    }

    /// As `pivot`, if the factors give an answer that passes.
    pub fn substitute(&mut self, panel: &Panel, factors: &Factors<R, M>) -> Option<R> {
        self.tile.load(panel);
        let check = substitute(factors, &mut self.tile);
        check.is_stable::<X>(self.tile.shape).then_some(check.largest_x)
    }

    /// The status of a panel's only matrix. If it needs pivoting, also what to keep of it and the bytes of that.
    pub fn factor(&mut self, panel: &Panel) -> Result<(Status, Option<(Kept, usize)>)> {
        let (spec, load) = (panel.spec(), |tile: &mut _| load_with_made_up_rhs(tile, panel));
        load(&mut self.tile);
        if spec.accuracy == Accuracy::Verified && self.solve_fast(spec).is_some() {
            return Ok((Status::Solved, None));
        }
        let status = if !self.input_is_finite() {
            Status::NonFinite
        } else if self.floats(spec) {
            Status::Singular
        } else if self.attempt().is_some_and(|check| check.is_stable::<X>(self.tile.shape)) {
            let factors = self.lu.factors.try_clone()?;
            let bytes = factors.bytes();
            return Ok((Status::Solved, Some((Kept::Factors(Box::new(factors)), bytes))));
        } else if self.solve(&load).is_err_and(|status| status == Status::Singular) {
            Status::Singular
        } else {
            Status::Solved
        };
        Ok((status, Some((Kept::Nothing, 0))))
    }

    fn pivot_loading(&mut self, spec: &Spec, load: Load<R, M, X>) -> Result<R, Status> {
        load(&mut self.tile);
        if !self.input_is_finite() {
            return Err(Status::NonFinite);
        } else if !self.floats(spec) {
            return self.solve(load).map(|check| check.largest_x);
        }
        let shape = self.tile.shape;
        let (last, rhs) = ([shape.n - 1, shape.block - 1], &self.tile.rhs[..shape.unknowns()]);
        let (sources, load_of_last) =
            (rhs.iter().fold(R::zero(), |sum, rhs| sum + rhs.largest_part()), rhs[rhs.len() - 1]);
        let (weight, mut dropped) =
            (Equation::of(&self.tile, shape, last).weight, ArrayVec::<_, { 3 * LARGEST_BLOCK }>::new());
        self.tile.for_each_entry(shape, last, |entry, row, column| {
            dropped.push((entry, row * shape.block + column))
        });

        pin(&mut self.tile);
        let check = self.solve(&|tile| {
            load(tile);
            pin(tile);
        })?;
        let remainder =
            dropped.iter().fold(load_of_last, |rest, &(entry, unknown)| rest - self.tile.x[unknown] * entry);
        let residual = remainder.sum_of_parts();
        let dropped =
            DroppedRow { residual, scaled: residual / weight, load: load_of_last.largest_part() / weight };
        // A wide matrix may have further null vectors, which only the size of the answer betrays.
        let holds =
            dropped.holds(shape.unknowns(), &check.norms, sources) && check.norms.answer_is_modest::<X>();
        holds.then_some(check.largest_x).ok_or(Status::Singular)
    }

    /// Solves the system that is loaded as LAPACK would. If that meets a zero pivot or leaves a large residual, the answer
    /// with equilibrated rows is kept instead, provided there is one.
    fn solve(&mut self, load: Load<R, M, X>) -> Result<WideCheck<R>, Status> {
        let (plain, shape) = (self.attempt(), self.tile.shape);
        if let Some(check) = plain.filter(|check| check.is_stable::<X>(shape)) {
            return Ok(check);
        }
        let plain_is_finite = plain.is_some() && self.answer_is_finite();
        equilibrate(&mut self.tile);
        let check = match (plain, self.attempt()) {
            (None, Some(check)) if check.passes::<X>(shape) && check.norms.answer_is_modest::<X>() => check,
            (None, _) => return Err(Status::Singular),
            (_, Some(check)) if self.answer_is_finite() => check,
            (_, None) if plain_is_finite => {
                load(&mut self.tile);
                self.attempt().ok_or(Status::Singular)?
            }
            _ => return Err(Status::NonFinite),
        };
        if check.is_refuted(shape) { Err(Status::Singular) } else { Ok(check) }
    }

    /// `None` if it meets a zero pivot.
    fn attempt(&mut self) -> Option<WideCheck<R>> {
        let Self { tile, lu } = self;
        let is_factored = tile.shape.specialised(
            #[inline(always)]
            |shape| lu.factor::<X, true>(shape, tile),
        );
        is_factored.then(|| substitute(&lu.factors, tile))
    }

    fn answer_is_finite(&self) -> bool {
        self.tile.x[..self.tile.shape.unknowns()].iter().all(|x| x.is_finite())
    }

    fn input_is_finite(&self) -> bool {
        let Self { tile, .. } = self;
        equations(tile.shape).zip(&tile.rhs).all(|(equation, rhs)| {
            let mut is_finite = rhs.is_finite();
            tile.for_each_entry(tile.shape, equation, |entry, _, _| is_finite &= entry.is_finite());
            is_finite
        })
    }

    /// Whether every row is balanced, and not all are positive.
    fn floats(&self, spec: &Spec) -> bool {
        let (shape, mut are_positive) = (self.tile.shape, true);
        let is_balanced = |place @ [i, row]: [usize; 2]| {
            let equation = Equation::of(&self.tile, shape, place);
            are_positive &= equation.sum.along(self.tile.diagonal_entry(shape, i, row)) > R::zero();
            equation.imbalance() <= R::zero() && equation.weight > R::zero() && equation.weight.is_finite()
        };
        spec.accuracy == Accuracy::Verified && equations(shape).all(is_balanced) && !are_positive
    }
}

fn equations(shape: Shape) -> impl Iterator<Item = [usize; 2]> {
    (0..shape.n).flat_map(move |i| (0..shape.block).map(move |row| [i, row]))
}

fn substitute<R: Real, const M: usize, const X: usize>(
    factors: &Factors<R, M>,
    tile: &mut Tile<R, M, X>,
) -> WideCheck<R> {
    tile.x.copy_from_slice(&tile.rhs);
    tile.shape.specialised(
        #[inline(always)]
        |shape| {
            factors.substitute(shape, &mut tile.x);
            WideCheck::of(tile, shape)
        },
    )
}

/// Gives the last unknown the row and the column of the identity, so that it is exactly zero.
fn pin<R: Real, const M: usize, const X: usize>(tile: &mut Tile<R, M, X>) {
    let last = tile.shape.unknowns() - 1;
    for (own, equation) in equations(tile.shape).enumerate() {
        tile.rewrite(equation, |entry, unknown, is_diagonal| match (own == last, unknown == last) {
            (true, true) if is_diagonal => entry.unit(),
            (false, false) => entry,
            _ => entry.zeroed(),
        });
    }
    tile.rhs[last] = Number::all(R::zero());
}

fn equilibrate<R: Real, const M: usize, const X: usize>(tile: &mut Tile<R, M, X>) {
    for (own, equation) in equations(tile.shape).enumerate() {
        let mut largest = R::zero();
        tile.for_each_entry(tile.shape, equation, |entry, _, _| largest = largest.max(entry.largest_part()));
        let [first, second] = powers_to_unit(largest);
        tile.rewrite(equation, |entry, _, _| entry.scaled(first).scaled(second));
        tile.rhs[own] = tile.rhs[own].scaled(first).scaled(second);
    }
}

/// Each row's weight, with a sign that has no pattern.
fn load_with_made_up_rhs<R: Real, const M: usize, const X: usize>(tile: &mut Tile<R, M, X>, panel: &Panel) {
    tile.load_matrix(panel);
    for (own, equation) in equations(tile.shape).enumerate() {
        let weight = Equation::of(tile, tile.shape, equation).weight.min(R::max_value());
        let is_negative = (own as u32).wrapping_mul(0x9e37_79b9).wrapping_pow(2) >> 31 == 1;
        tile.rhs[own] = Number::all(R::zero());
        tile.rhs[own].0[0] = if is_negative { -weight } else { weight };
    }
}
