//! `tribatch crossover`

mod curves;
mod grid;
mod map;
mod measure;
mod ranking;
mod row;
mod sentences;
mod table;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use itertools::Itertools;
use tribatch::cuda::Library;
use tribatch::measure::routes::{GpuRoutes, Situation, Width};

use crate::console::{listed, say};
use crate::device::DeviceOption;
use crate::exit::Exit;
use crate::output::Output;
use crate::sweep::results;
use crate::sweep::{Journal, size_parser};
use ranking::Series;
use row::Row;

const QUICK_SECONDS: usize = 60;

/// Find where gtsvInterleavedBatch beats gtsv2StridedBatch end to end, and what beats both
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    grid: grid::Options,
    /// Stop measuring after this long, and report what is finished
    #[arg(long, value_name = "SECONDS", value_parser = size_parser())]
    time_limit: Option<usize>,
    #[command(flatten)]
    device: DeviceOption,
    /// Report on earlier results instead of measuring; needs no GPU
    #[arg(long, value_name = "RESULTS.csv")]
    #[arg(conflicts_with_all = ["quick", "n", "batch", "types", "situation", "pentadiagonal", "time_limit", "device"])]
    from: Option<PathBuf>,
    /// The folder for the results, the report and the plots
    #[arg(long, value_name = "DIR", default_value = "crossover")]
    out: PathBuf,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let rows = match &self.from {
            Some(path) => results::read(path)?,
            None => self.measure()?,
        };
        self.report(&rows)?;
        Ok(Exit::incomplete_if(rows.iter().any(|row| row.outcome.is_fault())))
    }

    fn measure(&self) -> Result<Vec<Row>> {
        let cases = self.grid.cases()?;
        let gpu = self.device.open_gpu("crossover")?;
        Library::Cusparse.find()?;
        let mut routes = GpuRoutes::new(&gpu)?;
        self.make_folder()?;
        let mut journal = Journal::new(Some(self.output("crossover.csv")?));
        let seconds = self.time_limit.or(self.grid.quick.then_some(QUICK_SECONDS));
        let limit = seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds as u64));
        measure::sweep(&mut routes, gpu.name(), &cases, limit, &mut journal)?;
        journal.finish()
    }

    fn make_folder(&self) -> Result<()> {
        fs::create_dir_all(&self.out)
            .with_context(|| format!("cannot make the folder {}", self.out.display()))
    }

    fn output(&self, name: &str) -> Result<Output> {
        Output::new(&self.out.join(name), self.from.as_deref().as_slice())
    }

    fn report(&self, rows: &[Row]) -> Result<()> {
        self.make_folder()?;
        let device = listed(rows.iter().map(|row| &row.device).unique());
        let all = Series::all(rows);

        let mut sections = vec![format!("{device}\n{}", table::KEY)];
        sections.extend(all.iter().map(table::of));
        sections.extend(all.iter().map(sentences::about));
        sections.extend(sentences::about_gaps(rows));
        let text = sections.join("\n\n");
        say(&text);

        let mut staged = vec![self.output("report.txt")?.stage(|sink| Ok(writeln!(sink, "{text}")?))?];
        // The plots compare the routines for three diagonals.
        let (mut outdated, all) =
            (Vec::new(), &all[..all.partition_point(|series| series.width == Width::Tridiagonal)]);
        for &situation in Situation::ALL {
            let names = ["map", "curves"].map(|kind| format!("{kind}-{situation}.svg"));
            let [map, curves] = [self.output(&names[0])?, self.output(&names[1])?];
            match all.chunk_by(|a, b| a.situation == b.situation).find(|all| all[0].situation == situation) {
                Some(series) => staged
                    .extend([map::write(map, &device, series)?, curves::write(curves, &device, series)?]),
                None => outdated.extend(names.map(|name| self.out.join(name))),
            }
        }
        staged.into_iter().try_for_each(|file| file.commit())?;
        // Another run's plots would pass for part of this report.
        for plot in outdated.iter().filter(|plot| plot.exists()) {
            fs::remove_file(plot).with_context(|| format!("cannot remove {}", plot.display()))?;
        }
        say(format_args!("\nThe results are in {}", self.out.display()));
        Ok(())
    }
}
