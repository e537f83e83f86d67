//! `tribatch convert`

mod wide;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tribatch::{Cpu, Device, ElementType, Layout, Reorder};

use crate::console::{Stopwatch, counted, say, tuple};
use crate::device::{self, AnyArray, AnyDevice, DeviceOption, Transfer};
use crate::exit::Exit;
use crate::memory;
use crate::npy::{Header, Number, Source, WideIntegers};
use crate::output::Output;

/// Change the axis order, type and values of a .npy file in one pass
///
/// The steps --demean, --scale and --fir are optional, and always come in that order.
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

    /// The type of the result [default: the input's, or f64 for integers that are preprocessed]
    #[arg(long, value_name = "TYPE")]
    to: Option<Float>,

    /// Subtract each channel's mean
    #[arg(long)]
    demean: bool,

    /// Multiply by this factor
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = finite)]
    scale: Option<f64>,

    /// Convolve each channel with these taps, as scipy.signal.convolve(x, taps, "same") does
    #[arg(long, value_name = "TAPS.npy")]
    fir: Option<PathBuf>,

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
}

fn finite(text: &str) -> Result<f64> {
    Some(text.parse::<f64>()?).filter(|value| value.is_finite()).context("it must be finite")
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
        let inputs: Vec<&Path> = std::iter::once(&*self.input).chain(self.fir.as_deref()).collect();
        let output = Output::new(&self.output, &inputs)?;
        match self.device.open(None)? {
            AnyDevice::Cpu(cpu) => conversion.run_on(&cpu, output, stopwatch),
            AnyDevice::Gpu(gpu) => conversion.run_on(&gpu, output, stopwatch),
        }
    }

    fn conversion(&self) -> Result<Conversion> {
        let source = Source::npy(&self.input)?;
        let from = source.header().number;
        let (number, wide_integers) = self.types(from);
        ensure!(
            !from.element().is_complex() || self.to.is_none() && !self.preprocesses(),
            "{source}: it is {from}, and --to, --demean, --scale and --fir need real numbers"
        );
        let source = source.with_wide_integers(wide_integers);
        let element = if number == from { source.element() } else { number.element() };
        let (mut reorder, shape) = self.permutation(&source, element).with_context(|| source.to_string())?;
        let mut wide_samples = None;
        if self.demean && matches!(from, Number::I64 | Number::U64) {
            let axis = source.header().axis(self.along.unwrap_or(-1));
            wide_samples = Some(axis.with_context(|| source.to_string())?);
        } else if self.demean {
            reorder = reorder.demean();
        }
        if let Some(factor) = self.scale {
            reorder = reorder.scale(factor);
        }
        if let Some(path) = &self.fir {
            reorder = reorder.fir(&read_taps(path)?);
        }
        let can_overflow = number != from || self.preprocesses();
        if can_overflow {
            reorder = reorder.count_overflows();
        }
        let result = Header { number, shape, fortran_order: false };
        Ok(Conversion { source, reorder, result, element, wide_samples, can_overflow })
    }

    fn preprocesses(&self) -> bool {
        self.demean || self.scale.is_some() || self.fir.is_some()
    }

    /// The type of the result, and how to read wide integers so that none is rounded twice on the way there.
    fn types(&self, from: Number) -> (Number, WideIntegers) {
        let preprocesses = self.preprocesses();
        let to = match self.to {
            Some(Float::F16) => ElementType::F16,
            Some(Float::F32) => ElementType::F32,
            Some(Float::F64) => ElementType::F64,
            None if preprocesses => Number::result_type(&[from]),
            None => return (from, WideIntegers::Bits),
        };
        if self.demean {
            return (Number::Element(to), WideIntegers::Bits);
        }
        // f32 holds exactly every integer that f16 does not overflow on.
        let f32_suffices = !preprocesses && to != ElementType::F64;
        (Number::Element(to), if f32_suffices { WideIntegers::F32 } else { WideIntegers::F64 })
    }

    /// The reorder before any preprocessing, and the shape of its result.
    fn permutation(&self, source: &Source, to: ElementType) -> Result<(Reorder, Vec<usize>)> {
        let header = source.header();
        let order: Vec<usize> = match &self.axes {
            Some(axes) => {
                axes.iter().map(|&axis| header.axis(axis)).collect::<Result<_>>().context("--axes")?
            }
            None => (0..header.shape.len()).collect(),
        };
        let layout =
            if header.fortran_order { Layout::fortran_order } else { Layout::c_order }(&header.shape)?;
        let mut reorder = Reorder::permute(layout, &order, source.element(), to).context("--axes")?;
        if let Some(axis) = self.along {
            reorder = reorder.along(header.axis(axis).context("--along")?);
        }
        Ok((reorder, order.iter().map(|&axis| header.shape[axis]).collect()))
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

fn read_taps(path: &Path) -> Result<Vec<f64>> {
    let source = Source::npy(path)?;
    let Header { number, shape, .. } = source.header();
    let count = source.header().len();
    ensure!(
        shape.len() == 1 && (1..=Reorder::MAX_TAPS).contains(&count) && !source.element().is_complex(),
        "{source}: --fir needs 1 to {} real taps along one axis, not {} of {number}",
        Reorder::MAX_TAPS,
        tuple(shape)
    );
    let (cpu, mut taps) = (Cpu::new(), vec![0f64; count]);
    let widen = Reorder::interleave(count, 1, source.element(), ElementType::F64);
    cpu.plan_reorder(&widen)?.run(&*device::load(&cpu, &source)?.buffer(), &mut taps)?;
    if let Some(index) = taps.iter().position(|tap| !tap.is_finite()) {
        bail!("{source}: --fir needs finite taps, and tap {index} is {}", taps[index]);
    }
    Ok(taps)
}
