//! Arrays of several axes, with systems along one of them.

use std::fmt;
use std::str::FromStr;

use super::{Case, Situation};
use crate::measure::data::mix;
use crate::{ElementType, Error, Layout, Result};

/// The extents of a dense array in C order, none of them 0. It reads and prints as `301x301x301`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape(Layout);

impl Shape {
    /// The extent of each axis.
    pub fn extents(&self) -> &[usize] {
        self.0.shape()
    }
}

impl FromStr for Shape {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let extents =
            text.split(['x', 'X', '×']).map(|extent| extent.trim().parse().ok().filter(|&extent| extent > 0));
        let extents: Vec<usize> = extents.collect::<Option<_>>().ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a shape: give extents of at least 1, as in 301x301x301"))
        })?;
        Layout::c_order(&extents).map(Self)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.extents().iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}

/// A shape, and the axis that its systems run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    shape: Shape,
    axis: usize,
}

impl Grid {
    /// A negative axis counts from the end.
    pub fn new(shape: Shape, axis: isize) -> Result<Self> {
        let axes = shape.extents().len();
        let index = if axis < 0 { axes.checked_add_signed(axis) } else { Some(axis as usize) };
        let axis = index.filter(|&index| index < axes).ok_or_else(|| {
            Error::invalid(format!(
                "the shape {shape} has no axis {axis}: choose from -{axes} to {}",
                axes - 1
            ))
        })?;
        Ok(Self { shape, axis })
    }

    /// A random grid of 2 to 4 axes and about `unknowns` in all. Its extents are odd, except that one in four has a last
    /// axis of 2 to 7 channels, which its systems do not run along.
    pub fn seeded(seed: u64, unknowns: usize) -> Result<Self> {
        let mut state = mix(seed);
        let mut below = |count: usize| {
            state = mix(state);
            state as usize % count
        };
        let (axes, channels) = (2 + below(3), (below(4) == 0).then(|| 2 + below(6)));
        // Each long axis takes a share of the logarithm of the unknowns.
        let shares: Vec<f64> =
            (0..axes - usize::from(channels.is_some())).map(|_| (100 + below(150)) as f64).collect();
        let (mut left, mut extents) = ((unknowns / channels.unwrap_or(1)).max(1), Vec::new());
        for (axis, share) in shares.iter().enumerate() {
            let extent = (left as f64).powf(share / shares[axis..].iter().sum::<f64>()) as usize | 1;
            left = (left / extent).max(1);
            extents.push(extent);
        }
        let axis = below(extents.len());
        extents.extend(channels);
        Ok(Self { shape: Shape(Layout::c_order(&extents)?), axis })
    }

    /// The array's shape.
    pub fn shape(self) -> Shape {
        self.shape
    }

    /// The axis that the systems run along.
    pub fn axis(self) -> usize {
        self.axis
    }

    /// Its systems count as strided if their rows are neighbours, and otherwise as interleaved.
    pub fn case(self, element: ElementType) -> Case {
        let (layout, n) = (self.layout(), self.shape.extents()[self.axis]);
        let situation =
            if layout.strides()[self.axis] == 1 { Situation::Strided } else { Situation::Interleaved };
        Case { grid: Some(self), ..Case::new(situation, element, n, layout.buffer_len() / n) }
    }

    pub(super) fn layout(self) -> Layout {
        self.shape.0
    }

    /// Whether it lies just as a strided or an interleaved batch does.
    pub(super) fn is_plain(self) -> bool {
        let (before, after) = (&self.shape.extents()[..self.axis], &self.shape.extents()[self.axis + 1..]);
        [before, after].iter().any(|side| side.iter().all(|&extent| extent == 1))
    }
}

#[test]
fn seeded_grids_have_about_their_unknowns_and_every_kind_of_axis() {
    let grids: Vec<_> = (0..200).map(|seed| Grid::seeded(seed, 1 << 25).unwrap()).collect();
    assert!(
        grids.iter().all(|grid| (0.9..1.1).contains(&(grid.layout().buffer_len() as f64 / (1 << 25) as f64)))
    );
    for (axes, axis) in (2..=4).flat_map(|axes| (0..axes).map(move |axis| (axes, axis))) {
        assert!(grids.iter().any(|grid| (grid.shape.extents().len(), grid.axis) == (axes, axis)));
    }
    assert!((2..=7).all(|channels| grids.iter().any(|grid| grid.shape.extents().ends_with(&[channels]))));
}
