//! Runs cases whose rows are composed, or that have several sides.
//!
//! The operands are small whole numbers, and alpha, beta and the taps are short binary fractions. So making a row rounds
//! nothing, and the answers are held to the very test that plain ones are.

use std::ops::Range;

use tribatch::Operand::{Conductance, Diag, Mass, Rhs, Shift, Solution, Source, Start, Stop, Weight};
use tribatch::{Arguments, Device, Element, Operand, Plan, Result, Statuses, View};

use super::image::{Image, image_of};
use super::target::upload;
use super::{Case, Outcome};
use crate::matrices::Random;
use crate::oracle::{Precision, System, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// Every system is dominant, whatever is shared and however it is stored.
    Dominant,
    /// Most have entries of any sign and need pivoting, and some hold NaN.
    Wild,
}

/// The buffers of a case. Whatever no system uses is NaN in an input.
pub struct Scene {
    case: Case,
    /// Of each system of a side.
    pub ranges: Vec<Range<usize>>,
    /// Those of each side, with the output last. The first has the matrix too.
    sides: Vec<Vec<Image>>,
}

impl Scene {
    /// Any ranges are random, with many that are empty, single or whole.
    pub fn new(case: &Case, data: Data) -> Self {
        let (n, mut random) = (case.n(), Random::new(case.n() as u64));
        let range = |system| {
            let (one, other) = (random.below(n + 1), random.below(n + 1));
            match system % 6 {
                _ if !case.form.is_ranged => 0..n,
                1 => 0..n,
                3 => one..n.min(one + system / 6 % 3),
                4 => 0..one,
                _ => one.min(other)..one.max(other),
            }
        };
        Self::filled(case, (0..case.batch()).map(range).collect(), data)
    }

    /// The case's one system is cut at these offsets.
    pub fn packed(case: &Case, offsets: &[usize], data: Data) -> Self {
        Self::filled(case, offsets.windows(2).map(|ends| ends[0]..ends[1]).collect(), data)
    }

    fn filled(case: &Case, ranges: Vec<Range<usize>>, data: Data) -> Self {
        let mut random = Random::new(case.n() as u64 + 1);
        Self::of(case, ranges, &mut |operand, system, row| {
            let is_wild = data == Data::Wild && system % 3 != 0;
            let (least, count) = match operand {
                _ if is_wild => (1, 16),
                Diag => (48, 16),
                Shift | Weight | Mass => (1, 3),
                _ => (1, 8),
            };
            let is_positive = !is_wild && matches!(operand, Diag | Shift | Weight | Mass | Conductance);
            let re = (least + random.below(count)) as f64
                * if is_positive { 1.0 } else { random.pick(&[-1.0, 1.0]) };
            let is_complex = case.arithmetic.is_complex() && (is_wild || !is_positive || operand == Diag);
            let is_poisoned = is_wild && operand == Rhs && system % 7 == 4 && row % 9 == 2;
            Value::new(
                if is_poisoned { f64::NAN } else { re },
                if is_complex { random.below(5) as f64 - 2.0 } else { 0.0 },
            )
        })
    }

    /// `entry` gives that of an operand in a system and a row. Where ranges are shared, the last one stays.
    pub fn of(
        case: &Case,
        mut ranges: Vec<Range<usize>>,
        entry: &mut dyn FnMut(Operand, usize, usize) -> Value,
    ) -> Self {
        let output = if case.in_place { Rhs } else { Solution };
        let images = |side: usize| {
            let is_own = |operand: &Operand| side == 0 || [Rhs, Source].contains(operand);
            let inputs = case
                .operands()
                .into_iter()
                .filter(|operand| ![Solution, output].contains(operand))
                .filter(is_own);
            inputs.chain([output]).map(|operand| Image::blank(case, operand)).collect::<Vec<_>>()
        };
        let mut sides: Vec<_> = (0..case.form.sides).map(images).collect();
        for image in sides[0].iter_mut().filter(|image| Operand::RANGE.contains(&image.operand)) {
            for (system, range) in ranges.iter().enumerate() {
                image.set(
                    system,
                    0,
                    (if image.operand == Start { range.start } else { range.end } as f64).into(),
                );
            }
        }
        for (system, range) in ranges.iter_mut().enumerate().filter(|_| case.form.is_ranged) {
            let [start, stop] =
                [Start, Stop].map(|operand| image_of(&sides[0], operand).get(system, 0).re as usize);
            *range = if start <= stop && stop <= case.n() { start..stop } else { 0..0 };
        }
        for image in
            sides.iter_mut().flatten().filter(|image| ![Solution, Start, Stop].contains(&image.operand))
        {
            for (system, range) in ranges.iter().enumerate() {
                for row in case.used_rows(image.operand, range.clone()) {
                    image.set(system, row, entry(image.operand, system, row));
                }
            }
        }
        Self { case: case.clone(), ranges, sides }
    }

