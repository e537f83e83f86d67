//! The routes, as plain data.

use std::fmt;
use std::str::FromStr;

use super::{Case, Situation, Width};
use crate::cuda::cusparse::{Algorithm, Routine};
use crate::parse::parse_name;
use crate::{Accuracy, ElementType, Error, Problem, Result, Strategy};

const ALGORITHMS: [Algorithm; 3] = [Algorithm::Thomas, Algorithm::Lu, Algorithm::Qr];

/// One way to an answer. All but `Plan` and `Cpu` are bare cuSPARSE: unchecked, and free to destroy inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// `gtsv2StridedBatch`, inside the fused kernel if the data has another layout or type.
    Strided,
    /// `gtsvInterleavedBatch`, likewise.
    Interleaved(Algorithm),
    /// `gtsvInterleavedBatch`'s Thomas, after converting and transposing each array by launches of its own.
    Separate,
    /// `gpsvInterleavedBatch`, for five diagonals, inside the fused kernel if the data has another layout or type.
    Pentadiagonal,
    /// `gtsv2`, which pivots, for a single system.
    Gtsv2,
    /// A plan, out of place. Host data goes through it in overlapping chunks.
    Plan(Strategy, Accuracy),
    /// The CPU's default plan, for host data.
    Cpu,
}

impl Route {
    /// The default plan.
    pub const NATIVE: Self = Self::Plan(Strategy::NATIVE, Accuracy::Verified);

    /// The routes that compete in a situation: bare cuSPARSE, cuSPARSE under the contract, and this crate's own.
    pub fn all_for(situation: Situation, width: Width) -> Vec<Self> {
        let qr = Self::Plan(Strategy::CUSPARSE_INTERLEAVED_QR, Accuracy::Verified);
        match width {
            Width::Tridiagonal => {}
            Width::Pentadiagonal => return vec![Self::Pentadiagonal, qr, Self::NATIVE],
            Width::Blocks(_) => return vec![Self::NATIVE],
        }
        let mut routes = vec![Self::Strided];
        routes.extend((situation != Situation::Interleaved).then_some(Self::Separate));
        routes.extend(ALGORITHMS.map(Self::Interleaved));
        let cusparse = Strategy::ALL.iter().filter(|&&strategy| strategy != Strategy::NATIVE);
        routes.extend(cusparse.map(|&strategy| Self::Plan(strategy, Accuracy::Verified)));
        routes.push(Self::NATIVE);
        routes.extend((situation == Situation::Host).then_some(Self::Cpu));
        routes
    }

    /// The problem that a plan is made for.
    pub(super) fn problem(self, case: Case) -> Result<Problem<ElementType>> {
        match self {
            Self::Plan(strategy, accuracy) => {
                Ok(case.problem()?.with_strategy(strategy).with_accuracy(accuracy))
            }
            _ => {
                Err(Error::invalid(format!("{self} does not run on this device for {} data", case.situation)))
            }
        }
    }

    /// Whether it is cuSPARSE outside the contract.
    pub fn is_bare(self) -> bool {
        self.routine().is_some()
    }

    pub(super) fn routine(self) -> Option<Routine> {
        match self {
            Self::Strided => Some(Routine::Strided),
            Self::Interleaved(algorithm) => Some(Routine::Interleaved(algorithm)),
            Self::Separate => Some(Routine::Interleaved(Algorithm::Thomas)),
            Self::Pentadiagonal => Some(Routine::Pentadiagonal),
            Self::Gtsv2 => Some(Routine::Gtsv2),
            Self::Plan(..) | Self::Cpu => None,
        }
    }

    /// Whether one of the interleaved routines does its solving, with one thread for each system.
    pub fn is_interleaved(self) -> bool {
        match self {
            Self::Plan(strategy, _) => {
                ![Strategy::NATIVE, Strategy::CUSPARSE_STRIDED].contains(&strategy.family())
            }
            route => matches!(route, Self::Interleaved(_) | Self::Separate | Self::Pentadiagonal),
        }
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Strided => f.pad("gtsv2StridedBatch"),
            Self::Interleaved(Algorithm::Thomas) => f.pad("gtsvInterleavedBatch-thomas"),
            Self::Interleaved(Algorithm::Lu) => f.pad("gtsvInterleavedBatch-lu"),
            Self::Interleaved(Algorithm::Qr) => f.pad("gtsvInterleavedBatch-qr"),
            Self::Separate => f.pad("gtsvInterleavedBatch-thomas-unfused"),
            Self::Pentadiagonal => f.pad("gpsvInterleavedBatch"),
            Self::Gtsv2 => f.pad("gtsv2"),
            Self::Plan(strategy, Accuracy::Verified) => strategy.fmt(f),
            Self::Plan(strategy, accuracy) => f.pad(&format!("{strategy}-{accuracy}")),
            Self::Cpu => f.pad("cpu"),
        }
    }
}

/// Parses the routes of [`all_for`](Route::all_for).
impl FromStr for Route {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_name(
            name,
            "a route",
            &[Self::all_for(Situation::Host, Width::Tridiagonal), vec![Self::Pentadiagonal]].concat(),
        )
    }
}
