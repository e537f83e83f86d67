//! LAPACK's residual ratio, in twice the precision of an f64 and sharing no code with any solver.

use crate::mirrored::mirrored;
use crate::problem::{Ends, Operands, Spec};
use crate::{ElementType, Layout, Operand};

/// The largest `|rhs - A x|₁ / (eps |A|₁ (|x|₁ + n tiny))` of a right answer.
pub const WORST_PASSING_RATIO: f64 = 30.0;

mirrored! {
    /// Mirrors `CheckedArray` in kernels/measure/check.cu.
    pub(super) struct CheckedArray {
        pub(super) origin: u64,
        pub(super) row_zero: i64,
        pub(super) row_stride: i64,
        pub(super) corner: i64,
        pub(super) batch_strides: [i64; Layout::MAX_AXES],
        /// An index into `ElementType::ALL`.
        pub(super) element: u64,
    }

    /// Mirrors `CheckedSystems` there.
    pub struct CheckedSystems {
        pub(super) arrays: [CheckedArray; Operand::ALL.len()],
        pub(super) extents: [u64; Layout::MAX_AXES],
        pub(super) axis_count: u32,
        pub(super) periodic: u32,
        pub(super) conjugated: u32,
        pub(super) complex: u32,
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
            n: spec.n as u64,
            batch: spec.batch as u64,
            eps: computed.0.max(stored.0),
            tiny: computed.1.max(stored.1),
            ..Self::default()
        };
        for (checked, &operand) in systems.arrays.iter_mut().zip(Operand::ALL) {
            let array = &spec.arrays[operand];
            (checked.origin, checked.element) = (origins[operand], array.element as u64);
            (checked.row_zero, checked.row_stride) = (array.row_zero as i64, array.row_stride as i64);
            checked.corner = array.corner as i64;
            for (number, axis) in spec.batch_axes.iter().enumerate() {
                systems.extents[number] = axis.extent as u64;
                checked.batch_strides[number] = axis.strides[operand] as i64;
            }
        }
        systems
    }

    /// The kernel numbers the operands in their order too.
    pub(super) fn array(&self, operand: Operand) -> &CheckedArray {
        &self.arrays[operand as usize]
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
