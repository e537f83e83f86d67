//! Heat spreading through a box with cold walls: `cargo run --release --example heat -- [PICTURE.png]`.
//!
//! A split Crank-Nicolson step goes along each axis in turn, in place and with no transposes. One conductance is all that
//! is stored of the matrices. On a GPU, a step is one launch of a CUDA graph.

mod common;

use std::f64::consts::PI;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use common::{Result, check};
use tribatch::{Arguments, Boundary, Cpu, Device, Layout, Operand, Plan, Problem};

const SHAPE: [usize; 3] = [32, 64, 96];
const STEPS: i32 = 20;
/// In units of the spacing squared, over the diffusivity.
const DT: f64 = 0.75;
/// The cells that start at a temperature of 1.
const HOT_BLOCKS: [[Range<usize>; 3]; 3] =
    [[6..26, 8..56, 10..20], [4..28, 10..34, 34..62], [8..24, 44..62, 58..92]];

fn main() -> Result<()> {
    #[cfg(feature = "cuda")]
    if let Some(gpu) = common::gpu() {
        return run(&gpu, |plans, one, field| {
            let field = tribatch::cuda::GraphBuffer::new(field);
            let mut builder = tribatch::cuda::GraphBuilder::new(&gpu);
            plans.iter().try_for_each(|plan| builder.solve_with(plan, step(field.arguments(), one)))?;
            let mut graph = builder.build()?;
            (0..STEPS).try_for_each(|_| graph.launch())
        });
    }
    run(&Cpu::new(), |plans, one, field| {
        (0..STEPS).try_for_each(|_| {
            plans.iter_mut().try_for_each(|plan| plan.solve_with(step(Arguments::new(field), one)))
        })
    })
}

fn step<'a, D: Device>(field: Arguments<'a, D>, conductance: &'a D::Array<f32>) -> Arguments<'a, D> {
    field.with(Operand::Conductance, conductance).with_step(DT / 2.0, -DT / 2.0)
}

fn run<D: Device>(
    device: &D,
    take_steps: impl FnOnce(&mut [Plan<D>], &D::Array<f32>, &mut D::Array<f32>) -> tribatch::Result<()>,
) -> Result<()> {
    let grid = Problem::<f32>::new(Layout::c_order(&SHAPE)?)
        .with_conductances([Boundary::Fixed; 2])
        .with_layout(Operand::Conductance, Layout::scalar())
        .with_step();
    let plan = |axis| device.plan(&grid.clone().along(axis).in_place());
    let mut plans = [plan(0)?, plan(1)?, plan(2)?];
    let start = exact_field(0);
    let mut field = device.upload(&start)?;

    take_steps(&mut plans, &device.upload(&[1.0])?, &mut field)?;
    // One look at the end covers every step.
    for plan in &plans {
        assert_eq!(plan.failures()?, 0);
    }

    let end = device.download(&field)?;
    let errors = end.iter().zip(exact_field(STEPS)).map(|(found, exact)| f64::from(found - exact));
    check(&format!("{STEPS} steps on {device}"), errors, 2e-5)?;
    let path = std::env::args_os().nth(1).map_or(std::env::temp_dir().join("heat.png"), PathBuf::from);
    draw_middle_slices([&start, &end], &path)?;
    println!("drew the middle slice, before and after, in {}", path.display());
    Ok(())
}

/// The scheme's own solution. Each block is a product of three profiles, which spread independently.
fn exact_field(steps: i32) -> Vec<f32> {
    let blocks = HOT_BLOCKS.map(|block| [0, 1, 2].map(|axis| profile(SHAPE[axis], &block[axis], steps)));
    let [nz, ny, nx] = SHAPE;
    let at = |cell: usize| {
        blocks.iter().map(move |[z, y, x]| z[cell / nx / ny] * y[cell / nx % ny] * x[cell % nx])
    };
    (0..nz * ny * nx).map(|cell| at(cell).sum::<f64>() as f32).collect()
}

/// A hot stretch of a line, as a series of sines that each step damps by a known factor.
fn profile(n: usize, hot: &Range<usize>, steps: i32) -> Vec<f64> {
    let term = |wave: usize, cell: usize| {
        let angle = PI * wave as f64 / (n + 1) as f64;
        let sine = |cell: usize| (angle * (cell + 1) as f64).sin();
        let amplitude = hot.clone().map(sine).sum::<f64>() * 2.0 / (n + 1) as f64;
        let rate = DT * (1.0 - angle.cos());
        amplitude * sine(cell) * ((1.0 - rate) / (1.0 + rate)).powi(steps)
    };
    (0..n).map(|cell| (1..=n).map(|wave| term(wave, cell)).sum()).collect()
}

fn draw_middle_slices(fields: [&[f32]; 2], path: &Path) -> Result<()> {
    const ZOOM: usize = 5;
    const GAP: usize = 10;
    let [nz, ny, nx] = SHAPE;
    let mut pixels = Vec::new();
    for y in 0..ny * ZOOM {
        let panels = fields.map(|field| {
            let row = &field[(nz / 2 * ny + y / ZOOM) * nx..][..nx];
            let colour = |x: usize| colorous::INFERNO.eval_continuous(row[x / ZOOM].into()).into_array();
            (0..nx * ZOOM).flat_map(colour).collect::<Vec<u8>>()
        });
        pixels.extend(panels.join(&[255; 3 * GAP][..]));
    }
    let mut encoder =
        png::Encoder::new(File::create(path)?, (2 * nx * ZOOM + GAP) as u32, (ny * ZOOM) as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}
