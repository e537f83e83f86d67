//! A `Spec` as the kernels see it. Mirrors kernels/solve/systems.cuh.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUdeviceptr;

use crate::cuda::compile::mirror::{mirror, same_values};
use crate::cuda::compile::{Family, Source};
use crate::cuda::kernel::{CHUNK, Divisor, SECTOR};
use crate::cuda::solve::Origins;
use crate::problem::{ArraySpec, Ends, Spec};
use crate::{Accuracy, Error, Layout, Operand, Result, Strategy};

pub(super) const RHS: usize = Operand::Rhs as usize;
pub(super) const SOLUTION: usize = Operand::Solution as usize;
pub(super) const SPARE: usize = 5;
pub(super) const OPERANDS: usize = 6;
const MOST_OUTER_AXES: usize = Layout::MAX_AXES - 2;

/// A family of these files, and of the headers that every solving kernel includes.
macro_rules! family {
    ($entry:literal, $($file:literal),*) => {
        Family {
            entry: $entry,
            files: crate::cuda::compile::kernel_files![
                $($file,)* "solve/arithmetic.cuh", "solve/systems.cuh", "solve/row.cuh", "solve/check.cuh",
                "solve/ledger.cuh"
            ],
            mirrors: crate::cuda::solve::native::systems::mirrors,
        }
    };
}
pub(super) use family;

/// What those headers share with Rust, beyond the kernels' parameters.
pub(super) fn mirrors() -> String {
    crate::cuda::solve::ledger::mirrors()
        + &same_values(&[
            ("WARP", super::tiling::WARP),
            ("CHUNK", CHUNK),
            ("SECTOR", SECTOR),
            ("LOWER", Operand::Lower as usize),
            ("DIAG", Operand::Diag as usize),
            ("UPPER", Operand::Upper as usize),
            ("RHS", RHS),
            ("SOLUTION", SOLUTION),
            ("SPARE", SPARE),
            ("OPEN", Ends::Open as usize),
            ("PERIODIC", Ends::Periodic as usize),
            ("FOLDED", Ends::Folded as usize),
        ])
}

/// Whose answers a kernel checks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Fast,
    /// Another solver's.
    Given,
    Pivoting,
}

/// A family's source with the types and ends of `spec`, which every solving kernel needs. `is_fixed` says
/// that its tiling is constant.
pub(super) fn source(family: &'static Family, spec: &Spec, is_fixed: bool, role: Role) -> Source {
    let is_qr = role == Role::Given && spec.strategy == Some(Strategy::CUSPARSE_INTERLEAVED_QR);
    let stored = ["Lower", "Diag", "Upper", "Rhs", "Solution"].into_iter().zip(&spec.arrays);
    stored
        .fold(Source::new(family).unfused(), |source, (name, array)| source.element(name, array.element))
        .element("Value", spec.arithmetic)
        .element("Matrix", spec.matrix_arithmetic())
        .constant("ENDS", spec.ends as u32)
        .constant("CONJUGATED", spec.conjugated)
        .constant("FIXED", is_fixed)
        .constant("GIVEN", role == Role::Given)
        .constant("VERIFIED", spec.accuracy == Accuracy::Verified)
        .constant("BLURS_DIAGONAL", role == Role::Fast || is_qr)
}

/// A dense array of the arithmetic type, with systems numbered as their statuses are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dense {
    pub row_stride: isize,
    pub system_stride: isize,
}

/// One array, with its stride along each batch axis.
#[derive(Clone, Debug)]
pub(super) struct Strided {
    pub array: ArraySpec,
    pub batch_strides: Vec<isize>,
    /// Where the origin is planned to lie in its buffer.
    pub origin: usize,
    /// One of its end rows is not stored.
    pub is_shifted: bool,
}

