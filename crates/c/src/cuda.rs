//! The caller's CUDA state: its context, its streams and where its pointers lead.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use tribatch::Gpu;
use tribatch::cuda::Library;
use tribatch::cudarc::driver::sys::{self, CUcontext, CUpointer_attribute::*, CUstream};
use tribatch::cudarc::driver::{DriverError, result};

use crate::arguments::Placed;
use crate::boundary::{Failure, Result};
use crate::constants::{TRIBATCH_CUDA_FAILED, TRIBATCH_NO_DEVICE};

/// Whether the driver is in the process. Until then a call through cudarc could panic.
static IS_LOADED: AtomicBool = AtomicBool::new(false);

/// The handles up to this are the default streams, which belong to whichever context is current.
const PER_THREAD: usize = 2;

impl From<DriverError> for Failure {
    fn from(error: DriverError) -> Self {
        Self::new(TRIBATCH_CUDA_FAILED, format!("the CUDA driver failed with {:?}", error.0))
    }
}

/// Puts the thread's context back, since the CUDA runtime takes it for the current device.
pub(crate) struct KeptContext(CUcontext);

impl KeptContext {
    pub fn if_started() -> Option<Self> {
        let current = IS_LOADED.load(Relaxed).then(result::ctx::get_current)?.ok()?;
        Some(Self(current.unwrap_or_default()))
    }

    /// Starts the driver first.
    pub fn start() -> Result<Option<Self>> {
        if Gpu::count()? == 0 {
            return Err(Failure::new(TRIBATCH_NO_DEVICE, "the CUDA driver sees no GPU"));
        }
        IS_LOADED.store(true, Relaxed);
        Ok(Self::if_started())
    }
}

impl Drop for KeptContext {
    fn drop(&mut self) {
        if result::ctx::get_current().is_ok_and(|current| current.unwrap_or_default() != self.0) {
            // SAFETY: it is null, or was current a moment ago.
            let _ = unsafe { result::ctx::set_current(self.0) };
        }
    }
}

/// Lets host solves ask about their pointers if the program uses CUDA. A program that does not is never made to load it.
pub(crate) fn look_for_driver() {
    // Unlike `dlopen`, walking the loaded libraries never touches the disk, which many ranks may share.
    unsafe extern "C" fn is_driver(library: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        // SAFETY: the loader describes a library, whose name is a C string.
        let name = unsafe { CStr::from_ptr((*library).dlpi_name) };
        name.to_string_lossy().contains("/libcuda.so").into()
    }
    // SAFETY: the callback only reads what it is given.
    let is_there = || unsafe { libc::dl_iterate_phdr(Some(is_driver), std::ptr::null_mut()) } != 0;
    if !IS_LOADED.load(Relaxed) && is_there() && Library::Driver.find().is_ok() {
        IS_LOADED.store(true, Relaxed);
    }
}

/// The stream's GPU, with its context current. It is never dropped, so its kernels stay loaded.
///
/// # Safety
/// The driver must have been started, and `stream` be null or a stream.
pub(crate) unsafe fn gpu_of(stream: *mut c_void) -> Result<Gpu> {
    static GPUS: Mutex<BTreeMap<usize, Gpu>> = Mutex::new(BTreeMap::new());
    let (mut context, mut ordinal) = (result::ctx::get_current()?.unwrap_or_default(), 0);
    // SAFETY: the caller's promise, and each query writes one value.
    unsafe {
        if stream.addr() > PER_THREAD {
            sys::cuStreamGetCtx(stream.cast(), &mut context).result()?;
            result::ctx::set_current(context)?;
        }
        if !context.is_null() {
            sys::cuCtxGetDevice(&mut ordinal).result()?;
        }
    }
    let gpu = match GPUS.lock().unwrap_or_else(PoisonError::into_inner).entry(ordinal as usize) {
        Entry::Occupied(known) => known.get().clone(),
        Entry::Vacant(place) => place.insert(Gpu::new(ordinal as usize)?).clone(),
    };
    if !context.is_null() && context != gpu.stream().context().cu_ctx() {
        return Err(Failure::invalid(
            "the stream must be of its device's primary context, as the runtime's are",
        ));
    }
    gpu.stream().context().bind_to_thread()?;
    Ok(gpu)
}

/// # Safety
/// As for `gpu_of`, and the stream must outlive the result.
pub(crate) unsafe fn gpu_on(stream: *mut c_void) -> Result<Gpu> {
    // A plan may move between threads. The legacy stream is ordered with every thread's own.
    let raw: CUstream = if stream.addr() == PER_THREAD { std::ptr::null_mut() } else { stream.cast() };
    // SAFETY: the caller's promise, and `gpu_of` has compared the contexts.
    Ok(Gpu::on_stream(unsafe { gpu_of(stream)?.stream().context().wrap_borrowed_stream(raw) })?)
}

enum Place {
    Host,
    Managed,
    Device(usize),
}

fn place_of(address: usize) -> Option<Place> {
    let mut asked = [
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ];
    let mut values = [0u32; 3];
    let mut answers = values.each_mut().map(|value| std::ptr::from_mut(value).cast());
    // SAFETY: none of the three is wider than 32 bits, and the address is only looked up.
    unsafe { sys::cuPointerGetAttributes(3, asked.as_mut_ptr(), answers.as_mut_ptr(), address as u64) }
        .result()
        .ok()?;
    Some(match values {
        [_, is_managed, _] if is_managed != 0 => Place::Managed,
        [kind, _, ordinal] if kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as u32 => {
            Place::Device(ordinal as usize)
        }
        _ => Place::Host,
    })
}

pub(crate) fn check_is_on_host(array: &Placed) -> Result {
    match IS_LOADED.load(Relaxed).then(|| place_of(array.bytes.start)).flatten() {
        Some(Place::Device(_)) => Err(Failure::invalid(format!(
            "`{}` is in device memory, but the plan is for the host",
            array.role.name
        ))),
        _ => Ok(()),
    }
}

/// Gives whether it is host memory that the GPU can reach.
pub(crate) fn check_is_on_device(array: &Placed, gpu: &Gpu) -> Result<bool> {
    use sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES as IS_UNIFIED;
    let (context, name) = (gpu.stream().context(), array.role.name);
    context.bind_to_thread()?;
    let mut is_on_host = false;
    for (address, verb) in [(array.bytes.start, "starts"), (array.bytes.end - 1, "ends")] {
        let place = match place_of(address) {
            Some(Place::Host) if context.attribute(IS_UNIFIED)? == 0 => "outside device memory".into(),
            // On Grace Hopper, for one, a program's ordinary arrays are the GPU's too.
            Some(Place::Host) => {
                is_on_host = true;
                continue;
            }
            Some(Place::Device(ordinal)) if ordinal != context.ordinal() => format!("on GPU {ordinal}"),
            _ => continue,
        };
        return Err(Failure::invalid(format!("`{name}` {verb} {place}, but the solve is on {gpu}")));
    }
    Ok(is_on_host)
}
