//! `tribatch convert`

mod steps;
mod wide;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tribatch::{ElementType, Reorder};

use crate::console::{Stopwatch, counted, say, tuple};
use crate::device::{self, AnyArray, AnyDevice, DeviceOption, Transfer};
use crate::exit::Exit;
use crate::memory;
use crate::npy::{Header, Number, Source, WideIntegers};
use crate::output::Output;
use steps::{Steps, layout_of};

/// Change the axis order, type and values of a .npy file in one pass
///
/// The steps are optional, and always come in the order --demean or --means, --scale, --mix-down, --fir, --decimate.
#[derive(clap::Args)]
#[command(after_help = crate::exit::EXIT_CODES)]
pub struct Arguments {
    /// The array to convert
    #[arg(value_name = "IN.npy")]
    input: PathBuf,

    /// Where to write the result, in C order
    #[arg(short, long, value_name = "OUT.npy")]
    output: PathBuf,

    /// The new order of the axes, as in numpy.transpose, such as 1,0 [default: as they are]
    #[arg(long, value_name = "LIST", value_delimiter = ',', allow_hyphen_values = true, action = clap::ArgAction::Set)]
    axes: Option<Vec<isize>>,

    /// The type of the result [default: the input's, or f64 for integers that are preprocessed; complex if a step is]
    #[arg(long, value_name = "TYPE")]
    to: Option<Float>,

    #[command(flatten)]
    steps: Steps,

    /// The input's sample axis; every other axis counts channels [default: -1]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    along: Option<isize>,

    #[command(flatten)]
    device: DeviceOption,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Float {
    F16,
    F32,
    F64,
    C32,
    C64,
}

/// A conversion whose arguments fit its input.
struct Conversion {
    source: Source,
    reorder: Reorder,
    result: Header,
    /// The type that the result is held in.
    element: ElementType,
    /// The sample axis of 64-bit integers whose means are subtracted as they are read.
    wide_samples: Option<usize>,
    can_overflow: bool,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let stopwatch = Stopwatch::start();
        let conversion = self.conversion()?;
        memory::check_fits([conversion.source.memory(), conversion.result.bytes()])
            .with_context(|| conversion.source.to_string())?;
        let inputs: Vec<&Path> = std::iter::once(&*self.input).chain(self.steps.files()).collect();
        let output = Output::new(&self.output, &inputs)?;
        match self.device.open(None)? {
            AnyDevice::Cpu(cpu) => conversion.run_on(&cpu, output, stopwatch),
            AnyDevice::Gpu(gpu) => conversion.run_on(&gpu, output, stopwatch),
        }
    }

    fn conversion(&self) -> Result<Conversion> {
        let source = Source::npy(&self.input)?;
        let from = source.header().number;
        let samples = self.steps.samples_in(source.header()).with_context(|| source.to_string())?;
        let is_complex = from.element().is_complex() || self.steps.give_complex()?;
        let (number, wide_integers) = self.types(from, is_complex);
        ensure!(
            !is_complex || number.element().is_complex(),
            "{source}: it is {from} and the result is complex, so --to must be c32 or c64"
        );
        let source = source.with_wide_integers(wide_integers);
        let element = if number == from { source.element() } else { number.element() };
        let (mut reorder, order) =
            self.permutation(&samples, source.element(), element).with_context(|| source.to_string())?;
        let (along, mut wide_samples) = (self.along.unwrap_or(-1), None);
        if self.steps.demean && matches!(from, Number::I64 | Number::U64) {
            wide_samples = Some(samples.axis(along).with_context(|| source.to_string())?);
        } else if self.steps.demean {
            reorder = reorder.demean();
        }
        reorder = self.steps.add_to(reorder, &samples, along)?;
        let can_overflow = number != from || self.steps.are_any();
        if can_overflow {
            reorder = reorder.count_overflows();
        }
        let shape = reorder.output_layout().permuted(&order)?.shape().to_vec();
        let result = Header { number, shape, fortran_order: false };
        Ok(Conversion { source, reorder, result, element, wide_samples, can_overflow })
    }

    /// The type of the result, and how to read wide integers so that none is rounded twice on the way there.
    fn types(&self, from: Number, is_complex: bool) -> (Number, WideIntegers) {
        let preprocesses = self.steps.are_any();
        let to = match self.to {
            Some(Float::F16) => ElementType::F16,
            Some(Float::F32) => ElementType::F32,
            Some(Float::F64) => ElementType::F64,
            Some(Float::C32) => ElementType::C32,
            Some(Float::C64) => ElementType::C64,
            None if !preprocesses => return (from, WideIntegers::Bits),
            None => match Number::result_type(&[from]) {
                real if is_complex => Number::result_type(&[real, ElementType::C32].map(Number::Element)),
                real => real,
            },
        };
        if self.steps.demean {
            return (Number::Element(to), WideIntegers::Bits);
        }
        // f32 holds exactly every integer that f16 does not overflow on.
        let f32_suffices = !preprocesses && !matches!(to, ElementType::F64 | ElementType::C64);
        (Number::Element(to), if f32_suffices { WideIntegers::F32 } else { WideIntegers::F64 })
    }

    /// The reorder before any preprocessing, and the order of its result's axes.
    fn permutation(
        &self,
        samples: &Header,
        from: ElementType,
        to: ElementType,
    ) -> Result<(Reorder, Vec<usize>)> {
        let order: Vec<usize> = match &self.axes {
            Some(axes) => {
                axes.iter().map(|&axis| samples.axis(axis)).collect::<Result<_>>().context("--axes")?
            }
            None => (0..samples.shape.len()).collect(),
        };
        let mut reorder = Reorder::permute(layout_of(samples)?, &order, from, to).context("--axes")?;
        if let Some(axis) = self.along {
            reorder = reorder.along(samples.axis(axis).context("--along")?);
        }
        Ok((reorder, order))
    }
}

impl Conversion {
    fn run_on<D: Transfer>(&self, device: &D, output: Output, mut stopwatch: Stopwatch) -> Result<Exit> {
        let Self { source, reorder, result, element, .. } = self;
        let mut plan = device.plan_reorder(reorder).with_context(|| format!("{source} on {device}"))?;
        stopwatch.finished("plan");

        let mut input = self.load(device)?;
        let mut converted = device::zeros(device, *element, result.len())?;
        device.synchronize()?;
        stopwatch.finished("read");

        plan.run(&*input.buffer(), converted.buffer())?;
        device.synchronize()?;
        let overflows = if self.can_overflow { plan.overflows()? } else { 0 };
        stopwatch.finished("convert");

        output.stage(|sink| result.write(sink).and_then(|()| converted.write(device, sink)))?.commit()?;
        stopwatch.finished("write");

        let [from, to] =
            [source.header(), result].map(|header| format!("{} of {}", tuple(&header.shape), header.number));
        say(format_args!("{from} to {to} on {device}"));
        stopwatch.report();
        if overflows > 0 {
            log::warn!("{} overflowed {} to infinity", counted(overflows as usize, "value"), result.number);
        }
        Ok(Exit::incomplete_if(overflows > 0))
    }

    fn load<D: Transfer>(&self, device: &D) -> Result<AnyArray<D>> {
        let Some(axis) = self.wide_samples else { return device::load(device, &self.source) };
        let mut values = self.source.read()?;
        wide::demean(&mut values, self.source.header(), axis);
        device::hold(device, values).with_context(|| self.source.to_string())
    }
}
