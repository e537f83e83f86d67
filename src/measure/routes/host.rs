//! A case's arrays in pinned host memory, which is the GPU's best chance against the CPU.

use cudarc::driver::result;

use super::Case;
use crate::cuda::PinnedArray;
use crate::cuda::driver::OrError;
use crate::measure::instruments::{Slab, Slabs};
use crate::problem::Operands;
use crate::{Arguments, Buffer, BufferMut, Cpu, Device, Gpu, Operand, Result};

/// Arrays start this many words apart at least, so that each begins on a cache line.
const LINE_WORDS: usize = 8;

pub(super) struct HostArrays {
    gpu: Gpu,
    /// An array for each of `Operand::ALL`. It only ever grows, since pinning is slow.
    memory: Option<PinnedArray<f64>>,
    array_bytes: usize,
}

impl HostArrays {
    pub fn new(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), memory: None, array_bytes: 0 }
    }

    /// Takes a copy of the device's arrays.
    pub fn load(&mut self, case: Case, slabs: &mut Slabs<Gpu>) -> Result<()> {
        self.gpu.synchronize()?;
        self.array_bytes = case.array_bytes();
        let words = Operand::ALL.len() * self.pitch();
        if self.memory.as_ref().is_none_or(|memory| memory.len() < words) {
            self.memory = None;
            // SAFETY: it is given to none of cudarc's safe copies.
            self.memory = Some(unsafe { self.gpu.pinned_zeros(words)? });
        }
        Operand::ALL.iter().try_for_each(|&operand| self.download(operand, slabs.of(operand)))
    }

    /// Queues a copy to the device.
    pub fn upload(&mut self, operand: Operand, to: &mut Slab<Gpu>) -> Result<()> {
        let (stream, bytes) = (self.gpu.enter()?, self.bytes_for(operand, to));
        // SAFETY: the slab has room, and the host memory is next written or freed after a wait for the stream.
        unsafe { result::memcpy_htod_async(to.address(), bytes, stream) }.or_error()
    }

    /// Copies from the device, and waits.
    pub fn download(&mut self, operand: Operand, from: &mut Slab<Gpu>) -> Result<()> {
        let (stream, bytes) = (self.gpu.enter()?, self.bytes_for(operand, from));
        // SAFETY: the slab holds that much, and the host memory outlives the wait.
        unsafe { result::memcpy_dtoh_async(bytes, from.address(), stream) }.or_error()?;
        self.gpu.synchronize()
    }

    /// Calls `solve` with the arrays. The device must be idle.
    pub fn solve(&mut self, case: Case, solve: impl FnOnce(Arguments<'_, Cpu>) -> Result<()>) -> Result<()> {
        let (element, len, mut arrays) = (case.element, case.unknowns(), self.arrays());
        let (_, x) = arrays.next_back().expect("the solution comes last");
        let arguments = Arguments::writing(BufferMut::<Cpu>::as_output(x).recast(element, len));
        let inputs: Operands<_> = arrays
            .map(|(operand, words)| (operand, Buffer::<Cpu>::as_input(&*words).recast(element, len)))
            .collect();
        solve(inputs.iter().fold(arguments, |all, (operand, view)| all.with(operand, view)))
    }

    fn pitch(&self) -> usize {
        self.array_bytes.div_ceil(size_of::<f64>()).max(1).next_multiple_of(LINE_WORDS)
    }

    fn arrays(&mut self) -> impl DoubleEndedIterator<Item = (Operand, &mut [f64])> {
        let pitch = self.pitch();
        Operand::ALL
            .iter()
            .copied()
            .zip(self.memory.as_mut().expect("a case is loaded").chunks_exact_mut(pitch))
    }

    /// The bytes of an array that is copied to or from `slab`.
    fn bytes_for(&mut self, operand: Operand, slab: &Slab<Gpu>) -> &mut [u8] {
        let len = self.array_bytes;
        assert!(len <= slab.bytes, "the slab holds the same case");
        let words = self.arrays().find(|(role, _)| *role == operand).expect("each operand has its array").1;
        &mut bytemuck::cast_slice_mut(words)[..len]
    }
}

impl Drop for HostArrays {
    fn drop(&mut self) {
        // A copy may still be queued. If the wait fails, leaking the memory is the safe course.
        if self.gpu.synchronize().is_err() {
            std::mem::forget(self.memory.take());
        }
    }
}