    /// Gives `call` the arguments on a device, and returns each system with its rows of the output. Nothing else may change.
    pub fn run<D: Device>(
        &self,
        device: &D,
        label: &str,
        call: impl FnOnce(Arguments<'_, D>) -> Result<()>,
    ) -> Result<Vec<(System, Vec<Value>)>> {
        let uploaded = |images: &Vec<Image>| {
            images.iter().map(|image| upload(device, image).unwrap()).collect::<Vec<_>>()
        };
        let mut arrays: Vec<_> = self.sides.iter().map(uploaded).collect();
        let mut views = Vec::new();
        for (arrays, images) in arrays.iter_mut().zip(&self.sides) {
            let (x, inputs) = arrays.split_last_mut().unwrap();
            let inputs =
                inputs.iter().zip(images).map(|(array, image)| (image.operand, array.input(image).unwrap()));
            views
                .push((x.output(images.last().unwrap()).unwrap(), inputs.collect::<Vec<(_, View<'_, D>)>>()));
        }
        let sides = views.iter_mut().map(|(x, inputs)| {
            inputs.iter().fold(Arguments::new(x), |all, (operand, view)| all.with(operand, view))
        });
        let arguments = sides.reduce(Arguments::with_side).unwrap();
        let outcome = call(
            self.case.form.step.into_iter().fold(arguments, |all, [alpha, beta]| all.with_step(alpha, beta)),
        );

        let mut solved = Vec::new();
        for (side, (arrays, images)) in arrays.iter().zip(&self.sides).enumerate() {
            let mut after = images.clone();
            after
                .iter_mut()
                .zip(arrays)
                .for_each(|(image, array)| image.bytes = array.download(device).unwrap());
            let (x, written) = (after.pop().unwrap(), if outcome.is_ok() { &self.ranges[..] } else { &[] });
            assert!(
                after.iter().zip(images).all(|(now, then)| now.bytes == then.bytes),
                "an input changed\n{label}"
            );
            assert!(
                x.differs_only_in(&images[after.len()], written),
                "side {side} was written outside its ranges\n{label}"
            );
            let answer = |system: usize| self.ranges[system].clone().map(|row| x.get(system, row)).collect();
            solved.extend((0..self.ranges.len()).map(|system| (self.system(side, system), answer(system))));
        }
        outcome.map(|()| solved)
    }

    fn system(&self, side: usize, system: usize) -> System {
        let stored = |operand, row| {
            let mut images = self.sides[side].iter().chain(&self.sides[0]);
            images.find(|image| image.operand == operand).unwrap().get(system, row)
        };
        self.case.modelled(self.ranges[system].clone(), &stored)
    }

    /// Solves by any means that gives statuses, and checks all that the contract promises.
    pub fn solve_by<D: Device>(
        &self,
        device: &D,
        plan: String,
        solve: impl FnOnce(Arguments<'_, D>) -> Result<Option<Statuses>>,
    ) -> Outcome {
        let (label, mut statuses) = (format!("{plan}: {:?}", self.case), None);
        let solved = self.run(device, &label, |arguments| solve(arguments).map(|found| statuses = found));
        let solved = solved.unwrap_or_else(|error| panic!("{error}\n{label}"));
        Outcome::of(&self.case, label, solved.into_iter(), statuses, None)
    }

    pub fn solve<D: Device>(&self, device: &D, plan: &mut Plan<D>) -> Outcome {
        self.solve_by(device, plan.to_string(), |arguments| {
            plan.solve_with(arguments).map(|()| plan.status().ok())
        })
    }

    /// The bounds on the errors of these answers.
    pub fn bound_errors<D: Device>(&self, device: &D, answers: &[Vec<Value>]) -> Vec<f64> {
        fn bounds<D: Device, R: Element + Into<f64>>(
            device: &D,
            case: &Case,
            images: &[Image],
        ) -> Result<Vec<f64>> {
            let arrays = images.iter().map(|image| upload(device, image)).collect::<Result<Vec<_>>>()?;
            let mut views = arrays
                .iter()
                .zip(images)
                .map(|(array, image)| array.input(image))
                .collect::<Result<Vec<_>>>()?;
            let (x, mut bounds) = (views.pop().unwrap(), device.zeros::<R>(case.batch())?);
            let arguments = views
                .iter()
                .zip(images)
                .fold(Arguments::new(&mut bounds), |all, (view, image)| all.with(image.operand, view));
            device.plan_error_bounds(&case.problem())?.bound_with(&x, arguments)?;
            Ok(device.download(&bounds)?.into_iter().map(R::into).collect())
        }
        let mut images = self.sides[0].clone();
        let mut x = if self.case.in_place { images.last().cloned() } else { images.pop() }.unwrap();
        for (system, range) in self.ranges.iter().enumerate() {
            range.clone().zip(&answers[system]).for_each(|(row, &value)| x.set(system, row, value));
        }
        images.push(x);
        let is_single = Precision::of(self.case.arithmetic) == Precision::SINGLE;
        let found = if is_single { bounds::<D, f32> } else { bounds::<D, f64> }(device, &self.case, &images);
        found.unwrap_or_else(|error| panic!("{error}\n{:?}", self.case))
    }

    /// Checks `y = alpha A x + beta y`, where `y` starts as the row's number.
    pub fn check_product<D: Device>(mut self, device: &D, alpha: Value, beta: Value) {
        let (label, plan) = (
            format!("{alpha} A x + {beta} y: {:?}", self.case),
            device.plan_apply(&self.case.problem()).unwrap(),
        );
        for y in self.sides.iter_mut().map(|images| images.last_mut().unwrap()) {
            for (system, range) in self.ranges.iter().enumerate() {
                let old = |row: usize| {
                    if beta == Value::ZERO { f64::NAN } else { ((row - range.start) % 50) as f64 }
                };
                range.clone().for_each(|row| y.set(system, row, old(row).into()));
            }
        }
        let eps = Precision::of(self.case.type_of(Solution)).eps;
        for (system, y) in
            self.run(device, &label, |arguments| plan.apply_with(alpha, beta, arguments)).unwrap()
        {
            for (row, (found, product)) in y.iter().zip(system.clone().solved_by(&system.rhs).rhs).enumerate()
            {
                let exact = alpha * product + beta * (row % 50) as f64;
                assert!(
                    (found - exact).norm() <= 2.0 * eps * exact.norm(),
                    "row {row} is {found}, not {exact}\n{label}"
                );
            }
        }
    }
}
