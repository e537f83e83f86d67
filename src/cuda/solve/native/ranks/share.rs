//! A rank's share of the batch. Mirrors kernels/solve/ranks/join_ranks.cu.

use cudarc::driver::sys::CUdeviceptr;

use super::super::config::{self, Method};
use super::super::partition::with_sizes;
use crate::Result;
use crate::cuda::driver::{
    Family, Kernel, Launch, OrError, Source, mirrored, same_layout, same_value, same_values,
};
use crate::cuda::memory::Scratch;
use crate::cuda::{Gpu, PinnedArray};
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
    /// The kernel sets these flags only to reject, so a healthy solve copies nothing. They are clear between checks.
    rejected: PinnedArray<u8>,
    substitutions: Scratch,
    holders: Scratch,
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
        // SAFETY: nothing copies it.
        let rejected = unsafe { gpu.pinned_zeros(1 + split.share)? };
        let parameters = Parameters {
            substitutions: substitutions.address(),
            holders: holders.address(),
            n: split.n as i64,
            share: split.share as i64,
            systems: split.own_share().len() as u32,
            holder_count: ranks.len() as u32,
            ..Parameters::default()
        };
        Ok(Self { kernel, parameters, rejected, substitutions, holders })
    }

    pub fn scratch(&self) -> [&Scratch; 2] {
        [&self.substitutions, &self.holders]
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
    pub unsafe fn check(&mut self, gpu: &Gpu, incoming: CUdeviceptr) -> Result<Vec<usize>> {
        let rejected = self.rejected.as_mut_ptr() as CUdeviceptr;
        // SAFETY: the caller's promise. Pinned memory has the same address on the device, and the launch is waited for.
        unsafe { self.launch(gpu, Parameters { incoming, rejected, checks: 1, ..self.parameters })? };
        gpu.wait().or_error()?;
        let (any, each) = self.rejected.split_first_mut().expect("the first flag is for all");
        let flags = if std::mem::take(any) == 0 { &mut [] } else { each };
        Ok((0..flags.len()).filter(|&system| std::mem::take(&mut flags[system]) != 0).collect())
    }

    /// # Safety
    /// As for `solve`.
    unsafe fn launch(&self, gpu: &Gpu, parameters: Parameters) -> Result<()> {
        let launch = Launch::new((parameters.systems as usize).div_ceil(THREADS).max(1), THREADS, 0)?;
        // SAFETY: the caller's promise.
        unsafe { self.kernel.launch(gpu.enter()?, launch, &parameters) }
    }
}
