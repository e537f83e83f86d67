//! The shape of a launch, and the driver's calls that take one. They are declared here because cudarc leaves them out
//! when the nvcc on the PATH is older than 11.8.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use cudarc::driver::sys::{CUfunction, CUresult, CUstream};

use super::Library;
use super::error::OrError;
use crate::{Error, Result};

/// The shape of a launch. Grids and blocks have one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: u32,
    /// Blocks in a cluster; 1 for none.
    pub cluster: u32,
    /// The kernel calls `wait_for_previous_kernel`, so it may start before that one has finished.
    pub overlaps: bool,
}

impl Launch {
    pub const MOST_BLOCKS: usize = i32::MAX as usize;

    pub fn new(blocks: usize, threads: usize, shared_bytes: usize) -> Result<Self> {
        if blocks > Self::MOST_BLOCKS {
            return Err(Error::invalid(format!("the work needs {blocks} blocks, more than a grid holds")));
        }
        let (blocks, threads, shared_bytes) = (blocks as u32, threads as u32, shared_bytes as u32);
        Ok(Self { blocks, threads, shared_bytes, cluster: 1, overlaps: false })
    }

    pub fn overlapping(self) -> Self {
        Self { overlaps: true, ..self }
    }
}

const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
const INVALID_CLUSTER_SIZE: u32 = 912;

/// `CUlaunchAttribute`.
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    attributes: *const Attribute,
    attribute_count: u32,
}

const _: () = assert!(size_of::<Attribute>() == 72 && size_of::<Config>() == 56);

type LaunchKernel =
    unsafe extern "C" fn(*const Config, CUfunction, *const *const c_void, *const c_void) -> CUresult;
type MaxActiveClusters = unsafe extern "C" fn(*mut c_int, CUfunction, *const Config) -> CUresult;

fn with_config<T>(launch: Launch, stream: CUstream, call: impl FnOnce(&Config) -> T) -> T {
    let attribute = |id, words: &[u32]| {
        let mut value = [0; 16];
        value[..words.len()].copy_from_slice(words);
        Attribute { id, padding: 0, value }
    };
    let attributes = [
        attribute(CLUSTER_DIMENSION, &[launch.cluster, 1, 1]),
        attribute(PROGRAMMATIC_STREAM_SERIALIZATION, &[1]),
    ];
    let used = &attributes[usize::from(launch.cluster == 1)..1 + usize::from(launch.overlaps)];
    call(&Config {
        grid: [launch.blocks, 1, 1],
        block: [launch.threads, 1, 1],
        shared_bytes: launch.shared_bytes,
        stream,
        attributes: used.as_ptr(),
        attribute_count: used.len() as u32,
    })
}

/// Queues a kernel that has one parameter.
///
/// # Safety
/// As for `Kernel::launch`, and the function must be loaded.
pub(crate) unsafe fn enqueue(
    function: CUfunction,
    stream: CUstream,
    launch: Launch,
    parameter: *const c_void,
) -> Result<()> {
    static CALL: LazyLock<Result<LaunchKernel>> =
        // SAFETY: that is its signature.
        LazyLock::new(|| unsafe { Library::Driver.function("cuLaunchKernelEx") });
    let call = CALL.clone()?;
    // SAFETY: the caller's promise. The driver copies the parameter before it returns.
    let code =
        with_config(launch, stream, |config| unsafe { call(config, function, &parameter, std::ptr::null()) });
    code.result().or_error()
}

/// Whether the device has room for one of the launch's clusters.
///
/// # Safety
/// The function must be loaded, and its context current.
pub(crate) unsafe fn has_room_for_cluster(function: CUfunction, launch: Launch) -> Result<bool> {
    let mut clusters = 0;
    // SAFETY: that is its signature, and it writes one integer.
    let code = unsafe {
        let call: MaxActiveClusters = Library::Driver.function("cuOccupancyMaxActiveClusters")?;
        with_config(launch, std::ptr::null_mut(), |config| call(&mut clusters, function, config))
    };
    if code as u32 == INVALID_CLUSTER_SIZE {
        return Ok(false);
    }
    code.result().or_error().map(|()| clusters > 0)
}
