//! The instruments on the CPU, over the current rayon thread pool.

use std::hint::black_box;
use std::ptr::with_exposed_provenance_mut as pointer;
use std::slice;

use half::{bf16, f16};
use num_complex::Complex;
use rayon::prelude::*;

use super::floor::{HasFloor, Streamer};
use crate::measure::check::CheckedSystems;
use crate::measure::data::{FillPattern, mix, uniform};
use crate::measure::instruments::{CHUNK, Chunk, Clock, Instruments, Measurable};
use crate::measure::timer::Timer;
use crate::{Cpu, ElementType, Result};

/// Enough work to be worth another thread.
const TASK_BYTES: usize = 256 << 10;

pub struct CpuInstruments;

impl Measurable for Cpu {
    type Instruments = CpuInstruments;
}

impl Instruments<Cpu> for CpuInstruments {
    fn new(_: &Cpu) -> Result<Self> {
        Ok(Self)
    }

    fn clock(cpu: &Cpu) -> Result<Box<dyn Clock>> {
        Ok(Timer::on_the_wall(cpu).clock)
    }

    fn address(array: &mut Vec<Chunk>) -> u64 {
        array.as_mut_ptr().expose_provenance() as u64
    }

    unsafe fn set_bytes(&self, to: u64, value: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { elements::<u8>(to, bytes) }.par_chunks_mut(TASK_BYTES).for_each(|task| task.fill(value));
        Ok(())
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        let (from, to) = unsafe { (elements::<u8>(from, bytes), elements::<u8>(to, bytes)) };
        // One share for each thread, because `memcpy` keeps its fastest method for long copies.
        let share = bytes.div_ceil(rayon::current_num_threads()).max(TASK_BYTES);
        to.par_chunks_mut(share).zip(from.par_chunks(share)).for_each(|(to, from)| to.copy_from_slice(from));
        Ok(())
    }

    unsafe fn fill(&self, pattern: &FillPattern) -> Result<()> {
        let element = ElementType::ALL[pattern.element as usize];
        // One thread, because an input's layout may reach an element twice.
        for (position, value) in (0..pattern.count).map(|index| entry(pattern, index)) {
            let address = pattern.first.wrapping_add_signed(position * element.size() as i64);
            // SAFETY: the caller's promise.
            unsafe { store(address as usize, element, value) };
        }
        Ok(())
    }

    unsafe fn worst_ratio(&self, systems: &CheckedSystems) -> Result<f64> {
        // SAFETY: the caller's promise.
        let load = |_, address, element| unsafe { load(address as usize, element) };
        Ok((0..systems.batch)
            .into_par_iter()
            .map(|system| systems.ratio(system, load))
            .reduce(|| 0.0, f64::max))
    }
}

impl HasFloor for Cpu {
    fn streamer(&self) -> Result<Box<dyn Streamer>> {
        Ok(Box::new(CpuInstruments))
    }

    /// There is no portable way to ask, so this errs on the large side.
    fn cache_bytes(&self) -> usize {
        (rayon::current_num_threads() * (4 << 20)).max(64 << 20)
    }
}

impl Streamer for CpuInstruments {
    unsafe fn stream(&self, from: u64, read: usize, to: u64, written: usize) -> Result<()> {
        const WORDS: usize = CHUNK / size_of::<u64>();
        // SAFETY: the caller's promise.
        let (from, to) = unsafe { (&*elements(from, read * WORDS), elements(to, written * WORDS)) };
        // Up to four equal streams feed the output. Whatever they leave is read or written alone.
        let streams = from.len().checked_div(to.len()).unwrap_or(0).min(4);
        let (fed, rest) = from.split_at(streams * to.len());
        let (len, task) = (to.len(), TASK_BYTES / size_of::<u64>());
        to.par_chunks_mut(task).enumerate().for_each(|(number, to)| {
            let count = to.len();
            let [a, b, c, d] = [0, 1, 2, 3].map(|stream| match streams {
                0 => &[][..],
                _ => &fed[stream % streams * len + number * task..][..count],
            });
            if streams == 0 {
                to.fill(number as u64);
            }
            for (to, ((a, b), (c, d))) in to.iter_mut().zip(a.iter().zip(b).zip(c.iter().zip(d))) {
                *to = u64::wrapping_add(*a, *b).wrapping_add(*c).wrapping_add(*d);
            }
        });
        rest.par_chunks(task).for_each(|words| _ = black_box(words.iter().fold(0, |all, word| all ^ word)));
        Ok(())
    }
}

