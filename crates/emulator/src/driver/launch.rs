//! Launches, and how many of their blocks fit on the device.

use std::ffi::{c_int, c_uint, c_void};
use std::fs::File;
use std::io::Write;
use std::mem::MaybeUninit;
use std::sync::{Arc, LazyLock};

use super::context::require_context;
use super::error::{Code, Status};
use super::handles::Handle;
use super::module::{FUNCTIONS, Function};
use super::stream::submit;
use crate::card::{CARD, LARGEST_CLUSTER, MOST_THREADS};
use crate::machine;

const CLUSTER_DIMENSION: u32 = 4;
const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
const LARGEST_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_bytes: u32,
    stream: Handle,
    attributes: *const Attribute,
    attribute_count: u32,
}

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

pub struct Launch {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_bytes: usize,
    /// Blocks in a cluster.
    pub cluster: usize,
    /// It may start before the previous kernel has finished.
    pub overlaps: bool,
    /// Copies of them, aligned for any type.
    pub arguments: Vec<Vec<MaybeUninit<u128>>>,
}

impl Launch {
    /// # Safety
    /// `config` must have as many attributes as it says.
    unsafe fn new(function: Handle, config: &Config) -> Result<Self, Code> {
        require_context()?;
        let mut launch = Self {
            function: FUNCTIONS.with(function, |function| function.clone())?,
            grid: config.grid,
            block: config.block,
            dynamic_bytes: config.dynamic_bytes as usize,
            cluster: 1,
            overlaps: false,
            arguments: Vec::new(),
        };
        for index in 0..config.attribute_count as usize {
            // SAFETY: the caller's promise.
            let Attribute { id, value, .. } = unsafe { &*config.attributes.add(index) };
            match *id {
                CLUSTER_DIMENSION if CARD.has_clusters() && value[1..3] == [1, 1] => {
                    launch.cluster = value[0] as usize
                }
                PROGRAMMATIC_STREAM_SERIALIZATION if CARD.has_clusters() => launch.overlaps = value[0] != 0,
                _ => {
                    return Err(
                        Code::NOT_SUPPORTED.fault(&format!("{} lacks launch attribute {id}", CARD.name))
                    );
                }
            }
        }
        let cluster = launch.cluster;
        Code::INVALID_CLUSTER_SIZE.unless(
            (1..=LARGEST_CLUSTER).contains(&cluster) && (launch.grid[0] as usize).is_multiple_of(cluster),
        )?;
        Ok(launch)
    }

    pub fn threads(&self) -> usize {
        self.block.iter().map(|&extent| extent as usize).product()
    }

    pub fn blocks(&self) -> usize {
        self.grid.iter().map(|&extent| extent as usize).product()
    }

    /// How many fit on the device at once.
    pub fn resident_clusters(&self) -> usize {
        CARD.multiprocessors * resident_blocks(&self.function, self.threads(), self.dynamic_bytes)
            / self.cluster
    }

    /// Adds a line to the file that `EMULATOR_LOG` names, which tells what a test has reached.
    fn log(&self) {
        static LOG: LazyLock<Option<File>> = LazyLock::new(|| {
            let path = std::env::var_os("EMULATOR_LOG")?;
            Some(File::options().create(true).append(true).open(path).expect("EMULATOR_LOG can be opened"))
        });
        if let Some(mut log) = LOG.as_ref() {
            let (name, blocks, threads) = (&self.function.name, self.blocks(), self.threads());
            let line = format!("{name} blocks={blocks} threads={threads} cluster={}\n", self.cluster);
            log.write_all(line.as_bytes()).expect("EMULATOR_LOG can be written");
        }
    }

    fn check(&self) -> Status {
        let (function, threads) = (&self.function, self.threads());
        let flaw = if !(1..=function.most_threads.min(MOST_THREADS)).contains(&threads) {
            format!("{threads} threads in a block")
        } else if self.grid.iter().zip(LARGEST_GRID).any(|(extent, most)| !(1..=most).contains(extent)) {
            format!("a grid of {:?}", self.grid)
        } else if self.dynamic_bytes > function.most_dynamic_bytes {
            format!("{} bytes of dynamic shared memory", self.dynamic_bytes)
        } else {
            return Ok(());
        };
        Err(Code::INVALID_VALUE.fault(&format!("{} cannot be launched with {flaw}", function.name)))
    }
}

fn resident_blocks(function: &Function, threads: usize, dynamic_bytes: usize) -> usize {
    if threads > function.most_threads || dynamic_bytes > function.most_dynamic_bytes {
        return 0;
    }
    CARD.resident_blocks(threads, dynamic_bytes + function.module.layout.static_shared_bytes)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernelEx(
    config: &Config,
    function: Handle,
    arguments: *const *const u8,
    _extra: *const c_void,
) -> Status {
    // SAFETY: the caller's configuration is whole.
    let mut launch = unsafe { Launch::new(function, config) }?;
    launch.check()?;
    launch.log();
    for (index, &bytes) in launch.function.argument_bytes.iter().enumerate() {
        let mut copy = vec![MaybeUninit::<u128>::uninit(); bytes.div_ceil(size_of::<u128>())];
        // SAFETY: the caller gives the kernel's arguments, and the copy has room for this one.
        unsafe { copy.as_mut_ptr().cast::<u8>().copy_from(*arguments.add(index), bytes) };
        launch.arguments.push(copy);
    }
    let launch = Arc::new(launch);
    submit(config.stream, move || machine::run(&launch))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: c_uint,
    grid_y: c_uint,
    grid_z: c_uint,
    block_x: c_uint,
    block_y: c_uint,
    block_z: c_uint,
    dynamic_bytes: c_uint,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const c_void,
) -> Status {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let config =
        Config { grid, block, dynamic_bytes, stream, attributes: std::ptr::null(), attribute_count: 0 };
    // SAFETY: the caller gives the kernel's arguments.
    unsafe { cuLaunchKernelEx(&config, function, arguments, extra) }
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: &mut MaybeUninit<c_int>,
    function: Handle,
    threads: c_int,
    dynamic_bytes: usize,
) -> Status {
    require_context()?;
    let count =
        FUNCTIONS.with(function, |function| resident_blocks(function, threads as usize, dynamic_bytes))?;
    blocks.write(count as c_int);
    Ok(())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuOccupancyMaxActiveClusters(
    clusters: &mut MaybeUninit<c_int>,
    function: Handle,
    config: &Config,
) -> Status {
    // SAFETY: the caller's configuration is whole.
    clusters.write(unsafe { Launch::new(function, config) }?.resident_clusters() as c_int);
    Code::NOT_SUPPORTED.unless(CARD.has_clusters())
}

#[unsafe(no_mangle)]
extern "C" fn cuOccupancyMaxPotentialClusterSize(
    size: &mut MaybeUninit<c_int>,
    function: Handle,
    config: &Config,
) -> Status {
    let (threads, mut blocks) = (config.block.iter().product::<u32>() as c_int, MaybeUninit::uninit());
    cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &mut blocks,
        function,
        threads,
        config.dynamic_bytes as usize,
    )?;
    // SAFETY: the call succeeded, and so wrote the count.
    size.write(if unsafe { blocks.assume_init() } > 0 { LARGEST_CLUSTER as c_int } else { 0 });
    Code::NOT_SUPPORTED.unless(CARD.has_clusters())
}
