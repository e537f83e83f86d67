//! Why the transpose is built as it is: the textbook kernels beside the library's, over tile shapes and over
//! pitches at and beside powers of two. `cargo bench --bench transpose_study`; it needs a GPU and 3 GB.

use std::error::Error;

use tribatch::ElementType::F32;
use tribatch::cuda::DeviceArray;
use tribatch::cudarc::driver::{CudaFunction, LaunchConfig, PushKernelArg};
use tribatch::cudarc::nvrtc::compile_ptx;
use tribatch::measure::{Floor, Timer};
use tribatch::{Device, Gpu, Layout, Reorder, ReorderPlan, View, ViewMut};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const KERNELS: [&str; 5] = ["copy", "naive", "tile", "padded", "diagonal"];
/// The side of a tile, and the rows of it that a block's threads cover at once.
const TILE_SHAPES: [[u32; 2]; 6] = [[16, 16], [32, 32], [32, 8], [32, 4], [64, 8], [64, 4]];
const POWERS: [usize; 3] = [4096, 8192, 16_384];
/// Pitches this far apart all start rows on a cache line, so that only the mapping to memory channels differs.
const LINE: usize = 32;
const CAMPING: f64 = 1.10;

/// A square matrix, with the same pitch on both sides.
#[derive(Clone, Copy)]
struct Matrix {
    side: usize,
    pitch: usize,
}

impl Matrix {
    /// Of the input and of its transpose.
    fn layouts(self) -> tribatch::Result<[Layout; 2]> {
        let input = Layout::padded(self.side, self.side, self.pitch);
        Ok([input, input.permuted(&[1, 0])?])
    }
}

enum Kernel {
    Textbook(CudaFunction, [u32; 2]),
    Library(Box<ReorderPlan<Gpu>>),
}

struct Study {
    gpu: Gpu,
    timer: Timer,
    floor: Floor<Gpu>,
    arrays: Arrays,
}

struct Arrays {
    input: DeviceArray<f32>,
    output: DeviceArray<f32>,
}

impl Arrays {
    fn run(&mut self, gpu: &Gpu, kernel: &mut Kernel, matrix: Matrix) -> tribatch::Result<()> {
        match kernel {
            Kernel::Library(plan) => {
                let [from, to] = matrix.layouts()?;
                plan.run(&View::new(&self.input, from)?, &mut ViewMut::new(&mut self.output, to)?)
            }
            Kernel::Textbook(function, [tile, rows]) => {
                let (side, pitch) = (matrix.side as u32, matrix.pitch as u32);
                let (grid_dim, block_dim) = ((side.div_ceil(*tile).pow(2), 1, 1), (*tile * *rows, 1, 1));
                assert!(matrix.side * matrix.pitch <= self.input.len());
                let mut launch = gpu.stream().launch_builder(function);
                launch.arg(&*self.input).arg(&mut *self.output).arg(&side).arg(&pitch);
                // SAFETY: the arguments are the kernel's, and the matrix fits in both arrays.
                unsafe { launch.launch(LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 }) }
                    .expect("a launch");
                Ok(())
            }
        }
    }
}

impl Study {
    fn new(len: usize) -> Result<Self> {
        let gpu = Gpu::new(0)?;
        // One stretch of scrambled values, repeated by a stride of 0.
        let period = 1_000_003;
        let values: Vec<f32> = (0..period as u32).map(|at| at.wrapping_mul(0x9e37_79b9) as f32).collect();
        let shape = [len.div_ceil(period), period];
        let repeat = Reorder::new(Layout::new(0, &shape, &[0, 1])?, F32, Layout::c_order(&shape)?, F32);
        let (mut input, output) = (gpu.zeros(shape[0] * period)?, gpu.zeros(shape[0] * period)?);
        gpu.plan_reorder(&repeat)?.run(&gpu.upload(&values)?, &mut input)?;
        Ok(Self { timer: Timer::new(&gpu)?, floor: Floor::new(&gpu)?, arrays: Arrays { input, output }, gpu })
    }

