//! A rank's plan, and its collective calls.

use std::fmt;

use super::Transport;
use super::agreement::{Fault, agree, hash_of};
use super::backup::Backup;
use super::engine::RankEngine;
use super::phases::Progress;
use super::repair::Repaired;
use super::split::{Message, Split};
use crate::error::try_vec;
use crate::problem::Spec;
use crate::{
    Accuracy, Arguments, Buffer, BufferMut, Device, Error, Operand, Problem, Result, Status, Statuses,
    Strategy, Tridiagonal,
};

/// One rank's part in solving a batch of tridiagonal systems whose rows are split over ranks.
///
/// The [`Problem`] describes the rank's own rows, which follow those of the rank before it. There may be any number of them,
/// or none. `lower` of its first row and `upper` of its last couple it to its neighbours, so they are ignored only at the two ends of
/// an open system. Ranks may differ in their devices, layouts and axes, but not in the order and extents of their batch axes, the types of
/// their arithmetic and answers, their accuracy, or whether they are periodic and their matrix complex.
///
/// A call that takes a [`Transport`] is collective: every rank must make it, or [`abandon`](super::abandon) it.
/// If it fails on one rank it fails on all, and after misuse nothing has been written on any.
pub struct RankPlan<D: Device> {
    /// As the caller described it.
    pub(super) spec: Spec,
    pub(super) split: Split,
    /// `None` if no rank has any unknowns.
    pub(super) engine: Option<D::RankEngine>,
    pub(super) backup: Option<Backup<D>>,
    /// What the ranks' plans have in common.
    description: String,
    pub(super) keeps_matrix: bool,
    pub(super) has_kept_matrix: bool,
    pub(super) progress: Progress,
    /// Of the last solve, once it has finished.
    pub(super) repaired: Option<Repaired>,
}

impl<D: Device> RankPlan<D> {
    /// Checks that the ranks' problems fit together, and gets everything ready to solve them. It is collective.
    pub fn new<T>(device: &D, problem: &Problem<T>, transport: &mut dyn Transport) -> Result<Self> {
        let own = Spec::for_rank(problem);
        let call = own.as_ref().map_or(String::new(), |spec| format!("plan {}", describe(problem, spec)));
        let rows = agree(transport, &call, own.map(|spec| spec.n))?;
        let plan = Self::with_rows(device, problem, &rows, transport.rank());
        agree(transport, &call, plan.as_ref().map(|_| 0).map_err(Error::clone))?;
        plan
    }

    /// Like [`new`](Self::new) for a caller who knows the `rows` of every rank, and its own `rank`. It sends nothing, so plans
    /// that do not fit together are refused at their first solve.
    pub fn with_rows<T>(device: &D, problem: &Problem<T>, rows: &[usize], rank: usize) -> Result<Self> {
        let spec = Spec::for_rank(problem)?;
        let split = Split::new(&spec, rows, rank)?;
        let backs_up = spec.in_place && spec.accuracy != Accuracy::Unchecked && !spec.is_empty();
        let mut local = if backs_up { Spec::for_rank(&problem.reading_a_copy()?)? } else { spec.clone() };
        local.form.neighbours = Some(split.neighbours());
        let description =
            format!("{} of {} rows in split {:016x}", describe(problem, &spec), split.n, hash_of(rows));
        Ok(Self {
            engine: (split.share > 0).then(|| device.rank_engine(&local, &split)).transpose()?,
            backup: backs_up.then(|| Backup::new(device, &spec, &local)).transpose()?,
            spec,
            split,
            description,
            keeps_matrix: false,
            has_kept_matrix: false,
            progress: Progress::Idle,
            repaired: None,
        })
    }

    /// Solves for this rank's rows of `x`. It is collective, and waits for the device. Success means that every rank's call was
    /// well formed: [`status`](Self::status) says which systems have an answer.
    pub fn solve(
        &mut self,
        transport: &mut dyn Transport,
        matrix: Tridiagonal<'_, D>,
        rhs: &(impl Buffer<D> + ?Sized),
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.solve_with(transport, Arguments::new(x).with_matrix(matrix).with(Operand::Rhs, rhs))
    }

    /// Like [`solve`](Self::solve), for a problem that is [`in_place`](Problem::in_place).
    pub fn solve_in_place(
        &mut self,
        transport: &mut dyn Transport,
        matrix: Tridiagonal<'_, D>,
        x: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.solve_with(transport, Arguments::new(x).with_matrix(matrix))
    }

