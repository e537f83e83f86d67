//! The part of the harness that is generic over the device.

use tribatch::{
    Accuracy, Arguments, Buffer, BufferMut, Cpu, Device, Element, Error, Plan, Problem, Result, Scalar,
    Strategy, Tridiagonal, View, ViewMut,
};

use super::image::{Image, images, with_element};
use super::outcome::Factoring;
use super::{Case, Composition, Outcome, Split, ranks};
use crate::oracle::System;

/// A device, and the strategy under test.
pub struct Target<D> {
    pub device: D,
    pub strategy: Strategy,
    /// Whether a new kind of problem costs a kernel compile.
    compiles_kernels: bool,
    /// How the rows are split over ranks, if they are. Such a target can only `solve`.
    split: Option<Split>,
}

impl Target<Cpu> {
    pub fn cpu() -> Self {
        Self { device: Cpu::new(), strategy: Strategy::NATIVE, compiles_kernels: false, split: None }
    }
}

#[cfg(feature = "cuda")]
impl Target<tribatch::Gpu> {
    /// Each test has a stream of its own, so that one slow kernel does not hold up the others.
    pub fn gpu(strategy: Strategy) -> Self {
        let stream = tribatch::Gpu::new(0).unwrap().stream().context().new_stream().unwrap();
        Self {
            device: tribatch::Gpu::on_stream(stream).unwrap(),
            strategy,
            compiles_kernels: true,
            split: None,
        }
    }

    /// The same device, with one kernel shape forced.
    pub fn shaped(&self, name: &str) -> Self {
        Self {
            device: self.device.clone(),
            strategy: name.parse().unwrap(),
            split: self.split.clone(),
            ..*self
        }
    }
}

impl<D: Device> Target<D> {
    pub fn across_ranks(&self, split: Split) -> Self {
        Self { device: self.device.clone(), split: Some(split), ..*self }
    }

    /// Ranks keep their reduced rows instead.
    pub fn can_factor(&self) -> bool {
        self.is_native() && self.split.is_none()
    }

    pub fn is_native(&self) -> bool {
        self.strategy.family() == Strategy::NATIVE
    }

    /// Whether factoring keeps the factors of matrices of `n` rows.
    pub fn stores_factors(&self, n: usize) -> bool {
        !self.compiles_kernels || n <= 4096
    }

    /// Chooses how many kinds of problem to try: `few` if each needs kernels compiled.
    pub fn few_or_many<T>(&self, few: T, many: T) -> T {
        if self.compiles_kernels { few } else { many }
    }

    pub fn plan_problem<T: Scalar>(&self, problem: Problem<T>) -> Result<Plan<D>> {
        self.device.plan(&problem.with_strategy(self.strategy))
    }

    /// Whether the contract has this strategy refuse the case. If so, checks that it does.
    pub fn refuses(&self, case: &Case) -> bool {
        let must_refuse = ((case.periodic
            || case.varying.is_some()
            || !case.shift.is_empty()
            || case.form != Composition::PLAIN)
            && !self.is_native())
            || (case.accuracy == Accuracy::Pivoted && !self.strategy.can_pivot());
        if must_refuse {
            match self.try_plan(case) {
                Err(Error::Unsupported { strategy, .. }) => assert_eq!(strategy, self.strategy),
                other => panic!("{other:?} is not a refusal of {case:?}"),
            }
        }
        must_refuse
    }

    pub fn plan(&self, case: &Case) -> Planned<'_, D> {
        let plan = self.try_plan(case).unwrap_or_else(|error| panic!("{error}\nplanning {case:?}"));
        Planned { device: &self.device, plan, case: case.clone() }
    }

    /// Plans and solves once. See [`Planned::solve`].
    pub fn solve(&self, case: &Case, mut system: impl FnMut(usize) -> System) -> Outcome {
        match &self.split {
            Some(split) => ranks::solve(self, split, case, &mut system),
            None => self.plan(case).solve(&mut system),
        }
    }

    pub fn try_plan(&self, case: &Case) -> Result<Plan<D>> {
        assert!(self.split.is_none(), "this check would not use the ranks");
        self.device.plan(&case.problem().with_strategy(self.strategy))
    }
}

pub struct Planned<'a, D: Device> {
    device: &'a D,
    pub plan: Plan<D>,
    case: Case,
}

