//! The taps that make a compact scheme's right-hand side.

use crate::{Error, Result};

/// Makes each row's right-hand side from the input's neighbouring rows. See
/// [`Problem::with_stencil`](crate::Problem::with_stencil).
///
/// It is checked when its problem is planned. On a GPU the taps are compiled into the kernel, and rounded to the
/// problem's arithmetic on either device. A tap of zero is skipped.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Stencil {
    pub(crate) taps: Vec<f64>,
    /// The rows at the start, and those at the end.
    pub(crate) ends: [Vec<Vec<f64>>; 2],
}

impl Stencil {
    /// The most taps that a row can have.
    pub const MAX_TAPS: usize = 9;
    /// The most rows that an end can have.
    pub const MAX_END_ROWS: usize = 4;

    /// An odd number of taps, whose middle one multiplies the row's own input. So `[-0.5, 0.0, 0.5]` is a central
    /// difference. In a periodic system they wrap around.
    pub fn new(taps: &[f64]) -> Self {
        Self { taps: taps.to_vec(), ends: Default::default() }
    }

    /// The rows of an open system that the taps do not fit, in the order of the system. Each of `first` multiplies the
    /// first inputs of the system, and each of `last` the last ones, however many taps it has.
    pub fn with_ends(self, first: &[&[f64]], last: &[&[f64]]) -> Self {
        Self { ends: [first, last].map(|rows| rows.iter().map(|taps| taps.to_vec()).collect()), ..self }
    }

    /// The taps on each side of the middle one.
    pub(crate) fn reach(&self) -> usize {
        self.taps.len() / 2
    }

    pub(super) fn check(&self, n: usize, periodic: bool) -> Result<()> {
        let (mut rows, reach) = (self.ends.iter().flatten().chain([&self.taps]), self.reach());
        let [first, last] = self.ends.each_ref().map(Vec::len);
        let fewest_rows = rows.clone().map(Vec::len).fold(first + last, usize::max);
        let fault = match () {
            () if self.taps.len().is_multiple_of(2)
                || rows.clone().any(|taps| taps.len() > Self::MAX_TAPS) =>
            {
                format!("a stencil has an odd number of taps, and no row has more than {}", Self::MAX_TAPS)
            }
            () if rows.any(|taps| taps.iter().any(|tap| !tap.is_finite())) => {
                "every tap must be finite".to_owned()
            }
            () if periodic && first + last > 0 => {
                "a periodic system has no ends for a stencil's end rows".to_owned()
            }
            () if !periodic
                && [first, last].iter().any(|rows| !(reach..=Self::MAX_END_ROWS).contains(rows)) =>
            {
                format!(
                    "this stencil needs {reach} to {} rows at each end of an open system, not {first} and {last}: see \
                 `Stencil::with_ends`",
                    Self::MAX_END_ROWS
                )
            }
            () if (1..fewest_rows).contains(&n) => {
                format!("this stencil needs at least {fewest_rows} rows, not {n}")
            }
            () => return Ok(()),
        };
        Err(Error::invalid(fault))
    }
}
