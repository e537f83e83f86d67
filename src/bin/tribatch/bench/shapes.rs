//! What to time.

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use tribatch::measure::Data;
use tribatch::measure::routes::{Case, Situation};
use tribatch::{Accuracy, ElementType};

use crate::sweep::{TYPES, ascending, check_length, chosen, size_parser, type_parser};

const LAYOUTS: [Situation; 2] = [Situation::Strided, Situation::Interleaved];

/// Powers of two, their neighbours, and sizes between them: closest where kernels change.
const GPU_SIZES: &[usize] = &[
    2, 3, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 50, 63, 64, 65, 100, 127, 128, 129, 200, 255, 256,
    257, 300, 511, 512, 513, 750, 1023, 1024, 1025, 1500, 2047, 2048, 2049, 3000, 4095, 4096, 4097, 6000,
    8192, 8193, 12000, 16383, 16384, 16385, 40000, 65536, 65537, 252000, 1048575, 1048576, 5000000, 33554432,
];
const CPU_SIZES: &[usize] = &[2, 8, 31, 32, 64, 100, 256, 257, 1000, 1024, 4096, 65536, 1048576];
const GPU_UNKNOWNS: usize = 1 << 25;
const CPU_UNKNOWNS: usize = 1 << 23;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Matrices {
    /// Random and diagonally dominant
    Dominant,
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
    /// Rows in all the systems of a shape [default: 2^25 on a GPU, 2^23 on the CPU and for --cases]
    #[arg(long, value_name = "COUNT", value_parser = size_parser())]
    pub unknowns: Option<usize>,
}

impl Options {
    pub fn check(&self) -> Result<()> {
        check_length("--n", &self.n)
    }

    /// Whether a shape is in every list that was given.
    pub fn admit(&self, case: Case) -> bool {
        fn admits<T: PartialEq>(list: &[T], value: T) -> bool {
            list.is_empty() || list.contains(&value)
        }
        admits(&self.n, case.n) && admits(&self.types, case.element) && admits(&self.layout, case.situation)
    }

    pub fn benchmarks(&self, on_gpu: bool) -> Vec<Benchmark> {
        let (sizes, unknowns, kinds) = match on_gpu {
            true => (GPU_SIZES, GPU_UNKNOWNS, &[Matrices::Dominant, Matrices::Poisson][..]),
            false => (CPU_SIZES, CPU_UNKNOWNS, &[Matrices::Dominant][..]),
        };
        let unknowns = self.unknowns.unwrap_or(unknowns);
        let sizes = ascending(chosen(&self.n, &sizes[..sizes.partition_point(|&n| n <= unknowns).max(1)]));
        let mut benchmarks = Vec::new();
        for element in chosen(&self.types, &TYPES) {
            for situation in chosen(&self.layout, &LAYOUTS) {
                let benchmark = |group, n, batch, matrices| {
                    let case = Case { situation, element, n, batch };
                    Benchmark { group, case, matrices, accuracy: Accuracy::Verified }
                };
                for &n in &sizes {
                    let kinds = chosen(&self.data, kinds).into_iter();
                    benchmarks.extend(
                        kinds.map(|matrices| benchmark(Group::Sweep, n, batch(n, unknowns), matrices)),
                    );
                }
                if !on_gpu || !self.n.is_empty() || !self.data.is_empty() {
                    continue;
                }
                for n in [64, 256, 1024] {
                    benchmarks.extend(
                        [32, 1024].map(|batch| benchmark(Group::Small, n, batch, Matrices::Dominant)),
                    );
                    let clean = benchmark(Group::Pivoting, n, batch(n, unknowns), Matrices::Dominant);
                    benchmarks.push(Benchmark { accuracy: Accuracy::Pivoted, ..clean });
                }
                benchmarks.push(benchmark(Group::Pivoting, 256, batch(256, unknowns), Matrices::Repair));
                if situation == Situation::Strided {
                    benchmarks.push(benchmark(Group::Pivoting, unknowns, 1, Matrices::Random));
                    benchmarks.extend(
                        [(252000, 4), (unknowns, 1)]
                            .map(|(n, batch)| benchmark(Group::Long, n, batch, Matrices::Dominant)),
                    );
                }
            }
        }
        benchmarks
    }
}

/// An odd n gets an odd batch, so that no row or system but the first is aligned in either layout.
fn batch(n: usize, unknowns: usize) -> usize {
    (unknowns / n).max(1) | (n & 1)
}
