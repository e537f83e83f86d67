//! LAPACK's residual ratio, in twice the precision of an f64 and sharing no code with any solver.

use crate::mirrored::mirrored;
use crate::problem::{Ends, Operands, Spec};
use crate::{ElementType, Layout, Operand};

/// The largest `|rhs - A x|₁ / (eps |A|₁ (|x|₁ + n tiny))` of a right answer.
pub const WORST_PASSING_RATIO: f64 = 30.0;

/// In the order of the kernel's arrays.
pub(super) const CHECKED: [Operand; 7] = {
    use Operand::{Diag, Lower, Lower2, Rhs, Solution, Upper, Upper2};
    [Lower2, Lower, Diag, Upper, Upper2, Rhs, Solution]
};

mirrored! {
    /// Mirrors `CheckedArray` in kernels/measure/check.cu.
    pub(super) struct CheckedArray {
        pub(super) origin: u64,
        pub(super) row_zero: i64,
        pub(super) row_stride: i64,
        pub(super) corner: i64,
        pub(super) block_strides: [i64; 2],
        pub(super) batch_strides: [i64; Layout::MAX_AXES],
        /// An index into `ElementType::ALL`.
        pub(super) element: u64,
    }

    /// Mirrors `CheckedSystems` there.
    pub struct CheckedSystems {
        pub(super) arrays: [CheckedArray; CHECKED.len()],
        pub(super) extents: [u64; Layout::MAX_AXES],
        pub(super) axis_count: u32,
        pub(super) periodic: u32,
        pub(super) conjugated: u32,
        pub(super) complex: u32,
        /// The diagonals on each side of the main one.
        pub(super) reach: u32,
        pub(super) block: u32,
        pub(super) n: u64,
        pub(super) batch: u64,
        pub(super) eps: f64,
        pub(super) tiny: f64,
    }
}

impl CheckedSystems {
    pub(super) fn new(spec: &Spec, origins: Operands<u64>) -> Self {
        // An answer stored narrower than it was computed is held to the precision that it has.
        let (computed, stored) =
            (precision(spec.arithmetic), precision(spec.arrays[Operand::Solution].element));
        let mut systems = Self {
            axis_count: spec.batch_axes.len() as u32,
            periodic: u32::from(spec.ends != Ends::Open),
            conjugated: u32::from(spec.conjugated),
            complex: u32::from(spec.arithmetic.is_complex()),
            reach: spec.form.diagonals().len() as u32 / 2,
            block: spec.form.block() as u32,
            n: spec.n as u64,
            batch: spec.batch as u64,
            eps: computed.0.max(stored.0),
            tiny: computed.1.max(stored.1),
            ..Self::default()
        };
        for (checked, &operand) in systems.arrays.iter_mut().zip(&CHECKED) {
            let Some(array) = spec.arrays.get(operand) else { continue };
            (checked.origin, checked.element) = (origins[operand], array.element as u64);
            (checked.row_zero, checked.row_stride) = (array.row_zero as i64, array.row_stride as i64);
            (checked.corner, checked.block_strides) =
                (array.corner as i64, array.block_strides.map(|stride| stride as i64));
            for (number, axis) in spec.batch_axes.iter().enumerate() {
                systems.extents[number] = axis.extent as u64;
                checked.batch_strides[number] = axis.strides[operand] as i64;
            }
        }
        systems
    }

    #[cfg(feature = "cuda")]
    pub(super) fn array(&self, operand: Operand) -> &CheckedArray {
        &self.arrays[CHECKED.iter().position(|&each| each == operand).expect("the check reads this operand")]
    }
}

/// The unit roundoff and the smallest normal number.
fn precision(element: ElementType) -> (f64, f64) {
    let (spacing, tiny) = match element.real() {
        ElementType::F16 => (half::f16::EPSILON.into(), half::f16::MIN_POSITIVE.into()),
        ElementType::Bf16 => (half::bf16::EPSILON.into(), half::bf16::MIN_POSITIVE.into()),
        ElementType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        _ => (f64::EPSILON, f64::MIN_POSITIVE),
    };
    (spacing / 2.0, tiny)
}
