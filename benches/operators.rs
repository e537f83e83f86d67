//! Shifted solves and products along each axis of an odd grid, against a floor that moves only the bytes that they need.
//!
//! `cargo bench --bench operators` prints the table for the GPU or, with `-- cpu`, for the CPU beside plain loops. The
//! conformance suite checks the answers.

use std::hint::black_box;

use tribatch::measure::{Floor, HasFloor, Timer, Traffic};
use tribatch::num_complex::Complex;
use tribatch::{Arguments, Cpu, Element, Layout, Operand, Problem, Result, Scalar, Tridiagonal};

/// Entries from 0.5 to 1.5 times `size`.
fn entries<T: Scalar + From<f32>>(len: usize, size: f32) -> Vec<T> {
    (0..len).map(|at| T::from(size * (0.5 + (at * 7919 % 1009) as f32 / 1009.0))).collect()
}

struct Bench<D: HasFloor> {
    device: D,
    shape: [usize; 3],
    timer: Timer,
    floor: Floor<D>,
}

impl<D: HasFloor> Bench<D> {
    fn run(device: D, shape: [usize; 3]) -> Result<Self> {
        println!("{device}, {shape:?}: microseconds and share of the floor along each axis");
        let mut bench = Self { timer: Timer::new(&device)?, floor: Floor::new(&device)?, device, shape };
        bench.rows::<f32>()?;
        bench.rows::<f64>()?;
        Ok(bench)
    }

    fn rows<T: Scalar + From<f32>>(&mut self) -> Result<()>
    where
        Complex<T>: Scalar,
    {
        for (name, is_shared) in [("product", false), ("product, shared matrix", true)] {
            print!("{:<30}", format!("{name} {}", T::TYPE));
            (0..3).try_for_each(|axis| self.product::<T>(axis, is_shared))?;
            println!();
        }
        print!("{:<30}", format!("shifted modes {}", <Complex<T>>::TYPE));
        (0..3).try_for_each(|axis| self.modes::<T>(axis))?;
        println!();
        Ok(())
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }

    fn product<T: Scalar + From<f32>>(&mut self, axis: usize, is_shared: bool) -> Result<()> {
        let (device, len) = (self.device.clone(), self.len());
        let (mut problem, mut matrix_len) =
            (Problem::<T>::new(Layout::c_order(&self.shape)?).along(axis), len);
        if is_shared {
            matrix_len = self.shape[axis];
            problem = problem.with_layout(Operand::MATRIX, Layout::c_order(&[matrix_len])?);
        }
        let upload = |len, size| device.upload(&entries::<T>(len, size));
        let (lower, diag, upper) =
            (upload(matrix_len, -1.0)?, upload(matrix_len, 8.0)?, upload(matrix_len, -1.0)?);
        let (plan, x, mut y) = (device.plan_apply(&problem)?, upload(len, 1.0)?, upload(len, 1.0)?);
        let traffic =
            Traffic { read: (len + 3 * matrix_len) * size_of::<T>(), written: len * size_of::<T>() };
        self.cell(traffic, || plan.apply(0.5, Tridiagonal::new(&lower, &diag, &upper), &x, 0.0, &mut y))
    }

    /// A real matrix for all, a real shift for each system, and complex right-hand sides.
    fn modes<T: Scalar + From<f32>>(&mut self, axis: usize) -> Result<()>
    where
        Complex<T>: Scalar,
    {
        let (device, len, n) = (self.device.clone(), self.len(), self.shape[axis]);
        let problem = Problem::<Complex<T>>::new(Layout::c_order(&self.shape)?)
            .along(axis)
            .with_shift()
            .with_type([Operand::Lower, Operand::Diag, Operand::Upper, Operand::Shift], T::TYPE)
            .with_layout(Operand::MATRIX, Layout::c_order(&[n])?);
        let (off, diag) = (device.upload(&vec![T::from(-1.0); n])?, device.upload(&vec![T::from(2.0); n])?);
        let (shift, rhs) =
            (device.upload(&entries::<T>(len / n, 1.0))?, device.upload(&entries::<T>(2 * len, 1.0))?);
        let (mut plan, mut x) = (device.plan(&problem)?, device.zeros::<Complex<T>>(len)?);
        let written = len * size_of::<Complex<T>>();
        self.cell(Traffic { read: written + len / n * size_of::<T>(), written }, || {
            let arguments = Arguments::new(&mut x).with_matrix(Tridiagonal::new(&off, &diag, &off));
            plan.solve_with(arguments.with(Operand::Shift, &shift).with(Operand::Rhs, &rhs))
        })?;
        plan.status()?.all_solved()
    }

    fn cell(&mut self, traffic: Traffic, mut work: impl FnMut() -> Result<()>) -> Result<()> {
        let us = self.timer.time_runs(|run| run.start().and_then(|()| work()))?.total.median_us;
        print!("{us:>9.0} {:.2}", self.floor.time(&mut self.timer, traffic)?.median_us / us);
        Ok(())
    }
}

/// What a user would write for the last axis, in `f32`.
fn plain_loops(bench: &mut Bench<Cpu>) -> Result<()> {
    let (len, n) = (bench.len(), bench.shape[2]);
    let ([lower, diag, upper, x], mut y) =
        ([-1.0, 8.0, -1.0, 1.0].map(|size| entries::<f32>(len, size)), vec![0.0; len]);
    print!("{:<58}", "product f32, a plain loop");
    bench.cell(Traffic { read: 16 * len, written: 4 * len }, || {
        for (system, y) in y.chunks_mut(n).enumerate() {
            let [lower, diag, upper, x] = [&lower, &diag, &upper, &x].map(|array| &array[system * n..][..n]);
            y[0] = 0.5 * (diag[0] * x[0] + upper[0] * x[1]);
            (1..n - 1)
                .for_each(|i| y[i] = 0.5 * (lower[i] * x[i - 1] + diag[i] * x[i] + upper[i] * x[i + 1]));
            y[n - 1] = 0.5 * (lower[n - 1] * x[n - 2] + diag[n - 1] * x[n - 1]);
        }
        black_box(&mut y);
        Ok(())
    })?;
    let (rhs, mut modes, mut ratios) =
        (vec![Complex::new(1.0f32, 2.0); len], vec![Complex::default(); len], vec![0.0; n]);
    print!("\n{:<58}", "shifted modes c32, a plain loop");
    bench.cell(Traffic { read: 8 * len, written: 8 * len }, || {
        for ((modes, rhs), shift) in modes.chunks_mut(n).zip(rhs.chunks(n)).zip(&x) {
            let (mut ratio, mut carried) = (0.0, Complex::default());
            for i in 0..n {
                let inverse = 1.0 / (diag[i] + shift - lower[i] * ratio);
                (ratio, carried) = (upper[i] * inverse, (rhs[i] - carried * lower[i]) * inverse);
                (ratios[i], modes[i]) = (ratio, carried);
            }
            (0..n - 1).rev().for_each(|i| modes[i] -= modes[i + 1] * ratios[i]);
        }
        black_box(&mut modes);
        Ok(())
    })?;
    println!();
    Ok(())
}

fn main() -> Result<()> {
    match std::env::args().any(|argument| argument == "cpu") {
        true => plain_loops(&mut Bench::run(Cpu::new(), [199, 201, 209])?),
        false => Bench::run(tribatch::Gpu::new(0)?, [301, 319, 349]).map(drop),
    }
}
