//! What is timed, and its data.

use tribatch::Operand::{Conductance, Diag, Lower, Rhs, Shift, Start, Stop, Upper};
use tribatch::measure::Traffic;
use tribatch::{
    Arguments, Boundary, Device, ElementType, Layout, Operand, Problem, Result, Scalar, Stencil, View,
    ViewMut,
};

pub const TAPS: [f64; 5] = [-1.0 / 36.0, -7.0 / 9.0, 0.0, 7.0 / 9.0, 1.0 / 36.0];
const ACTIVE_SHARE: f64 = 0.4;

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    /// Three diagonals and a right-hand side, to compare with.
    Solve,
    /// Crank-Nicolson from conductances.
    Step,
    /// A real matrix for all, a real shift for each system, and complex right-hand sides.
    Modes,
    /// A periodic sixth-order derivative.
    Compact,
    TwoSides,
    /// The depth of the systems varies smoothly, as a sea floor does.
    Ranges,
    /// Lengths from 1 to 2000.
    Ragged,
    Product,
    SharedProduct,
}

impl Job {
    pub const ALL: [Self; 9] = [
        Self::Solve,
        Self::Step,
        Self::Modes,
        Self::Compact,
        Self::TwoSides,
        Self::Ranges,
        Self::Ragged,
        Self::Product,
        Self::SharedProduct,
    ];

    pub fn name(self) -> &'static str {
        ["solve", "step", "modes", "compact", "two-sides", "ranges", "ragged", "product", "shared-product"]
            [self as usize]
    }

    pub fn has_shapes(self) -> bool {
        !matches!(self, Self::Solve | Self::Ragged | Self::Product | Self::SharedProduct)
    }

    pub fn traffic<T>(self, shape: [usize; 3]) -> Traffic {
        let (read, written) = match self {
            Self::Solve | Self::Ragged | Self::Product => (4.0, 1.0),
            Self::Step => (2.0, 1.0),
            Self::Modes => (2.0, 2.0),
            Self::Compact | Self::SharedProduct => (1.0, 1.0),
            Self::TwoSides => (5.0, 2.0),
            Self::Ranges => (4.0 * ACTIVE_SHARE, ACTIVE_SHARE),
        };
        let bytes = |words: f64| (words * shape.iter().product::<usize>() as f64) as usize * size_of::<T>();
        Traffic { read: bytes(read), written: bytes(written) }
    }

    pub fn problem<T: Scalar>(self, shape: [usize; 3], axis: usize) -> Result<Problem<ElementType>> {
        let complex = if T::TYPE == ElementType::F32 { ElementType::C32 } else { ElementType::C64 };
        let grid =
            Problem::of_type(if self == Self::Modes { complex } else { T::TYPE }, Layout::c_order(&shape)?)
                .along(axis);
        let shared = grid.clone().with_layout(Operand::MATRIX, Layout::c_order(&[shape[axis]])?);
        Ok(match self {
            Self::Solve | Self::Product => grid,
            Self::Step => grid.with_conductances([Boundary::Insulated; 2]).with_step(),
            Self::Modes => shared.with_shift().with_type([Lower, Diag, Upper, Shift], T::TYPE),
            Self::Compact => shared.periodic().with_stencil(Stencil::new(&TAPS)),
            Self::TwoSides => grid.with_sides(2),
            Self::Ranges => grid.with_ranges().with_layout(Start, Layout::scalar()),
            Self::Ragged => Problem::of_type(T::TYPE, Layout::c_order(&[shape.iter().product()])?),
            Self::SharedProduct => shared,
        })
    }
}

/// Entries from 0.5 to 1.5 times `size`.
pub fn entries<T: From<f32>>(len: usize, size: f32) -> Vec<T> {
    (0..len).map(|at| T::from(size * (0.5 + (at * 7919 % 1009) as f32 / 1009.0))).collect()
}

