//! The default solve beside the memory floor and bare cuSPARSE, with every answer checked.
//!
//! `cargo bench --bench solve` runs it on the GPU, or on the CPU where there is none.

use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, Throughput};
use tribatch::measure::{Budget, Checked, Data, Floor, HasFloor, Timer, Timing, Workload};
use tribatch::{Cpu, Layout, Problem, Result, Scalar};

#[derive(Clone, Copy)]
struct Shape {
    n: usize,
    batch: usize,
    interleaved: bool,
}

impl Shape {
    fn all(unknowns: usize) -> impl Iterator<Item = Self> {
        let strided = [8, 64, 100, 256, 1024].map(|n| (n, false));
        let interleaved = [32, 64, 100, 256].map(|n| (n, true));
        // Batches are whole vectors, as in a grid.
        let shape = move |(n, interleaved)| Self { n, batch: unknowns / n / 4 * 4, interleaved };
        strided.into_iter().chain(interleaved).map(shape)
    }

    fn problem<T: Scalar>(self) -> Problem<T> {
        Problem::new(if self.interleaved { Layout::interleaved } else { Layout::strided }(self.n, self.batch))
    }

    fn name<T: Scalar>(self) -> String {
        format!("{}/{}/{}", T::TYPE, if self.interleaved { "interleaved" } else { "strided" }, self.n)
    }
}

/// Medians in microseconds, or `None` for what was left out.
struct Row {
    name: String,
    floor: Option<f64>,
    native: Option<f64>,
    cusparse: Option<f64>,
}

struct Bench<D: HasFloor> {
    device: D,
    timer: Timer,
    floor: Floor<D>,
    workload: Workload<D>,
}

