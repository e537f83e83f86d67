//! Systems of different lengths, packed end to end.

use std::collections::BTreeMap;
use std::fmt;

use rayon::prelude::*;

use crate::error::try_vec;
use crate::matrix::AnyMatrix;
use crate::problem::{Ends, Spec};
use crate::{
    Arguments, Buffer, BufferMut, Device, Error, Matrix, Operand, Plan, Problem, Result, Status, Statuses,
};

/// The longest system of each of the first bins. Short systems have few rows between them, so each bin there takes a wide
/// class, to save launches. The later bins double.
const SHORT_BINS: [usize; 3] = [5, 32, 256];

/// Solves systems of different lengths that lie end to end in their arrays. Made by [`Device::plan_ragged`].
///
/// It sorts them into bins by length when it is made, and is otherwise like a [`Plan`]. Each system's corner entries are
/// ignored, and rows that belong to no system are never used or written.
///
/// Every operand lies along the problem's one axis, as if it held one long system. So a shift that differs between systems needs
/// a value for each row. Conductances have one face more than there are rows in all, and two neighbours that both end at
/// [`Fixed`](crate::Boundary::Fixed) walls share the face between them. An insulated end leaves it to the other.
///
/// ```
/// use tribatch::{Cpu, Device, Layout, Operand, Problem, Tridiagonal};
///
/// // Systems of two rows, none and one.
/// let problem = Problem::<f64>::new(Layout::c_order(&[3])?).with_layout(Operand::MATRIX, Layout::scalar());
/// let (mut plan, mut x) = (Cpu::new().plan_ragged(&problem.in_place(), &[0, 2, 2, 3])?, [4.0f64, 4.0, 6.0]);
/// plan.solve_in_place(Tridiagonal::new(&[1.0], &[3.0], &[1.0]), &mut x)?;
/// plan.status()?.all_solved()?;
/// assert!(x.iter().zip([1.0, 1.0, 2.0]).all(|(x, exact)| (x - exact).abs() < 1e-14));
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct RaggedPlan<D: Device> {
    /// There is at least one.
    pub(crate) bins: Vec<Bin<D>>,
    systems: usize,
}

pub(crate) struct Bin<D: Device> {
    pub plan: Plan<D>,
    /// The starts and the stops.
    pub ranges: [D::Array<u32>; 2],
    /// The place of each of its systems in the batch.
    systems: Vec<usize>,
}

impl<D: Device> RaggedPlan<D> {
    pub(crate) fn new<T>(device: &D, problem: &Problem<T>, offsets: &[usize]) -> Result<Self> {
        let whole = Spec::new(problem)?;
        check(&whole, offsets)?;
        let mut classes = BTreeMap::<usize, Vec<usize>>::new();
        for (system, ends) in offsets.windows(2).enumerate().filter(|(_, ends)| ends[0] < ends[1]) {
            let rows = ends[1] - ends[0];
            let class = SHORT_BINS.into_iter().find(|&most| rows <= most).unwrap_or(rows.next_power_of_two());
            classes.entry(class).or_default().push(system);
        }
        if classes.is_empty() {
            // Calls are still checked.
            classes.insert(0, Vec::new());
        }
        let bin = |(n, systems): (usize, Vec<usize>)| {
            let ends =
                |end: usize| systems.iter().map(|system| offsets[system + end] as u32).collect::<Vec<_>>();
            let ranges = [device.upload(&ends(0))?, device.upload(&ends(1))?];
            Ok(Bin { plan: Plan::new(device, whole.packed_bin(n, systems.len())?)?, ranges, systems })
        };
        Ok(Self {
            bins: classes.into_par_iter().map(bin).collect::<Result<_>>()?,
            systems: offsets.len() - 1,
        })
    }

