//! cuSPARSE under the contract: pack, solve, and then verify or unpack.

mod cost;
mod packing;
#[cfg(test)]
mod tests;

use cudarc::driver::sys::CUdeviceptr;

use super::call::Call;
use super::native::{Dense, Native};
use crate::cuda::Library;
use crate::cuda::cusparse::{Shape, raw};
use crate::cuda::driver::{Context, Family, Kernel, Launch, Source, mirrored, same_layout};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::reorder::Reorderer;
use crate::problem::{Operands, Spec};
use crate::{Accuracy, Operand, Result, Strategy};
pub(super) use cost::estimated_us;
pub(crate) use packing::Packing;

static TIDY: Family = Family { file: "cusparse/tidy.cu", mirrors: || same_layout::<Matrices>("Matrices") };
const TIDY_THREADS: usize = 256;

mirrored! {
    /// Mirrors `Matrices` in kernels/cusparse/tidy.cu.
    struct Matrices {
        diagonals: [CUdeviceptr; 5],
        x: CUdeviceptr,
        n: u64,
        rows: u64,
        batch: u64,
        row_stride: u64,
        system_stride: u64,
    }
}

pub(super) struct Cusparse {
    spec: Spec,
    packing: Packing,
    /// For the inputs that cuSPARSE cannot be given as they are. It solves in that of the right-hand side.
    copies: Operands<Region>,
    packer: Reorderer,
    tidy: (Kernel, Launch),
    /// For a whole chunk, and for the last.
    shapes: [Shape; 2],
    library_scratch: Region,
    finish: Finish,
}

enum Finish {
    Verify(Box<Native>),
    Unpack(Reorderer),
    /// The answers are where they belong, and go unchecked.
    Nothing,
}

impl Cusparse {
    pub fn new(context: &Context, spec: &Spec, strategy: Strategy, regions: &mut Regions) -> Result<Self> {
        // The verifier looks at the strategy, which the caller may have left to the estimate.
        let spec = Spec { strategy: Some(strategy), ..spec.clone() };
        let packing = Packing::new(&spec, strategy)?;
        Library::Cusparse.find()?;
        Self::build(context, spec, packing, regions)
    }

    fn build(context: &Context, spec: Spec, packing: Packing, regions: &mut Regions) -> Result<Self> {
        let copies =
            packing.copied.iter().map(|&operand| (operand, regions.reserve(packing.array_bytes(), None)));
        let copies: Operands<_> = copies.collect();
        let (whole, last) = (packing.systems_per_call, (spec.batch - 1) % packing.systems_per_call + 1);
        let shape = |systems| Shape::new(packing.routine, packing.rows, systems, packing.rows);
        let shapes = [shape(whole)?, shape(last)?];
        let [whole, last] = shapes.map(|shape| raw::scratch_bytes(context, spec.arithmetic, shape));
        let library_scratch = regions.reserve(whole?.max(last?), None);

        let conversions: Vec<_> = packing.packs.iter().map(|pack| pack.conversion).collect();
        let tidied = if spec.conjugated { spec.n * spec.batch } else { spec.batch };
        let tidy = (
            context.kernel(tidy_source(&spec))?,
            Launch::new(tidied.div_ceil(TIDY_THREADS), TIDY_THREADS, 0)?,
        );
        let finish = match packing.unpack {
            Some(conversion) => Finish::Unpack(Reorderer::new(context, &[conversion])?),
            None if spec.accuracy == Accuracy::Unchecked => Finish::Nothing,
            None => {
                let dense = Dense {
                    row_stride: packing.row_stride as isize,
                    system_stride: packing.system_stride as isize,
                };
                let candidate = copies.get(Operand::Rhs).map(|_| dense);
                Finish::Verify(Native::verifier(context, &spec, candidate, regions)?.into())
            }
        };
        let packer = Reorderer::new(context, &conversions)?;
        Ok(Self { spec, packing, copies, packer, tidy, shapes, library_scratch, finish })
    }

    /// # Safety
    /// The call must be valid.
    pub unsafe fn enqueue(&self, context: &Context, call: &Call<'_>) -> Result<()> {
        let (Self { spec, packing, .. }, &Call { stream, ref origins, regions, .. }) = (self, call);
        let solution = origins[Operand::Solution];
        let packed = |operand| match self.copies.get(operand) {
            Some(&copy) => regions[copy],
            None if operand == Operand::Rhs => solution,
            None => origins[operand],
        };
        let diagonals = packing.routine.diagonals();
        let arrays: Operands<_> =
            diagonals.iter().chain(&[Operand::Rhs]).map(|&operand| (operand, packed(operand))).collect();
        let (inputs, outputs): (Vec<_>, Vec<_>) = (packing.packs.iter())
            .map(|pack| {
                (origins[pack.operand].wrapping_add_signed(pack.from), packed(pack.operand) + pack.to)
            })
            .unzip();
        let matrices = Matrices {
            diagonals: std::array::from_fn(|index| {
                diagonals.get(index).map_or(0, |&operand| arrays[operand])
            }),
            x: arrays[Operand::Rhs],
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
                let shape = self.shapes[usize::from(first + chunk >= batch)];
                let arrays = arrays.map(|_, array| array + (first * system_bytes) as u64);
                raw::enqueue(
                    context,
                    stream,
                    spec.arithmetic,
                    shape,
                    &arrays,
                    regions[self.library_scratch],
                )?;
            }
            match &self.finish {
                Finish::Verify(verifier) => verifier.enqueue(call, packed(Operand::Rhs)),
                Finish::Unpack(unpacker) => unpacker.enqueue(stream, &[packed(Operand::Rhs)], &[solution]),
                Finish::Nothing => Ok(()),
            }
        }
    }
}

fn tidy_source(spec: &Spec) -> Source {
    Source::new(&TIDY)
        .element("Value", spec.arithmetic)
        .constant("CONJUGATES", spec.conjugated)
        .constant("DIAGONALS", spec.form.diagonals().len())
}