pub fn depths(systems: usize, n: usize) -> Vec<u32> {
    (0..systems)
        .map(|system| (n as f64 * ACTIVE_SHARE * (1.0 + (system as f64 / 100.0).sin())).round() as u32)
        .collect()
}

pub fn ragged_offsets(len: usize) -> Vec<usize> {
    let ends = (0..).scan(0, |end, system| Some(std::mem::replace(end, *end + 1 + system * 7919 % 2000)));
    ends.take_while(|&end| end < len).chain([len]).collect()
}

/// Each is long enough for any job, which takes its start.
pub struct Arrays<D: Device, T: Scalar> {
    shape: [usize; 3],
    matrix: [D::Array<T>; 3],
    positive: [D::Array<T>; 2],
    outputs: [D::Array<T>; 2],
    start: D::Array<u32>,
    /// For each axis.
    stops: Vec<D::Array<u32>>,
}

impl<D: Device, T: Scalar + From<f32>> Arrays<D, T> {
    pub fn new(device: &D, shape: [usize; 3]) -> Result<Self> {
        let len: usize = shape.iter().product();
        let upload = |times: usize, size| device.upload(&entries::<T>(times * len, size));
        Ok(Self {
            shape,
            matrix: [upload(1, -1.0)?, upload(1, 8.0)?, upload(1, -1.0)?],
            positive: [upload(2, 1.0)?, upload(2, 2.0)?],
            outputs: [device.zeros(2 * len)?, device.zeros(len)?],
            start: device.zeros(1)?,
            stops: shape.iter().map(|&n| device.upload(&depths(len / n, n))).collect::<Result<_>>()?,
        })
    }

    pub fn lend(
        &mut self,
        job: Job,
        axis: usize,
        call: impl FnOnce(Arguments<'_, D>) -> Result<()>,
    ) -> Result<()> {
        let Self { shape, matrix, positive: [first, second], outputs: [x, y], start, stops } = self;
        let (grid, n) = (Layout::c_order(shape)?, shape[axis]);
        let with_rows = |rows| Layout::c_order(&[&shape[..axis], &[rows], &shape[axis + 1..]].concat());
        let of_matrix = if matches!(job, Job::Modes | Job::Compact | Job::SharedProduct) {
            Layout::c_order(&[n])?
        } else {
            grid
        };
        let (rhs, mut x) = match job {
            Job::Modes => (View::of_pairs(first, grid)?, ViewMut::of_pairs(x, grid)?),
            _ => (View::new(first, grid)?, ViewMut::new(x, grid)?),
        };
        let own = View::new(
            second,
            with_rows(
                [(Job::Step, n + 1), (Job::Modes, 1)]
                    .iter()
                    .find(|each| each.0 == job)
                    .map_or(n, |each| each.1),
            )?,
        )?;
        let [lower, diag, upper] = matrix.each_ref().map(|array| View::new(array, of_matrix));
        let (lower, diag, upper, all) = (lower?, diag?, upper?, Arguments::new(&mut x).with(Rhs, &rhs));
        if job == Job::Step {
            return call(all.with(Conductance, &own).with_step(0.5, -0.5));
        }
        let all = all.with(Lower, &lower).with(Diag, &diag).with(Upper, &upper);
        call(match job {
            Job::Modes => all.with(Shift, &own),
            Job::TwoSides => all.with_side(Arguments::new(y).with(Rhs, &own)),
            Job::Ranges => all.with(Start, start).with(Stop, &stops[axis]),
            _ => all,
        })
    }

    /// As one line, for a ragged batch.
    pub fn lend_line(&mut self, call: impl FnOnce(Arguments<'_, D>) -> Result<()>) -> Result<()> {
        let ([lower, diag, upper], line) = (&self.matrix, Layout::c_order(&[self.shape.iter().product()])?);
        let rhs = View::new(&self.positive[0], line)?;
        call(
            Arguments::new(&mut self.outputs[1])
                .with(Lower, lower)
                .with(Diag, diag)
                .with(Upper, upper)
                .with(Rhs, &rhs),
        )
    }
}