    /// Like [`solve`](Self::solve), with the arrays given by role.
    pub fn solve_with(
        &mut self,
        transport: &mut dyn Transport,
        mut arguments: Arguments<'_, D>,
    ) -> Result<()> {
        // This phase writes none of the caller's arrays, and finds any misuse.
        let reduced = self.check_transport(transport).and_then(|()| self.reduce(&mut arguments));
        let kept = agree(transport, &self.call("solve"), reduced.map(|()| self.has_kept_matrix.into()))?;

        let mut fault = Fault::default();
        if self.has_kept_matrix && kept.contains(&0) {
            self.has_kept_matrix = false;
            fault.attempt(|| self.reduce(&mut arguments));
        }
        if !self.pivots_all() {
            self.carry(transport, self.first_message(), &mut fault)?;
            fault.attempt(|| self.solve_reduced());
            self.carry(transport, Message::Interfaces, &mut fault)?;
            fault.attempt(|| self.substitute(&mut arguments));
            if self.spec.accuracy == Accuracy::Unchecked {
                fault.attempt(|| self.engine.iter().try_for_each(RankEngine::wait));
            } else {
                self.carry(transport, Message::Residuals, &mut fault)?;
            }
        }
        let rejected = fault.attempt(|| self.rejected()).unwrap_or_default();
        self.finish(transport, &mut arguments, fault.or(rejected))
    }

    /// Says whether the matrix, with its shift, stays the same from the next solve on. Its reduced rows are then sent only in that
    /// solve, provided that every rank keeps them. A rank whose matrix changes must say it again, and between phases all must.
    ///
    /// Each solve still takes the matrix. If it has changed, the check rejects the answers and they are repaired, which is slow.
    /// An `Unchecked` answer would be wrong.
    pub fn keep_matrix(&mut self, keeps: bool) {
        (self.keeps_matrix, self.has_kept_matrix, self.progress) = (keeps, false, Progress::Idle);
    }

    /// The status of each system of the last solve. They are the same on every rank.
    pub fn status(&self) -> Result<Statuses> {
        self.spec.check_has_status()?;
        let Repaired { unsolved, solved } =
            self.repaired.as_ref().ok_or(Error::NoStatus { reason: "the plan has not finished a solve" })?;
        let mut statuses = try_vec(Status::Solved, self.spec.batch)?;
        unsolved.iter().for_each(|&(system, status)| statuses[system] = status);
        Ok(Statuses::new(statuses, if self.pivots_all() { 0 } else { *solved }))
    }

    /// The strategy that this rank's own rows get.
    pub fn strategy(&self) -> Strategy {
        self.engine.as_ref().map_or(Strategy::NATIVE, RankEngine::strategy)
    }

    /// The working memory that the plan holds on its device. Repair takes more, on the host, while it runs.
    pub fn scratch_bytes(&self) -> usize {
        self.engine.as_ref().map_or(0, RankEngine::scratch_bytes)
            + self.backup.as_ref().map_or(0, |backup| backup.bytes)
    }

    /// How many rows each rank holds.
    pub fn rows(&self) -> &[usize] {
        &self.split.rows
    }

    /// Whether every system goes to repair. The check cannot add corners to the entries that they overlap.
    pub(super) fn pivots_all(&self) -> bool {
        match self.spec.accuracy {
            Accuracy::Verified => self.spec.is_periodic() && self.split.n <= 2,
            accuracy => accuracy == Accuracy::Pivoted,
        }
    }

    pub(super) fn check_transport(&self, transport: &dyn Transport) -> Result<()> {
        let (found, planned) =
            ([transport.rank(), transport.size()], [self.split.rank, self.split.rows.len()]);
        match found == planned {
            true => Ok(()),
            false => Err(Error::invalid(format!(
                "the plan is for rank {} of {}, but the transport is rank {} of {}",
                planned[0], planned[1], found[0], found[1]
            ))),
        }
    }

    /// For an agreement.
    pub(super) fn call(&self, verb: &str) -> String {
        format!("{verb} {}", self.description)
    }
}

/// All that ranks must have in common, for the sake of their messages.
fn describe<T>(problem: &Problem<T>, spec: &Spec) -> String {
    format!(
        "(tribatch {}) a batch of {:?} {} systems in {}, with a matrix in {} and answers in {}, {}",
        env!("CARGO_PKG_VERSION"),
        problem.batch_shape(),
        if spec.is_periodic() { "periodic" } else { "open" },
        spec.arithmetic,
        spec.matrix_arithmetic(),
        spec.arrays[Operand::Solution].element,
        spec.accuracy,
    )
}

impl<D: Device> fmt::Debug for RankPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RankPlan(rank {} of {}: {})", self.split.rank, self.split.rows.len(), self.spec)
    }
}
