//! cuSPARSE's routines and the sizes that they can take, as plain data.

use crate::strategy::Method;
use crate::{Error, Layout, Operand, Result, Strategy};

/// cuSPARSE computes sizes and offsets in `int`.
pub(crate) const MOST_ELEMENTS: usize = i32::MAX as usize;

/// The method of [`InterleavedBatch`](super::InterleavedBatch).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// Elimination without pivoting.
    Thomas = 0,
    /// LU with partial pivoting.
    Lu = 1,
    /// QR.
    Qr = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Routine {
    Strided,
    Interleaved(Algorithm),
    Pentadiagonal,
    Gtsv2,
    Gtsv2NoPivot,
}

impl Routine {
    /// The one that does a strategy's solving of three diagonals or five, if there is one.
    pub fn of(strategy: Strategy, is_pentadiagonal: bool) -> Option<Self> {
        match strategy.method {
            method if is_pentadiagonal => (method == Method::CusparseQr).then_some(Self::Pentadiagonal),
            Method::Native => None,
            Method::CusparseStrided => Some(Self::Strided),
            Method::CusparseThomas => Some(Self::Interleaved(Algorithm::Thomas)),
            Method::CusparseLu => Some(Self::Interleaved(Algorithm::Lu)),
            Method::CusparseQr => Some(Self::Interleaved(Algorithm::Qr)),
        }
    }

    /// Whether it writes a row that the systems do not have, as CUDA 13.0's cuSPARSE does.
    pub fn overruns(self, n: usize) -> bool {
        n == 3 && matches!(self, Self::Interleaved(Algorithm::Lu | Algorithm::Qr))
    }

    pub fn is_interleaved(self) -> bool {
        matches!(self, Self::Interleaved(_) | Self::Pentadiagonal)
    }

    /// Those that it takes, from the lowest.
    pub fn diagonals(self) -> &'static [Operand] {
        if self == Self::Pentadiagonal { Operand::FIVE_DIAGONALS } else { Operand::MATRIX }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Strided => "gtsv2StridedBatch",
            Self::Interleaved(_) => "gtsvInterleavedBatch",
            Self::Pentadiagonal => "gpsvInterleavedBatch",
            Self::Gtsv2 => "gtsv2",
            Self::Gtsv2NoPivot => "gtsv2_nopivot",
        }
    }

    pub fn fewest_rows(self) -> usize {
        match self {
            Self::Interleaved(_) => 1,
            Self::Pentadiagonal => 5,
            _ => 3,
        }
    }

    /// About how many elements of scratch the routine wants for each system or right-hand side. The batched
    /// routines' figures are those that CUDA 13.0 reports; the others are meant to be too large.
    pub fn scratch_per_system(self, n: usize) -> usize {
        let padded = n.checked_next_power_of_two().unwrap_or(usize::MAX);
        match self {
            Self::Interleaved(Algorithm::Thomas) => 0,
            Self::Interleaved(_) => n,
            Self::Pentadiagonal => n.saturating_mul(2),
            Self::Strided if n <= 1024 => 8 * padded,
            Self::Strided => n.saturating_mul(4).saturating_add(4096),
            Self::Gtsv2 | Self::Gtsv2NoPivot => padded.saturating_mul(2),
        }
    }

    /// The most systems for which no offset into the arrays or the scratch can overflow. Past that, the size
    /// query wraps round and still reports success.
    pub fn most_systems(self, n: usize, pitch: usize) -> usize {
        // The shared matrix takes scratch too.
        let reserved = if matches!(self, Self::Gtsv2 | Self::Gtsv2NoPivot) { 4 } else { 0 };
        (MOST_ELEMENTS / self.scratch_per_system(n).max(pitch).max(1)).saturating_sub(reserved)
    }
}

/// A routine and sizes that it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    routine: Routine,
    n: usize,
    systems: usize,
    pitch: usize,
}

impl Shape {
    /// `pitch` is `n` for the interleaved routines, which have none.
    pub fn new(routine: Routine, n: usize, systems: usize, pitch: usize) -> Result<Self> {
        let (name, fewest) = (routine.name(), routine.fewest_rows());
        let most = routine.most_systems(n, pitch);
        let reason = if n < fewest {
            format!("{name} needs n >= {fewest}, not {n}")
        } else if routine.overruns(n) {
            format!("{name} with LU or QR writes past the end of x when n = {n}")
        } else if systems == 0 {
            format!("{name} needs at least one right-hand side")
        } else if pitch < n {
            format!("{name} needs a pitch of at least n = {n}, not {pitch}")
        } else if systems > most {
            format!(
                "{name} counts in 32 bits, which is enough for {most} systems of this size, not {systems}"
            )
        } else {
            return Ok(Self { routine, n, systems, pitch });
        };
        Err(Error::invalid(reason))
    }

    pub fn routine(&self) -> Routine {
        self.routine
    }

    /// `n`, the number of systems and the pitch.
    pub fn ints(&self) -> [i32; 3] {
        [self.n, self.systems, self.pitch].map(|size| size as i32)
    }

    /// The layout of each diagonal, and that of the right-hand sides.
    pub fn layouts(&self) -> Result<(Layout, Layout)> {
        let padded = Layout::padded(self.n, self.systems, self.pitch);
        let interleaved = Layout::interleaved(self.n, self.systems);
        Ok(match self.routine {
            Routine::Strided => (padded, padded),
            Routine::Interleaved(_) | Routine::Pentadiagonal => (interleaved, interleaved),
            Routine::Gtsv2 | Routine::Gtsv2NoPivot => (Layout::c_order(&[self.n])?, padded),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THOMAS: Routine = Routine::Interleaved(Algorithm::Thomas);

    #[test]
    fn sizes_that_cusparse_would_refuse_or_wrap_are_errors() {
        for (routine, n, systems, pitch, cause) in [
            (Routine::Strided, 2, 5, 2, "n >= 3"),
            (Routine::Gtsv2, 2, 5, 2, "n >= 3"),
            (THOMAS, 0, 5, 0, "n >= 1"),
            (Routine::Pentadiagonal, 4, 5, 4, "n >= 5"),
            (THOMAS, 4, 0, 4, "at least one"),
            (Routine::Strided, 8, 5, 7, "pitch"),
            (Routine::Strided, 1 << 10, 1 << 21, 1 << 10, "32 bits"),
            (Routine::Strided, 3, 1 << 27, 3, "32 bits"),
            (Routine::Strided, 3, 2, 1 << 30, "32 bits"),
            (THOMAS, 1 << 10, 1 << 21, 1 << 10, "32 bits"),
            (THOMAS, 1, 1 << 32 | 1, 1, "32 bits"),
            (Routine::Gtsv2NoPivot, usize::MAX, usize::MAX, usize::MAX, "32 bits"),
        ] {
            let message = Shape::new(routine, n, systems, pitch).unwrap_err().to_string();
            assert!(message.contains(cause) && message.contains(routine.name()), "{message}");
        }
    }

    #[test]
    fn the_largest_interleaved_batch_is_taken_whole() {
        let shape = Shape::new(THOMAS, 1, MOST_ELEMENTS, 1).unwrap();
        assert_eq!(shape.ints(), [1, i32::MAX, 1]);
    }
}
