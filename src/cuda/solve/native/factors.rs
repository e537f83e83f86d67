//! Pivoted LU factors that are kept between solves. Mirrors kernels/solve/pivot/serial/factors.cuh.

use bytemuck::Pod;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::pivot::{KINDS, Pivot, SerialJob, SerialLu, Store, factor_bytes};
use super::{Native, probe};
use crate::cuda::Gpu;
use crate::cuda::scratch::Scratch;
use crate::cuda::solve::{Ledger, Origins};
use crate::error::try_vec;
use crate::factored::Diagnosis;
use crate::problem::{Matrices, Spec};
use crate::{Result, Status};

pub struct GpuFactors {
    substitution: SerialLu,
    /// The systems whose matrices need pivoting, unless all do. They never keep an answer of the fast method,
    /// so that their bits do not depend on whether it runs.
    vetoes: Option<Scratch>,
    /// What the substitution's `Store` points to.
    arrays: [Scratch; 4],
}

impl GpuFactors {
    /// # Safety
    /// `native` must have been made for `spec`, which has statuses, and `matrix` hold the origins of diagonals
    /// that fit it.
    pub(crate) unsafe fn new(
        gpu: &Gpu,
        spec: &Spec,
        native: &Native,
        matrix: [CUdeviceptr; 3],
    ) -> Result<(Option<Self>, Diagnosis)> {
        let matrices = Matrices::of(spec);
        // SAFETY: the caller's promise.
        let found = unsafe { probe::diagnose(gpu, spec, native, matrix)? };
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
        let (substituting, vetoes) = match &native.pivot {
            Some(Pivot::Tree(repair)) if slots < matrices.count => {
                let mut vetoes = try_vec(0u8, spec.batch)?;
                for (system, veto) in vetoes.iter_mut().enumerate() {
                    *veto = (slot_of_matrix[matrices.of_system(spec, system)] >= 0).into();
                }
                (SerialJob::substituting(&repair.job.spec, false), Some(upload(gpu, &vetoes)?))
            }
            _ => (SerialJob::substituting(spec, true), None),
        };
        let jobs = [SerialJob::factoring(spec), substituting];
        let kernels = gpu.kernels(&jobs.each_ref().map(SerialJob::source))?;
        let pivot = |index: usize| SerialLu::new(gpu, &jobs[index], kernels[index].clone(), store, 0);

        // SAFETY: the caller vouches for the matrix, which is the only operand that factoring touches, and the
        // store has room for every slot. Scratch is freed in the order of the stream.
        unsafe {
            pivot(0)?.enqueue(
                gpu.enter()?,
                &[matrix[0], matrix[1], matrix[2], 0, 0],
                &Ledger::new(gpu, spec)?,
            )?
        };
        let kinds: Vec<u8> = arrays[1].read(gpu)?;
        let mut factored = 0;
        for (status, &slot) in statuses.iter_mut().zip(&slot_of_matrix).filter(|&(_, &slot)| slot >= 0) {
            let (_, found, has_factors) = KINDS[usize::from(kinds[slot as usize])];
            (*status, factored) = (found, factored + usize::from(has_factors));
        }
        let factors = Self { substitution: pivot(1)?, vetoes, arrays };
        let bytes = factors.bytes();
        Ok((Some(factors), Diagnosis { statuses, factored, bytes }))
    }

    /// # Safety
    /// As for `Engine::enqueue`, with the `native` that these were made with.
    pub(crate) unsafe fn enqueue(
        &self,
        native: &Native,
        stream: CUstream,
        origins: &Origins,
        ledger: &Ledger,
    ) -> Result<()> {
        // SAFETY: the caller's promise. There is a veto for each system, and where the fast method runs, both jobs
        // were told of any backup.
        unsafe {
            let Some(vetoes) = &self.vetoes else {
                return self.substitution.enqueue(stream, origins, ledger);
            };
            let intact = native.run_fast(stream, origins, 0, ledger.parameters().with_vetoes(vetoes))?;
            self.substitution.enqueue(stream, &intact, ledger)?;
            native.pivot.iter().try_for_each(|repair| repair.enqueue(stream, &intact, ledger))
        }
    }

    fn bytes(&self) -> usize {
        self.arrays.iter().chain(&self.vetoes).map(Scratch::len).sum::<usize>()
            + self.substitution.scratch_bytes()
    }
}

fn upload<T: Pod>(gpu: &Gpu, values: &[T]) -> Result<Scratch> {
    let mut scratch = Scratch::new(gpu, size_of_val(values))?;
    scratch.write(gpu, values)?;
    Ok(scratch)
}
