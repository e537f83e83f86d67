//! The numbers that cross the boundary. Types, memories, operands and options have values apart, so that one which is given
//! in another's place is refused.

use std::ffi::c_int;

use tribatch::Status;

/// The call did what was asked. Every other code leaves a message for `tribatch_last_error`.
pub const TRIBATCH_SUCCESS: c_int = 0;
/// The call was carried out, but some systems have no answer. Their `x` is all NaN.
pub const TRIBATCH_UNSOLVED: c_int = 1;
/// An argument is null, out of range or at odds with another. Nothing was written.
pub const TRIBATCH_INVALID_ARGUMENT: c_int = 2;
/// A handle is null, was destroyed or was never made. Nothing was written.
pub const TRIBATCH_INVALID_HANDLE: c_int = 3;
/// Memory ran out, on the host or on the device.
pub const TRIBATCH_OUT_OF_MEMORY: c_int = 4;
/// There is no usable GPU, or the driver or NVRTC is missing.
pub const TRIBATCH_NO_DEVICE: c_int = 5;
/// A call into CUDA failed.
pub const TRIBATCH_CUDA_FAILED: c_int = 6;
/// A bug in tribatch. The handle that was in use can only be destroyed.
pub const TRIBATCH_INTERNAL_ERROR: c_int = 7;
/// A call across ranks failed on another rank, or in the transport.
pub const TRIBATCH_RANK_FAILED: c_int = 8;

/// Status: the system has an answer that passes LAPACK's residual test.
pub const TRIBATCH_SOLVED: c_int = 0;
/// Status: the matrix is singular.
pub const TRIBATCH_SINGULAR: c_int = 1;
/// Status: the input holds NaN or infinity, or the answer overflows.
pub const TRIBATCH_NON_FINITE: c_int = 2;

const _: () = assert!(
    TRIBATCH_SOLVED == Status::Solved as c_int
        && TRIBATCH_SINGULAR == Status::Singular as c_int
        && TRIBATCH_NON_FINITE == Status::NonFinite as c_int
);

/// Type: `float`.
pub const TRIBATCH_F32: c_int = 1;
/// Type: `double`.
pub const TRIBATCH_F64: c_int = 2;
/// Type: a complex number of two `float`s.
pub const TRIBATCH_C32: c_int = 3;
/// Type: a complex number of two `double`s.
pub const TRIBATCH_C64: c_int = 4;

/// Memory: the arrays are on the host, and the CPU solves.
pub const TRIBATCH_HOST: c_int = 8;
/// Memory: the arrays are on a GPU, which solves.
pub const TRIBATCH_DEVICE: c_int = 9;

/// Operand: the entries left of the diagonal. Row i multiplies `x[i-1]` by `lower[i]`.
pub const TRIBATCH_LOWER: c_int = 0x10;
/// Operand: the diagonal.
pub const TRIBATCH_DIAG: c_int = 0x20;
/// Operand: the entries right of the diagonal.
pub const TRIBATCH_UPPER: c_int = 0x40;
/// Operand: the entries two places left of the diagonal.
pub const TRIBATCH_LOWER2: c_int = 0x80;
/// Operand: the entries two places right of the diagonal.
pub const TRIBATCH_UPPER2: c_int = 0x100;
/// Operand: the right-hand side, or the `u` of a step.
pub const TRIBATCH_RHS: c_int = 0x200;
/// Operand: the answer.
pub const TRIBATCH_X: c_int = 0x400;
/// Operand: what is added to the diagonal.
pub const TRIBATCH_SHIFT: c_int = 0x800;
/// Operand: what the shift is multiplied by.
pub const TRIBATCH_WEIGHT: c_int = 0x1000;
/// Operand: the conductances of the n + 1 faces, or of n if periodic. They replace the three diagonals.
pub const TRIBATCH_CONDUCTANCE: c_int = 0x2000;
/// Operand: the diagonal of a step's `M`.
pub const TRIBATCH_MASS: c_int = 0x4000;
/// Operand: a step's `f`.
pub const TRIBATCH_SOURCE: c_int = 0x8000;
/// The operands `lower`, `diag` and `upper`.
pub const TRIBATCH_MATRIX: c_int = 0x70;

/// Option: `x` holds the right-hand side, and then the answer.
pub const TRIBATCH_IN_PLACE: c_int = 0x10000;
/// Option: entries that reach past an end wrap around. Otherwise they are ignored.
pub const TRIBATCH_PERIODIC: c_int = 0x20000;
/// Option: solve with the transpose.
pub const TRIBATCH_TRANSPOSED: c_int = 0x40000;
/// Option: solve with the conjugate transpose.
pub const TRIBATCH_CONJUGATE_TRANSPOSED: c_int = 0x80000;
/// Option: pivot every system, and not only those that fail the residual check.
pub const TRIBATCH_PIVOTED: c_int = 0x100000;
/// Option: neither check nor pivot. There are no statuses, and a wrong answer goes unreported.
pub const TRIBATCH_UNCHECKED: c_int = 0x200000;
/// Option: off-diagonals have n - 1 entries, as in LAPACK, and the outer two of five have n - 2.
pub const TRIBATCH_SHORT_OFF_DIAGONALS: c_int = 0x400000;
/// Option: there are five diagonals.
pub const TRIBATCH_PENTADIAGONAL: c_int = 0x800000;
/// Option: the last axis counts the unknowns of a block. Each diagonal has a further axis, for a block's columns.
pub const TRIBATCH_BLOCKS: c_int = 0x1000000;
/// Option: solve `(M + alpha A) x = (M + beta A) u + f`.
pub const TRIBATCH_STEP: c_int = 0x2000000;
/// Option: nothing flows through the first face. Otherwise it conducts to a wall at zero.
pub const TRIBATCH_INSULATED_START: c_int = 0x4000000;
/// Option: nothing flows through the last face.
pub const TRIBATCH_INSULATED_END: c_int = 0x8000000;