/// Times another library on a shape, if there is one.
type Rival<D> = fn(&mut Bench<D>, &mut BenchmarkGroup<'_, WallTime>, Shape) -> Option<f64>;

impl<D: HasFloor> Bench<D> {
    fn new(device: D) -> Result<Self> {
        let (timer, floor, workload) = (Timer::new(&device)?, Floor::new(&device)?, Workload::new(&device)?);
        Ok(Self { device, timer, floor, workload })
    }

    /// Gives criterion the device's times, and returns their median. `prepare` runs only if criterion does.
    fn sample<S>(
        &mut self,
        group: &mut BenchmarkGroup<'_, WallTime>,
        name: &str,
        prepare: impl Fn(&mut Self) -> Result<S>,
        time: impl Fn(&mut Self, &mut S) -> Result<Timing>,
    ) -> Option<f64> {
        let (mut state, mut medians) = (None, Vec::new());
        group.bench_function(name, |bencher| {
            let state = state.get_or_insert_with(|| {
                let mut state = prepare(self).expect("it can be prepared");
                // Criterion would take first-call costs for the time of a run, and plan too few.
                self.timer.budget = Budget::exactly(1);
                time(self, &mut state).expect("it runs");
                state
            });
            bencher.iter_custom(|runs| {
                self.timer.budget = Budget::exactly(runs as usize);
                let median_us = time(self, state).expect("it runs").median_us;
                medians.push(median_us);
                Duration::from_secs_f64(median_us * 1e-6 * runs as f64)
            });
        });
        medians.sort_by(f64::total_cmp);
        medians.get(medians.len() / 2).copied()
    }

    fn shape<T: Scalar>(
        &mut self,
        criterion: &mut Criterion,
        prefix: &str,
        shape: Shape,
        rival: Rival<D>,
    ) -> Row {
        let (name, problem) = (shape.name::<T>(), shape.problem::<T>());
        let mut group = criterion.benchmark_group(format!("{prefix}/{name}"));
        group.sampling_mode(SamplingMode::Flat);
        group.throughput(Throughput::Bytes((5 * shape.n * shape.batch * size_of::<T>()) as u64));
        self.workload.load(&problem, Data::Dominant, 1).expect("the data fits in memory");
        let traffic = self.workload.traffic();
        let floor = self.sample(
            &mut group,
            "floor",
            |_| Ok(()),
            |bench, ()| bench.floor.time(&mut bench.timer, traffic),
        );
        let native = self.sample(
            &mut group,
            "native",
            |bench| bench.device.plan(&problem),
            |bench, plan| bench.workload.time_plan(&mut bench.timer, plan).map(right),
        );
        Row { name, floor, native, cusparse: rival(self, &mut group, shape) }
    }

    fn run(mut self, criterion: &mut Criterion, prefix: &str, unknowns: usize, rivals: [Rival<D>; 2]) {
        let mut rows: Vec<_> = Shape::all(unknowns)
            .map(|shape| self.shape::<f32>(criterion, prefix, shape, rivals[0]))
            .collect();
        rows.extend(Shape::all(unknowns).map(|shape| self.shape::<f64>(criterion, prefix, shape, rivals[1])));
        println!("\n{}: about 2^{} unknowns, medians in microseconds", self.device, unknowns.ilog2());
        print_table(&rows);
    }
}

fn right(checked: Checked) -> Timing {
    assert!(checked.is_right(), "the answer is wrong: LAPACK's ratio is {}", checked.worst_ratio);
    checked.timing
}

fn print_table(rows: &[Row]) {
    let print = |name: &str, cells: [String; 6]| {
        println!("{name:<22}{}", cells.map(|cell| format!("{cell:>11}")).concat());
    };
    let cell = |value: Option<f64>, digits: usize| value.map_or("-".to_owned(), |v| format!("{v:.digits$}"));
    let ratio = |a: Option<f64>, b: Option<f64>| cell(a.zip(b).map(|(a, b)| a / b), 2);
    print(
        "type/layout/n",
        ["floor", "native", "of floor", "cuSPARSE", "of floor", "speed-up"].map(String::from),
    );
    for &Row { ref name, floor, native, cusparse } in rows {
        if floor.or(native).or(cusparse).is_some() {
            let [ours, theirs, gain] =
                [ratio(floor, native), ratio(floor, cusparse), ratio(cusparse, native)];
            print(name, [cell(floor, 1), cell(native, 1), ours, cell(cusparse, 1), theirs, gain]);
        }
    }
}

/// The bare routine for the shape's layout, without pivoting, which is cuSPARSE's fastest on these shapes.
#[cfg(feature = "cuda")]
fn cusparse<T: Scalar>(
    bench: &mut Bench<tribatch::Gpu>,
    group: &mut BenchmarkGroup<'_, WallTime>,
    shape: Shape,
) -> Option<f64> {
    use tribatch::cuda::cusparse::{Algorithm, InterleavedBatch, StridedBatch};

    let Shape { n, batch, interleaved } = shape;
    bench
        .workload
        .load(&shape.problem::<T>().in_place(), Data::Dominant, 1)
        .expect("the data fits in memory");
    if interleaved {
        bench.sample(
            group,
            "gtsvInterleavedBatch",
            |bench| InterleavedBatch::<T>::new(&bench.device, Algorithm::Thomas, n, batch),
            |Bench { workload, timer, .. }, call| {
                let checked = workload
                    .time_route(timer, |mut a| call.solve(&mut a.lower, &mut a.diag, &mut a.upper, &mut a.x));
                checked.map(right)
            },
        )
    } else {
        bench.sample(
            group,
            "gtsv2StridedBatch",
            |bench| StridedBatch::<T>::new(&bench.device, n, batch, n),
            |Bench { workload, timer, .. }, call| {
                workload
                    .time_route(timer, |mut a| call.solve(&a.lower, &a.diag, &a.upper, &mut a.x))
                    .map(right)
            },
        )
    }
}

#[cfg(feature = "cuda")]
fn run_on_the_gpu(criterion: &mut Criterion) -> Result<(), String> {
    let bench = tribatch::Gpu::new(0).and_then(Bench::new).map_err(|error| error.to_string())?;
    let rivals: [Rival<_>; 2] = match tribatch::cuda::Library::Cusparse.find() {
        Ok(_) => [cusparse::<f32>, cusparse::<f64>],
        Err(error) => {
            println!("Left out the cuSPARSE routes: {error}");
            [|_, _, _| None; 2]
        }
    };
    bench.run(criterion, "gpu", 1 << 25, rivals);
    Ok(())
}

#[cfg(not(feature = "cuda"))]
fn run_on_the_gpu(_: &mut Criterion) -> Result<(), String> {
    Err("the `cuda` feature is off".to_owned())
}

fn main() -> Result<()> {
    // A device's times vary so little that a few short samples settle them.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(10))
        .measurement_time(Duration::from_millis(70))
        .nresamples(2000)
        .configure_from_args();
    if let Err(reason) = run_on_the_gpu(&mut criterion) {
        Bench::new(Cpu::new())?.run(&mut criterion, "cpu", 1 << 22, [|_, _, _| None; 2]);
        println!("\nLeft out the GPU groups and cuSPARSE: {reason}");
    }
    criterion.final_summary();
    Ok(())
}
