//! What a solve gave, judged against the contract.

use tribatch::{Operand, Status, Statuses};

use super::image::{Image, image_of, shift_of};
use super::{Case, Transpose};
use crate::oracle::{LAPACK_LIMIT, Precision, System, Value};

/// What factoring said, before the solve.
pub struct Factoring {
    /// `None` if the plan was unchecked.
    pub statuses: Option<Statuses>,
    pub matrices: usize,
    pub bytes: usize,
}

pub struct Outcome {
    /// Describes the plan and the case, for failure messages.
    pub label: String,
    /// The systems as the solver was to see them: shared, rounded and transposed, with unused corners zero.
    pub systems: Vec<System>,
    pub answers: Vec<Vec<Value>>,
    /// `None` if the solve was unchecked.
    statuses: Option<Statuses>,
    pub factoring: Option<Factoring>,
    pub precision: Precision,
    /// That of the type that the answers were stored in.
    stored: Precision,
}

impl Outcome {
    /// Checks that only the solution's own elements were written, and that each status tells the truth.
    pub fn new(
        case: &Case,
        label: String,
        before: &[Image],
        after: &[Image],
        statuses: Option<Statuses>,
        factoring: Option<Factoring>,
    ) -> Self {
        let x = written(before, after, &label);
        let solved =
            (0..case.batch()).map(|index| (system_to_solve(case, before, index), x.load(index, case.n())));
        Self::of(case, label, solved, statuses, factoring)
    }

    /// Checks that each status tells the truth about a system and its answer.
    pub fn of(
        case: &Case,
        label: String,
        solved: impl Iterator<Item = (System, Vec<Value>)>,
        statuses: Option<Statuses>,
        factoring: Option<Factoring>,
    ) -> Self {
        let ((systems, answers), precision) = (solved.unzip(), Precision::of(case.arithmetic));
        let stored = Precision::of(case.type_of(Operand::Solution));
        let outcome = Self { label, systems, answers, statuses, factoring, precision, stored };
        if let Some(statuses) = &outcome.statuses {
            assert_eq!(statuses.as_slice().len(), outcome.systems.len(), "{}", outcome.label);
            assert!(statuses.repaired() <= outcome.systems.len(), "{}", outcome.label);
            (0..outcome.systems.len()).for_each(|index| outcome.assert_status_is_true(index));
        }
        outcome
    }

    pub fn statuses(&self) -> &Statuses {
        self.statuses.as_ref().expect("an unchecked solve has no statuses")
    }

    pub fn status(&self, index: usize) -> Status {
        self.statuses().as_slice()[index]
    }

    /// The bits of one answer, which tell NaNs and zeros apart.
    pub fn bits(&self, index: usize) -> &[u64] {
        bytemuck::cast_slice(&self.answers[index])
    }

    #[track_caller]
    pub fn assert_solved(&self) -> &Self {
        match &self.statuses {
            Some(statuses) => assert_eq!(statuses.all_solved(), Ok(()), "{}", self.label),
            None => (0..self.systems.len()).for_each(|index| self.assert_passes_lapacks_test(index)),
        }
        self
    }

    #[track_caller]
    pub fn assert_statuses(&self, expected: impl Fn(usize) -> Status) -> &Self {
        for index in 0..self.systems.len() {
            assert_eq!(self.status(index), expected(index), "system {index}\n{}", self.label);
        }
        self
    }

    #[track_caller]
    pub fn assert_repaired(&self, count: usize) -> &Self {
        assert_eq!(self.statuses().repaired(), count, "the count of repairs\n{}", self.label);
        self
    }

    #[track_caller]
    pub fn assert_factored(&self, matrices: usize) -> &Self {
        let found = self.factoring.as_ref().map(|factoring| factoring.matrices);
        assert_eq!(found, Some(matrices), "the count of factored matrices\n{}", self.label);
        self
    }

    /// Compares one answer of a well-conditioned system with the exact one.
    #[track_caller]
    pub fn assert_answer(&self, index: usize, exact: &[Value]) -> &Self {
        let largest = exact.iter().map(|x| x.norm()).fold(0.0, f64::max);
        let tolerance = LAPACK_LIMIT * self.precision.eps * largest;
        assert_eq!(self.answers[index].len(), exact.len());
        for (row, (found, exact)) in self.answers[index].iter().zip(exact).enumerate() {
            let is_close = (found - exact).norm() <= tolerance;
            assert!(is_close, "row {row} of system {index} is {found}, not {exact}\n{}", self.label);
        }
        self
    }

