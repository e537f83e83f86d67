//! `tribatch bench`

mod measure;
mod plot;
mod row;
mod shapes;
mod targets;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tribatch::cuda::Library;
use tribatch::measure::routes::{GpuRoutes, PlannedRoutes, Routes};

use crate::Exit;
use crate::console::{counted, say};
use crate::device::{AnyDevice, DeviceOption};
use crate::output::Output;
use crate::sweep::results::{self, Journal, Outcome};
use crate::sweep::{distinct, listed};
use measure::Bench;
use row::Row;

/// Time the solver at every size, beside the memory floor and bare cuSPARSE
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    shapes: shapes::Options,
    #[command(flatten)]
    device: DeviceOption,
    /// Write a row for each shape as it is finished
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the share of the floor against n
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Report on earlier results instead of measuring; needs no GPU
    #[arg(long, value_name = "RESULTS.csv")]
    #[arg(conflicts_with_all = ["n", "types", "layout", "data", "unknowns", "device", "csv"])]
    from: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let source = self.from.as_deref();
        let [csv, plot] = [&self.csv, &self.plot]
            .map(|path| path.as_ref().map(|path| Output::new(path, source.as_slice())));
        let (csv, plot) = (csv.transpose()?, plot.transpose()?);
        let is_one_file = csv.zip(plot.as_ref()).is_some_and(|(csv, plot)| csv.is_same_file(plot));
        ensure!(!is_one_file, "--csv and --plot name the same file");
        let rows = match source {
            Some(path) => results::read(path)?,
            None => self.measure()?,
        };

        let device = listed(distinct(rows.iter().map(|row| &row.device)));
        say(format_args!("{device}\n{}\n\n{}", row::table(&rows), targets::table(&rows)));
        for row in rows.iter().filter(|row| row.outcome != Outcome::Right) {
            say(format_args!("No time for {}, {}: {}.", row.case(), row.data, row.note));
        }
        if let Some(output) = plot {
            plot::write(output, &device, &rows)?;
        }
        Ok(if rows.iter().any(|row| row.outcome.is_fault()) { Exit::Unsolved } else { Exit::Success })
    }

    fn measure(&self) -> Result<Vec<Row>> {
        let (mut routes, device, on_gpu): (Box<dyn Routes>, _, _) = match self.device.open_gpu_if_any()? {
            AnyDevice::Gpu(gpu) => (Box::new(GpuRoutes::new(&gpu)?), gpu.name().to_owned(), true),
            AnyDevice::Cpu(cpu) => {
                let name = format!("{} with {}", row::CPU, counted(rayon::current_num_threads(), "thread"));
                (Box::new(PlannedRoutes::new(&cpu)?), name, false)
            }
        };
        let has_cusparse =
            on_gpu && Library::Cusparse.find().inspect_err(|error| log::warn!("{error}")).is_ok();
        let mut journal = Journal::new(self.csv.as_deref())?;
        Bench { routes: &mut *routes, device: &device, on_gpu, has_cusparse }
            .sweep(&self.shapes.jobs(on_gpu), &mut journal)?;
        Ok(journal.rows)
    }
}