    /// As [`Plan::solve`].
    pub fn solve<'a>(
        &mut self,
        matrix: impl Matrix<'a, D>,
        rhs: &(impl Buffer<D> + ?Sized),
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.solve_with(Arguments::new(x).with_matrix(AnyMatrix::of(&matrix)).with(Operand::Rhs, rhs))
    }

    /// As [`Plan::solve_in_place`].
    pub fn solve_in_place<'a>(
        &mut self,
        matrix: impl Matrix<'a, D>,
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.solve_with(Arguments::new(x).with_matrix(AnyMatrix::of(&matrix)))
    }

    /// As [`Plan::solve_with`].
    pub fn solve_with<'a>(&'a mut self, mut arguments: Arguments<'a, D>) -> Result<()> {
        refuse_ranges(&arguments)?;
        for Bin { plan, ranges, .. } in &mut self.bins {
            plan.run(set_ranges(&mut arguments, ranges), None)?;
        }
        Ok(())
    }

    /// As [`Plan::status`], in the order of the offsets. An empty system is `Solved`.
    pub fn status(&self) -> Result<Statuses> {
        let sides = self.bins[0].plan.spec.form.sides;
        let (mut all, mut repaired) = (try_vec(Status::Solved, sides * self.systems)?, 0);
        for Bin { plan, systems, .. } in &self.bins {
            let statuses = plan.status()?;
            repaired += statuses.repaired();
            for (index, status) in statuses.unsolved() {
                all[index / systems.len() * self.systems + systems[index % systems.len()]] = status;
            }
        }
        Ok(Statuses::new(all, repaired))
    }

    /// As [`Plan::failures`].
    pub fn failures(&self) -> Result<u64> {
        self.bins.iter().map(|bin| bin.plan.failures()).sum()
    }

    /// As [`Plan::poll_failures`].
    pub fn poll_failures(&self) -> Result<u64> {
        self.bins.iter().map(|bin| bin.plan.poll_failures()).sum()
    }

    /// As [`Plan::reset_failures`].
    pub fn reset_failures(&mut self) -> Result<()> {
        self.bins.iter_mut().try_for_each(|bin| bin.plan.reset_failures())
    }

    /// The working memory that the plan holds on its device.
    pub fn scratch_bytes(&self) -> usize {
        self.bins.iter().map(|bin| bin.plan.scratch_bytes() + bin.systems.len() * size_of::<[u32; 2]>()).sum()
    }
}

pub(crate) fn refuse_ranges<D: Device>(arguments: &Arguments<'_, D>) -> Result<()> {
    match Operand::RANGE.iter().any(|&operand| arguments.has(operand)) {
        true => Err(Error::invalid("a ragged plan has its offsets, and takes no `start` or `stop`")),
        false => Ok(()),
    }
}

pub(crate) fn set_ranges<'a, 'b, D: Device>(
    arguments: &'b mut Arguments<'a, D>,
    [starts, stops]: &'a [D::Array<u32>; 2],
) -> &'b mut Arguments<'a, D> {
    arguments.set(Operand::Start, starts.as_input()).set(Operand::Stop, stops.as_input())
}

fn check(whole: &Spec, offsets: &[usize]) -> Result<()> {
    let fault = match offsets.windows(2).position(|ends| ends[0] > ends[1]) {
        _ if whole.batch != whole.form.sides || whole.capacity.is_some() => {
            "a ragged problem has one axis, along which all its systems lie".to_owned()
        }
        _ if whole.form.blocks.is_some() => "ragged systems cannot have blocks".to_owned(),
        _ if whole.ends != Ends::Open || whole.form.is_ranged() || whole.form.stencil.is_some() => {
            "ragged systems cannot be periodic, or have ranges or a stencil".to_owned()
        }
        _ if whole.n > u32::MAX as usize => format!("a ragged batch has at most {} rows in all", u32::MAX),
        Some(system) => format!(
            "system {system} ends at {}, before its start of {}",
            offsets[system + 1],
            offsets[system]
        ),
        None => match offsets.last() {
            None => "there is one more offset than there are systems, so at least one".to_owned(),
            Some(&last) if last > whole.n => {
                format!("the last offset is {last}, and the arrays have {} rows", whole.n)
            }
            Some(_) => return Ok(()),
        },
    };
    Err(Error::invalid(fault))
}

impl<D: Device> fmt::Debug for RaggedPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RaggedPlan({} systems in {} bins)", self.systems, self.bins.len())
    }
}
