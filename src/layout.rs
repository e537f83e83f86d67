use std::fmt;
use std::ops::Range;

use arrayvec::ArrayVec;

use crate::{ElementType, Error, Result};

/// Where the elements of an array lie in a buffer: an offset, a shape and signed strides, all in elements.
///
/// Element `[i, j, ...]` is at `offset + i * strides[0] + j * strides[1] + ...`. A stride of 0 shares
/// elements along that axis. Systems run along the last axis unless [`Problem::along`] says otherwise,
/// so [`strided`](Self::strided) and [`interleaved`](Self::interleaved) both have the shape `[batch, n]`.
///
/// ```
/// use tribatch::Layout;
///
/// // The interior of a 6 x 10 grid that has one halo cell all round.
/// let interior = Layout::c_order(&[6, 10])?.slice(0, 1..5)?.slice(1, 1..9)?;
/// assert_eq!(interior.shape(), [4, 8]);
/// assert_eq!(interior.strides(), [10, 1]);
/// assert_eq!((interior.offset(), interior.buffer_len()), (11, 60));
/// # Ok::<(), tribatch::Error>(())
/// ```
///
/// [`Problem::along`]: crate::Problem::along
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Layout {
    axes: usize,
    shape: [usize; Self::MAX_AXES],
    strides: [isize; Self::MAX_AXES],
    offset: usize,
    /// `usize::MAX` where the size overflowed, which `check` reports.
    buffer_len: usize,
}

impl Layout {
    /// The most axes that a layout can have.
    pub const MAX_AXES: usize = 8;

    /// `batch` systems of `n` rows, one after another: row `i` of system `s` is at `s * n + i`.
    pub fn strided(n: usize, batch: usize) -> Self {
        Self::padded(n, batch, n)
    }

    /// Like [`strided`](Self::strided), with `pitch` elements from the start of one system to the next.
    /// The buffer holds `batch * pitch` elements.
    pub fn padded(n: usize, batch: usize, pitch: usize) -> Self {
        Self::of_two_axes([batch, n], [pitch, 1], batch.saturating_mul(pitch))
    }

    /// `batch` systems of `n` rows, side by side: row `i` of system `s` is at `i * batch + s`.
    pub fn interleaved(n: usize, batch: usize) -> Self {
        Self::of_two_axes([batch, n], [1, batch], batch.saturating_mul(n))
    }

    /// One element, with no axes. As a diagonal, it is shared by every row of every system.
    pub fn scalar() -> Self {
        Self { axes: 0, shape: [0; Self::MAX_AXES], strides: [0; Self::MAX_AXES], offset: 0, buffer_len: 1 }
    }

    /// A dense array whose last axis is contiguous.
    pub fn c_order(shape: &[usize]) -> Result<Self> {
        Self::dense(shape, (0..shape.len()).rev())
    }

    /// A dense array whose first axis is contiguous.
    pub fn fortran_order(shape: &[usize]) -> Result<Self> {
        Self::dense(shape, 0..shape.len())
    }

    /// Any layout. Its buffer ends at the last element that it reaches; see
    /// [`in_buffer_of`](Self::in_buffer_of) for a longer one.
    pub fn new(offset: usize, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Self::without_buffer(shape, strides)?.starting_at(offset)
    }

    /// Like [`new`](Self::new), in a buffer that starts at the lowest address that it reaches. So the
    /// [`offset`](Self::offset) is 0 unless a stride is negative.
    pub fn from_strides(shape: &[usize], strides: &[isize]) -> Result<Self> {
        let layout = Self::without_buffer(shape, strides)?;
        layout.starting_at(layout.reach()?.start.unsigned_abs())
    }

