//! Arrays of any type, and what reordering should make of them.

use bytemuck::{cast_slice, pod_collect_to_vec, pod_read_unaligned as read};
use rand::rngs::SmallRng;
use rand::{Rng, RngCore, SeedableRng};
use tribatch::ElementType::{self, *};
use tribatch::half::{bf16, f16};
use tribatch::num_complex::Complex;
use tribatch::{Buffer, BufferMut, Device, Element, Layout, Reorder, ReorderPlan, View, ViewMut};

/// Fills outputs before a run, so that both missing and stray writes show.
const UNTOUCHED: u8 = 0xa5;

pub fn seeded(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

/// The position in the buffer of each element, in C order.
pub fn positions(layout: &Layout) -> Vec<usize> {
    layout.shape().iter().zip(layout.strides()).fold(vec![layout.offset()], |outer, (&extent, &stride)| {
        let row = |start: usize| (0..extent as isize).map(move |at| start.wrapping_add_signed(at * stride));
        outer.into_iter().flat_map(row).collect()
    })
}

/// A layout of `shape` with its axes in any order, and now and then padded, spaced out or reversed.
pub fn random_layout(rng: &mut SmallRng, shape: &[usize], may_share: bool) -> Layout {
    let mut order: Vec<usize> = (0..shape.len()).collect();
    order.sort_by_cached_key(|_| rng.next_u32());
    let (mut strides, mut offset) = (vec![0; shape.len()], rng.random_range(0..9));
    let mut stride = if rng.random_ratio(1, 8) { 2 } else { 1 };
    for axis in order {
        match rng.random_range(0..10) {
            0 if may_share => continue,
            1 => (strides[axis], offset) = (-(stride as isize), offset + stride * (shape[axis] - 1)),
            _ => strides[axis] = stride as isize,
        }
        stride = stride * shape[axis] + if rng.random_ratio(1, 4) { rng.random_range(1..9) } else { 0 };
    }
    Layout::new(offset, shape, &strides).unwrap()
}

/// A host array whose type is known at run time.
#[derive(Clone, PartialEq)]
pub struct Host {
    pub element: ElementType,
    pub bytes: Vec<u8>,
}

impl Host {
    pub fn of<E: Element>(values: &[E]) -> Self {
        Self { element: E::TYPE, bytes: cast_slice(values).to_vec() }
    }

    /// These reals, which the type must hold. Two make a complex number.
    pub fn of_reals(element: ElementType, reals: &[f64]) -> Self {
        fn bytes<E: Element>(reals: &[f64], narrow: impl Fn(f64) -> E) -> Vec<u8> {
            Host::of(&reals.iter().map(|&real| narrow(real)).collect::<Vec<_>>()).bytes
        }
        let bytes = match element {
            U8 => bytes(reals, |real| real as u8),
            I8 => bytes(reals, |real| real as i8),
            U16 => bytes(reals, |real| real as u16),
            I16 => bytes(reals, |real| real as i16),
            U32 => bytes(reals, |real| real as u32),
            I32 => bytes(reals, |real| real as i32),
            F16 => bytes(reals, f16::from_f64),
            Bf16 => bytes(reals, bf16::from_f64),
            F32 | C32 => bytes(reals, |real| real as f32),
            _ => bytes(reals, |real| real),
        };
        Self { element, bytes }
    }

    /// An output before a run.
    pub fn blank(element: ElementType, len: usize) -> Self {
        Self { element, bytes: vec![UNTOUCHED; len * element.size()] }
    }

    /// Random bits: subnormals, infinities and NaNs included.
    pub fn random(element: ElementType, len: usize, seed: u64) -> Self {
        let mut bytes = vec![0; len * element.size()];
        seeded(seed).fill_bytes(&mut bytes);
        Self { element, bytes }
    }

    pub fn bits(&self, position: usize) -> &[u8] {
        &self.bytes[position * self.element.size()..][..self.element.size()]
    }

    /// The real and imaginary parts.
    pub fn value(&self, position: usize) -> [f64; 2] {
        let bits = self.bits(position);
        let real = match self.element {
            U8 => read::<u8>(bits).into(),
            I8 => read::<i8>(bits).into(),
            U16 => read::<u16>(bits).into(),
            I16 => read::<i16>(bits).into(),
            U32 => read::<u32>(bits).into(),
            I32 => read::<i32>(bits).into(),
            F16 => read::<f16>(bits).into(),
            Bf16 => read::<bf16>(bits).into(),
            F32 => read::<f32>(bits).into(),
            F64 => read(bits),
            C32 => return read::<[f32; 2]>(bits).map(f64::from),
            _ => return read(bits),
        };
        [real, 0.0]
    }

    pub fn upload<D: Device>(&self, device: &D) -> Box<dyn Held<D>> {
        fn hold<D: Device, E: Element>(device: &D, bytes: &[u8]) -> Box<dyn Held<D>> {
            Box::new(Typed::<D, E>(device.upload(&pod_collect_to_vec(bytes)).unwrap()))
        }
        let hold = match self.element {
            U8 => hold::<D, u8>,
            I8 => hold::<D, i8>,
            U16 => hold::<D, u16>,
            I16 => hold::<D, i16>,
            U32 => hold::<D, u32>,
            I32 => hold::<D, i32>,
            F16 => hold::<D, f16>,
            Bf16 => hold::<D, bf16>,
            F32 => hold::<D, f32>,
            F64 => hold::<D, f64>,
            C32 => hold::<D, Complex<f32>>,
            _ => hold::<D, Complex<f64>>,
        };
        hold(device, &self.bytes)
    }
}

/// A device array whose type is known at run time.
pub trait Held<D: Device> {
    fn input(&self) -> View<'_, D>;
    fn output(&mut self) -> ViewMut<'_, D>;
    fn download(&self, device: &D) -> Host;
}

struct Typed<D: Device, E: Element>(D::Array<E>);

impl<D: Device, E: Element> Held<D> for Typed<D, E> {
    fn input(&self) -> View<'_, D> {
        self.0.as_input()
    }

    fn output(&mut self) -> ViewMut<'_, D> {
        self.0.as_output()
    }

    fn download(&self, device: &D) -> Host {
        Host::of(&device.download(&self.0).unwrap())
    }
}

