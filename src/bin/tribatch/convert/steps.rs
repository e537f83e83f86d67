//! The options that preprocess, and the files that they name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tribatch::num_complex::Complex64;
use tribatch::{Cpu, Device, ElementType, Layout, Reorder};

use crate::console::tuple;
use crate::device;
use crate::npy::{Header, Source};

#[derive(clap::Args)]
pub struct Steps {
    /// The input's last axis holds I and Q. It becomes one complex number, and --axes and --along leave it out
    #[arg(long)]
    pub iq: bool,

    /// Subtract each channel's mean
    #[arg(long)]
    pub demean: bool,

    /// Subtract these means, whose shape is the input's without its sample axis
    #[arg(long, value_name = "MEANS.npy", conflicts_with = "demean")]
    means: Option<PathBuf>,

    /// Multiply by this factor
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = finite)]
    scale: Option<f64>,

    /// Multiply sample t by exp(-2 pi i F t), which moves the frequency F, in cycles per sample, to zero
    #[arg(long, value_name = "F", allow_hyphen_values = true, value_parser = finite)]
    mix_down: Option<f64>,

    /// Convolve each channel with these real or complex taps, as scipy.signal.convolve(x, taps, "same") does
    #[arg(long, value_name = "TAPS.npy")]
    fir: Option<PathBuf>,

    /// Filter as scipy.signal.lfilter(taps, 1, x) does instead
    #[arg(long, requires = "fir")]
    causal: bool,

    /// Keep every Qth result, starting with the first
    #[arg(long, value_name = "Q", value_parser = clap::value_parser!(u16).range(1..=Reorder::MAX_DECIMATION as i64))]
    decimate: Option<u16>,
}

fn finite(text: &str) -> Result<f64> {
    Some(text.parse::<f64>()?).filter(|value| value.is_finite()).context("it must be finite")
}

impl Steps {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.means, &self.fir].into_iter().filter_map(Option::as_deref)
    }

    pub fn are_any(&self) -> bool {
        self.iq
            || self.demean
            || self.scale.or(self.mix_down).is_some()
            || self.decimate.is_some()
            || self.files().count() > 0
    }

    /// Whether they make a real input complex.
    pub fn give_complex(&self) -> Result<bool> {
        let taps = self.fir.as_deref().map(Source::npy).transpose()?;
        Ok(self.iq || self.mix_down.is_some() || taps.is_some_and(|taps| taps.element().is_complex()))
    }

    /// The shape and order of the samples in a file.
    pub fn samples_in(&self, file: &Header) -> Result<Header> {
        let mut samples = file.clone();
        if self.iq {
            ensure!(
                samples.shape.pop() == Some(2) && !file.number.element().is_complex(),
                "--iq needs real numbers and a last axis of 2, not {} of {}",
                tuple(&file.shape),
                file.number
            );
            ensure!(!file.fortran_order, "--iq needs C order; save numpy.ascontiguousarray of it");
        }
        Ok(samples)
    }

    /// Adds all but `--demean`, for these samples along this axis.
    pub fn add_to(&self, mut reorder: Reorder, samples: &Header, along: isize) -> Result<Reorder> {
        if self.iq {
            reorder = reorder.iq_pairs();
        }
        if let Some(path) = &self.means {
            let axis = samples.axis(along).context("--means")?;
            let is_complex = self.iq || samples.number.element().is_complex();
            reorder = reorder.demean_with(&read_means(path, &samples.shape, axis, is_complex)?);
        }
        reorder = self.scale.into_iter().fold(reorder, Reorder::scale);
        reorder = self.mix_down.into_iter().fold(reorder, Reorder::mix_down);
        reorder = self.decimate.map(usize::from).into_iter().fold(reorder, Reorder::decimate);
        if let Some(path) = &self.fir {
            // Later taps of a causal filter meet only zeros, and would each take a sample of history for every channel.
            let most =
                if self.causal { samples.shape[samples.axis(along).context("--fir")?] } else { usize::MAX };
            reorder = with_taps(reorder, path, most.max(1))?;
        }
        // The file is a signal's only frame.
        Ok(if self.causal && samples.len() > 0 { reorder.continuous() } else { reorder })
    }
}

pub fn layout_of(header: &Header) -> tribatch::Result<Layout> {
    if header.fortran_order { Layout::fortran_order(&header.shape) } else { Layout::c_order(&header.shape) }
}

fn with_taps(reorder: Reorder, path: &Path, most: usize) -> Result<Reorder> {
    let source = Source::npy(path)?;
    let Header { number, shape, .. } = source.header();
    ensure!(
        shape.len() == 1 && (1..=Reorder::MAX_TAPS).contains(&shape[0]),
        "{source}: --fir needs 1 to {} taps along one axis, not {} of {number}",
        Reorder::MAX_TAPS,
        tuple(shape)
    );
    let mut taps = read_finite(&source, "--fir", "tap")?;
    taps.truncate(taps.len() / shape[0] * shape[0].min(most));
    Ok(if source.element().is_complex() {
        reorder.complex_fir(bytemuck::cast_slice::<_, Complex64>(&taps))
    } else {
        reorder.fir(&taps)
    })
}

fn read_means(path: &Path, samples: &[usize], axis: usize, of_complex: bool) -> Result<Vec<f64>> {
    let source = Source::npy(path)?;
    let (Header { number, shape, .. }, are_complex) = (source.header(), source.element().is_complex());
    // NumPy's `keepdims` leaves an axis of 1 where the samples were.
    let [channels, kept] = [&[][..], &[1]].map(|gap| [&samples[..axis], gap, &samples[axis + 1..]].concat());
    ensure!(
        (*shape == channels || *shape == kept) && are_complex == of_complex,
        "{source}: --means needs a {} mean for each of {} channels, not {} of {number}",
        if of_complex { "complex" } else { "real" },
        tuple(&channels),
        tuple(shape)
    );
    read_finite(&source, "--means", "mean")
}

/// The values in C order, with two for each complex number.
fn read_finite(source: &Source, option: &str, name: &str) -> Result<Vec<f64>> {
    let (cpu, header) = (Cpu::new(), source.header());
    let (to, parts) =
        if source.element().is_complex() { (ElementType::C64, 2) } else { (ElementType::F64, 1) };
    let widen = Reorder::new(layout_of(header)?, source.element(), Layout::c_order(&header.shape)?, to);
    let mut values = vec![0f64; header.len() * parts];
    cpu.plan_reorder(&widen)?.run(&*device::load(&cpu, source)?.buffer(), &mut values)?;
    if let Some(index) = values.iter().position(|value| !value.is_finite()) {
        bail!("{source}: {option} needs finite {name}s, and {name} {} is {}", index / parts, values[index]);
    }
    Ok(values)
}
