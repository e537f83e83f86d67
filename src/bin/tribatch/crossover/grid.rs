//! Which cases to sweep.

use anyhow::{Result, ensure};
use tribatch::ElementType;
use tribatch::measure::routes::{Case, Situation, Width};

use crate::sweep::{TYPES, ascending, check_length, chosen, size_parser, type_parser};

struct Grid {
    n: &'static [usize],
    batch: &'static [usize],
    most_unknowns: usize,
}

/// `gtsv2StridedBatch` pads n to a power of two and changes method after 1024. The cap admits 1025 x 65536.
const FULL: Grid = Grid {
    n: &[8, 16, 32, 64, 100, 128, 256, 300, 512, 1024, 1025, 4096],
    batch: &[64, 1024, 4096, 16384, 65536, 262144, 1048576],
    most_unknowns: 1025 << 16,
};
const QUICK: Grid =
    Grid { n: &[8, 64, 100, 256, 1024], batch: &[256, 16384, 65536, 262144], most_unknowns: 1 << 24 };
/// By this size the copies take nearly all the time, and larger ones only take longer.
const MOST_HOST_UNKNOWNS: usize = 1025 << 12;

#[derive(clap::Args)]
pub struct Options {
    /// A coarser sweep, which stops after a minute of measuring
    #[arg(long)]
    pub quick: bool,
    /// Rows in a system: up to 256 sizes, such as 64,100,256
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = size_parser())]
    n: Vec<usize>,
    /// Numbers of systems: up to 256 of them
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = size_parser())]
    batch: Vec<usize>,
    /// Types to compute in
    #[arg(long = "type", value_name = "LIST", value_delimiter = ',', value_parser = type_parser())]
    types: Vec<ElementType>,
    /// Where the data is: strided, interleaved, i16, f16 or host
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    situation: Vec<Situation>,
    /// Time gpsvInterleavedBatch and native on five diagonals instead, with the data on the device
    #[arg(long)]
    pentadiagonal: bool,
}

impl Options {
    pub fn cases(&self) -> Result<Vec<Case>> {
        check_length("--n", &self.n)?;
        check_length("--batch", &self.batch)?;
        let grid = if self.quick { QUICK } else { FULL };
        let (sizes, batches) =
            (ascending(chosen(&self.n, grid.n)), ascending(chosen(&self.batch, grid.batch)));
        let is_spelled_out = !self.n.is_empty() && !self.batch.is_empty();
        let mut cases = Vec::new();
        let width = if self.pentadiagonal { Width::Pentadiagonal } else { Width::Tridiagonal };
        let applies = |situation: &Situation| !self.pentadiagonal || *situation != Situation::Host;
        ensure!(self.situation.iter().all(applies), "--pentadiagonal times only data that is on the device");
        for situation in chosen(&self.situation, Situation::ALL).into_iter().filter(applies) {
            // Data with eleven bits is seldom worth solving in f64.
            let types = if situation == Situation::F16 { &TYPES[..1] } else { &TYPES };
            let most = if situation == Situation::Host { MOST_HOST_UNKNOWNS } else { grid.most_unknowns };
            for element in chosen(&self.types, types) {
                let shapes = sizes.iter().flat_map(|&n| batches.iter().map(move |&batch| (n, batch)));
                let all = shapes.map(|(n, batch)| Case { width, ..Case::new(situation, element, n, batch) });
                cases.extend(all.filter(|case| is_spelled_out || case.unknowns() <= most));
            }
        }
        ensure!(
            !cases.is_empty(),
            "every such shape is larger than the sweep goes: give both --n and --batch"
        );
        Ok(cases)
    }
}
