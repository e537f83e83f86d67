//! `tribatch tune`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tribatch::num_complex::{Complex32, Complex64};
use tribatch::tune::Report;
use tribatch::{Accuracy, Gpu, Layout, Problem, Scalar, Tuner};

use crate::Exit;
use crate::console::{one_of, say};
use crate::device::DeviceOption;

/// Time every strategy on one problem, and store the winner for `solve` and for programs
#[derive(clap::Args)]
pub struct Arguments {
    /// Rows in each system
    #[arg(long, value_name = "N")]
    n: NonZeroUsize,

    /// The number of systems
    #[arg(long, value_name = "B")]
    batch: NonZeroUsize,

    /// The type of the arrays; c32 and c64 are pairs of f32 and of f64
    #[arg(long = "type", value_name = "T", default_value = "f32")]
    arithmetic: Arithmetic,

    /// How the arrays are ordered
    #[arg(long, value_name = "L", default_value = "strided")]
    layout: Order,

    /// Tune for periodic systems
    #[arg(long)]
    periodic: bool,

    #[arg(long, default_value_t, help = one_of("How far the answers are checked", Accuracy::ALL))]
    accuracy: Accuracy,

    #[command(flatten)]
    device: DeviceOption,

    /// Choose among cuSPARSE's strategies alone
    #[arg(long)]
    cusparse_only: bool,

    /// Leave out what needs more scratch memory than this
    #[arg(long, value_name = "BYTES")]
    scratch_limit: Option<usize>,

    /// Start no more work after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    budget: Option<Duration>,

    #[command(flatten)]
    results: ResultsOption,
}

#[derive(clap::Args)]
pub struct ResultsOption {
    /// The file of tuning results, in place of the one in the cache folder
    #[arg(long, value_name = "FILE.json")]
    tuning: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Arithmetic {
    F32,
    F64,
    C32,
    C64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    /// One system after another, as along the last axis in C order
    Strided,
    /// Systems side by side, as along the first axis
    Interleaved,
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}

impl ResultsOption {
    pub fn tuner(&self) -> Tuner {
        self.tuning.as_ref().map_or_else(Tuner::new, Tuner::at)
    }
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let (gpu, mut tuner) = (self.device.open_gpu("tune")?, self.results.tuner());
        if self.cusparse_only {
            tuner = tuner.cusparse_only();
        }
        tuner = self.scratch_limit.into_iter().fold(tuner, Tuner::with_scratch_limit);
        tuner = self.budget.into_iter().fold(tuner, Tuner::with_time_budget);
        say(match self.arithmetic {
            Arithmetic::F32 => self.tune::<f32>(&tuner, &gpu),
            Arithmetic::F64 => self.tune::<f64>(&tuner, &gpu),
            Arithmetic::C32 => self.tune::<Complex32>(&tuner, &gpu),
            Arithmetic::C64 => self.tune::<Complex64>(&tuner, &gpu),
        }?);
        Ok(Exit::Success)
    }

    fn tune<T: Scalar>(&self, tuner: &Tuner, gpu: &Gpu) -> tribatch::Result<Report> {
        let layout = match self.layout {
            Order::Strided => Layout::strided(self.n.get(), self.batch.get()),
            Order::Interleaved => Layout::interleaved(self.n.get(), self.batch.get()),
        };
        let problem = Problem::<T>::new(layout).with_accuracy(self.accuracy);
        tuner.tune(gpu, &if self.periodic { problem.periodic() } else { problem })
    }
}
