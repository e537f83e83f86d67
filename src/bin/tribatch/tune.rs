//! `tribatch tune`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tribatch::{Accuracy, ElementType, Layout, Problem, Tuner};

use crate::console::{one_of, say};
use crate::device::DeviceOption;
use crate::exit::Exit;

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
    #[arg(value_parser = PossibleValuesParser::new(["f32", "f64", "c32", "c64"]).try_map(|name| name.parse::<ElementType>()))]
    arithmetic: ElementType,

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
        let layout = match self.layout {
            Order::Strided => Layout::strided(self.n.get(), self.batch.get()),
            Order::Interleaved => Layout::interleaved(self.n.get(), self.batch.get()),
        };
        let problem = Problem::of_type(self.arithmetic, layout).with_accuracy(self.accuracy);
        say(tuner.tune(&gpu, &if self.periodic { problem.periodic() } else { problem })?);
        Ok(Exit::Success)
    }
}
