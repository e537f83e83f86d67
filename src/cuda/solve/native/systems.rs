//! A `Spec` as the kernels see it. Mirrors kernels/solve/common/systems.cuh.

use cudarc::driver::sys::CUdeviceptr;

use crate::cuda::driver::{Divisor, mirrored};
use crate::cuda::solve::Call;
use crate::problem::{ArraySpec, BatchAxis, MOST_SIDES, Matrices, Spec};
use crate::{Error, Layout, Operand, Result, Strategy};

/// The kernels number the operands in their order, and then two arrays of their own. This one is where a first
/// pass keeps the right-hand side for repair.
pub(super) const BACKUP: usize = Operand::COUNT;
/// Another solver's answers.
pub(super) const CANDIDATE: usize = Operand::COUNT + 1;
pub(super) const OPERANDS: usize = Operand::COUNT + 2;
const MOST_OUTER_AXES: usize = Layout::MAX_AXES - 2;

pub(super) fn is_output(number: usize) -> bool {
    number == Operand::Solution as usize || number == BACKUP
}

/// A dense array of the arithmetic type, with systems numbered as their statuses are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dense {
    pub row_stride: isize,
    pub system_stride: isize,
}

impl Dense {
    pub(super) fn of(spec: &Spec, is_interleaved: bool) -> Self {
        let block = spec.form.block() as isize;
        match is_interleaved {
            true => Self { row_stride: spec.batch as isize * block, system_stride: block },
            false => Self { row_stride: block, system_stride: spec.n as isize * block },
        }
    }
}

/// The problem as it is once its right-hand side has moved to any backup.
pub(super) fn with_backup(spec: &Spec, backup: Option<Dense>) -> Spec {
    let mut spec = spec.clone();
    if let Some(dense) = backup {
        let Strided { array, batch_strides, .. } = Strided::dense(&spec, dense);
        spec.batch_axes
            .iter_mut()
            .zip(batch_strides)
            .for_each(|(axis, stride)| axis.strides[Operand::Rhs] = stride);
        (spec.arrays[Operand::Rhs], spec.in_place, spec.form.reads_backup) = (array, false, true);
    }
    spec
}

/// One array, with its stride along each batch axis.
#[derive(Clone, Debug)]
pub(super) struct Strided {
    pub array: ArraySpec,
    pub batch_strides: Vec<isize>,
    /// For each row of a system.
    pub entries: usize,
    /// Where the origin is planned to lie in its buffer.
    pub origin: usize,
    /// One of its end rows is not stored.
    pub is_shifted: bool,
    /// Each system has its own range of it, or its own buffer.
    pub is_scattered: bool,
}

/// The arrays of a launch, by the kernels' numbers.
pub(super) type Arrays = [Option<Strided>; OPERANDS];

impl Strided {
    pub fn operand(spec: &Spec, operand: Operand) -> Self {
        let is_shared = operand != Operand::Solution
            && !spec.form.is_packed
            && spec.batch_axes.iter().all(|axis| axis.strides[operand] == 0);
        Self {
            array: spec.arrays[operand].clone(),
            batch_strides: spec.batch_axes.iter().map(|axis| axis.strides[operand]).collect(),
            entries: spec.form.entries(operand),
            origin: spec.expected.transposed_if(spec.transposed)[operand].layout.offset(),
            is_shifted: operand.is_off_diagonal() && (spec.transposed || spec.short_off_diagonals),
            is_scattered: (spec.form.sides > 1 && !operand.is_of_matrix())
                || (spec.form.is_ranged() && spec.arrays[operand].row_stride != 0 && !is_shared),
        }
    }

    pub fn dense(spec: &Spec, Dense { row_stride, system_stride }: Dense) -> Self {
        let block = spec.form.block();
        let end =
            (spec.n as isize - 1) * row_stride + (spec.batch as isize - 1) * system_stride + block as isize;
        let stride = |axis: &BatchAxis| {
            if axis.is_within_block() { 1 } else { axis.status_stride as isize * system_stride }
        };
        Self {
            origin: 0,
            is_shifted: false,
            is_scattered: false,
            entries: block,
            array: ArraySpec { block_strides: [1, 0], ..ArraySpec::new(spec.arithmetic, row_stride, 0..end) },
            batch_strides: spec.batch_axes.iter().map(stride).collect(),
        }
    }

    pub fn lies_like(&self, other: &Self) -> bool {
        let steps = |array: &ArraySpec| (array.element.size(), array.row_stride);
        steps(&self.array) == steps(&other.array) && self.batch_strides == other.batch_strides
    }

    pub fn operands(spec: &Spec) -> Arrays {
        let mut arrays = [const { None }; OPERANDS];
        spec.arrays
            .iter()
            .for_each(|(operand, _)| arrays[operand as usize] = Some(Self::operand(spec, operand)));
        arrays
    }
}

mirrored! {
    pub(super) struct Array {
        pub row_zero: u64,
        begin: u64,
        end: u64,
        row_stride: i64,
        system_stride: i64,
        corner: i64,
    }

    struct OuterAxis {
        strides: [i64; OPERANDS],
        status_stride: i64,
        matrix_stride: i64,
        extent: Divisor,
        unused: u32,
    }

    pub(super) struct Systems {
        pub arrays: [Array; OPERANDS],
        outer: [OuterAxis; MOST_OUTER_AXES],
        n: i64,
        inner_extent: i64,
        status_stride: i64,
        matrix_stride: i64,
        side_offsets: [i64; 3 * MOST_SIDES],
        column_strides: [i64; 3],
        doubles: [f64; 4],
        singles: [f32; 4],
        outer_axes: u32,
        in_place: u32,
    }
}

