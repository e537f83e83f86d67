//! What to time.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use tribatch::measure::Data;
use tribatch::measure::routes::{Case, Grid, Shape, Situation, Width};
use tribatch::{Accuracy, ElementType};

use crate::sweep::{TYPES, WidthOptions, ascending, check_length, chosen, size_parser, type_parser};

const LAYOUTS: [Situation; 2] = [Situation::Strided, Situation::Interleaved];

/// Powers of two, their neighbours, and sizes between them: closest where kernels change.
const GPU_SIZES: &[usize] = &[
    2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 50, 63, 64, 65, 100, 127, 128, 129, 200, 255, 256,
    257, 300, 511, 512, 513, 750, 1023, 1024, 1025, 1500, 2047, 2048, 2049, 3000, 4095, 4096, 4097, 6000,
    8192, 8193, 12000, 16383, 16384, 16385, 40000, 65536, 65537, 252000, 1048575, 1048576, 5000000, 33554432,
];
const CPU_SIZES: &[usize] = &[2, 8, 31, 32, 64, 100, 256, 257, 1000, 1024, 4096, 65536, 1048576];
/// The seeded grids of the default sweep.
const GRIDS: u64 = 12;
const GPU_UNKNOWNS: usize = 1 << 25;
const CPU_UNKNOWNS: usize = 1 << 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Matrices {
    /// Random and diagonally dominant
    Dominant,
    /// (-10, 21, -10), an implicit step of the heat equation
    Heat,
    /// (-1, 2, -1), with a smooth right-hand side
    Poisson,
    /// Dominant, except that 1% of the systems need pivoting
    Repair,
    /// Fully random
    Random,
}

impl Matrices {
    pub fn data(self) -> Data {
        match self {
            Self::Dominant => Data::Dominant,
            Self::Heat => Data::Heat,
            Self::Poisson => Data::Poisson,
            Self::Repair => Data::NeedsPivoting(0.01),
            Self::Random => Data::Random,
        }
    }

    pub fn need_pivoting(self) -> bool {
        matches!(self, Self::Repair | Self::Random)
    }
}

/// Why a shape is timed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Group {
    /// Every n, at a size that fills the device.
    Sweep,
    /// An array of several axes.
    Grid,
    /// A few long systems.
    Long,
    /// Too little work to fill a GPU.
    Small,
    /// Some systems, or all, are pivoted.
    Pivoting,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Benchmark {
    pub group: Group,
    pub case: Case,
    pub matrices: Matrices,
    pub accuracy: Accuracy,
}

