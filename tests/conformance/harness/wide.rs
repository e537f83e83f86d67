//! A case of five diagonals or of blocks, and where its arrays lie.

use tribatch::Operand::{Lower, Lower2, Rhs, Shift, Solution, Start, Stop, Upper, Upper2, Weight};
use tribatch::{Accuracy, ElementType, Layout, Operand, Problem, Stencil};

use super::Transpose;

pub const TAPS: [f64; 5] = [0.25, -1.0, 0.0, 1.0, -0.5];
/// Each row at an end of an open system.
pub const END_TAPS: [f64; 3] = [1.0, 2.0, -1.0];

/// Where the axes of a block lie.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Storage {
    RowMajor,
    ColumnMajor,
    /// An array for each entry.
    Planes,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sharing {
    Own,
    /// One matrix for all.
    Shared,
    /// One row for all.
    Constant,
}

#[derive(Clone, Debug)]
pub struct Wide {
    /// 1 stands for five diagonals.
    pub block: usize,
    pub arithmetic: ElementType,
    pub matrix_type: ElementType,
    /// In C order, without the axis of a block.
    pub grid: Vec<usize>,
    pub axis: usize,
    pub storage: Storage,
    pub sharing: Sharing,
    /// Padding along every axis of the grid.
    pub halo: usize,
    pub skew: usize,
    /// The rows have a negative stride.
    pub reversed: bool,
    pub periodic: bool,
    pub transpose: Transpose,
    pub short: bool,
    pub in_place: bool,
    pub accuracy: Accuracy,
    pub factored: bool,
    pub shift: &'static [Operand],
    pub ranged: bool,
    pub stencil: bool,
    /// The plan has this much more room along axis 0, as a capacity.
    pub spare: usize,
}

impl Wide {
    pub fn new(block: usize, arithmetic: ElementType, grid: &[usize], axis: usize) -> Self {
        Self {
            block,
            arithmetic,
            matrix_type: arithmetic,
            grid: grid.to_vec(),
            axis,
            storage: Storage::RowMajor,
            sharing: Sharing::Own,
            halo: 0,
            skew: 0,
            reversed: false,
            periodic: false,
            transpose: Transpose::No,
            short: false,
            in_place: false,
            accuracy: Accuracy::Verified,
            factored: false,
            shift: &[],
            ranged: false,
            stencil: false,
            spare: 0,
        }
    }

    pub fn n(&self) -> usize {
        self.grid[self.axis]
    }

    pub fn batch(&self) -> usize {
        (0..self.grid.len()).filter(|&axis| axis != self.axis).map(|axis| self.grid[axis]).product()
    }

    /// From the lowest, each with its distance from the main one.
    pub fn diagonals(&self) -> impl Iterator<Item = (Operand, isize)> + use<> {
        if self.block == 1 {
            Operand::FIVE_DIAGONALS.iter().copied().zip(-2..)
        } else {
            Operand::MATRIX.iter().copied().zip(-1..)
        }
    }

    /// The diagonals come first, and the output last.
    pub fn operands(&self) -> Vec<Operand> {
        let ranges = if self.ranged { Operand::RANGE } else { &[] };
        let sides = &[Rhs, Solution][..2 - usize::from(self.in_place)];
        self.diagonals().map(|(operand, _)| operand).chain([self.shift, ranges, sides].concat()).collect()
    }

    pub fn type_of(&self, operand: Operand) -> ElementType {
        match operand {
            Rhs | Solution => self.arithmetic,
            Start | Stop => ElementType::I32,
            _ => self.matrix_type,
        }
    }

    /// The rows at the start of a diagonal that it does not store, and how many it lacks in all.
    pub fn unstored(&self, operand: Operand) -> [usize; 2] {
        let [first, all] = match operand {
            Lower2 => [2, 2],
            Lower => [1, 1],
            Upper => [0, 1],
            Upper2 => [0, 2],
            _ => [0, 0],
        };
        if self.short { [first, all] } else { [0, 0] }
    }

    pub fn block_axes(&self, operand: Operand) -> usize {
        if self.block == 1 { 0 } else { 2 - usize::from([Rhs, Solution].contains(&operand)) }
    }

    /// That of the whole capacity.
    pub fn layout_of(&self, operand: Operand) -> Layout {
        let (axes, is_diagonal) = (self.grid.len(), Operand::FIVE_DIAGONALS.contains(&operand));
        let extent = |axis: usize| match (axis == self.axis, operand) {
            (true, Shift | Start | Stop) | (false, Weight) => 1,
            (_, _) if is_diagonal && self.sharing == Sharing::Constant => 1,
            (true, _) => self.n().saturating_sub(self.unstored(operand)[1]),
            (false, _) if is_diagonal && self.sharing == Sharing::Shared => 1,
            (false, _) => self.grid[axis] + if axis == 0 { self.spare } else { 0 },
        };
        let shape: Vec<_> = (0..axes).map(extent).chain(vec![self.block; self.block_axes(operand)]).collect();
        let fastest_first: Vec<_> = match self.storage {
            Storage::RowMajor => (0..shape.len()).rev().collect(),
            Storage::ColumnMajor => (axes..shape.len()).chain((0..axes).rev()).collect(),
            Storage::Planes => (0..axes).rev().chain(axes..shape.len()).collect(),
        };
        let (mut strides, mut stride, mut offset) = (vec![0; shape.len()], 1, 0);
        for axis in fastest_first {
            strides[axis] = stride as isize;
            stride *= shape[axis].max(1) + if axis < axes { self.halo } else { 0 };
        }
        if self.reversed {
            offset = shape[self.axis].saturating_sub(1) * strides[self.axis] as usize;
            strides[self.axis] *= -1;
        }
        Layout::new(offset, &shape, &strides).unwrap()
    }

    pub fn problem(&self) -> Problem<ElementType> {
        let plain = Problem::of_type(self.arithmetic, self.layout_of(Rhs))
            .along(self.axis)
            .with_accuracy(self.accuracy);
        let ends: &[&[f64]] = if self.periodic { &[] } else { &[&END_TAPS, &END_TAPS] };
        type Option<'a> = &'a dyn Fn(Problem<ElementType>) -> Problem<ElementType>;
        let options: [(bool, Option); 12] = [
            (self.block == 1, &Problem::pentadiagonal),
            (self.block > 1, &Problem::with_blocks),
            (self.periodic, &Problem::periodic),
            (self.transpose == Transpose::Plain, &Problem::transposed),
            (self.transpose == Transpose::Conjugate, &Problem::conjugate_transposed),
            (self.short, &Problem::with_short_off_diagonals),
            (self.in_place, &Problem::in_place),
            (self.shift.len() == 1, &Problem::with_shift),
            (self.shift.len() == 2, &Problem::with_weighted_shift),
            (self.ranged, &Problem::with_ranges),
            (self.stencil, &|problem| problem.with_stencil(Stencil::new(&TAPS).with_ends(ends, ends))),
            (self.spare > 0, &|problem| problem.with_capacity_along(0)),
        ];
        let problem =
            options.iter().filter(|(has, _)| *has).fold(plain, |problem, (_, option)| option(problem));
        self.operands().into_iter().fold(problem, |problem, operand| {
            problem.with_layout(operand, self.layout_of(operand)).with_type(operand, self.type_of(operand))
        })
    }
}
