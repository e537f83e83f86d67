//! Systems whose rows are split over ranks, which are processes or threads with a CPU or a GPU each.
//!
//! Each rank holds some consecutive rows of every system, and makes a [`RankPlan`] for them. Ranks talk through a
//! [`Transport`]: [`ThreadTransport`] within a process, or the crate `tribatch-mpi` between processes.
//!
//! ```
//! use tribatch::ranks::{RankPlan, ThreadTransport, Transport};
//! use tribatch::{Cpu, Layout, Operand, Problem, Tridiagonal};
//!
//! // (-1, 4, -2) x = rhs, with two rows on the first rank and one on the second.
//! let rhs: [&[f64]; 2] = [&[0.0, 1.0], &[10.0]];
//! let answers = ThreadTransport::run(2, |mut transport| {
//!     let mut x = rhs[transport.rank()].to_vec();
//!     let problem = Problem::<f64>::new(Layout::strided(x.len(), 1)).with_layout(Operand::MATRIX, Layout::scalar());
//!     let mut plan = RankPlan::new(&Cpu::new(), &problem.in_place(), &mut transport)?;
//!     plan.solve_in_place(&mut transport, Tridiagonal::new(&[-1.0], &[4.0], &[-2.0]), &mut x)?;
//!     plan.status()?.all_solved().map(|()| x)
//! });
//! let x = answers.into_iter().collect::<tribatch::Result<Vec<_>>>()?.concat();
//! assert!(x.iter().zip([1.0, 2.0, 3.0]).all(|(x, exact)| (x - exact).abs() < 1e-14));
//! # Ok::<(), tribatch::Error>(())
//! ```

mod agreement;
mod backup;
pub(crate) mod engine;
mod phases;
mod plan;
mod repair;
pub(crate) mod split;
mod threads;
mod transport;

pub use agreement::abandon;
pub use plan::RankPlan;
pub use threads::ThreadTransport;
pub use transport::Transport;
