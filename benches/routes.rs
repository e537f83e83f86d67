//! The routes of `tribatch crossover` as criterion groups, with every answer checked.
//!
//! `cargo bench --bench routes` runs the GPU's groups and the CPU's, or says what it left out. A filter such as
//! `gpu/strided/f32` picks some.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput};
use tribatch::cuda::Library;
use tribatch::measure::routes::{Cache, Case, GpuRoutes, PlannedRoutes, Route, Routes, Situation};
use tribatch::measure::{Budget, Data};
use tribatch::{Cpu, ElementType, Gpu, Result};

/// One on each side of the crossover, and one that `gtsv2StridedBatch` has to pad.
const SIZES: [usize; 3] = [32, 300, 1024];
const GPU_UNKNOWNS: usize = 1 << 24;
const HOST_UNKNOWNS: usize = 1 << 21;

fn cases(situation: Situation, unknowns: usize) -> impl Iterator<Item = Case> {
    let of_type = move |element| SIZES.map(|n| Case::new(situation, element, n, unknowns / n));
    [ElementType::F32, ElementType::F64].into_iter().flat_map(of_type)
}

/// The median of this many runs of a route, or with `None` of the floor.
fn median_us(routes: &mut dyn Routes, route: Option<Route>, runs: usize) -> Result<f64> {
    let budget = Budget::exactly(runs);
    let Some(route) = route else { return Ok(routes.time_floor(Cache::Warm, budget)?.median_us) };
    let checked = routes.time(route, Cache::Warm, budget)?.checked;
    assert!(checked.is_right(), "{route} is wrong: LAPACK's ratio is {}", checked.worst_ratio);
    Ok(checked.timing.median_us)
}

fn run_group(
    criterion: &mut Criterion,
    device: &str,
    routes: &mut dyn Routes,
    case: Case,
    entrants: &[Route],
) {
    let Case { situation, element, n, batch, .. } = case;
    let mut group = criterion.benchmark_group(format!("{device}/{situation}/{element}/{n}x{batch}"));
    group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Bytes(case.bytes() as u64));
    for route in [None].into_iter().chain(entrants.iter().copied().map(Some)) {
        let mut is_ready = false;
        // Criterion calls this only for what its filter admits, and then many times.
        group.bench_function(route.map_or("floor".to_owned(), |route| route.to_string()), |bencher| {
            if !std::mem::replace(&mut is_ready, true) {
                routes.load(case, Data::Dominant).expect("the data fits in memory");
                median_us(routes, route, 1).expect("it can be planned");
            }
            bencher.iter_custom(|runs| {
                Duration::from_secs_f64(
                    median_us(routes, route, runs as usize).expect("it runs") * runs as f64 / 1e6,
                )
            });
        });
    }
    group.finish();
}

fn run_on_the_gpu(criterion: &mut Criterion) -> Result<()> {
    let mut routes = GpuRoutes::new(&Gpu::new(0)?)?;
    Library::Cusparse.find()?;
    for &situation in Situation::ALL {
        for case in cases(situation, if situation == Situation::Host { HOST_UNKNOWNS } else { GPU_UNKNOWNS })
        {
            run_group(criterion, "gpu", &mut routes, case, &Route::all_for(situation, case.width));
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let brief = Criterion::default().sample_size(10).nresamples(2000).warm_up_time(Duration::from_millis(5));
    let mut criterion = brief.measurement_time(Duration::from_millis(100)).configure_from_args();
    let left_out = run_on_the_gpu(&mut criterion).err();
    let mut routes = PlannedRoutes::new(&Cpu::new())?;
    // All of the CPU's data is host data.
    for &situation in Situation::ALL.iter().filter(|&&situation| situation != Situation::Host) {
        for case in cases(situation, HOST_UNKNOWNS) {
            run_group(&mut criterion, "cpu", &mut routes, case, &[Route::NATIVE]);
        }
    }
    criterion.final_summary();
    if let Some(reason) = left_out {
        println!("\nLeft out the GPU groups, and with them cuSPARSE's routes: {reason}");
    }
    Ok(())
}
