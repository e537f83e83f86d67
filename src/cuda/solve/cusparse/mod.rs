//! cuSPARSE under the contract: pack, solve, and then verify or unpack.

mod cost;
mod packing;
#[cfg(test)]
mod tests;

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::native::{Candidate, Verifier};
use super::{Engine, Ledger, Origins};
use crate::cuda::compile::mirror::{mirror, same_layout};
use crate::cuda::compile::{Family, Source, kernel_files};
use crate::cuda::cusparse::{Call, Shape};
use crate::cuda::kernel::{Kernel, Launch};
use crate::cuda::reorder::Reorderer;
use crate::cuda::scratch::Scratch;
use crate::cuda::{Gpu, Library};
use crate::problem::Spec;
use crate::{Accuracy, Error, Operand, Result, Strategy};
pub(super) use cost::estimated_us;
pub(crate) use packing::Packing;

static TIDY: Family = Family {
    entry: "tidy",
    files: kernel_files!["cusparse/tidy.cu"],
    mirrors: || same_layout::<Matrices>("Matrices"),
};
const TIDY_THREADS: usize = 256;

/// Mirrors `Matrices` in kernels/cusparse/tidy.cu.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Matrices {
    arrays: [CUdeviceptr; 4],
    n: u64,
    rows: u64,
    batch: u64,
    row_stride: u64,
    system_stride: u64,
}
mirror!(Matrices: arrays, n, rows, batch, row_stride, system_stride);

pub(super) struct Cusparse {
    strategy: Strategy,
    spec: Spec,
    packing: Packing,
    /// `dl`, `d`, `du` and `x`, where the caller's own will not do.
    copies: [Option<Scratch>; 4],
    packer: Reorderer,
    tidy: (Kernel, Launch),
    /// For a whole chunk, and for the last.
    call: Call,
    finish: Finish,
}

enum Finish {
    Verify(Box<Verifier>),
    Unpack(Reorderer),
    /// The answers are where they belong, and go unchecked.
    Nothing,
}

impl Cusparse {
    pub fn new(gpu: &Gpu, spec: &Spec, strategy: Strategy) -> Result<Self> {
        // The verifier looks at the strategy, which the caller may have left to the estimate.
        let spec = &Spec { strategy: Some(strategy), ..spec.clone() };
        let packing = Packing::new(spec, strategy)?;
        Library::Cusparse.find()?;
        let in_all = packing.estimated_scratch_bytes();
        Self::build(gpu, spec, strategy, packing).map_err(|error| match error {
            // The one allocation that failed says little about how much is needed.
            Error::OutOfMemory { bytes } => Error::OutOfMemory { bytes: bytes.max(in_all) },
            other => other,
        })
    }

    fn build(gpu: &Gpu, spec: &Spec, strategy: Strategy, packing: Packing) -> Result<Self> {
        let mut copies = [const { None }; 4];
        for (copy, _) in copies.iter_mut().zip(packing.in_scratch).filter(|&(_, is_needed)| is_needed) {
            *copy = Some(Scratch::new(gpu, packing.array_bytes())?);
        }
        let (whole, last) = (packing.systems_per_call, (spec.batch - 1) % packing.systems_per_call + 1);
        let shape = |systems| Shape::new(packing.routine, packing.rows, systems, packing.rows);
        let call = Call::new(gpu, spec.arithmetic, vec![shape(whole)?, shape(last)?])?;

        let jobs: Vec<_> = packing.packs.iter().map(|pack| pack.job).collect();
        let tidied = if spec.conjugated { spec.n * spec.batch } else { spec.batch };
        let tidy =
            (gpu.kernel(tidy_source(spec))?, Launch::new(tidied.div_ceil(TIDY_THREADS), TIDY_THREADS, 0)?);
        let finish = match packing.unpack {
            Some(job) => Finish::Unpack(Reorderer::new(gpu, &[job])?),
            None if spec.accuracy == Accuracy::Unchecked => Finish::Nothing,
            None => {
                let (row_stride, system_stride) =
                    (packing.row_stride as isize, packing.system_stride as isize);
                let candidate = packing.in_scratch[3].then_some(Candidate { row_stride, system_stride });
                Finish::Verify(Box::new(Verifier::new(gpu, spec, candidate)?))
            }
        };
        Ok(Self {
            strategy,
            spec: spec.clone(),
            packing,
            copies,
            packer: Reorderer::new(gpu, &jobs)?,
            tidy,
            call,
            finish,
        })
    }
}

fn tidy_source(spec: &Spec) -> Source {
    Source::new(&TIDY).element("Value", spec.arithmetic).constant("CONJUGATES", spec.conjugated)
}

impl Engine for Cusparse {
    unsafe fn enqueue(&self, stream: CUstream, origins: &Origins, ledger: &Ledger) -> Result<()> {
        let Self { spec, packing, .. } = self;
        let solution = origins[Operand::Solution as usize];
        let own = [origins[0], origins[1], origins[2], solution];
        let arrays =
            [0, 1, 2, 3].map(|index| self.copies[index].as_ref().map_or(own[index], Scratch::address));
        let (inputs, outputs): (Vec<_>, Vec<_>) = (packing.packs.iter())
            .map(|pack| (origins[pack.array].wrapping_add_signed(pack.from), arrays[pack.array] + pack.to))
            .unzip();
        let matrices = Matrices {
            arrays,
            n: spec.n as u64,
            rows: packing.rows as u64,
            batch: spec.batch as u64,
            row_stride: packing.row_stride as u64,
            system_stride: packing.system_stride as u64,
        };
        let (batch, chunk, system_bytes) =
            (spec.batch, packing.systems_per_call, spec.n * spec.arithmetic.size());

        // SAFETY: the caller's promise. The packing was made from the spec, and its dense arrays are scratch of
        // their size, or the solution, or a diagonal that neither the tidying nor the routine writes.
        unsafe {
            self.packer.enqueue(stream, &inputs, &outputs)?;
            self.tidy.0.launch(stream, self.tidy.1, &matrices)?;
            for first in (0..batch).step_by(chunk) {
                let is_last = first + chunk >= batch;
                let arrays = arrays.map(|array| array + (first * system_bytes) as u64);
                self.call.enqueue(stream, usize::from(is_last), arrays)?;
            }
            match &self.finish {
                Finish::Verify(verifier) => verifier.enqueue(stream, origins, arrays[3], ledger),
                Finish::Unpack(unpacker) => unpacker.enqueue(stream, &[arrays[3]], &[solution]),
                Finish::Nothing => Ok(()),
            }
        }
    }

    fn strategy(&self) -> Strategy {
        self.strategy
    }

    fn scratch_bytes(&self) -> usize {
        let verifier = if let Finish::Verify(verifier) = &self.finish { verifier.scratch_bytes() } else { 0 };
        self.copies.iter().flatten().map(Scratch::len).sum::<usize>() + self.call.scratch_bytes() + verifier
    }
}