impl Strided {
    pub fn operand(spec: &Spec, index: usize) -> Self {
        let batch_strides = spec.batch_axes.iter().map(|axis| axis.strides[index]).collect();
        let is_off_diagonal = index == Operand::Lower as usize || index == Operand::Upper as usize;
        let buffer = if is_off_diagonal && spec.transposed { Operand::Upper as usize - index } else { index };
        Self {
            array: spec.arrays[index].clone(),
            batch_strides,
            origin: spec.expected[buffer].layout.offset(),
            is_shifted: is_off_diagonal && (spec.transposed || spec.short_off_diagonals),
        }
    }

    pub fn dense(spec: &Spec, Dense { row_stride, system_stride }: Dense) -> Self {
        let end = (spec.n as isize - 1) * row_stride + (spec.batch as isize - 1) * system_stride + 1;
        Self {
            origin: 0,
            is_shifted: false,
            array: ArraySpec { element: spec.arithmetic, row_zero: 0, row_stride, corner: 0, reach: 0..end },
            batch_strides: spec
                .batch_axes
                .iter()
                .map(|axis| axis.status_stride as isize * system_stride)
                .collect(),
        }
    }

    pub fn has_strides_of(&self, other: &Self) -> bool {
        self.array.row_stride == other.array.row_stride && self.batch_strides == other.batch_strides
    }

    /// The five operands, then `spare`.
    pub fn all(spec: &Spec, spare: Option<Dense>) -> [Self; OPERANDS] {
        std::array::from_fn(|index| match (index, spare) {
            (SPARE, Some(dense)) => Self::dense(spec, dense),
            _ => Self::operand(spec, index.min(SOLUTION)),
        })
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Array {
    pub row_zero: u64,
    begin: u64,
    end: u64,
    row_stride: i64,
    system_stride: i64,
    corner: i64,
}
mirror!(Array: row_zero, begin, end, row_stride, system_stride, corner);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct OuterAxis {
    strides: [i64; OPERANDS],
    status_stride: i64,
    extent: Divisor,
    unused: u32,
}
mirror!(OuterAxis: strides, status_stride, extent, unused);

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Systems {
    pub arrays: [Array; OPERANDS],
    outer: [OuterAxis; MOST_OUTER_AXES],
    n: i64,
    inner_extent: i64,
    status_stride: i64,
    outer_axes: u32,
    in_place: u32,
}
mirror!(Systems: arrays, outer, n, inner_extent, status_stride, outer_axes, in_place);

impl Systems {
    /// The systems as if every array's origin were at address 0.
    pub fn new(spec: &Spec, arrays: &[Strided; OPERANDS]) -> Result<Self> {
        let (inner, outer_axes) = spec.batch_axes.split_first().expect("a spec has a batch axis");
        if spec.batch / inner.extent >= 1 << 31 {
            return Err(Error::unsupported(
                Strategy::NATIVE,
                "the batch axes that do not merge hold 2^31 systems",
            ));
        }
        let mut outer = [OuterAxis::zeroed(); MOST_OUTER_AXES];
        for (index, axis) in outer_axes.iter().enumerate() {
            outer[index] = OuterAxis {
                strides: arrays.each_ref().map(|array| array.batch_strides[index + 1] as i64),
                status_stride: axis.status_stride as i64,
                extent: Divisor::new(axis.extent),
                unused: 0,
            };
        }
        let arrays = arrays.each_ref().map(|Strided { array, batch_strides, .. }| {
            let bytes = |elements: isize| (elements * array.element.size() as isize) as u64;
            Array {
                row_zero: bytes(array.row_zero),
                begin: bytes(array.reach.start),
                end: bytes(array.reach.end),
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
            outer_axes: outer_axes.len() as u32,
            in_place: spec.in_place.into(),
        })
    }

    /// The systems in the buffers of one call.
    pub fn at(mut self, origins: &Origins, spare: CUdeviceptr) -> Self {
        for (array, origin) in self.arrays.iter_mut().zip(origins.iter().chain([&spare])) {
            for address in [&mut array.row_zero, &mut array.begin, &mut array.end] {
                *address = address.wrapping_add(*origin);
            }
        }
        self
    }
}
