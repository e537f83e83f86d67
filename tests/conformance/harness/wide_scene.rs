//! Runs cases of five diagonals and of blocks, and checks all that the contract promises of any solve.

use std::ops::Range;

use nalgebra::DMatrix;
use tribatch::Operand::{Diag, Rhs, Shift, Solution, Start, Stop, Weight};
use tribatch::{
    Accuracy, Device, Operand, Pentadiagonal, Plan, Result, Status, Statuses, Tridiagonal, View, ViewMut,
};

use super::image::{Image, image_of};
use super::target::{by_role, on_device};
use super::wide::{END_TAPS, TAPS};
use super::{Target, Transpose, Wide};
use crate::matrices::Random;
use crate::oracle::{LAPACK_LIMIT, Precision, Value, agrees_with_dense_lu, ratio};

const MOST_DENSE_UNKNOWNS: usize = 48;

/// Which entry of a system a test is to give. Rows count within any range.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Entry {
    pub system: usize,
    pub n: usize,
    pub row: usize,
    /// The distance from the main diagonal, or `None` for the right-hand side.
    pub diagonal: Option<isize>,
    /// The row and the column within a block.
    pub within: [usize; 2],
}

pub struct WideOutcome {
    pub label: String,
    pub answers: Vec<Vec<Value>>,
    pub statuses: Option<Statuses>,
    /// The statuses of the matrices, and how many have factors.
    pub factoring: Option<(Statuses, usize)>,
}

impl WideOutcome {
    pub fn assert_statuses(&self, expected: impl Fn(usize) -> Status) {
        for (system, &status) in self.statuses.iter().flat_map(Statuses::as_slice).enumerate() {
            assert_eq!(status, expected(system), "system {system}\n{}", self.label);
        }
    }

    pub fn repaired(&self) -> usize {
        self.statuses.as_ref().map_or(0, Statuses::repaired)
    }
}

struct Scene<'a> {
    case: &'a Wide,
    ranges: Vec<Range<usize>>,
    images: Vec<Image>,
}

impl<'a> Scene<'a> {
    /// Whatever no system uses is NaN in an input.
    fn new(case: &'a Wide, entry: &dyn Fn(Entry) -> Value) -> Self {
        let (n, mut random) = (case.n(), Random::new(case.n() as u64));
        let range = |system: usize| match (random.below(n + 1), random.below(n + 1)) {
            _ if !case.ranged || system % 5 == 1 => 0..n,
            (start, _) if system % 5 == 3 => start..n.min(start + system / 5 % 5),
            (one, other) => one.min(other)..one.max(other),
        };
        let operands = case.operands();
        let image = |&operand: &Operand| {
            Image::indexed(
                operand,
                case.type_of(operand),
                case.layout_of(operand),
                case.skew,
                Some(&operand) == operands.last(),
            )
        };
        let mut scene = Self {
            case,
            ranges: (0..case.batch()).map(range).collect(),
            images: operands.iter().map(image).collect(),
        };
        for system in 0..case.batch() {
            scene.fill(system, entry);
        }
        scene
    }

    /// Any shift is taken from the stored diagonal, so that the system is the one that was asked for.
    fn fill(&mut self, system: usize, entry: &dyn Fn(Entry) -> Value) {
        let (case, range) = (self.case, self.ranges[system].clone());
        let shifts = case.shift.iter().flat_map(|&operand| (0..case.n()).map(move |row| (operand, row)));
        for (operand, row) in shifts {
            self.put(
                operand,
                system,
                row,
                [0; 2],
                ((if operand == Shift { system } else { row } % 3) as f64 - 1.0).into(),
            );
        }
        for (operand, end) in [(Start, range.start), (Stop, range.end)].into_iter().filter(|_| case.ranged) {
            self.put(operand, system, 0, [0; 2], (end as f64).into());
        }
        for (row, own) in range.clone().flat_map(|row| (0..case.block).map(move |own| (row, own))) {
            let at = |diagonal, column| {
                entry(Entry {
                    system,
                    n: range.len(),
                    row: row - range.start,
                    diagonal,
                    within: [own, column],
                })
            };
            self.put(Rhs, system, row, [own, 0], at(None, 0));
            for (operand, offset, _) in self.couplings(system, row) {
                let shift = if operand == Diag { self.shift(system, row) } else { Value::ZERO };
                (0..case.block).for_each(|column| {
                    self.put(operand, system, row, [own, column], at(Some(offset), column) - shift)
                });
            }
        }
    }

