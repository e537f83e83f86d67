//! Read-only arrays that many streams use at once.

use std::fmt;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::{Arc, PoisonError, RwLock};

use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};

use super::DeviceArray;
use super::handle::{Tracked, tracked_view};
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, release};
use crate::cuda::gpu::{WeakGpu, check_not_capturing};
use crate::view::sealed::Sealed;
use crate::{Buffer, Element, Result, View};

/// An array that plans on any number of streams read side by side, such as a matrix. Made by
/// [`DeviceArray::into_shared`].
///
/// Streams take turns at an ordinary array, in case one of them writes it. None can write this one, so a stream waits
/// only at its first use, for what is then queued on the array's own. Dropping it frees the memory after all their
/// queued work, without waiting.
///
/// To pass a part of it, use [`View::new`]. A slice of it is cudarc's, and so takes turns again.
///
/// ```no_run
/// use tribatch::{Device, Gpu, Layout, Problem, Result, Tridiagonal};
///
/// let (gpu, len) = (Gpu::new(0)?, 256 * 1024);
/// let (off, diag) = (gpu.upload(&vec![-1.0f32; len])?.into_shared(), gpu.upload(&vec![4.0f32; len])?.into_shared());
/// let work = || -> Result<Vec<f32>> {
///     let gpu = gpu.on_new_stream()?;
///     let mut plan = gpu.plan(&Problem::<f32>::new(Layout::strided(256, 1024)).in_place())?;
///     let mut x = gpu.upload(&vec![1.0f32; len])?;
///     plan.solve_in_place(Tridiagonal::new(&off, &diag, &off), &mut x)?;
///     plan.status()?.all_solved()?;
///     gpu.download(&x)
/// };
/// let (first, second) = rayon::join(work, work);
/// assert_eq!(first?, second?);
/// # Ok::<(), tribatch::Error>(())
/// ```
pub struct SharedArray<E: Element> {
    array: ManuallyDrop<DeviceArray<E>>,
    readers: Readers,
}

/// The streams that are ordered after an array's last write.
#[derive(Default)]
pub(crate) struct Readers(RwLock<Vec<Reader>>);

struct Reader {
    gpu: WeakGpu,
    stream: Arc<CudaStream>,
    /// The array's.
    address: CUdeviceptr,
}

impl Readers {
    pub fn address_for(&self, gpu: &Gpu) -> Option<CUdeviceptr> {
        let readers = self.0.read().unwrap_or_else(PoisonError::into_inner);
        readers.iter().find(|reader| reader.gpu.is(gpu)).map(|reader| reader.address)
    }

    /// Orders the stream after the array's writes. The two must be of one context, and neither stream capturing.
    pub fn admit(&self, array: &dyn Tracked, gpu: &Gpu) -> Result<CUdeviceptr> {
        let stream = gpu.stream();
        stream.join(array.owner()).or_error()?;
        let address = array.for_reading(stream).0;
        stream.context().check_err().or_error()?;
        let mut readers = self.0.write().unwrap_or_else(PoisonError::into_inner);
        // A `Gpu` that is gone queues no more reads, so short-lived streams do not pile up.
        readers.retain(|reader| !reader.gpu.is_gone() || follow(array.owner(), &reader.stream).is_err());
        readers.push(Reader { gpu: gpu.downgrade(), stream: stream.clone(), address });
        Ok(address)
    }
}

/// Makes the owner wait for all that is queued on a reader.
fn follow(owner: &CudaStream, reader: &CudaStream) -> Result<()> {
    check_not_capturing(owner)?;
    check_not_capturing(reader)?;
    owner.join(reader).or_error()
}

impl<E: Element> DeviceArray<E> {
    /// Makes it read-only, so that streams need not take turns at it.
    pub fn into_shared(self) -> SharedArray<E> {
        SharedArray { array: ManuallyDrop::new(self), readers: Readers::default() }
    }
}

impl<E: Element> SharedArray<E> {
    /// The array, to change its values. Work on it follows every read that is queued now. It does not wait.
    pub fn get_mut(&mut self) -> Result<&mut DeviceArray<E>> {
        let (owner, readers) =
            (self.array.stream().clone(), self.readers.0.get_mut().unwrap_or_else(PoisonError::into_inner));
        if !readers.is_empty() {
            owner.context().bind_to_thread().or_error()?;
            readers.iter().try_for_each(|reader| follow(&owner, &reader.stream))?;
            // cudarc's own calls on other streams go by the slice's events alone.
            drop(self.array.device_ptr_mut(&owner));
            owner.context().check_err().or_error()?;
            readers.clear();
        }
        Ok(&mut self.array)
    }
}

impl<E: Element> Drop for SharedArray<E> {
    fn drop(&mut self) {
        release(&self.array.context().clone(), || {
            // Memory that a stream may still read is leaked.
            if self.get_mut().is_ok() {
                // SAFETY: the array is not used again.
                unsafe { ManuallyDrop::drop(&mut self.array) };
            }
        });
    }
}

/// For downloads and the caller's own kernels, which take their turns as on any array.
impl<E: Element> Deref for SharedArray<E> {
    type Target = DeviceArray<E>;

    fn deref(&self) -> &DeviceArray<E> {
        &self.array
    }
}

impl<E: Element> Tracked for SharedArray<E> {
    fn owner(&self) -> &Arc<CudaStream> {
        self.array.stream()
    }

    fn for_reading<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        // Recording this read would make cudarc forget an earlier one.
        let (address, mut record) = self.array.device_ptr(stream);
        if let SyncOnDrop::Record(target) = &mut record {
            *target = None;
        }
        (address, record)
    }

    fn readers(&self) -> Option<&Readers> {
        Some(&self.readers)
    }
}

impl<E: Element> Sealed for SharedArray<E> {}
impl<E: Element> Buffer<Gpu> for SharedArray<E> {
    fn as_input(&self) -> View<'_, Gpu> {
        // SAFETY: the view borrows `self`, which holds this many `E`s.
        unsafe { tracked_view::<E>(NonNull::from(self), self.len()) }
    }
}

impl<E: Element> fmt::Debug for SharedArray<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedArray([{}; {}])", E::TYPE, self.len())
    }
}