    /// Compares one answer with the `meant` one, to `limit` times its largest entry. A decoupled row may hold a fill
    /// value, so it sets the scale for itself alone.
    #[track_caller]
    pub fn assert_error_within(&self, index: usize, meant: &[Value], limit: f64) -> &Self {
        let system = &self.systems[index];
        let coupled = (0..system.n()).filter(|&row| !system.is_decoupled(row));
        let largest = coupled.map(|row| meant[row].norm()).fold(0.0, f64::max);
        assert_eq!(self.answers[index].len(), meant.len());
        for (row, (found, meant)) in self.answers[index].iter().zip(meant).enumerate() {
            let is_close = (found - meant).norm() <= limit * largest.max(meant.norm());
            assert!(is_close, "row {row} of system {index} is {found}, not {meant}\n{}", self.label);
        }
        self
    }

    #[track_caller]
    pub fn assert_matrix_statuses(&self, expected: impl Fn(usize) -> Status) -> &Self {
        let found = self.factoring.as_ref().and_then(|factoring| factoring.statuses.as_ref());
        for (index, &status) in found.expect("it was factored").as_slice().iter().enumerate() {
            assert_eq!(status, expected(index), "the matrix of system {index}\n{}", self.label);
        }
        self
    }

    fn assert_status_is_true(&self, index: usize) {
        let (status, label) = (self.status(index), &self.label);
        if !self.systems[index].is_finite() {
            assert_eq!(status, Status::NonFinite, "system {index}, whose input is not finite\n{label}");
        }
        if let Some(foretold) = self.factoring.as_ref().and_then(|factoring| factoring.statuses.as_ref()) {
            let system = &self.systems[index];
            let matrix_is_finite =
                system.arrays()[..3].iter().all(|entries| entries.iter().all(|entry| entry.is_finite()));
            let is_true = match foretold.as_slice()[index] {
                Status::Solved => matrix_is_finite,
                Status::Singular => {
                    let may_be_solved = status == Status::Solved && system.floats(self.precision);
                    matrix_is_finite && (status == Status::Singular || !system.is_finite() || may_be_solved)
                }
                _ => !matrix_is_finite,
            };
            assert!(
                is_true,
                "system {index} is {status}, but its matrix {}\n{label}",
                foretold.as_slice()[index]
            );
        }
        if status == Status::Solved {
            self.assert_passes_lapacks_test(index);
        } else {
            let is_all_nan = self.answers[index].iter().all(|x| x.re.is_nan());
            assert!(is_all_nan, "system {index} is {status}, but its x is not all NaN\n{label}");
        }
    }

    fn assert_passes_lapacks_test(&self, index: usize) {
        // The contract holds before the answer is rounded to a narrower type, which adds one rounding error.
        let (precision, limit) = match self.stored.eps > self.precision.eps {
            true => (self.stored, 1.0 + LAPACK_LIMIT * self.precision.eps / self.stored.eps),
            false => (self.precision, LAPACK_LIMIT),
        };
        let ratio = self.systems[index].ratio(&self.answers[index], precision);
        assert!(ratio <= limit, "system {index} has the residual ratio {ratio:e}\n{}", self.label);
    }
}

/// The output, once it is seen that nothing but its own elements was written.
pub(super) fn written<'a>(before: &[Image], after: &'a [Image], label: &str) -> &'a Image {
    let (x, inputs) = after.split_last().unwrap();
    for (input, original) in inputs.iter().zip(before) {
        assert!(input.bytes == original.bytes, "{:?} was modified\n{label}", input.operand);
    }
    assert_eq!(x.first_stray_write(&before[inputs.len()]), None, "a gap in x was written\n{label}");
    x
}

pub(super) fn system_to_solve(case: &Case, images: &[Image], index: usize) -> System {
    let [lower, mut diag, upper, rhs] =
        [0, 1, 2, 3].map(|input| image_of(images, Operand::INPUTS[input]).load(index, case.n()));
    if !case.shift.is_empty() {
        diag.iter_mut().zip(shift_of(case, images, index)).for_each(|(diag, shift)| *diag += shift);
    }
    let mut system = System { lower, diag, upper, rhs }.rounded(Precision::of(case.arithmetic));
    if !case.periodic {
        system = system.without_corners();
    }
    match case.transpose {
        Transpose::No => system,
        Transpose::Plain => system.transposed(),
        Transpose::Conjugate => system.transposed().map_matrix(|entry| entry.conj()),
    }
}
