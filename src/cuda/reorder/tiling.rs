//! Choosing the box that one block of the tile kernel moves.

use crate::reorder::Axis;

/// The extent of a tile along each axis of a traversal.
#[derive(Clone, Debug)]
pub(super) struct Tiling<'a> {
    pub axes: &'a [Axis],
    pub steps: Vec<usize>,
}

/// One of the two arrays.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub stride: fn(&Axis) -> isize,
    pub element_bytes: usize,
}

impl<'a> Tiling<'a> {
    /// A tile of about `elements` whose rows are about as many bytes long in one array as in the other.
    /// The first side wins a tie.
    pub fn new(axes: &'a [Axis], sides: [Side; 2], elements: usize) -> Self {
        let mut tiling = Self { axes, steps: vec![1; axes.len()] };
        // Doubling stops anywhere in a range of 2 to 1, which this centres on `elements`.
        let most = elements * 10 / 7;
        loop {
            let mut sides = sides;
            sides.sort_by_key(|&side| tiling.row_len(side) * side.element_bytes);
            let lengthening = sides.iter().filter_map(|&side| tiling.axis_that_lengthens(side));
            let candidates: Vec<usize> = lengthening.collect();
            // More rows are of use only once neither side's can get longer.
            let candidates = if candidates.is_empty() { (0..axes.len()).collect() } else { candidates };
            if !candidates.into_iter().any(|axis| tiling.grow(axis, most)) {
                break;
            }
        }
        tiling.even_out();
        tiling
    }

    /// The axes that one row of the tile spans, fastest first. All but the last are whole.
    pub fn row_axes(&self, side: Side) -> Vec<usize> {
        let mut row = self.contiguous_axes(side);
        if row.len() > 1 && row.last().is_some_and(|&axis| self.steps[axis] == 1) {
            row.pop();
        }
        row
    }

    pub fn row_len(&self, side: Side) -> usize {
        self.row_axes(side).iter().map(|&axis| self.steps[axis]).product()
    }

    /// An axis that varies never is, since only cut axes are clipped as a kernel runs.
    pub fn is_whole(&self, axis: usize) -> bool {
        self.is_covered(axis) && !self.axes[axis].varies
    }

    fn is_covered(&self, axis: usize) -> bool {
        self.steps[axis] == self.axes[axis].extent
    }

    /// The axes that follow one another in memory, up to the first that the tile cuts.
    fn contiguous_axes(&self, side: Side) -> Vec<usize> {
        let (mut found, mut len) = (Vec::new(), 1);
        while let Some(axis) = self.axes.iter().position(|axis| (side.stride)(axis) == len) {
            found.push(axis);
            if !self.is_whole(axis) {
                break;
            }
            len *= self.steps[axis] as isize;
        }
        found
    }

    fn axis_that_lengthens(&self, side: Side) -> Option<usize> {
        self.contiguous_axes(side).pop().filter(|&axis| !self.is_covered(axis))
    }

    /// Doubles a step, or takes the whole axis if little would be left, unless the tile would exceed `most`.
    fn grow(&mut self, axis: usize, most: usize) -> bool {
        let (step, extent) = (self.steps[axis], self.axes[axis].extent);
        let room = most / (self.steps.iter().product::<usize>() / step);
        let grown = if extent <= room.min(3 * step) { extent } else { extent.min(2 * step) };
        let fits = grown > step && grown <= room;
        if fits {
            self.steps[axis] = grown;
        }
        fits
    }

    /// Shortens steps so that an axis of a few tiles does not end in a sliver. Long ones stay aligned.
    fn even_out(&mut self) {
        for (step, axis) in self.steps.iter_mut().zip(self.axes) {
            if *step < axis.extent {
                let even = axis.extent.div_ceil(axis.extent.div_ceil(*step));
                *step = even.next_multiple_of((*step / 4).max(1));
            }
        }
    }
}
