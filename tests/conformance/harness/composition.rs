//! The options that compose a problem's rows, and a plain model of the systems that they mean.

use std::ops::Range;

use tribatch::Operand::{Conductance, Diag, Lower, Mass, Rhs, Solution, Source, Start, Stop, Upper};
use tribatch::{Boundary, ElementType, Operand, Problem, Stencil};

use super::{Case, Transpose};
use crate::oracle::{System, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Taps {
    pub inner: &'static [f64],
    pub first: &'static [&'static [f64]],
    pub last: &'static [&'static [f64]],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Composition {
    pub conductances: Option<[Boundary; 2]>,
    /// Alpha and beta.
    pub step: Option<[Value; 2]>,
    pub has_mass: bool,
    pub has_source: bool,
    pub stencil: Option<Taps>,
    pub is_ranged: bool,
    pub sides: usize,
}

impl Composition {
    pub const PLAIN: Self = Self {
        conductances: None,
        step: None,
        has_mass: false,
        has_source: false,
        stencil: None,
        is_ranged: false,
        sides: 1,
    };

    pub(super) fn operands(&self) -> Vec<Operand> {
        let groups: [(bool, &[Operand]); 6] = [
            (self.conductances.is_none(), Operand::MATRIX),
            (self.conductances.is_some(), &[Conductance]),
            (true, &[Rhs, Solution]),
            (self.has_mass, &[Mass]),
            (self.has_source, &[Source]),
            (self.is_ranged, &[Start, Stop]),
        ];
        groups.into_iter().filter(|group| group.0).flat_map(|group| group.1.to_vec()).collect()
    }

    pub(super) fn add_to(&self, mut problem: Problem<ElementType>) -> Problem<ElementType> {
        problem = self.conductances.into_iter().fold(problem, Problem::with_conductances);
        problem = if self.step.is_some() { problem.with_step() } else { problem };
        problem = if self.has_mass { problem.with_mass() } else { problem };
        problem = if self.has_source { problem.with_source() } else { problem };
        problem = if self.is_ranged { problem.with_ranges() } else { problem };
        let stencil = self.stencil.map(|taps| Stencil::new(taps.inner).with_ends(taps.first, taps.last));
        stencil.into_iter().fold(problem, Problem::with_stencil).with_sides(self.sides)
    }
}

impl Case {
    /// The rows of an operand that a system with this range uses.
    pub(super) fn used_rows(&self, operand: Operand, Range { start, end }: Range<usize>) -> Range<usize> {
        let [before, after] =
            self.form.conductances.unwrap_or_default().map(|end| usize::from(end == Boundary::Insulated));
        match operand {
            _ if self.periodic || start == end => start..end,
            Lower => start + 1..end,
            Upper => start..end - 1,
            Conductance => start + before..end + 1 - after,
            _ => start..end,
        }
    }

    /// The system of a range, from each operand's entry in a row of the arrays.
    pub(super) fn modelled(&self, range: Range<usize>, stored: &dyn Fn(Operand, usize) -> Value) -> System {
        let (form, n) = (&self.form, range.len());
        let entry =
            |operand, i: usize| match self.used_rows(operand, range.clone()).contains(&(range.start + i)) {
                true => stored(operand, range.start + i),
                false => Value::ZERO,
            };
        let mut system = System::from_rows(n, |i| {
            let shift =
                self.shift.iter().map(|&operand| entry(operand, i)).reduce(|a, b| a * b).unwrap_or_default();
            if form.conductances.is_none() {
                return [entry(Lower, i), entry(Diag, i) + shift, entry(Upper, i), entry(Rhs, i)];
            }
            let [before, after] =
                [i, if self.periodic { (i + 1) % n } else { i + 1 }].map(|face| entry(Conductance, face));
            [-before, before + after + shift, -after, entry(Rhs, i)]
        });
        let conjugate =
            |entry: Value| if self.transpose == Transpose::Conjugate { entry.conj() } else { entry };
        system = if self.periodic { system } else { system.without_corners() };
        system =
            if self.transpose == Transpose::No { system } else { system.transposed().map_matrix(conjugate) };
        let u = system.rhs.clone();
        if let Some([alpha, beta]) = form.step {
            let product = system.clone().solved_by(&u).rhs;
            system = system.map_matrix(|entry| alpha * entry);
            for i in 0..n {
                let mass = if form.has_mass { conjugate(entry(Mass, i)) } else { Value::ONE };
                system.diag[i] += mass;
                system.rhs[i] = mass * u[i]
                    + beta * product[i]
                    + if form.has_source { entry(Source, i) } else { Value::ZERO };
            }
        }
        if let Some(Taps { inner, first, last }) = form.stencil {
            for (i, rhs) in system.rhs.iter_mut().enumerate() {
                let (taps, start) = match (first.get(i), last.get((i + last.len()).wrapping_sub(n))) {
                    (Some(&taps), _) => (taps, 0),
                    (_, Some(&taps)) => (taps, n - taps.len()),
                    _ => (inner, i + n - inner.len() / 2),
                };
                *rhs = taps
                    .iter()
                    .enumerate()
                    .filter(|(_, tap)| **tap != 0.0)
                    .map(|(k, tap)| tap * u[(start + k) % n])
                    .sum();
            }
        }
        system
    }
}