    fn without_buffer(shape: &[usize], strides: &[isize]) -> Result<Self> {
        if shape.len() != strides.len() {
            return Err(Error::invalid(format!("shape {shape:?} and strides {strides:?} differ in length")));
        }
        if shape.len() > Self::MAX_AXES {
            return Err(Error::TooManyAxes { axes: shape.len() });
        }
        let mut layout = Self { axes: shape.len(), ..Self::scalar() };
        layout.shape[..shape.len()].copy_from_slice(shape);
        layout.strides[..shape.len()].copy_from_slice(strides);
        Ok(layout)
    }

    fn starting_at(self, offset: usize) -> Result<Self> {
        let layout = Self { offset, ..self };
        let end = offset as i128 + layout.reach()?.end as i128;
        layout.in_buffer_of(usize::try_from(end).map_err(|_| layout.overflow())?)
    }

    /// The same elements in a buffer of `len` elements.
    pub fn in_buffer_of(self, len: usize) -> Result<Self> {
        let layout = Self { buffer_len: len, ..self };
        layout.check().map(|_| layout)
    }

    /// The part of the array whose index along `axis` is in `range`, in the same buffer.
    pub fn slice(mut self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.check()?;
        let extent = self.extent(axis)?;
        if range.start > range.end || range.end > extent {
            return Err(Error::invalid(format!("{range:?} is not within axis {axis}, of extent {extent}")));
        }
        self.shape[axis] = range.len();
        if !self.is_empty() {
            self.offset = self.offset.wrapping_add_signed(range.start as isize * self.strides[axis]);
        }
        Ok(self)
    }

    /// The same elements with the axes in another order, as by `numpy.transpose`. Nothing moves.
    pub fn permuted(self, order: &[usize]) -> Result<Self> {
        if order.len() != self.axes || !(0..self.axes).all(|axis| order.contains(&axis)) {
            return Err(Error::BadPermutation { order: order.to_vec(), axes: self.axes });
        }
        let mut permuted = self;
        for (to, &from) in order.iter().enumerate() {
            permuted.shape[to] = self.shape[from];
            permuted.strides[to] = self.strides[from];
        }
        Ok(permuted)
    }