    /// Each diagonal that a row uses, with its distance and the row whose unknowns it multiplies.
    fn couplings(&self, system: usize, row: usize) -> Vec<(Operand, isize, usize)> {
        let coupling = |(operand, offset): (Operand, isize)| match row as isize + offset {
            other if self.case.periodic => {
                Some((operand, offset, other.rem_euclid(self.case.n() as isize) as usize))
            }
            other => {
                self.ranges[system].contains(&(other as usize)).then_some((operand, offset, other as usize))
            }
        };
        self.case.diagonals().filter_map(coupling).collect()
    }

    fn index(&self, operand: Operand, mut system: usize, row: usize, within: [usize; 2]) -> Vec<usize> {
        let mut index = self.case.grid.clone();
        for (axis, step) in index.iter_mut().enumerate().rev() {
            (*step, system) = match axis == self.case.axis {
                true => (row - self.case.unstored(operand)[0], system),
                false => (system % *step, system / *step),
            };
        }
        [&index, &within[..self.case.block_axes(operand)]].concat()
    }

    fn put(&mut self, operand: Operand, system: usize, row: usize, within: [usize; 2], value: Value) {
        let index = self.index(operand, system, row, within);
        self.images.iter_mut().find(|image| image.operand == operand).unwrap().put(&index, value);
    }

    fn at(&self, operand: Operand, system: usize, row: usize, within: [usize; 2]) -> Value {
        image_of(&self.images, operand).at(&self.index(operand, system, row, within))
    }

    fn shift(&self, system: usize, row: usize) -> Value {
        let factors = [Shift, Weight].into_iter().take(self.case.shift.len());
        factors.map(|operand| self.at(operand, system, row, [0; 2])).reduce(|a, b| a * b).unwrap_or_default()
    }

    /// The row and the place in its block of each unknown.
    fn unknowns(&self, system: usize) -> impl Iterator<Item = (usize, usize)> {
        self.ranges[system].clone().flat_map(|row| (0..self.case.block).map(move |own| (row, own)))
    }

    /// The rows that the arrays describe, and their right-hand side.
    fn equations(&self, system: usize) -> (Vec<Vec<(usize, Value)>>, Vec<Value>) {
        let (case, start) = (self.case, self.ranges[system].start);
        let mut rows = vec![Vec::new(); self.ranges[system].len() * case.block];
        for (i, (row, own)) in self.unknowns(system).enumerate() {
            for (operand, _, other) in self.couplings(system, row) {
                for column in 0..case.block {
                    let shift = if operand == Diag { self.shift(system, row) } else { Value::ZERO };
                    let (j, entry) = (
                        (other - start) * case.block + column,
                        self.at(operand, system, row, [own, column]) + shift,
                    );
                    match case.transpose {
                        Transpose::No => rows[i].push((j, entry)),
                        Transpose::Plain => rows[j].push((i, entry)),
                        Transpose::Conjugate => rows[j].push((i, entry.conj())),
                    }
                }
            }
        }
        let input: Vec<_> =
            self.unknowns(system).map(|(row, own)| self.at(Rhs, system, row, [own, 0])).collect();
        let n = input.len();
        let side = |i: usize| {
            let (taps, first): (&[_], _) = match i {
                _ if !case.stencil => (&[1.0], i),
                0 | 1 if !case.periodic => (&END_TAPS, 0),
                _ if !case.periodic && i + 2 >= n => (&END_TAPS, n - END_TAPS.len()),
                _ => (&TAPS, i + n - 2),
            };
            taps.iter()
                .zip(first..)
                .filter(|(tap, _)| **tap != 0.0)
                .map(|(tap, at)| input[at % n] * tap)
                .sum()
        };
        (rows, (0..n).map(side).collect())
    }

    /// The answers in `after`, which must be right wherever a status says so, and the only change.
    fn judge(&self, label: &str, after: &[Image], statuses: Option<&Statuses>) -> Vec<Vec<Value>> {
        let ((x, inputs), precision) = (after.split_last().unwrap(), Precision::of(self.case.arithmetic));
        assert!(
            inputs.iter().zip(&self.images).all(|(now, then)| now.bytes == then.bytes),
            "an input changed\n{label}"
        );
        let mut expected = self.images[inputs.len()].bytes.clone();
        let answer = |system: usize| {
            let mut answer = Vec::new();
            for index in self.unknowns(system).map(|(row, own)| self.index(Solution, system, row, [own, 0])) {
                expected[x.bytes_at(&index)].copy_from_slice(&x.bytes[x.bytes_at(&index)]);
                answer.push(x.at(&index));
            }
            if statuses.is_some_and(|statuses| statuses.as_slice()[system] != Status::Solved) {
                assert!(
                    answer.iter().all(|x| x.re.is_nan()),
                    "system {system} is unsolved, but not all NaN\n{label}"
                );
                return answer;
            }
            let (rows, rhs) = self.equations(system);
            let ratio = ratio(|i| rows[i].iter().copied(), &rhs, &answer, precision);
            assert!(ratio <= LAPACK_LIMIT, "system {system} has a ratio of {ratio}\n{label}");
            if (1..=MOST_DENSE_UNKNOWNS).contains(&rhs.len()) {
                let entry = |i: usize, j| {
                    rows[i].iter().filter(|(column, _)| *column == j).map(|(_, entry)| entry).sum()
                };
                let agrees = agrees_with_dense_lu(
                    DMatrix::from_fn(rhs.len(), rhs.len(), entry),
                    &rhs,
                    &answer,
                    precision,
                );
                assert_ne!(agrees, Some(false), "system {system} is not dense LU's\n{label}");
            }
            answer
        };
        let answers = (0..self.case.batch()).map(answer).collect();
        assert!(expected == x.bytes, "the output was written outside its systems\n{label}");
        answers
    }
}