    /// Compiles the textbook kernels, and checks each on a matrix that no tile divides.
    fn textbook(&mut self, shape: [u32; 2]) -> Result<Vec<Kernel>> {
        let constants = format!("constexpr int TILE = {}, ROWS = {};", shape[0], shape[1]);
        let stream = self.gpu.stream();
        let module = stream.context().load_module(compile_ptx(constants + include_str!("kernels.cu"))?)?;
        let (side, pitch) = (150, 157);
        let given = stream.clone_dtoh(&self.arrays.input.slice(..side * pitch))?;
        let checked = KERNELS.iter().map(|&name| {
            let mut kernel = Kernel::Textbook(module.load_function(name)?, shape);
            stream.memset_zeros(&mut self.arrays.output.slice_mut(..side * pitch))?;
            self.arrays.run(&self.gpu, &mut kernel, Matrix { side, pitch })?;
            let found = stream.clone_dtoh(&self.arrays.output.slice(..side * pitch))?;
            let target = |y: usize, x: usize| if name == "copy" { y * pitch + x } else { x * pitch + y };
            let is_right = (0..side).all(|y| (0..side).all(|x| found[target(y, x)] == given[y * pitch + x]));
            if is_right { Ok(kernel) } else { Err(format!("{name} is wrong for the tile {shape:?}").into()) }
        });
        checked.collect()
    }

    /// The share of a device copy's speed that each kernel reaches, and then the library.
    fn shares(&mut self, textbook: &mut [Kernel], matrix: Matrix) -> Result<Vec<f64>> {
        let [from, to] = matrix.layouts()?;
        let plan = self.gpu.plan_reorder(&Reorder::new(from, F32, to, F32))?;
        let mut library = Kernel::Library(Box::new(plan));
        let copy = self.floor.time_copy(&mut self.timer, matrix.side.pow(2) * size_of::<f32>())?;
        let shares = textbook.iter_mut().chain([&mut library]).map(|kernel| {
            Ok(copy.median_us / self.timer.time(|| self.arrays.run(&self.gpu, kernel, matrix))?.median_us)
        });
        shares.collect()
    }
}

fn print_header(first: &str) {
    println!("{first:>14}{}{:>9}", KERNELS.map(|name| format!("{name:>9} ")).concat(), "ours");
}

fn print_row(label: &str, shares: &[f64], is_flagged: impl Fn(usize) -> bool) {
    let cell = |(kernel, share)| format!("{share:9.2}{}", if is_flagged(kernel) { '!' } else { ' ' });
    println!("{label:>14}{}", shares.iter().enumerate().map(cell).collect::<String>());
}

fn main() -> Result<()> {
    let largest = POWERS[POWERS.len() - 1];
    let mut study = Study::new(largest * (largest + 2 * LINE))?;
    println!("{}\nShare of a device copy, 8192 x 8192 f32. Ours chooses its own tile.", study.gpu);
    print_header("tile, threads");
    for shape @ [tile, rows] in TILE_SHAPES {
        let mut textbook = study.textbook(shape)?;
        let shares = study.shares(&mut textbook, Matrix { side: 8192, pitch: 8192 })?;
        print_row(&format!("{tile}, {tile} x {rows}"), &shares, |_| false);
    }

    println!("Over pitches, with tiles of 32 and 32 x 8 threads. ! is over 10% slower than its neighbours.");
    print_header("pitch");
    let (mut textbook, mut flags) = (study.textbook([32, 8])?, 0);
    for power in POWERS {
        let (side, pitches) = (power - 2 * LINE, [0, 1, 2, 3, 4].map(|step| power - 2 * LINE + step * LINE));
        let rows = pitches.iter().map(|&pitch| study.shares(&mut textbook, Matrix { side, pitch }));
        let rows = rows.collect::<Result<Vec<_>>>()?;
        for (index, pitch) in pitches.iter().enumerate() {
            let neighbours: Vec<_> =
                [index.wrapping_sub(1), index + 1].iter().filter_map(|&at| rows.get(at)).collect();
            let is_slow =
                |kernel: usize| neighbours.iter().all(|row| row[kernel] > CAMPING * rows[index][kernel]);
            flags += (0..=KERNELS.len()).filter(|&kernel| is_slow(kernel)).count();
            print_row(&pitch.to_string(), &rows[index], is_slow);
        }
        let misaligned = study.shares(&mut textbook, Matrix { side, pitch: power + 1 })?;
        print_row(&format!("(odd) {}", power + 1), &misaligned, |_| false);
    }
    println!("{flags} timings show partition camping. Odd pitches split sectors, which is another matter.");
    Ok(())
}
