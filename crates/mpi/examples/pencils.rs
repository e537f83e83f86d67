//! The pressure in a channel, on a grid that is cut into pencils:
//! `cargo build --release --package tribatch-mpi --example pencils`, and then `mpiexec -n 4 target/release/examples/pencils`.
//!
//! The channel is periodic in x and y, and has closed walls in z. The ranks form a table whose rows split z, and whose columns
//! split y. FFTs along x and y, with one transpose within each row, leave a tridiagonal system in z for each pair of wavenumbers.
//! Those are solved where they lie, across each column, so the grid is never transposed into pencils along z.

use std::error::Error;
use std::f64::consts::{PI, TAU};
use std::ops::Range;

use mpi::collective::SystemOperation;
use mpi::topology::{Color, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives};
use rustfft::{FftDirection, FftPlanner};
use tribatch::num_complex::Complex64;
use tribatch::ranks::RankPlan;
use tribatch::{Arguments, Cpu, Device, ElementType, Gpu, Layout, Operand, Problem};
use tribatch_mpi::MpiTransport;

/// Cells along x and along y.
const SIDE: usize = 32;
const NZ: usize = 50;

fn exact_pressure(z: usize, y: usize, x: usize) -> f64 {
    let ([x, y], z) = ([x, y].map(|at| TAU * at as f64 / SIDE as f64), PI * (z as f64 + 0.5) / NZ as f64);
    (x.sin() * y.cos() * z.cos()).exp() + (2.0 * z).cos()
}

/// Minus the seven-point Laplacian of that pressure. Nothing flows through the walls.
fn source(z: usize, y: usize, x: usize) -> f64 {
    let beside = [1, SIDE - 1].into_iter().flat_map(|step| [(z, y + step, x), (z, y, x + step)]);
    let neighbours = beside.chain([(z.saturating_sub(1), y, x), ((z + 1).min(NZ - 1), y, x)]);
    neighbours.map(|(k, j, i)| exact_pressure(z, y, x) - exact_pressure(k, j, i)).sum()
}

/// A rank's part of the grid, with the axes (z, y, x) in space and (z, x, y) between the FFTs.
struct Pencil {
    /// The ranks that have the same z.
    row: SimpleCommunicator,
    planes: Range<usize>,
    /// Along the middle axis.
    lines: Range<usize>,
}

impl Pencil {
    fn values<T>(&self, value: impl Fn(usize, usize, usize) -> T) -> Vec<T> {
        let lines = self.planes.clone().flat_map(|z| self.lines.clone().map(move |line| (z, line)));
        lines
            .flat_map(|(z, line)| (0..SIDE).map(move |at| (z, line, at)))
            .map(|(z, j, i)| value(z, j, i))
            .collect()
    }

    /// An FFT along the last axis, a transpose of the last two, and an FFT along the new last axis.
    fn transform(&self, field: &mut [Complex64], direction: FftDirection) {
        let (fft, width) = (FftPlanner::new().plan_fft(SIDE, direction), self.lines.len());
        let block = self.planes.len() * width * width;
        // Where an element of a message lies in the pencil, given its place in its square of lines.
        let place = |at: usize, j: usize, i: usize| {
            (at % block / width / width * width + j) * SIDE + at / block * width + i
        };
        fft.process(field);
        let pair = |at: usize| field[place(at, at / width % width, at % width)];
        let sent: Vec<f64> = (0..field.len()).map(pair).flat_map(|value| [value.re, value.im]).collect();
        let mut received = sent.clone();
        self.row.all_to_all_into(&sent[..], &mut received[..]);
        for (at, pair) in received.chunks(2).enumerate() {
            field[place(at, at % width, at / width % width)] = Complex64::new(pair[0], pair[1]);
        }
        fft.process(field);
    }
}

fn run<D: Device>(device: &D, world: &SimpleCommunicator) -> Result<(), Box<dyn Error>> {
    let (rank, size) = (world.rank() as usize, world.size() as usize);
    let columns = if size > 2 && size % 2 == 0 { 2 } else { 1 };
    let group =
        |color: usize| world.split_by_color(Color::with_value(color as i32)).ok_or("MPI made no group");
    let part = |len: usize, index: usize, count: usize| len * index / count..len * (index + 1) / count;
    let (planes, lines) = (part(NZ, rank / columns, size / columns), part(SIDE, rank % columns, columns));
    let (pencil, column) = (Pencil { row: group(rank / columns)?, planes, lines }, group(rank % columns)?);

    // All systems have one real matrix, (-1, 2, -1) with 1 at the walls, and differ by a shift.
    let problem =
        Problem::<Complex64>::new(Layout::c_order(&[pencil.planes.len(), pencil.lines.len(), SIDE])?)
            .along(0)
            .with_layout([Operand::Lower, Operand::Upper], Layout::scalar())
            .with_layout(Operand::Diag, Layout::c_order(&[pencil.planes.len()])?)
            .with_shift()
            .with_type([Operand::Lower, Operand::Diag, Operand::Upper, Operand::Shift], ElementType::F64)
            .in_place();
    let mut transport = MpiTransport::new(&column)?;
    let mut plan = RankPlan::new(device, &problem, &mut transport)?;
    let eigenvalue = |wave: usize| 2.0 - 2.0 * (TAU * wave as f64 / SIDE as f64).cos();
    let shift = pencil.lines.clone().flat_map(|x| (0..SIDE).map(move |y| eigenvalue(x) + eigenvalue(y)));
    let diag = pencil.planes.clone().map(|z| if z == 0 || z == NZ - 1 { 1.0 } else { 2.0 });
    let (shift, diag) = (device.upload(&Vec::from_iter(shift))?, device.upload(&Vec::from_iter(diag))?);
    let off = device.upload(&[-1.0f64])?;

    let mut field = pencil.values(|z, y, x| Complex64::from(source(z, y, x) / (SIDE * SIDE) as f64));
    pencil.transform(&mut field, FftDirection::Forward);
    let mut waves = device.upload(&field)?;
    let arguments = Arguments::new(&mut waves).with([Operand::Lower, Operand::Upper], &off);
    plan.solve_with(&mut transport, arguments.with(Operand::Diag, &diag).with(Operand::Shift, &shift))?;
    plan.status()?.all_solved()?;
    device.download_into(&waves, &mut field)?;
    pencil.transform(&mut field, FftDirection::Inverse);

    // Only differences of pressure matter. The solver has set the mean of the last plane to zero.
    let top = (0..SIDE * SIDE).map(|at| exact_pressure(NZ - 1, at / SIDE, at % SIDE)).sum::<f64>();
    let exact = pencil.values(|z, y, x| exact_pressure(z, y, x) - top / (SIDE * SIDE) as f64);
    let (own, mut error) =
        (field.iter().zip(exact).map(|(found, exact)| (found - exact).norm_sqr()).sum::<f64>(), 0.0f64);
    world.all_reduce_into(&own, &mut error, SystemOperation::sum());
    if rank == 0 {
        println!(
            "{} x {columns} ranks on {device}: the error's norm is {:.1e}",
            size / columns,
            error.sqrt()
        );
    }
    if error.sqrt() < 1e-10 { Ok(()) } else { Err("the pressure is wrong".into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI has been started already")?;
    let world = universe.world();
    let gpu = Gpu::count().and_then(|count| Gpu::new(world.rank() as usize % count.max(1)));
    match gpu {
        Ok(gpu) => run(&gpu, &world),
        Err(_) => run(&Cpu::new(), &world),
    }
}