impl<D: Device> Planned<'_, D> {
    /// Solves the systems that `system` gives for each index, and checks all that the contract promises of
    /// any solve: see [`Outcome::new`].
    pub fn solve(&mut self, system: &mut dyn FnMut(usize) -> System) -> Outcome {
        self.solve_part(&self.case.clone(), system)
    }

    /// The same, for the planned case or a [`Case::part`] of it.
    pub fn solve_part(&mut self, case: &Case, system: &mut dyn FnMut(usize) -> System) -> Outcome {
        let before = images(case, system);
        let label = format!("{}: {case:?}", self.plan);
        let failures_before = self.plan.failures();
        let (after, factoring) = self.run(&before).unwrap_or_else(|error| panic!("{error}\n{label}"));
        let statuses = match (self.case.accuracy, self.plan.status(), self.plan.failures()) {
            (Accuracy::Unchecked, Err(Error::NoStatus { .. }), Err(Error::NoStatus { .. })) => None,
            (Accuracy::Verified | Accuracy::Pivoted, Ok(statuses), Ok(failures)) => {
                let unsolved = statuses.unsolved().count() as u64;
                assert_eq!(failures, failures_before.unwrap() + unsolved, "the count of failures\n{label}");
                assert_eq!(self.plan.poll_failures(), Ok(failures), "after a wait, a poll sees all\n{label}");
                Some(statuses)
            }
            (_, status, failures) => panic!("status {status:?} and failures {failures:?}\n{label}"),
        };
        // Factoring speaks of the whole capacity.
        let factoring = factoring.filter(|_| case.batch() == self.case.batch());
        Outcome::new(case, label, &before, &after, statuses, factoring)
    }

    fn run(&mut self, images: &[Image]) -> Result<(Vec<Image>, Option<Factoring>)> {
        let mut factoring = None;
        let after = on_device(self.device, images, |views, x| {
            let matrix = match self.case.short {
                true => Tridiagonal::short(&views[0], &views[1], &views[2]),
                false => Tridiagonal::new(&views[0], &views[1], &views[2]),
            };
            if self.case.factored {
                let mut factored = self.plan.factor(matrix)?;
                let (matrices, bytes) = (factored.factored_matrices(), factored.scratch_bytes());
                factoring = Some(Factoring { statuses: factored.matrix_status().ok(), matrices, bytes });
                return match views.get(3) {
                    Some(rhs) => factored.solve(rhs, x),
                    None => factored.solve_in_place(x),
                };
            }
            match views.get(3) {
                _ if !self.case.shift.is_empty() => self.plan.solve_with(by_role(images, views, x)),
                Some(rhs) => self.plan.solve(matrix, rhs, x),
                None => self.plan.solve_in_place(matrix, x),
            }
        })?;
        Ok((after, factoring))
    }
}

/// Gives `call` the inputs and the output on a device, and then brings all back.
pub(super) fn on_device<D: Device>(
    device: &D,
    images: &[Image],
    call: impl FnOnce(&[View<'_, D>], &mut ViewMut<'_, D>) -> Result<()>,
) -> Result<Vec<Image>> {
    let mut arrays = images.iter().map(|image| upload(device, image)).collect::<Result<Vec<_>>>()?;
    let (x, inputs) = arrays.split_last_mut().unwrap();
    let views =
        inputs.iter().zip(images).map(|(array, image)| array.input(image)).collect::<Result<Vec<_>>>()?;
    call(&views, &mut x.output(&images[views.len()])?)?;
    let mut after = images.to_vec();
    for (array, image) in arrays.iter().zip(&mut after) {
        image.bytes = array.download(device)?;
    }
    Ok(after)
}

pub(super) fn by_role<'a, D: Device>(
    images: &[Image],
    views: &'a [View<'_, D>],
    x: &'a mut ViewMut<'_, D>,
) -> Arguments<'a, D> {
    views.iter().zip(images).fold(Arguments::new(x), |all, (view, image)| all.with(image.operand, view))
}

/// A device array of any element type.
pub(super) trait AnyArray<D: Device> {
    fn input(&self, image: &Image) -> Result<View<'_, D>>;
    fn output(&mut self, image: &Image) -> Result<ViewMut<'_, D>>;
    fn download(&self, device: &D) -> Result<Vec<u8>>;
}

struct Typed<D: Device, E: Element>(D::Array<E>);

impl<D: Device, E: Element> AnyArray<D> for Typed<D, E> {
    fn input(&self, image: &Image) -> Result<View<'_, D>> {
        image.view.map_or(Ok(self.0.as_input()), |layout| View::new(&self.0, layout))
    }

    fn output(&mut self, image: &Image) -> Result<ViewMut<'_, D>> {
        match image.view {
            Some(layout) => ViewMut::new(&mut self.0, layout),
            None => Ok(self.0.as_output()),
        }
    }

    fn download(&self, device: &D) -> Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(&device.download(&self.0)?).to_vec())
    }
}

pub(super) fn upload<D: Device>(device: &D, image: &Image) -> Result<Box<dyn AnyArray<D>>> {
    fn typed<D: Device, E: Element>(device: &D, image: &Image) -> Result<Box<dyn AnyArray<D>>> {
        let values: Vec<E> = bytemuck::pod_collect_to_vec(&image.bytes);
        Ok(Box::new(Typed::<D, E>(device.upload(&values)?)))
    }
    with_element!(image.element, E => typed::<D, E>(device, image))
}
