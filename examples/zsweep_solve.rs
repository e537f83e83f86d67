#![allow(missing_docs)]
// stdin lines: type layout n batch options shape...
use std::time::Duration;
use tribatch::measure::*;
use tribatch::num_complex::Complex;
use tribatch::*;

fn problem<T: Scalar>(w: &[&str], shape: &str) -> (Problem<T>, Data) {
    let (n, batch): (usize, usize) = (w[2].parse().unwrap(), w[3].parse().unwrap());
    let mut p = match w[1] {
        "s" => Problem::new(Layout::strided(n, batch)),
        "i" => Problem::new(Layout::interleaved(n, batch)),
        _ => Problem::new(Layout::c_order(&[batch / 256, n, 256]).unwrap()).along(1),
    };
    let mut data = Data::Dominant;
    for o in w[4].split(',') {
        match o {
            "shared" => p = p.with_layout(Operand::MATRIX, Layout::c_order(&[n]).unwrap()),
            "scalar" => p = p.with_layout(Operand::MATRIX, Layout::scalar()),
            "f16" => p = p.with_type(Operand::ALL, ElementType::F16),
            "periodic" => p = p.periodic(),
            "inplace" => p = p.in_place(),
            "unchecked" => p = p.with_accuracy(Accuracy::Unchecked),
            "pivoted" => p = p.with_accuracy(Accuracy::Pivoted),
            "poisson" => data = Data::Poisson,
            "random" => data = Data::Random,
            "1pc" => data = Data::NeedsPivoting(0.01),
            _ => {}
        }
    }
    if shape.starts_with("cus") {
        p = p.with_strategy(shape.parse().unwrap());
    } else if shape != "auto" {
        p = p.with_strategy(format!("native/{shape}").parse().unwrap());
    }
    (p, data)
}

fn time<T: Scalar>(
    gpu: &Gpu,
    w: &[&str],
    tools: Option<&mut (Timer, Floor<Gpu>, Workload<Gpu>)>,
) -> Result<()> {
    let Some((timer, floor, work)) = tools else {
        let _ = gpu.plan(&problem::<T>(w, w[5]).0);
        return Ok(());
    };
    let (p, data) = problem::<T>(w, "auto");
    work.load(&p, data, 1)?;
    let least = floor.time(timer, work.traffic())?.median_us;
    for shape in &w[5..] {
        let mut plan = match gpu.plan(&problem::<T>(w, shape).0) {
            Ok(p) => p,
            Err(Error::Unsupported { .. }) => continue,
            Err(e) => return Err(e),
        };
        let r = work.time_plan(timer, &mut plan)?;
        println!(
            "{} {shape} {} {:.1} {least:.1} {:.2} {}",
            w[..5].join(" "),
            plan.strategy(),
            r.timing.median_us,
            r.worst_ratio,
            plan.status().map_or(0, |s| s.repaired())
        );
    }
    Ok(())
}

fn any(gpu: &Gpu, w: &[&str], tools: Option<&mut (Timer, Floor<Gpu>, Workload<Gpu>)>) -> Result<()> {
    match w[0] {
        "f32" => time::<f32>(gpu, w, tools),
        "f64" => time::<f64>(gpu, w, tools),
        "c32" => time::<Complex<f32>>(gpu, w, tools),
        _ => time::<Complex<f64>>(gpu, w, tools),
    }
}

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    let start = std::time::Instant::now();
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    let lines: Vec<Vec<&str>> = text.lines().map(|l| l.split_whitespace().collect()).collect();
    let mut tools = (Timer::new(&gpu)?, Floor::new(&gpu)?, Workload::new(&gpu)?);
    tools.0.budget = Budget { warm_up_runs: 1, least_runs: 3, most_runs: 5, time: Duration::from_millis(5) };
    for lines in lines.chunks(24) {
        let mut singles: Vec<Vec<&str>> =
            lines.iter().flat_map(|w| w[5..].iter().map(|s| [&w[..5], &[*s]].concat())).collect();
        let mut k = 1u32;
        singles.sort_by_cached_key(|_| {
            k = k.wrapping_mul(2654435761).wrapping_add(7);
            k
        });
        let next = std::sync::atomic::AtomicUsize::new(0);
        std::thread::scope(|s| {
            for _ in 0..32 {
                s.spawn(|| {
                    while let Some(w) = singles.get(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)) {
                        any(&gpu, w, None).unwrap()
                    }
                });
            }
        });
        eprintln!("compiled at {:?}", start.elapsed());
        for w in lines {
            any(&gpu, w, Some(&mut tools))?;
        }
    }
    eprintln!("done in {:?}", start.elapsed());
    Ok(())
}
