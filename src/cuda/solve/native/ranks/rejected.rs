//! Moves a rank's rows of rejected systems to the host, and their answers back. Mirrors kernels/solve/ranks/move_rejected.cu.

use super::super::config::{self, Method};
use super::super::systems::{Strided, Systems};
use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::driver::{Family, Kernel, Launch, Source, mirrored, same_layout};
use crate::cuda::memory::Scratch;
use crate::cuda::solve::Call;
use crate::problem::Spec;
use crate::ranks::engine::Window;

const THREADS: usize = 256;

static MOVE_REJECTED: Family =
    Family { file: "solve/ranks/move_rejected.cu", mirrors: || same_layout::<Parameters>("Parameters") };

mirrored! {
    struct Parameters {
        systems: Systems,
        numbers: u64,
        window: u64,
        first_row: i64,
        count: u32,
        rows: u32,
        pitch: u32,
        stores: u32,
    }
}

pub(super) struct Mover {
    kernel: Kernel,
    systems: Systems,
}

impl Mover {
    pub fn source(spec: &Spec) -> Source {
        config::source(&MOVE_REJECTED, spec, false, Method::Pivoting).constant("THREADS", THREADS)
    }

    pub fn new(spec: &Spec, kernel: Kernel) -> Result<Self> {
        Ok(Self { kernel, systems: Systems::new(spec, &Strided::operands(spec))? })
    }

    /// Queues a copy of the window's rows to `staged`, or with `stores` of its unknowns from there.
    ///
    /// # Safety
    /// The call must be valid for the spec, but for its statuses and regions. The window must lie within it, and fit `staged`.
    pub unsafe fn enqueue(
        &self,
        (gpu, spec, call): (&Gpu, &Spec, &Call<'_>),
        window: &Window,
        staged: &Scratch,
        stores: bool,
    ) -> Result<()> {
        let listed: Vec<u64> = window.systems.iter().map(|&system| spec.number_of(system) as u64).collect();
        let mut numbers = Scratch::new(gpu, size_of_val(&listed[..]))?;
        numbers.write(gpu, &listed)?;
        let parameters = Parameters {
            systems: self.systems.at(call, 0, 0),
            numbers: numbers.address(),
            window: staged.address(),
            first_row: window.rows.start as i64,
            count: listed.len() as u32,
            rows: window.rows.len() as u32,
            pitch: window.pitch as u32,
            stores: stores.into(),
        };
        let launch = Launch::new((listed.len() * window.rows.len()).div_ceil(THREADS), THREADS, 0)?;
        // SAFETY: the caller's promise, and the list is freed in the stream's order.
        unsafe { self.kernel.launch(call.stream, launch, &parameters) }
    }
}
