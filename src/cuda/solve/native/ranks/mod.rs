//! What a GPU does for a rank, as kernels/solve/ranks has it.

mod buffers;
mod rejected;
mod share;

use super::partition::recipe::{Answers, Recipe};
use super::partition::{Fast, MessageBuffers, shapes};
use crate::cuda::Gpu;
use crate::cuda::driver::{Limits, Source};
use crate::cuda::memory::{Access, Allocation, DeviceHandle, Regions, Scratch};
use crate::cuda::solve::Call;
use crate::problem::{Bound, Given, Spec};
use crate::ranks::engine::{RankEngine, Window};
use crate::ranks::split::{Message, Split};
use crate::{Device, Error, Operand, Result, Strategy};
use buffers::Buffers;
use rejected::Mover;
use share::Share;

pub struct GpuRank {
    gpu: Gpu,
    spec: Spec,
    split: Split,
    /// `None` if the rank has no rows.
    rows: Option<OwnRows>,
    share: Share,
    buffers: Buffers,
}

struct OwnRows {
    fast: Fast,
    scratch: Allocation,
    mover: Mover,
}

/// That of the rank's rows, if it has any.
fn recipe(spec: &Spec, limits: &Limits) -> Result<Option<Recipe>> {
    match spec.strategy {
        Some(strategy) if !strategy.is_native() => Err(Error::unsupported(strategy, "it cannot span ranks")),
        _ if spec.is_empty() => Ok(None),
        strategy => {
            shapes::named_or_best(spec, strategy.and_then(|own| own.shape), Answers::Own, limits).map(Some)
        }
    }
}

/// The recipe's, the mover's and the share's.
fn sources(spec: &Spec, recipe: Option<&Recipe>) -> Vec<Source> {
    let of_rows =
        recipe.into_iter().flat_map(|recipe| recipe.sources(spec).into_iter().chain([Mover::source(spec)]));
    of_rows.chain([Share::source(spec)]).collect()
}

impl GpuRank {
    pub(crate) fn new(gpu: &Gpu, spec: &Spec, split: &Split) -> Result<Self> {
        let context = gpu.context()?;
        let recipe = recipe(spec, &context.limits)?;
        let mut kernels = context.kernels(&sources(spec, recipe.as_ref()))?;
        let share = Share::new(gpu, spec, split, kernels.pop().expect("the share has a kernel"))?;
        let own_rows = |recipe| -> Result<_> {
            let (mover, mut regions) =
                (Mover::new(spec, kernels.pop().expect("it has one"))?, Regions::default());
            let fast = Fast::new(spec, &context.limits, recipe, kernels, &mut regions)?;
            Ok(OwnRows { fast, scratch: regions.allocate(gpu)?, mover })
        };
        let (rows, buffers) = (recipe.map(own_rows).transpose()?, Buffers::new(gpu, spec, split)?);
        Ok(Self { gpu: gpu.clone(), spec: spec.clone(), split: split.clone(), rows, share, buffers })
    }

    fn messages(&self, sends_matrix: bool) -> MessageBuffers {
        let (outgoing, incoming) = (self.buffers.outgoing(), self.buffers.incoming(Message::Interfaces));
        MessageBuffers { outgoing, incoming, sends_matrix: sends_matrix.into() }
    }

    /// Has `work` queue something on the caller's buffers.
    ///
    /// # Safety
    /// As for the methods of `RankEngine`. The call is then valid, but for its statuses.
    unsafe fn with_call(
        &self,
        buffers: &Given<Bound<DeviceHandle>>,
        work: impl FnOnce(&OwnRows, &Call<'_>) -> Result<()>,
    ) -> Result<()> {
        let rows = self.rows.as_ref().expect("the rank has rows");
        let (stream, mut access) = (self.gpu.enter()?, Access::new(&self.gpu));
        // SAFETY: the caller's promise. cudarc frees the buffers in stream order, after the work that `access` records.
        let origins = unsafe { access.origins(buffers)? };
        work(rows, &Call { regions: &rows.scratch.addresses, ..Call::new(stream, &origins) })
    }

    /// # Safety
    /// As for `RankEngine::gather`, with `staged` for the memory.
    unsafe fn move_rejected(
        &self,
        buffers: &Given<Bound<DeviceHandle>>,
        window: &Window,
        staged: &Scratch,
        stores: bool,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.with_call(buffers, |rows, call| {
                rows.mover.enqueue((&self.gpu, &self.spec, call), window, staged, stores)
            })
        }
    }
}