    /// The extent of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape[..self.axes]
    }

    /// The step along each axis, in elements.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides[..self.axes]
    }

    /// Where element `[0, 0, ...]` lies.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The length that a bare buffer with this layout must have.
    pub fn buffer_len(&self) -> usize {
        self.buffer_len
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.shape().contains(&0)
    }

    pub(crate) fn extent(&self, axis: usize) -> Result<usize> {
        self.shape().get(axis).copied().ok_or(Error::NoSuchAxis { axis, axes: self.axes })
    }

    /// The same elements, where the axis has one.
    pub(crate) fn without_axis(mut self, axis: usize) -> Self {
        self.shape.copy_within(axis + 1.., axis);
        self.strides.copy_within(axis + 1.., axis);
        self.axes -= 1;
        (self.shape[self.axes], self.strides[self.axes]) = (0, 0);
        self
    }

    /// A dense layout of `shape` whose axes vary in the same order as this one's.
    pub(crate) fn dense_like(&self, shape: &[usize]) -> Result<Self> {
        let mut fastest_first: Vec<usize> = (0..self.axes).rev().collect();
        // An axis of one element has the stride of the axis outside it.
        fastest_first.sort_by_key(|&axis| (self.strides[axis].unsigned_abs(), self.shape[axis] > 1));
        Self::dense(shape, fastest_first.into_iter())
    }

    /// The positions that the layout reaches, relative to element `[0, 0, ...]`.
    #[inline]
    pub(crate) fn reach(&self) -> Result<Range<isize>> {
        let (mut count, mut reach, mut is_empty) = (Some(1isize), Some(0isize..1), false);
        for (&extent, &stride) in self.shape().iter().zip(self.strides()) {
            // Empty axes are left out so that every partial product of the shape is known to fit.
            count = count.and_then(|count| count.checked_mul(extent.max(1).try_into().ok()?));
            reach = reach.and_then(|Range { start, end }| {
                let step = stride.checked_mul((extent as isize).wrapping_sub(1))?;
                Some(start.checked_add(step.min(0))?..end.checked_add(step.max(0))?)
            });
            is_empty |= extent == 0;
        }
        count.and(if is_empty { Some(0..0) } else { reach }).ok_or_else(|| self.overflow())
    }

    /// Succeeds if every element lies inside the buffer, and gives its `reach`.
    pub(crate) fn check(&self) -> Result<Range<isize>> {
        let reach = self.reach()?;
        if self.buffer_len > isize::MAX as usize {
            return Err(self.overflow());
        }
        let (first, end) =
            (self.offset as i128 + reach.start as i128, self.offset as i128 + reach.end as i128);
        if !self.is_empty() && (first < 0 || end > self.buffer_len as i128) {
            return Err(Error::OutOfBounds { first, last: end - 1, len: self.buffer_len });
        }
        Ok(reach)
    }

    /// Succeeds if the layout is sound for reading `element`s: in bounds, and addressable in bytes.
    pub(crate) fn check_input(&self, element: ElementType) -> Result<Range<isize>> {
        let reach = self.check()?;
        // Half the range, so that an offset one row before the first still fits.
        if self.buffer_len > (isize::MAX as usize / 2) >> element.size().ilog2() {
            return Err(self.overflow());
        }
        Ok(reach)
    }

    /// As `check_input`, and no element is reached twice. Like ndarray's, this test refuses the exotic
    /// layouts whose axes interleave without meeting.
    pub(crate) fn check_output(&self, array: &'static str, element: ElementType) -> Result<()> {
        self.check_input(element)?;
        if self.is_empty() {
            return Ok(());
        }
        let mut axes: ArrayVec<_, { Self::MAX_AXES }> =
            self.moving_axes().map(|(extent, stride)| (stride.unsigned_abs(), extent)).collect();
        axes.sort_unstable();
        let mut covered = 1;
        for (stride, extent) in axes {
            if stride < covered {
                let (shape, strides) = (self.shape().to_vec(), self.strides().to_vec());
                return Err(Error::OverlappingStrides { array, shape, strides });
            }
            covered += stride * (extent - 1);
        }
        Ok(())
    }

    /// Whether two layouts of one shape step through memory alike.
    pub(crate) fn steps_like(&self, other: &Self) -> bool {
        self.is_empty() || self.moving_axes().eq(other.moving_axes())
    }

    /// Extents and strides of the axes whose stride matters.
    fn moving_axes(&self) -> impl Iterator<Item = (usize, isize)> {
        self.shape().iter().copied().zip(self.strides().iter().copied()).filter(|&(extent, _)| extent > 1)
    }

    fn dense(shape: &[usize], fastest_first: impl Iterator<Item = usize>) -> Result<Self> {
        let mut strides = vec![0; shape.len()];
        let mut stride = 1isize;
        for axis in fastest_first {
            strides[axis] = stride;
            // Saturating is enough: `new` reports the overflow.
            stride = stride.saturating_mul(shape[axis].max(1).try_into().unwrap_or(isize::MAX));
        }
        Self::new(0, shape, &strides)
    }

    fn of_two_axes(shape: [usize; 2], strides: [usize; 2], buffer_len: usize) -> Self {
        let mut layout = Self { axes: 2, buffer_len, ..Self::scalar() };
        layout.shape[..2].copy_from_slice(&shape);
        layout.strides[..2].copy_from_slice(&strides.map(|stride| stride.try_into().unwrap_or(isize::MAX)));
        layout
    }

    #[cold]
    fn overflow(&self) -> Error {
        Error::SizeOverflow { shape: self.shape().to_vec() }
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layout")
            .field("offset", &self.offset)
            .field("shape", &self.shape())
            .field("strides", &self.strides())
            .field("buffer_len", &self.buffer_len)
            .finish()
    }
}
