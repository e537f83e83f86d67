//! `tribatch bench`

mod cases;
mod measure;
mod plot;
mod row;
mod shapes;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;
use tribatch::cuda::Library;
use tribatch::measure::routes::{GpuRoutes, PlannedRoutes, Routes, Scenario};

use crate::console::{counted, listed, one_of, say};
use crate::device::{AnyDevice, DeviceOption};
use crate::exit::Exit;
use crate::output::Output;
use crate::sweep::Journal;
use crate::sweep::results::{self, Outcome};
use measure::Sweep;
use row::Row;

/// Time the solver at every size, beside the memory floor and bare cuSPARSE
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    shapes: shapes::Options,
    #[arg(long, value_name = "LIST", value_delimiter = ',', num_args = 0..=1, conflicts_with_all = ["data", "plot", "shape", "grids", "shared", "pentadiagonal", "block"])]
    #[arg(help = one_of("Time awkward data against dominant data instead, in all cases or some of", Scenario::AWKWARD))]
    cases: Option<Vec<Scenario>>,
    #[command(flatten)]
    device: DeviceOption,
    /// Write a row for each shape as it is finished
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Draw the share of the floor against n
    #[arg(long, value_name = "FILE.svg", conflicts_with_all = ["shape", "grids"])]
    plot: Option<PathBuf>,
    /// Report on earlier results instead of measuring; needs no GPU
    #[arg(long, value_name = "RESULTS.csv")]
    #[arg(conflicts_with_all = ["n", "types", "layout", "data", "unknowns", "shape", "grids", "shared", "pentadiagonal", "block", "cases", "device", "csv"])]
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

        let device = listed(rows.iter().map(|row| &row.device).unique());
        say(format_args!("{device}\n{}", row::table(&rows)));
        for row in rows.iter().filter(|row| row.outcome != Outcome::Right) {
            say(format_args!("No time for {}, {}: {}.", row.case(), row.data, row.note));
        }
        if let Some(output) = plot {
            plot::write(output, &device, &rows)?.commit()?;
        }
        Ok(Exit::incomplete_if(rows.iter().any(|row| row.outcome.is_fault())))
    }

    fn measure(&self, mut journal: Journal<Row>) -> Result<Vec<Row>> {
        let (mut routes, device, on_gpu): (Box<dyn Routes>, _, _) = match self.device.open_gpu_if_any()? {
            AnyDevice::Gpu(gpu) => (Box::new(GpuRoutes::new(&gpu)?), gpu.name().to_owned(), true),
            AnyDevice::Cpu(cpu) => (Box::new(PlannedRoutes::new(&cpu)?), cpu_name(), false),
        };
        let has_cusparse =
            on_gpu && Library::Cusparse.find().inspect_err(|error| log::warn!("{error}")).is_ok();
        Sweep { routes: &mut *routes, device: &device, on_gpu, has_cusparse }
            .run(&self.shapes.benchmarks(on_gpu)?, &mut journal)?;
        journal.finish()
    }

    fn measure_cases(&self, names: &[Scenario], mut journal: Journal<cases::Row>) -> Result<Vec<cases::Row>> {
        let (benchmarks, device) = (cases::benchmarks(names, &self.shapes)?, self.device.open_gpu_if_any()?);
        match &device {
            AnyDevice::Gpu(gpu) => {
                cases::compile(gpu, &benchmarks);
                cases::sweep(gpu, gpu.name(), &benchmarks, &mut journal)
            }
            AnyDevice::Cpu(cpu) => cases::sweep(cpu, &cpu_name(), &benchmarks, &mut journal),
        }?;
        journal.finish()
    }
}

fn cpu_name() -> String {
    format!("CPU with {}", counted(rayon::current_num_threads(), "thread"))
}
