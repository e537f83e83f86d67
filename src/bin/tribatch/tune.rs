//! `tribatch tune`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tribatch::measure::routes::{Grid, Shape};
use tribatch::{Accuracy, ElementType, Layout, Problem, Strategy, Tuner};

use crate::console::{one_of, say};
use crate::device::DeviceOption;
use crate::exit::Exit;
use crate::sweep::WidthOptions;

/// Time every strategy on one problem, and store the winner for `solve` and for programs
#[derive(clap::Args)]
pub struct Arguments {
    /// Rows in each system
    #[arg(long, value_name = "N", required_unless_present = "shape")]
    n: Option<NonZeroUsize>,

    /// The number of systems
    #[arg(long, value_name = "B", required_unless_present = "shape")]
    batch: Option<NonZeroUsize>,

    /// Tune for an array of this shape instead, in C order, such as 301x301x301
    #[arg(long, conflicts_with_all = ["n", "batch", "layout"])]
    shape: Option<Shape>,

    /// The axis of that shape that systems run along; negative values count from the end [default: -1]
    #[arg(long, value_name = "K", allow_negative_numbers = true, conflicts_with_all = ["n", "batch"])]
    axis: Option<isize>,

    /// Give all the systems one matrix
    #[arg(long)]
    shared: bool,

    #[command(flatten)]
    width: WidthOptions,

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

    /// Choose among these strategies or kernel shapes alone, such as native,cusparse-strided
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with = "cusparse_only")]
    among: Vec<Strategy>,

    /// Time cuSPARSE's bare routines with their transposes instead, and store nothing
    #[arg(long, conflicts_with_all = ["shared", "periodic", "tuning"])]
    bare: bool,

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
    pub fn is_named(&self) -> bool {
        self.tuning.is_some()
    }

    pub fn tuner(&self) -> Tuner {
        self.tuning.as_ref().map_or_else(Tuner::new, Tuner::at)
    }
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let problem = self.problem()?;
        let (gpu, mut tuner) = (self.device.open_gpu("tune")?, self.results.tuner());
        if self.cusparse_only {
            tuner = tuner.cusparse_only();
        }
        if !self.among.is_empty() {
            tuner = tuner.among(self.among);
        }
        tuner = self.scratch_limit.into_iter().fold(tuner, Tuner::with_scratch_limit);
        tuner = self.budget.into_iter().fold(tuner, Tuner::with_time_budget);
        say(if self.bare { tuner.tune_bare(&gpu, &problem) } else { tuner.tune(&gpu, &problem) }?);
        Ok(Exit::Success)
    }

    fn problem(&self) -> Result<Problem<ElementType>> {
        let (layout, axis) = match (self.shape, self.n.zip(self.batch), self.layout) {
            (Some(shape), ..) => {
                (Layout::c_order(shape.extents())?, Grid::new(shape, self.axis.unwrap_or(-1))?.axis())
            }
            (_, Some((n, batch)), Order::Strided) => (Layout::strided(n.get(), batch.get()), 1),
            (_, Some((n, batch)), Order::Interleaved) => (Layout::interleaved(n.get(), batch.get()), 1),
            (None, None, _) => unreachable!("clap requires one or the other"),
        };
        let problem = self
            .width
            .width()
            .problem(self.arithmetic, layout, axis, self.shared)?
            .with_accuracy(self.accuracy);
        Ok(if self.periodic { problem.periodic() } else { problem })
    }
}