impl RankEngine<Gpu> for GpuRank {
    unsafe fn reduce(&mut self, buffers: &Given<Bound<DeviceHandle>>, message: Message) -> Result<()> {
        let messages = self.messages(message == Message::Reduced);
        // SAFETY: the caller's promise, and the messages have room for the batch.
        unsafe { self.with_call(buffers, |rows, call| rows.fast.reduce(call, messages)) }
    }

    fn solve_share(&mut self, message: Message) -> Result<()> {
        let Self { gpu, spec, share, buffers, .. } = self;
        let addresses = [buffers.incoming(Message::Reduced), buffers.incoming(message), buffers.outgoing()];
        // SAFETY: the buffers are this one's own.
        unsafe { share.solve(gpu, addresses, message.record_bytes(spec)) }
    }

    unsafe fn substitute(&mut self, buffers: &Given<Bound<DeviceHandle>>) -> Result<()> {
        let messages = self.messages(false);
        // SAFETY: as in `reduce`.
        unsafe { self.with_call(buffers, |rows, call| rows.fast.substitute(call, messages)) }
    }

    fn check_share(&mut self) -> Result<Vec<usize>> {
        // SAFETY: the buffer is this one's own.
        unsafe { self.share.check(&self.gpu, self.buffers.incoming(Message::Residuals)) }
    }

    fn wait(&self) -> Result<()> {
        self.gpu.synchronize()
    }

    fn on_device(&mut self, message: Message) -> Result<Option<(*const u8, *mut u8)>> {
        self.wait()?;
        Ok(Some((self.buffers.outgoing() as _, self.buffers.incoming(message) as _)))
    }

    fn download(&mut self, message: Message) -> Result<()> {
        self.buffers.download(&self.gpu, self.split.bytes(&self.spec, message))
    }

    fn on_host(&mut self, message: Message) -> (&[u8], &mut [u8]) {
        self.buffers.on_host(self.split.bytes(&self.spec, message))
    }

    fn upload(&mut self, message: Message) -> Result<()> {
        self.buffers.upload(&self.gpu, message, self.split.bytes(&self.spec, message))
    }

    fn strategy(&self) -> Strategy {
        self.rows.as_ref().map_or(Strategy::NATIVE, |rows| Strategy::native(rows.fast.shape()))
    }

    fn scratch_bytes(&self) -> usize {
        let states = self.rows.iter().flat_map(|rows| &rows.scratch.parts);
        states.chain(self.share.scratch()).chain(self.buffers.scratch()).map(Scratch::len).sum()
    }

    unsafe fn gather(
        &mut self,
        buffers: &Given<Bound<DeviceHandle>>,
        window: &Window,
        to: &mut [u8],
    ) -> Result<()> {
        let bytes = window.len() * Operand::INPUTS.len() * self.spec.arithmetic.size();
        let staged = Scratch::zeroed(&self.gpu, bytes)?;
        // SAFETY: the caller's promise.
        unsafe { self.move_rejected(buffers, window, &staged, false)? };
        to[..bytes].copy_from_slice(&staged.read(&self.gpu)?);
        Ok(())
    }

    unsafe fn scatter(
        &mut self,
        buffers: &Given<Bound<DeviceHandle>>,
        window: &Window,
        from: &[u8],
    ) -> Result<()> {
        let bytes = window.len() * self.spec.arrays[Operand::Solution].element.size();
        let mut staged = Scratch::new(&self.gpu, bytes)?;
        staged.write(&self.gpu, &from[..bytes])?;
        // SAFETY: the caller's promise.
        unsafe { self.move_rejected(buffers, window, &staged, true)? };
        self.gpu.synchronize()
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    use crate::{ElementType, Layout, Problem};

    let problems = [
        Problem::of_type(ElementType::F32, Layout::strided(128, 1 << 18)),
        Problem::of_type(ElementType::C64, Layout::interleaved(9001, 33))
            .with_layout(Operand::MATRIX, Layout::c_order(&[9001]).unwrap())
            .with_type([Operand::Lower, Operand::Diag, Operand::Upper, Operand::Shift], ElementType::F64)
            .with_shift()
            .periodic(),
    ];
    crate::cuda::driver::assert_compiles(|limits| {
        let of_problem = |problem| {
            let mut spec = Spec::for_rank(problem).unwrap();
            spec.form.neighbours = Some([true, false]);
            sources(&spec, recipe(&spec, limits).unwrap().as_ref())
        };
        problems.iter().flat_map(of_problem).collect()
    });
}