fn bytes(array: &ArraySpec, elements: isize) -> u64 {
    (elements * array.element.size() as isize) as u64
}

impl Systems {
    /// The systems as if every array's origin were at address 0.
    pub fn new(spec: &Spec, arrays: &Arrays) -> Result<Self> {
        let (inner, outer_axes) = spec.batch_axes.split_first().expect("a spec has a batch axis");
        if spec.batch / inner.extent >= 1 << 31 {
            return Err(Error::unsupported(
                Strategy::NATIVE,
                "the batch axes that do not merge hold 2^31 systems",
            ));
        }
        if spec.form.is_wide() && spec.n >= 1 << 30 {
            return Err(Error::unsupported(
                Strategy::NATIVE,
                "five diagonals and blocks need fewer than 2^30 rows",
            ));
        }
        let matrix_strides = Matrices::of(spec).strides;
        let mut outer = [OuterAxis::default(); MOST_OUTER_AXES];
        for (index, axis) in outer_axes.iter().enumerate() {
            outer[index] = OuterAxis {
                strides: arrays
                    .each_ref()
                    .map(|array| array.as_ref().map_or(0, |array| array.batch_strides[index + 1] as i64)),
                status_stride: axis.status_stride as i64,
                matrix_stride: matrix_strides[index + 1] as i64,
                extent: Divisor::new(axis.extent),
                unused: 0,
            };
        }
        let arrays = arrays.each_ref().map(|strided| {
            let Some(Strided { array, batch_strides, .. }) = strided else { return Array::default() };
            Array {
                row_zero: bytes(array, array.row_zero),
                begin: bytes(array, array.reach.start),
                end: bytes(array, array.reach.end),
                row_stride: array.row_stride as i64,
                system_stride: batch_strides[0] as i64,
                corner: (array.corner - array.row_zero) as i64,
            }
        });
        Ok(Self {
            arrays,
            outer,
            n: spec.n as i64,
            inner_extent: inner.extent as i64,
            status_stride: inner.status_stride as i64,
            matrix_stride: matrix_strides[0] as i64,
            outer_axes: outer_axes.len() as u32,
            in_place: spec.in_place.into(),
            // Until a call comes, each operand's first holds the size of its elements.
            side_offsets: std::array::from_fn(|at| {
                let array =
                    spec.arrays.get(Operand::OF_SIDE[at / MOST_SIDES]).filter(|_| at % MOST_SIDES == 0);
                array.map_or(0, |array| array.element.size() as i64)
            }),
            column_strides: [Operand::Lower, Operand::Diag, Operand::Upper]
                .map(|operand| spec.arrays.get(operand).map_or(0, |array| array.block_strides[1] as i64)),
            ..Self::default()
        })
    }

    /// The systems in the buffers of one call.
    pub fn at(mut self, call: &Call<'_>, backup: CUdeviceptr, candidate: CUdeviceptr) -> Self {
        if let Some(part) = call.part {
            self.shorten_to(part);
        }
        let origins = Operand::every().map(|operand| call.origins.get(operand).copied().unwrap_or(0));
        for (array, origin) in self.arrays.iter_mut().zip(origins.chain([backup, candidate])) {
            for address in [&mut array.row_zero, &mut array.begin, &mut array.end] {
                *address = address.wrapping_add(origin);
            }
        }
        self.doubles = bytemuck::cast(call.scalars);
        self.singles = self.doubles.map(|part| part as f32);
        self.place_sides(call);
        self
    }

    fn place_sides(&mut self, call: &Call<'_>) {
        let axis = &self.outer[self.outer_axes.saturating_sub(1) as usize];
        for (offsets, operand) in self.side_offsets.chunks_mut(MOST_SIDES).zip(Operand::OF_SIDE) {
            let size = std::mem::take(&mut offsets[0]);
            // A backup holds all the sides, so it has a stride along them.
            if size != 0 && axis.strides[operand as usize] == 0 {
                for (offset, side) in offsets[1..].iter_mut().zip(call.later_sides) {
                    *offset = side.with_rhs()[operand].wrapping_sub(call.origins[operand]) as i64 / size;
                }
            }
        }
    }

    fn shorten_to(&mut self, part: &Spec) {
        self.inner_extent = part.batch_axes[0].extent as i64;
        for (outer, axis) in self.outer.iter_mut().zip(&part.batch_axes[1..]) {
            outer.extent = Divisor::new(axis.extent);
        }
        // Repair's right-hand side may be a backup, which is whole.
        let is_backed_up = part.in_place && self.in_place == 0;
        for (operand, array) in
            part.arrays.iter().filter(|&(operand, _)| operand != Operand::Rhs || !is_backed_up)
        {
            let own = &mut self.arrays[operand as usize];
            (own.begin, own.end) = (bytes(array, array.reach.start), bytes(array, array.reach.end));
        }
    }
}
