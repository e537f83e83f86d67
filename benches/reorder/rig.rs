//! Random arrays and a timer, shared by every row of the tables.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tribatch::half::f16;
use tribatch::measure::{Floor, HasFloor, Timer};
use tribatch::{ElementType, Layout, Reorder, Result, View, ViewMut};

/// A reorder, with the types that it was described with.
#[derive(Clone)]
pub struct TypedReorder {
    pub reorder: Reorder,
    pub from: ElementType,
    pub to: ElementType,
}

impl TypedReorder {
    /// From a C-order array of `shape` to its transpose.
    pub fn transpose([rows, columns]: [usize; 2], from: ElementType, to: ElementType) -> Self {
        Self { reorder: Reorder::interleave(columns, rows, from, to), from, to }
    }

    pub fn with(self, steps: impl FnOnce(Reorder) -> Reorder) -> Self {
        Self { reorder: steps(self.reorder), ..self }
    }

    pub fn elements(&self) -> usize {
        self.reorder.input_layout().shape().iter().product()
    }
}

struct Arrays<D: HasFloor> {
    shorts: D::Array<i16>,
    halves: D::Array<f16>,
    floats: D::Array<f32>,
}

impl<D: HasFloor> Arrays<D> {
    fn random(device: &D, len: usize) -> Result<Self> {
        let mut shorts = vec![0i16; len];
        SmallRng::seed_from_u64(1).fill(&mut shorts[..]);
        let (shorts, mut floats) = (device.upload(&shorts)?, device.zeros(len)?);
        device
            .plan_reorder(&Reorder::interleave(len, 1, ElementType::I16, ElementType::F32))?
            .run(&shorts, &mut floats)?;
        Ok(Self { shorts, halves: device.zeros(len)?, floats })
    }

    fn input(&self, element: ElementType, layout: Layout) -> Result<View<'_, D>> {
        match element {
            ElementType::I16 => View::new(&self.shorts, layout),
            ElementType::F16 => View::new(&self.halves, layout),
            _ => View::new(&self.floats, layout),
        }
    }

    fn output(&mut self, element: ElementType, layout: Layout) -> Result<ViewMut<'_, D>> {
        match element {
            ElementType::F16 => ViewMut::new(&mut self.halves, layout),
            ElementType::C32 => ViewMut::of_pairs(&mut self.floats, layout),
            _ => ViewMut::new(&mut self.floats, layout),
        }
    }
}

pub struct Rig<D: HasFloor> {
    pub device: D,
    timer: Timer,
    floor: Floor<D>,
    inputs: Arrays<D>,
    outputs: Arrays<D>,
}

impl<D: HasFloor> Rig<D> {
    /// Has room for arrays of `len` elements.
    pub fn new(device: D, len: usize) -> Result<Self> {
        let (inputs, outputs) = (Arrays::random(&device, len)?, Arrays::random(&device, len)?);
        Ok(Self { timer: Timer::new(&device)?, floor: Floor::new(&device)?, inputs, outputs, device })
    }

    /// Microseconds for one run.
    pub fn time(&mut self, typed: &TypedReorder) -> Result<f64> {
        let mut plan = self.device.plan_reorder(&typed.reorder)?;
        let input = self.inputs.input(typed.from, typed.reorder.input_layout())?;
        let mut output = self.outputs.output(typed.to, typed.reorder.output_layout())?;
        Ok(self.timer.time(|| plan.run(&input, &mut output))?.median_us)
    }

    /// Microseconds for the means alone.
    pub fn time_means(&mut self, typed: &TypedReorder) -> Result<f64> {
        let mut plan = self.device.plan_reorder(&typed.reorder)?;
        let input = self.inputs.input(typed.from, typed.reorder.input_layout())?;
        Ok(self.timer.time(|| plan.run_means(&input))?.median_us)
    }

    /// Microseconds for the device's own copy that moves `bytes` in all, read plus written.
    pub fn time_copy(&mut self, bytes: usize) -> Result<f64> {
        Ok(self.floor.time_copy(&mut self.timer, bytes / 2)?.median_us)
    }

    /// The microseconds and the share of a copy's speed for a reorder without preprocessing, whose result is checked.
    pub fn share_of_copy(&mut self, typed: &TypedReorder) -> Result<(f64, f64)> {
        let time = self.time(typed)?;
        let expected = self.sample(&self.inputs, typed.from, typed.reorder.input_layout(), typed.to)?;
        let found = self.sample(&self.outputs, typed.to, typed.reorder.output_layout(), typed.to)?;
        assert!(found == expected, "{:?} gave a wrong result", typed.reorder);
        Ok((time, self.time_copy(typed.elements() * (typed.from.size() + typed.to.size()))? / time))
    }

    /// A lattice of elements from all over an array, rounded to `to`.
    fn sample(
        &self,
        arrays: &Arrays<D>,
        from: ElementType,
        layout: Layout,
        to: ElementType,
    ) -> Result<(Vec<f16>, Vec<f32>)> {
        let most = 4096f64.powf(1.0 / layout.shape().len() as f64) as usize;
        let shape: Vec<usize> = layout.shape().iter().map(|&extent| extent.min(most)).collect();
        let spacing = |axis: usize| ((layout.shape()[axis] - 1) / (shape[axis] - 1).max(1)) as isize;
        let strides: Vec<isize> =
            (0..shape.len()).map(|axis| layout.strides()[axis] * spacing(axis)).collect();
        let (lattice, dense) = (Layout::new(0, &shape, &strides)?, Layout::c_order(&shape)?);
        let (device, len) = (&self.device, dense.buffer_len());
        let mut sample =
            Arrays::<D> { shorts: device.zeros(0)?, halves: device.zeros(len)?, floats: device.zeros(len)? };
        let mut plan = device.plan_reorder(&Reorder::new(lattice, from, dense, to))?;
        plan.run(&arrays.input(from, lattice)?, &mut sample.output(to, dense)?)?;
        Ok((device.download(&sample.halves)?, device.download(&sample.floats)?))
    }
}