impl Wide {
    pub fn solve<D: Device>(&self, target: &Target<D>, entry: impl Fn(Entry) -> Value) -> WideOutcome {
        let plan = target.device.plan(&self.problem().with_strategy(target.strategy));
        self.solve_by(
            &target.device,
            &mut plan.unwrap_or_else(|error| panic!("{error}\nplanning {self:?}")),
            &entry,
        )
    }

    pub fn solve_by<D: Device>(
        &self,
        device: &D,
        plan: &mut Plan<D>,
        entry: &dyn Fn(Entry) -> Value,
    ) -> WideOutcome {
        let (label, failures) = (format!("{plan}: {self:?}"), plan.failures());
        let mut factoring = None;
        let outcome = self.run(device, label, entry, |images, views, x| {
            match self.factored {
                true => factoring = Some(self.solve_factored(plan, views, x)?),
                false => plan.solve_with(by_role(images, views, x))?,
            }
            Ok(plan.status().ok())
        });
        let unsolved = outcome.statuses.as_ref().map(|statuses| statuses.unsolved().count() as u64);
        assert_eq!(
            plan.failures().ok(),
            failures.ok().zip(unsolved).map(|(old, new)| old + new),
            "{}",
            outcome.label
        );
        WideOutcome { factoring, ..outcome }
    }

    /// From host memory, in chunks that take at most this much of a GPU's.
    #[cfg(feature = "cuda")]
    pub fn solve_from_host(
        &self,
        gpu: &tribatch::Gpu,
        bytes: usize,
        entry: &dyn Fn(Entry) -> Value,
    ) -> WideOutcome {
        let mut plan = gpu.plan_host_within(&self.problem(), bytes).unwrap();
        self.run(&tribatch::Cpu::new(), format!("{plan}: {self:?}"), entry, |images, views, x| {
            plan.solve_with(by_role(images, views, x)).map(|()| plan.status().ok())
        })
    }

    fn run<D: Device>(
        &self,
        device: &D,
        label: String,
        entry: &dyn Fn(Entry) -> Value,
        solve: impl FnOnce(&[Image], &[View<'_, D>], &mut ViewMut<'_, D>) -> Result<Option<Statuses>>,
    ) -> WideOutcome {
        let (mut scene, mut statuses) = (Scene::new(self, entry), None);
        let output = scene.images.last_mut().unwrap();
        output.view = output.view.map(|whole| whole.slice(0, 0..self.grid[0]).unwrap());
        let after = on_device(device, &scene.images, |views, x| {
            solve(&scene.images, views, x).map(|found| statuses = found)
        });
        let after = after.unwrap_or_else(|error| panic!("{error}\n{label}"));
        assert_eq!(statuses.is_none(), self.accuracy == Accuracy::Unchecked, "{label}");
        let answers = scene.judge(&label, &after, statuses.as_ref());
        WideOutcome { label, answers, statuses, factoring: None }
    }

    fn solve_factored<D: Device>(
        &self,
        plan: &mut Plan<D>,
        views: &[View<'_, D>],
        x: &mut ViewMut<'_, D>,
    ) -> Result<(Statuses, usize)> {
        let mut factored = match (views, self.block, self.short) {
            ([a, b, c, d, e, ..], 1, false) => plan.factor(Pentadiagonal::new(a, b, c, d, e))?,
            ([a, b, c, d, e, ..], 1, true) => plan.factor(Pentadiagonal::short(a, b, c, d, e))?,
            (_, _, false) => plan.factor(Tridiagonal::new(&views[0], &views[1], &views[2]))?,
            (_, _, true) => plan.factor(Tridiagonal::short(&views[0], &views[1], &views[2]))?,
        };
        if self.in_place { factored.solve_in_place(x) } else { factored.solve(views.last().unwrap(), x) }?;
        Ok((factored.matrix_status()?, factored.factored_matrices()))
    }
}
