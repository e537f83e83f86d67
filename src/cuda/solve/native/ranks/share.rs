//! A rank's share of the batch. Mirrors kernels/solve/ranks/join_ranks.cu.

use cudarc::driver::result;
use cudarc::driver::sys::CUdeviceptr;

use super::super::config::{self, Method};
use super::super::partition::with_sizes;
use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::driver::{
    Family, Kernel, Launch, OrError, Source, mirrored, same_layout, same_value, same_values,
};
use crate::cuda::memory::Scratch;
use crate::problem::Spec;
use crate::ranks::split::{Message, Split, doubts};

/// Few, since a share of many ranks is short and should still reach many multiprocessors.
const THREADS: usize = 128;

static JOIN_RANKS: Family = Family { file: "solve/ranks/join_ranks.cu", mirrors };

fn mirrors() -> String {
    macro_rules! same_doubts {
        ($($name:ident),*) => {
            same_values(&[$((concat!("ResidualNorms::", stringify!($name)), doubts::$name as usize)),*])
        };
    }
    let records = [("ReducedRecord", "REDUCED"), ("ReducedSides", "SIDES"), ("RankResidual", "RESIDUALS")];
    same_layout::<Parameters>("Parameters")
        + &records
            .map(|(name, size)| same_value(&format!("sizeof({name}) - Config::{size}_RECORD"), 0))
            .concat()
        + &same_doubts!(OUT_OF_RANGE, NO_PROOF_BY_UPPER, NO_PROOF_BY_LOWER, CUT, LOCALLY_LARGE)
        + &same_doubts!(FLOATS_FROM, FLOATS_TO, ANCHORED, NOISY_SUM)
        + &same_value("SeamDoubt::SET_ASIDE", doubts::LARGE_AT_SEAM as usize)
}

mirrored! {
    struct Parameters {
        reduced: u64,
        incoming: u64,
        interfaces: u64,
        substitutions: u64,
        rejected: u64,
        holders: u64,
        n: i64,
        share: i64,
        systems: u32,
        holder_count: u32,
        sides_bytes: u32,
        checks: u32,
    }
}

pub(super) struct Share {
    kernel: Kernel,
    parameters: Parameters,
    rejected: Scratch,
    /// The rest that the parameters lead to.
    _held: [Scratch; 2],
}

impl Share {
    pub fn source(spec: &Spec) -> Source {
        // So that all ranks share the kernel.
        let mut spec = spec.clone();
        spec.form.neighbours = None;
        with_sizes(config::source(&JOIN_RANKS, &spec, false, Method::Fast), &spec)
            .constant("THREADS", THREADS)
            .constant("WAITS", false)
            .constant("REDUCED_RECORD", Message::Reduced.record_bytes(&spec))
            .constant("SIDES_RECORD", Message::Sides.record_bytes(&spec))
            .constant("RESIDUALS_RECORD", Message::Residuals.record_bytes(&spec))
    }

    pub fn new(gpu: &Gpu, spec: &Spec, split: &Split, kernel: Kernel) -> Result<Self> {
        let ranks: Vec<u32> = split.holders.iter().map(|&rank| rank as u32).collect();
        let mut holders = Scratch::new(gpu, size_of_val(&ranks[..]))?;
        holders.write(gpu, &ranks)?;
        let substitution = spec.arithmetic.size() + 2 * spec.matrix_arithmetic().size();
        let substitutions = Scratch::new(gpu, ranks.len() * split.share * substitution)?;
        let rejected = Scratch::new(gpu, (1 + split.share) * size_of::<u32>())?;
        let parameters = Parameters {
            substitutions: substitutions.address(),
            rejected: rejected.address(),
            holders: holders.address(),
            n: split.n as i64,
            share: split.share as i64,
            systems: split.own_share().len() as u32,
            holder_count: ranks.len() as u32,
            ..Parameters::default()
        };
        Ok(Self { kernel, parameters, rejected, _held: [substitutions, holders] })
    }

    /// The sides lie `sides_bytes` apart.
    ///
    /// # Safety
    /// Each address must be that of a whole message, which is free for this use in the order of the GPU's stream.
    pub unsafe fn solve(
        &self,
        gpu: &Gpu,
        [reduced, incoming, interfaces]: [CUdeviceptr; 3],
        sides_bytes: usize,
    ) -> Result<()> {
        let sides_bytes = sides_bytes as u32;
        // SAFETY: the caller's promise.
        unsafe {
            self.launch(gpu, Parameters { reduced, incoming, interfaces, sides_bytes, ..self.parameters })
        }
    }

    /// Waits, and gives the rejected systems.
    ///
    /// # Safety
    /// As for `solve`.
    pub unsafe fn check(&self, gpu: &Gpu, incoming: CUdeviceptr) -> Result<Vec<usize>> {
        // SAFETY: the caller's promise, and the count starts the list.
        unsafe {
            result::memset_d8_async(self.rejected.address(), 0, size_of::<u32>(), gpu.enter()?).or_error()?;
            self.launch(gpu, Parameters { incoming, checks: 1, ..self.parameters })?;
        }
        let list = match self.rejected.read_first::<u32>(gpu, 1)?[0] {
            0 => return Ok(Vec::new()),
            count => self.rejected.read_first::<u32>(gpu, 1 + count as usize)?,
        };
        Ok(list[1..].iter().map(|&system| system as usize).collect())
    }

    /// # Safety
    /// As for `solve`.
    unsafe fn launch(&self, gpu: &Gpu, parameters: Parameters) -> Result<()> {
        let launch = Launch::new((parameters.systems as usize).div_ceil(THREADS).max(1), THREADS, 0)?;
        // SAFETY: the caller's promise.
        unsafe { self.kernel.launch(gpu.enter()?, launch, &parameters) }
    }
}