/// Significant bits, and the exponent of the smallest normal number.
pub fn precision(element: ElementType) -> (i32, i32) {
    match element {
        F16 => (11, -14),
        Bf16 => (8, -126),
        F32 | C32 => (24, -126),
        _ => (53, -1022),
    }
}

/// Rounds to nearest even, by arithmetic that shares nothing with the library's.
fn round(value: f64, element: ElementType) -> f64 {
    let (bits, lowest) = precision(element);
    if bits == 53 || !value.is_finite() {
        return value;
    }
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(lowest);
    let step = f64::from_bits(((exponent + 1 - bits + 1023) as u64) << 52);
    let rounded = (value / step).round_ties_even() * step;
    if rounded.abs() < 2f64.powi(2 - lowest) { rounded } else { f64::INFINITY.copysign(value) }
}

/// Runs a plan into a new buffer, and checks that nothing but the elements of `output` was written.
pub fn run<D: Device>(
    device: &D,
    plan: &mut ReorderPlan<D>,
    input: &Host,
    output: Layout,
    to: ElementType,
) -> Host {
    let mut written = Host::blank(to, output.buffer_len()).upload(device);
    plan.run(&input.upload(device).input(), &mut written.output()).unwrap();
    let written = written.download(device);
    assert_padding_untouched(&written, &output, plan);
    written
}

pub fn assert_padding_untouched<D: Device>(written: &Host, output: &Layout, plan: &ReorderPlan<D>) {
    let (mut padding, size) = (written.bytes.clone(), written.element.size());
    for position in positions(output) {
        padding[position * size..][..size].fill(UNTOUCHED);
    }
    assert!(padding.iter().all(|&byte| byte == UNTOUCHED), "{plan} wrote padding");
}

/// Checks a change of layout and type on random bits.
pub fn assert_copies<D: Device>(
    device: &D,
    input: Layout,
    from: ElementType,
    output: Layout,
    to: ElementType,
) {
    let mut plan = device.plan_reorder(&Reorder::new(input, from, output, to)).unwrap();
    let given = Host::random(from, input.buffer_len(), input.buffer_len() as u64);
    let written = run(device, &mut plan, &given, output, to);
    for (index, (source, target)) in positions(&input).into_iter().zip(positions(&output)).enumerate() {
        if from == to {
            assert_eq!(written.bits(target), given.bits(source), "element {index} of {plan}");
            continue;
        }
        for (exact, found) in given.value(source).into_iter().zip(written.value(target)) {
            let same = round(exact, to).to_bits() == found.to_bits() || exact.is_nan() && found.is_nan();
            assert!(same, "element {index} of {plan}: {exact:e} became {found:e}");
        }
    }
}
