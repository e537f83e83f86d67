//! Pivoted LU factors that are kept between solves. Mirrors kernels/solve/pivot/serial/factors.cuh.

use bytemuck::Pod;

use super::pivot::{KINDS, Purpose, SerialLu, SerialRecipe, Store, factor_bytes, stores_factors};
use super::systems::with_backup;
use super::{Native, probe};
use crate::cuda::Gpu;
use crate::cuda::memory::{Allocation, Regions, Scratch};
use crate::cuda::solve::{Call, StatusBuffers};
use crate::error::try_vec;
use crate::factored::Diagnosis;
use crate::problem::{Matrices, Spec};
use crate::{Result, Status};

pub struct GpuFactors {
    substitution: SerialLu,
    /// The substitution's regions.
    scratch: Allocation,
    /// The systems whose matrices need pivoting, unless all do. They never keep an answer of the fast method,
    /// so that their bits do not depend on whether it runs.
    vetoes: Option<Scratch>,
    /// What the substitution's `Store` points to.
    arrays: [Scratch; 4],
}

impl GpuFactors {
    /// # Safety
    /// `native` must have been made for `spec`, which has statuses. The call must be valid for it, though only
    /// the diagonals have origins. Its statuses are `codes`.
    pub(crate) unsafe fn new(
        gpu: &Gpu,
        spec: &Spec,
        native: &Native,
        call: Call<'_>,
        codes: &Scratch,
    ) -> Result<(Option<Self>, Diagnosis)> {
        let matrices = Matrices::of(spec);
        let (factoring, for_all) = (SerialRecipe::factoring(spec), SerialRecipe::substituting(spec, true));
        let fast = native.fast.as_ref().filter(|_| matrices.count > 1);
        let for_some =
            fast.map(|fast| SerialRecipe::substituting(&with_backup(spec, fast.backup_layout()), false));
        if stores_factors(spec, gpu.limits()) {
            // Which of them it takes depends on the matrix.
            gpu.context()?
                .foresee([&factoring, &for_all].into_iter().chain(&for_some).map(SerialRecipe::source));
        }
        // SAFETY: the caller's promise.
        let found = unsafe { probe::diagnose(gpu, spec, native, call, codes)? };
        let mut statuses = try_vec(Status::Solved, matrices.count)?;
        let (mut slot_of_matrix, mut slots) = (try_vec(-1i64, matrices.count)?, 0);
        for (index, found) in found.into_iter().enumerate() {
            match found {
                Some(status) => statuses[index] = status,
                None => (slot_of_matrix[index], slots) = (slots as i64, slots + 1),
            }
        }
        if slots == 0 {
            return Ok((None, Diagnosis { statuses, ..Diagnosis::default() }));
        }

        let [entries, swaps] = factor_bytes(spec).map(|bytes| Scratch::new(gpu, bytes.saturating_mul(slots)));
        let arrays = [upload(gpu, &slot_of_matrix)?, Scratch::new(gpu, slots)?, entries?, swaps?];
        let store = {
            let [slot_of_matrix, kinds, entries, swaps] = arrays.each_ref().map(Scratch::address);
            Store { slot_of_matrix, kinds, entries, swaps, slots: slots as i64 }
        };
        let (substituting, vetoes) = match for_some {
            Some(for_some) if slots < matrices.count => {
                let mut vetoes = try_vec(0u8, spec.batch)?;
                for (system, veto) in vetoes.iter_mut().enumerate() {
                    *veto = (slot_of_matrix[matrices.of_system(system)] >= 0).into();
                }
                (for_some, Some(upload(gpu, &vetoes)?))
            }
            _ => (for_all, None),
        };
        let recipes = [factoring, substituting];
        let kernels = gpu.context()?.kernels(&recipes.each_ref().map(SerialRecipe::source))?;
        let serial_lu = |index: usize| -> Result<_> {
            let mut regions = Regions::default();
            let serial =
                SerialLu::new(gpu.limits(), &recipes[index], kernels[index].clone(), store, 0, &mut regions)?;
            Ok((serial, regions.allocate(gpu)?))
        };
        let (factoring, scratch) = serial_lu(0)?;

        // SAFETY: the caller vouches for the matrix, which is the only operand that factoring touches, and the
        // store has room for every slot. Scratch is freed in the order of the stream.
        unsafe { factoring.enqueue(&Call { regions: &scratch.addresses, ..call })? };
        let kinds: Vec<u8> = arrays[1].read(gpu)?;
        let mut factored = 0;
        for (status, &slot) in statuses.iter_mut().zip(&slot_of_matrix).filter(|&(_, &slot)| slot >= 0) {
            let (_, found, has_factors) = KINDS[usize::from(kinds[slot as usize])];
            (*status, factored) = (found, factored + usize::from(has_factors));
        }
        drop(scratch);
        let (substitution, scratch) = serial_lu(1)?;
        let factors = Self { substitution, scratch, vetoes, arrays };
        let bytes = factors.bytes();
        Ok((Some(factors), Diagnosis { statuses, factored, bytes }))
    }

    /// # Safety
    /// The call must be valid for the `native` that these were made with.
    pub(crate) unsafe fn enqueue(&self, native: &Native, call: &Call<'_>) -> Result<()> {
        let regions = &self.scratch.addresses;
        // SAFETY: the caller's promise. There is a veto for each system, and where the fast method runs, both recipes
        // were told of any backup.
        unsafe {
            let Some(vetoes) = &self.vetoes else {
                return self.substitution.enqueue(&Call { regions, ..*call });
            };
            let statuses = StatusBuffers { vetoes: vetoes.address(), ..call.statuses };
            let intact =
                Call { statuses: call.statuses, ..native.enqueue_fast(&Call { statuses, ..*call }, 0)? };
            self.substitution.enqueue(&Call { regions, ..intact })?;
            native.pivot.iter().try_for_each(|repair| repair.enqueue(&intact, Purpose::Solve))
        }
    }

    fn bytes(&self) -> usize {
        self.arrays.iter().chain(&self.vetoes).chain(&self.scratch.parts).map(Scratch::len).sum()
    }
}

fn upload<T: Pod>(gpu: &Gpu, values: &[T]) -> Result<Scratch> {
    let mut scratch = Scratch::new(gpu, size_of_val(values))?;
    scratch.write(gpu, values)?;
    Ok(scratch)
}
