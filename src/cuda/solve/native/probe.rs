//! Finds what each matrix needs, by trying a plan's own kernels on a made-up right-hand side.

use super::Native;
use super::pivot::{Purpose, stores_factors};
use crate::cuda::Gpu;
use crate::cuda::memory::Scratch;
use crate::cuda::solve::Call;
use crate::error::try_vec;
use crate::problem::{ArraySpec, Matrices, Spec};
use crate::{ElementType, Operand, Result, Status};

/// A prime, so that no usual stride meets the same few entries again and again.
const PATTERN_ENTRIES: usize = 8191;

/// A shared matrix is factored once one in this many of its systems is rejected. Repair serves rarer failures.
const RAREST_REJECTION: usize = 32;

/// For each distinct matrix, its status, or `None` if it is for factoring to find that.
///
/// # Safety
/// As for `GpuFactors::new`.
pub(super) unsafe fn diagnose(
    gpu: &Gpu,
    spec: &Spec,
    native: &Native,
    mut call: Call<'_>,
    codes: &Scratch,
) -> Result<Vec<Option<Status>>> {
    let (matrices, stores_factors) = (Matrices::of(spec), stores_factors(spec, gpu.limits()));
    let repair = match &native.pivot {
        Some(repair) if native.fast.is_some() || !stores_factors => repair,
        _ => return try_vec(None, matrices.count),
    };
    let allocate = |array: &ArraySpec| -> Result<_> {
        let size = array.element.size();
        let scratch = Scratch::new(gpu, array.reach.len() * size)?;
        Ok((scratch.address().wrapping_add_signed(-array.reach.start as i64 * size as i64), scratch))
    };
    let (rhs, mut made_up) = allocate(&spec.arrays[Operand::Rhs])?;
    made_up.fill(gpu, &pattern(spec.arrays[Operand::Rhs].element))?;
    let answers = (!spec.in_place).then(|| allocate(&spec.arrays[Operand::Solution])).transpose()?;
    call.origins.insert(Operand::Rhs, rhs);
    call.origins.insert(Operand::Solution, answers.as_ref().map_or(rhs, |answers| answers.0));
    let purpose = if stores_factors { Purpose::DiagnoseWithoutPivoting } else { Purpose::Diagnose };
    // SAFETY: the caller vouches for the matrix, and the other two arrays span what their specs reach.
    unsafe { repair.enqueue(&native.enqueue_fast(&call, 0)?, purpose)? };

    let mut statuses = try_vec(Some(Status::Solved), matrices.count)?;
    let mut rejections = try_vec(0, matrices.count)?;
    let enough = (spec.batch / matrices.count).div_ceil(RAREST_REJECTION);
    for (system, code) in codes.read(gpu)?.into_iter().enumerate() {
        let index = matrices.of_system(system);
        match Status::from_code(code) {
            Some(Status::Solved) => {}
            Some(failure) => statuses[index] = Some(failure),
            None => rejections[index] += 1,
        }
        if rejections[index] >= enough {
            statuses[index] = None;
        }
    }
    Ok(statuses)
}

/// Irregular entries of about 1 in size.
fn pattern(element: ElementType) -> Vec<u8> {
    let mut state = 1u32;
    let mut bytes = vec![0; PATTERN_ENTRIES * element.size()];
    for entry in bytes.chunks_mut(if element.is_integer() { element.size() } else { 2 }) {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let random = (state >> 16) as u16;
        match element.is_integer() {
            true => entry[0] = 1 + (random >> 14) as u8,
            // Every floating-point type reads these 16 bits, at its top, as 1/2 to 2 of either sign.
            false => entry.copy_from_slice(&(0x3fe0 | random & 0x801f).to_le_bytes()),
        }
    }
    bytes
}
