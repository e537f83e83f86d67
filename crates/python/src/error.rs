//! Failures, and the exceptions that they become.

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use tribatch::Error as Solver;
use tribatch::cudarc::driver::DriverError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Solver(#[from] Solver),
    #[error("the job is malformed: {0}")]
    Job(#[from] serde_json::Error),
    #[error("{0}")]
    Value(String),
    #[error("{0}")]
    Runtime(&'static str),
    #[error("the CUDA driver failed with {:?}", .0.0)]
    Driver(#[from] DriverError),
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Solver(Solver::TypeMismatch { .. } | Solver::NoConversion { .. }) => {
                PyTypeError::new_err(message)
            }
            Error::Solver(Solver::OutOfMemory { .. }) => PyMemoryError::new_err(message),
            Error::Solver(
                Solver::MissingLibrary { .. }
                | Solver::NoDevice { .. }
                | Solver::Cuda { .. }
                | Solver::NoStrategy { .. }
                | Solver::OtherRank { .. }
                | Solver::Transport { .. },
            )
            | Error::Runtime(_)
            | Error::Driver(_)
            | Error::Threads(_) => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        }
    }
}
