//! Seeded test data. Each value depends on its system and row, never on where it is stored.

use crate::mirrored::mirrored;
use crate::problem::{Ends, Spec};
use crate::{Layout, Operand};

/// A kind of system. U is uniform in (-1, 1), and the unused corners are zero, as bare cuSPARSE needs.
///
/// Integer storage holds the same values scaled up and rounded away from zero; unsigned, their magnitudes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// (U, 3.5 + U, U) with a random right-hand side. A wider row has 1 more on its diagonal for each further entry.
    Dominant,
    /// (-1, 2, -1) with a smooth right-hand side. Periodic systems have 2.0625, since 2 is singular there.
    Poisson,
    /// (-10, 21, -10), an implicit step of the heat equation, with a random right-hand side.
    #[cfg(feature = "unstable-measure")]
    Heat,
    /// (U, U, U) with a random right-hand side.
    #[cfg(feature = "unstable-measure")]
    Random,
    /// `Dominant`, except that this share of the systems, evenly spread, starts with two zeros on the diagonal.
    #[cfg(feature = "unstable-measure")]
    NeedsPivoting(f64),
}

mirrored! {
    /// One axis of the walk over an array. Mirrors `FillAxis` in kernels/measure/fill.cu.
    pub(super) struct FillAxis {
        pub(super) extent: u64,
        pub(super) stride: i64,
        /// What a step adds to the number of the system; 0 along the rows.
        pub(super) system_step: u64,
    }

    /// Fills one array with `centre + spread * U + arch * (a parabola over the rows)`. Mirrors `FillPattern` there.
    pub struct FillPattern {
        pub(super) first: u64,
        pub(super) count: u64,
        /// Fastest first.
        pub(super) axes: [FillAxis; Layout::MAX_AXES],
        pub(super) axis_count: u32,
        /// An index into `ElementType::ALL`.
        pub(super) element: u32,
        pub(super) rows: u64,
        pub(super) seed: u64,
        pub(super) centre: f64,
        pub(super) spread: f64,
        pub(super) arch: f64,
        /// The share of systems whose first two rows are zero.
        pub(super) zeroed_share: f64,
    }
}

impl FillPattern {
    /// The pattern for one entry of the blocks of an input of `Spec::arrays`, whose first system has its origin at `origin`.
    pub(super) fn new(
        spec: &Spec,
        (operand, entry): (Operand, usize),
        origin: u64,
        data: Data,
        seed: u64,
    ) -> Self {
        let array = &spec.arrays[operand];
        let (offset, [row, column]) =
            (operand.offset(), [entry % spec.form.block(), entry / spec.form.block()]);
        let (first, rows) = match spec.ends {
            Ends::Open => (
                array.row_zero - offset.min(0) * array.row_stride,
                spec.n.saturating_sub(offset.unsigned_abs()),
            ),
            _ => (0, spec.n),
        };
        let first = first + row as isize * array.block_strides[0] + column as isize * array.block_strides[1];
        // Shared entries are written once.
        let rows = if array.row_stride == 0 { rows.min(1) } else { rows } as u64;
        let mut axes = vec![FillAxis { extent: rows, stride: array.row_stride as i64, system_step: 0 }];
        axes.extend(spec.batch_axes.iter().filter(|axis| axis.strides[operand] != 0).map(|axis| FillAxis {
            extent: axis.extent as u64,
            stride: axis.strides[operand] as i64,
            system_step: axis.status_stride as u64,
        }));
        axes.sort_by_key(|axis| axis.stride.unsigned_abs());

        let (centre, spread, arch, zeroed_share) = coefficients(spec, operand, data);
        let centre = if operand == Operand::Diag && row != column { 0.0 } else { centre };
        let mut pattern = Self {
            first: origin.wrapping_add_signed((first * array.element.size() as isize) as i64),
            count: axes.iter().map(|axis| axis.extent).product(),
            axis_count: axes.len() as u32,
            element: array.element as u32,
            rows,
            seed: mix(mix(seed).wrapping_add((entry * Operand::COUNT + operand as usize) as u64)),
            centre,
            spread,
            arch,
            zeroed_share: if rows >= 2 { zeroed_share } else { 0.0 },
            ..Self::default()
        };
        pattern.axes[..axes.len()].copy_from_slice(&axes);
        pattern
    }
}

/// The centre, spread and arch of an operand, and the share of systems in which it starts with two zeros.
fn coefficients(spec: &Spec, operand: Operand, data: Data) -> (f64, f64, f64, f64) {
    let is_integer = |operand: &Operand| spec.arrays[*operand].element.is_integer();
    let scale = match operand {
        Operand::Rhs if is_integer(&operand) => 100.0,
        Operand::Rhs => 1.0,
        _ if spec.form.diagonals().iter().any(is_integer) => 16.0,
        _ => 1.0,
    };
    let dominant = (spec.form.diagonals().len() * spec.form.block()) as f64 + 0.5;
    match (data, operand) {
        (Data::Dominant, Operand::Diag) => (dominant * scale, scale, 0.0, 0.0),
        #[cfg(feature = "unstable-measure")]
        (Data::NeedsPivoting(share), Operand::Diag) => (dominant * scale, scale, 0.0, share),
        (Data::Poisson, _) => match operand {
            Operand::Rhs if is_integer(&operand) => (0.0, 0.0, scale, 0.0),
            // This keeps the answer within the range of an f16.
            Operand::Rhs => (0.0, 0.0, 1.0 / spec.n as f64, 0.0),
            Operand::Diag if spec.ends == Ends::Open => (2.0 * scale, 0.0, 0.0, 0.0),
            Operand::Diag => (2.0625 * scale, 0.0, 0.0, 0.0),
            _ => (-scale, 0.0, 0.0, 0.0),
        },
        #[cfg(feature = "unstable-measure")]
        (Data::Heat, Operand::Diag) => (21.0, 0.0, 0.0, 0.0),
        #[cfg(feature = "unstable-measure")]
        (Data::Heat, Operand::Lower | Operand::Upper) => (-10.0, 0.0, 0.0, 0.0),
        _ => (0.0, scale, 0.0, 0.0),
    }
}

/// SplitMix64's step, which hashes a counter well enough to need no state.
pub(super) fn mix(bits: u64) -> u64 {
    let bits = bits.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// In (-1, 1), and never zero.
#[cfg(feature = "unstable-measure")]
pub(super) fn uniform(bits: u64) -> f64 {
    ((bits as i64 >> 11) | 1) as f64 * f64::EPSILON
}
