//! `tribatch bench`

mod cases;
mod measure;
mod plot;
mod row;
mod shapes;
mod targets;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tribatch::cuda::Library;
use tribatch::measure::routes::{GpuRoutes, PlannedRoutes, Routes, Scenario};

use crate::Exit;
use crate::console::{counted, one_of, say};
use crate::device::{AnyDevice, DeviceOption};
use crate::output::Output;
use crate::sweep::results::{self, Outcome};
use crate::sweep::{Journal, distinct, listed};
use cases::Hardware;
use measure::Bench;
use row::Row;

/// Time the solver at every size, beside the memory floor and bare cuSPARSE
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    shapes: shapes::Options,
    #[arg(long, value_name = "LIST", value_delimiter = ',', num_args = 0..=1, conflicts_with_all = ["data", "plot"])]
    #[arg(help = one_of("Time awkward data against dominant data instead, in all cases or some of", Scenario::AWKWARD))]
    cases: Option<Vec<Scenario>>,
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
    #[arg(conflicts_with_all = ["n", "types", "layout", "data", "unknowns", "cases", "device", "csv"])]
    from: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        self.shapes.check()?;
        let source = self.from.as_deref();
        let [csv, plot] = [&self.csv, &self.plot]
            .map(|path| path.as_ref().map(|path| Output::new(path, source.as_slice())));
        let (csv, plot) = (csv.transpose()?, plot.transpose()?);
        let is_one_file = csv.as_ref().zip(plot.as_ref()).is_some_and(|(csv, plot)| csv.is_same_file(plot));
        ensure!(!is_one_file, "--csv and --plot name the same file");
        if let Some(names) = &self.cases {
            return Ok(cases::report(&self.measure_cases(names, Journal::new(csv))?));
        }
        let rows = match source {
            Some(path) if results::has_column(path, "case") => {
                ensure!(plot.is_none(), "{}: the results of --cases have no plot", path.display());
                return Ok(cases::report(&results::read(path)?));
            }
            Some(path) => results::read(path)?,
            None => self.measure(Journal::new(csv))?,
        };

        let device = listed(distinct(rows.iter().map(|row| &row.device)));
        say(format_args!("{device}\n{}\n\n{}", row::table(&rows), targets::table(&rows)));
        for row in rows.iter().filter(|row| row.outcome != Outcome::Right) {
            say(format_args!("No time for {}, {}: {}.", row.case(), row.data, row.note));
        }
        if let Some(output) = plot {
            plot::write(output, &device, &rows)?.commit()?;
        }
        Ok(if rows.iter().any(|row| row.outcome.is_fault()) { Exit::Incomplete } else { Exit::Success })
    }

    fn measure(&self, mut journal: Journal<Row>) -> Result<Vec<Row>> {
        let (mut routes, device, on_gpu): (Box<dyn Routes>, _, _) = match self.device.open_gpu_if_any()? {
            AnyDevice::Gpu(gpu) => (Box::new(GpuRoutes::new(&gpu)?), gpu.name().to_owned(), true),
            AnyDevice::Cpu(cpu) => (Box::new(PlannedRoutes::new(&cpu)?), cpu_name(), false),
        };
        let has_cusparse =
            on_gpu && Library::Cusparse.find().inspect_err(|error| log::warn!("{error}")).is_ok();
        Bench { routes: &mut *routes, device: &device, on_gpu, has_cusparse }
            .sweep(&self.shapes.jobs(on_gpu), &mut journal)?;
        journal.finish()
    }

    fn measure_cases(&self, names: &[Scenario], mut journal: Journal<cases::Row>) -> Result<Vec<cases::Row>> {
        let (jobs, device) = (cases::jobs(names, &self.shapes)?, self.device.open_gpu_if_any()?);
        match &device {
            AnyDevice::Gpu(device) => cases::Bench { device, name: device.name(), hardware: Hardware::Gpu }
                .sweep(&jobs, &mut journal),
            AnyDevice::Cpu(device) => {
                let hardware = Hardware::Cpu { threads: rayon::current_num_threads() };
                cases::Bench { device, name: &cpu_name(), hardware }.sweep(&jobs, &mut journal)
            }
        }?;
        journal.finish()
    }
}

fn cpu_name() -> String {
    format!("{} with {}", row::CPU, counted(rayon::current_num_threads(), "thread"))
}
