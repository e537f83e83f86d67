//! Two layouts of one shape, reduced to the fewest axes.

/// One axis as every array involved sees it. Strides are in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub extent: usize,
    pub input: isize,
    pub output: isize,
    /// The stride in the array of means; 0 where there is none.
    pub mean: isize,
    /// Its extent is in proportion to what a run uses of the capacity. Axes merge alike however much that is.
    pub varies: bool,
}

impl Axis {
    /// Stands in for an axis that is absent.
    pub const UNIT: Self = Self { extent: 1, input: 0, output: 0, mean: 0, varies: false };

    /// Sorts axes by `key`, drops those of extent 1, and joins neighbours that step as one.
    pub fn merged(mut axes: Vec<Self>, key: impl Fn(&Self) -> usize) -> Vec<Self> {
        axes.retain(|axis| axis.extent != 1 || axis.varies);
        axes.sort_by_key(key);
        axes.dedup_by(|outer, inner| {
            let joins = !inner.varies && inner.is_continued_by(outer);
            if joins {
                (inner.extent, inner.varies) = (inner.extent * outer.extent, outer.varies);
            }
            joins
        });
        axes
    }

    /// The input, output and mean offsets of the element that is `index`th when the first axis varies fastest.
    pub fn locate(axes: &[Self], mut index: usize) -> [isize; 3] {
        axes.iter().fold([0; 3], |[input, output, mean], axis| {
            let at = (index % axis.extent) as isize;
            index /= axis.extent;
            [input + at * axis.input, output + at * axis.output, mean + at * axis.mean]
        })
    }

    pub fn count(axes: &[Self]) -> usize {
        axes.iter().map(|axis| axis.extent).product()
    }

    /// With its input stride in reals, of which a sample has this many.
    pub fn with_input_in(self, parts: usize) -> Self {
        Self { input: self.input.wrapping_mul(parts as isize), ..self }
    }

    fn is_continued_by(&self, outer: &Self) -> bool {
        [(self.input, outer.input), (self.output, outer.output), (self.mean, outer.mean)]
            .iter()
            .all(|&(inner, outer)| inner.checked_mul(self.extent as isize) == Some(outer))
    }
}

/// A way through every element of a non-empty copy that moves forwards in the output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Traversal {
    /// At least one, by rising output stride.
    pub axes: Vec<Axis>,
    /// Where the traversal starts, in elements from each array's origin.
    pub input_start: isize,
    pub output_start: isize,
}

impl Traversal {
    pub fn new(mut axes: Vec<Axis>) -> Self {
        let (mut input_start, mut output_start) = (0, 0);
        for axis in axes.iter_mut().filter(|axis| axis.output < 0 && (axis.extent > 1 || axis.varies)) {
            input_start += axis.input * (axis.extent as isize - 1);
            output_start += axis.output * (axis.extent as isize - 1);
            (axis.input, axis.output) = (-axis.input, -axis.output);
        }
        let mut axes = Axis::merged(axes, |axis| axis.output.unsigned_abs());
        if axes.is_empty() {
            axes.push(Axis::UNIT);
        }
        Self { axes, input_start, output_start }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(extent: usize, input: isize, output: isize) -> Axis {
        Axis { extent, input, output, ..Axis::UNIT }
    }

    #[test]
    fn axes_that_move_together_become_one() {
        let traversal = Traversal::new(vec![axis(2, 12, 1), axis(3, 4, 8), axis(1, 99, 7), axis(4, 1, 2)]);
        assert_eq!(traversal.axes, [axis(2, 12, 1), axis(12, 1, 2)]);
    }

    #[test]
    fn a_reversed_output_is_walked_from_its_far_end() {
        let traversal = Traversal::new(vec![axis(5, 2, -1)]);
        assert_eq!(
            (traversal.axes, traversal.input_start, traversal.output_start),
            (vec![axis(5, -2, 1)], 8, -4)
        );
    }
}