/// The position from `first`, in elements, and the value of entry `index`. The kernel does the same.
fn entry(pattern: &FillPattern, mut index: u64) -> (i64, Complex<f64>) {
    let (mut position, mut system, mut row) = (0, 0, 0);
    for axis in &pattern.axes[..pattern.axis_count as usize] {
        let step = index % axis.extent;
        index /= axis.extent;
        position += step as i64 * axis.stride;
        system += step * axis.system_step;
        row += if axis.system_step == 0 { step } else { 0 };
    }
    let zeroed_before = |system: u64| (system as f64 * pattern.zeroed_share) as u64;
    if row < 2 && zeroed_before(system + 1) > zeroed_before(system) {
        return (position, Complex::ZERO);
    }
    let of_system = mix(pattern.seed.wrapping_add(system));
    let of_row = mix(of_system.wrapping_add(row));
    let along = (row + 1) as f64 / (pattern.rows + 1) as f64;
    let arch = pattern.arch * along * (1.0 - along) * (3.0 + uniform(of_system));
    let re = pattern.centre + pattern.spread * uniform(of_row) + arch;
    // Half as large, so that complex rows are dominant too.
    (position, Complex::new(re, 0.5 * (pattern.spread * uniform(mix(of_row)) + arch)))
}

/// # Safety
/// The address must be that of `len` aligned `T`s that nothing else uses meanwhile.
unsafe fn elements<'a, T>(address: u64, len: usize) -> &'a mut [T] {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts_mut(pointer(address as usize), len) }
}

/// # Safety
/// The address must be that of such an element, which nothing else uses meanwhile.
unsafe fn store(at: usize, element: ElementType, value: Complex<f64>) {
    let whole = value.re.abs().ceil().copysign(value.re);
    // SAFETY: the caller's promise.
    unsafe {
        match element {
            ElementType::U8 => *pointer(at) = whole.abs() as u8,
            ElementType::I8 => *pointer(at) = whole as i8,
            ElementType::U16 => *pointer(at) = whole.abs() as u16,
            ElementType::I16 => *pointer(at) = whole as i16,
            ElementType::U32 => *pointer(at) = whole.abs() as u32,
            ElementType::I32 => *pointer(at) = whole as i32,
            ElementType::F16 => *pointer(at) = f16::from_f64(value.re),
            ElementType::Bf16 => *pointer(at) = bf16::from_f64(value.re),
            ElementType::F32 => *pointer(at) = value.re as f32,
            ElementType::F64 => *pointer(at) = value.re,
            ElementType::C32 => *pointer(at) = Complex::new(value.re as f32, value.im as f32),
            ElementType::C64 => *pointer(at) = value,
        }
    }
}

/// # Safety
/// The address must be that of such an element, which nothing writes meanwhile.
unsafe fn load(at: usize, element: ElementType) -> Complex<f64> {
    // SAFETY: the caller's promise.
    unsafe {
        Complex::from(match element {
            ElementType::U8 => f64::from(*pointer::<u8>(at)),
            ElementType::I8 => f64::from(*pointer::<i8>(at)),
            ElementType::U16 => f64::from(*pointer::<u16>(at)),
            ElementType::I16 => f64::from(*pointer::<i16>(at)),
            ElementType::U32 => f64::from(*pointer::<u32>(at)),
            ElementType::I32 => f64::from(*pointer::<i32>(at)),
            ElementType::F16 => f64::from(*pointer::<f16>(at)),
            ElementType::Bf16 => f64::from(*pointer::<bf16>(at)),
            ElementType::F32 => f64::from(*pointer::<f32>(at)),
            ElementType::F64 => *pointer(at),
            ElementType::C32 => {
                let [re, im] = (*pointer::<[f32; 2]>(at)).map(f64::from);
                return Complex::new(re, im);
            }
            ElementType::C64 => return *pointer(at),
        })
    }
}