#[derive(clap::Args)]
pub struct Options {
    /// Rows in a system: up to 256 sizes, such as 64,100,256
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = size_parser())]
    n: Vec<usize>,
    /// Time arrays of these shapes instead, in C order: up to 256, such as 301x301x301,1080x1920x3
    #[arg(long, value_name = "LIST", value_delimiter = ',', conflicts_with_all = ["n", "layout", "unknowns"])]
    shape: Vec<Shape>,
    /// The axis of each shape that systems run along; negative values count from the end [default: each in turn]
    #[arg(long, value_name = "K", allow_negative_numbers = true, requires = "shape")]
    axis: Option<isize>,
    /// Time this many random grids of 2 to 4 axes instead, up to 256
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u64).range(1..=256))]
    #[arg(conflicts_with_all = ["n", "layout", "shape"])]
    grids: Option<u64>,
    /// Chooses those grids [default: 0]
    #[arg(long, requires = "grids")]
    seed: Option<u32>,
    /// Give all the systems one matrix
    #[arg(long)]
    shared: bool,
    #[command(flatten)]
    width: WidthOptions,
    /// Types to compute in
    #[arg(long = "type", value_name = "LIST", value_delimiter = ',', value_parser = type_parser())]
    types: Vec<ElementType>,
    /// Layouts of the arrays
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(["strided", "interleaved"]).try_map(|name| name.parse::<Situation>()))]
    layout: Vec<Situation>,
    /// Kinds of system [default: dominant, and on a GPU poisson too]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    data: Vec<Matrices>,
    /// Unknowns in all the systems of a shape [default: 2^25 on a GPU, 2^23 on the CPU and for --cases]
    #[arg(long, value_name = "COUNT", value_parser = size_parser())]
    pub unknowns: Option<usize>,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        check_length("--n", &self.n)?;
        check_length("--shape", &self.shape)?;
        ensure!(
            !self.shared || !self.data.contains(&Matrices::Repair),
            "with --shared no system has a matrix of its own to repair"
        );
        let is_tridiagonal = |matrices: &Matrices| [Matrices::Heat, Matrices::Poisson].contains(matrices);
        ensure!(
            self.width.width() == Width::Tridiagonal || !self.data.iter().any(is_tridiagonal),
            "the data heat and poisson have only three diagonals"
        );
        self.given_grids().map(drop)
    }

    /// Each shape along the axis that was named, or along each of its own.
    fn given_grids(&self) -> Result<Vec<Grid>> {
        let along = |&shape: &Shape| {
            let axes = self.axis.map_or(0..=shape.extents().len() as isize - 1, |axis| axis..=axis);
            axes.map(move |axis| Grid::new(shape, axis))
        };
        Ok(chosen(&self.shape, &[]).iter().flat_map(along).collect::<Result<_, _>>()?)
    }

    /// Whether a shape is in every list that was given.
    pub fn admit(&self, case: Case) -> bool {
        fn admits<T: PartialEq>(list: &[T], value: T) -> bool {
            list.is_empty() || list.contains(&value)
        }
        admits(&self.n, case.n) && admits(&self.types, case.element) && admits(&self.layout, case.situation)
    }

    pub fn benchmarks(&self, on_gpu: bool) -> Result<Vec<Benchmark>> {
        let (sizes, unknowns, kinds) = match on_gpu {
            true => (GPU_SIZES, GPU_UNKNOWNS, &[Matrices::Dominant, Matrices::Poisson][..]),
            false => (CPU_SIZES, CPU_UNKNOWNS, &[Matrices::Dominant][..]),
        };
        let width = self.width.width();
        let kinds = chosen(&self.data, if width == Width::Tridiagonal { kinds } else { &kinds[..1] });
        // From here on it counts rows.
        let unknowns = self.unknowns.unwrap_or(unknowns).div_ceil(width.block());
        let sizes = ascending(chosen(&self.n, &sizes[..sizes.partition_point(|&n| n <= unknowns).max(1)]));
        let is_default =
            self.n.is_empty() && self.data.is_empty() && !self.shared && width == Width::Tridiagonal;
        let has_only_grids = !self.shape.is_empty() || self.grids.is_some();
        let seeded = self.grids.unwrap_or(if is_default && self.layout.is_empty() && !has_only_grids {
            GRIDS
        } else {
            0
        });
        let mut grids = self.given_grids()?;
        for index in 0..seeded {
            grids.push(Grid::seeded(u64::from(self.seed.unwrap_or(0)) << 32 | index, unknowns)?);
        }

        let mut benchmarks = Vec::new();
        let verified = |group, case, matrices| Benchmark {
            group,
            case: Case { shares_matrix: self.shared, width, ..case },
            matrices,
            accuracy: Accuracy::Verified,
        };
        for element in chosen(&self.types, &TYPES) {
            for situation in chosen(&self.layout, &LAYOUTS).into_iter().filter(|_| !has_only_grids) {
                for case in sizes.iter().map(|&n| Case::new(situation, element, n, batch(n, unknowns))) {
                    benchmarks.extend(kinds.iter().map(|&matrices| verified(Group::Sweep, case, matrices)));
                }
                if on_gpu && is_default {
                    benchmarks.extend(other_benchmarks(situation, element, unknowns));
                }
            }
            for case in grids.iter().map(|grid| grid.case(element)) {
                benchmarks.extend(kinds.iter().map(|&matrices| verified(Group::Grid, case, matrices)));
                if !has_only_grids {
                    let own = verified(Group::Grid, case, Matrices::Dominant);
                    benchmarks.push(Benchmark { case: Case { shares_matrix: true, ..case }, ..own });
                }
            }
        }
        Ok(benchmarks)
    }
}

/// Small batches, pivoting, and a few long systems.
fn other_benchmarks(situation: Situation, element: ElementType, unknowns: usize) -> Vec<Benchmark> {
    let benchmark = |group, n, batch, matrices| Benchmark {
        group,
        case: Case::new(situation, element, n, batch),
        matrices,
        accuracy: Accuracy::Verified,
    };
    let mut benchmarks = Vec::new();
    for n in [64, 256, 1024] {
        benchmarks.extend([32, 1024].map(|batch| benchmark(Group::Small, n, batch, Matrices::Dominant)));
        let clean = benchmark(Group::Pivoting, n, batch(n, unknowns), Matrices::Dominant);
        benchmarks.push(Benchmark { accuracy: Accuracy::Pivoted, ..clean });
    }
    benchmarks.push(benchmark(Group::Pivoting, 256, batch(256, unknowns), Matrices::Repair));
    if situation == Situation::Strided {
        benchmarks.push(benchmark(Group::Pivoting, unknowns, 1, Matrices::Random));
        let long = [(252000, 4), (unknowns, 1)];
        benchmarks.extend(long.map(|(n, batch)| benchmark(Group::Long, n, batch, Matrices::Dominant)));
    }
    benchmarks
}

/// An odd n gets an odd batch, so that no row or system but the first is aligned in either layout.
fn batch(n: usize, unknowns: usize) -> usize {
    (unknowns / n).max(1) | (n & 1)
}
