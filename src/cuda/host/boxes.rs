//! Cutting an array into parts of a bounded size.

/// Parts hold a multiple of this along the axis that is cut, if they can, so that their rows stay aligned.
const GRAIN: usize = 32;

/// Parts of an array whose axes are listed fastest first. A part has the fastest axes whole, a range of the next,
/// and one index of each slower axis, so the parts of a dense array are dense.
#[derive(Clone, Debug)]
pub(super) struct Boxes {
    extents: Vec<usize>,
    /// The axis of which a part has a range, and the length of that range in all but the last.
    axis: usize,
    step: usize,
}

pub(super) struct Part {
    corner: Vec<usize>,
    /// An index into `Boxes::shapes`.
    pub shape: usize,
}

impl Part {
    /// Where the part starts in an array of these strides.
    pub fn offset(&self, strides: impl Iterator<Item = isize>) -> isize {
        self.corner.iter().zip(strides).map(|(&index, stride)| index as isize * stride).sum()
    }
}

impl Boxes {
    /// Parts of nearly equal size, with at most `most` elements. There is an axis, and nothing is zero.
    pub fn new(extents: Vec<usize>, most: usize) -> Self {
        let (mut axis, mut room) = (0, most);
        while axis + 1 < extents.len() && extents[axis] <= room {
            room /= extents[axis];
            axis += 1;
        }
        let (extent, grain) = (extents[axis], if room >= GRAIN { GRAIN } else { 1 });
        let step = match extent <= room {
            true => extent,
            false => extent.div_ceil(extent.div_ceil(room - room % grain)).next_multiple_of(grain),
        };
        Self { extents, axis, step }
    }

    /// That of a full part, and then that of a shorter one if some are.
    pub fn shapes(&self) -> Vec<Vec<usize>> {
        let lengths =
            [self.step, self.extents[self.axis] % self.step].into_iter().filter(|&length| length > 0);
        let shape = |length| {
            let mut shape = [&self.extents[..self.axis], &[length]].concat();
            shape.resize(self.extents.len(), 1);
            shape
        };
        lengths.map(shape).collect()
    }

    pub fn count(&self) -> usize {
        self.ranges() * self.extents[self.axis + 1..].iter().product::<usize>()
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> {
        (0..self.count()).map(|index| {
            let (start, mut rest) = (index % self.ranges() * self.step, index / self.ranges());
            let mut corner = vec![0; self.axis];
            corner.push(start);
            for extent in &self.extents[self.axis + 1..] {
                corner.push(rest % extent);
                rest /= extent;
            }
            Part { corner, shape: usize::from(self.extents[self.axis] - start < self.step) }
        })
    }

    fn ranges(&self) -> usize {
        self.extents[self.axis].div_ceil(self.step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_dense_array_follow_each_other_and_keep_to_the_limit() {
        for extents in [[1, 1, 1], [97, 1, 1], [3, 70, 2], [33, 5, 4], [2, 2, 129]] {
            let strides = [1, extents[0], extents[0] * extents[1]].map(|stride| stride as isize);
            let total: usize = extents.iter().product();
            for most in 1..=total + 1 {
                let (cut, mut end) = (Boxes::new(extents.to_vec(), most), 0);
                for part in cut.parts() {
                    let size: usize = cut.shapes()[part.shape].iter().product();
                    assert!(size <= most && part.offset(strides.into_iter()) == end as isize, "{cut:?}");
                    end += size;
                }
                assert_eq!((end, cut.count() == 1), (total, most >= total), "{cut:?}");
            }
        }
    }

    #[test]
    fn parts_are_even_and_aligned() {
        assert_eq!(Boxes::new(vec![4097], 4096).shapes(), [[2080], [2017]]);
    }
}
