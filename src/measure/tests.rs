use std::time::Duration;

use num_complex::Complex;

use super::*;
use crate::{Cpu, Device, Element, ElementType, Error, Layout, Operand, Problem};

fn read<D: Measurable, E: Element>(device: &D, slab: &instruments::Slab<D>, len: usize) -> Vec<E> {
    bytemuck::pod_collect_to_vec::<_, E>(&device.download(&slab.array).unwrap())[..len].to_vec()
}

fn inputs<D: Measurable, E: Element>(device: &D, workload: &Workload<D>, len: usize) -> [Vec<E>; 4] {
    [Operand::Lower, Operand::Diag, Operand::Upper, Operand::Rhs]
        .map(|operand| read(device, &workload.slabs.0[&operand], len))
}

fn set_answer<D: Measurable, E: Element>(device: &D, workload: &mut Workload<D>, x: &[E]) {
    let mut chunks = bytemuck::pod_collect_to_vec(x);
    chunks.resize(workload.slabs.of(Operand::Solution).bytes / instruments::CHUNK, Complex::ZERO);
    workload.slabs.of(Operand::Solution).array = device.upload(&chunks).unwrap();
}

fn data_is_of_its_kind_in_every_layout<D: Measurable>(device: &D) {
    let (n, batch) = (5, 200);
    let mut workload = Workload::new(device).unwrap();
    let mut made = |layout, data, seed| {
        workload.load(&Problem::<f32>::new(layout), data, seed).unwrap();
        inputs::<D, f32>(device, &workload, n * batch)
    };
    let strided = made(Layout::strided(n, batch), Data::NeedsPivoting(0.05), 1);
    let interleaved = made(Layout::interleaved(n, batch), Data::NeedsPivoting(0.05), 1);
    for (strided, interleaved) in strided.iter().zip(&interleaved) {
        assert!((0..n * batch).all(|i| strided[i] == interleaved[i % n * batch + i / n]));
    }
    let [lower, diag, upper, _] = &strided;
    assert!((0..n * batch).all(|i| (lower[i] == 0.0, upper[i] == 0.0) == (i % n == 0, i % n == n - 1)));
    assert_eq!(diag.chunks(n).filter(|diag| diag[..2] == [0.0; 2]).count(), 10);
    assert_eq!((0..n * batch).filter(|&i| diag[i] <= lower[i].abs() + upper[i].abs()).count(), 20);
    assert_ne!(made(Layout::strided(n, batch), Data::Dominant, 2)[3], strided[3]);

    let [lower, diag, _, rhs] = made(Layout::strided(n, batch), Data::Poisson, 1);
    assert_eq!((&lower[..n], &diag[..n]), (&[0.0, -1.0, -1.0, -1.0, -1.0][..], &[2.0; 5][..]));
    assert!(0.0 < rhs[0] && rhs[0] < rhs[1] && rhs[1] < rhs[2]);
}

/// Checks the ratio of an arbitrary answer against one from dense matrices.
fn the_ratio_is_lapacks<D: Measurable>(device: &D) {
    type Matrix = nalgebra::DMatrix<Complex<f64>>;
    let mut workload = Workload::new(device).unwrap();
    for (n, periodic, adjoint) in [(1, false, false), (7, false, true), (3, true, false), (37, true, true)] {
        let batch = 3;
        let mut problem = Problem::<Complex<f64>>::new(Layout::interleaved(n, batch));
        problem = if periodic { problem.periodic() } else { problem };
        problem = if adjoint { problem.conjugate_transposed() } else { problem };
        workload.load(&problem, Data::Random, 3).unwrap();
        assert_eq!(workload.worst_ratio(), Ok(f64::INFINITY), "nothing is solved yet");

        let [lower, diag, upper, rhs] = inputs::<D, Complex<f64>>(device, &workload, n * batch);
        let x: Vec<_> = (0..n * batch).map(|i| Complex::new(i as f64, 1.0)).collect();
        set_answer(device, &mut workload, &x);
        let norm = |m: &Matrix| m.column_iter().map(|c| c.iter().map(|v| v.norm()).sum()).fold(0.0, f64::max);
        let ratio = |system: usize| {
            let mut a = Matrix::zeros(n, n);
            for (row, at) in (0..n).map(|row| (row, row * batch + system)) {
                a[(row, (row + n - 1) % n)] += lower[at];
                a[(row, row)] += diag[at];
                a[(row, (row + 1) % n)] += upper[at];
            }
            let a = if adjoint { a.adjoint() } else { a };
            let [x, rhs] = [&x, &rhs].map(|all| Matrix::from_fn(n, 1, |row, _| all[row * batch + system]));
            norm(&(rhs - &a * &x)) / (norm(&a) * norm(&x) * f64::EPSILON / 2.0)
        };
        let (found, expected) = (workload.worst_ratio().unwrap(), (0..batch).map(ratio).fold(0.0, f64::max));
        assert!((found / expected - 1.0).abs() < 1e-12, "n = {n}: {found} is not {expected}");
    }
}

fn the_check_sees_one_rounding_in_an_f64<D: Measurable>(device: &D) {
    let mut workload = Workload::new(device).unwrap();
    let problem = Problem::<f64>::new(Layout::strided(1, 1)).with_type(Operand::Diag, ElementType::I16);
    workload.load(&problem, Data::Dominant, 4).unwrap();
    let diag = f64::from(read::<D, i16>(device, workload.slabs.of(Operand::Diag), 1)[0]);
    let rhs = read::<D, f64>(device, workload.slabs.of(Operand::Rhs), 1)[0];
    set_answer(device, &mut workload, &[rhs / diag]);
    let expected = (diag.mul_add(rhs / diag, -rhs) / rhs).abs() / (f64::EPSILON / 2.0);
    assert!(expected > 0.0 && (workload.worst_ratio().unwrap() / expected - 1.0).abs() < 1e-9);
}

fn the_floor_writes_just_what_it_is_asked_to<D: HasFloor>(device: &D) {
    let mut timer = Timer::new(device).unwrap();
    timer.budget = Budget::exactly(2);
    for (read_chunks, written) in [(4000, 1000), (1001, 1001), (9000, 1000), (10, 0)] {
        let mut floor = Floor::new(device).unwrap();
        floor.target.reserve(device, 32_000).unwrap();
        let timing =
            floor.time(&mut timer, Traffic { read: 16 * read_chunks, written: 16 * written }).unwrap();
        assert_eq!(timing.runs, 2);
        let target = read::<D, Complex<f64>>(device, &floor.target, 2000);
        assert!(target.iter().enumerate().all(|(i, &chunk)| (chunk != Complex::ZERO) == (i < written)));
    }
}

macro_rules! on_each_device {
    ($($test:ident),*) => {
        mod on_the_cpu {
            $(#[test] fn $test() { super::$test(&crate::Cpu::new()) })*
        }
        #[cfg(feature = "cuda")]
        mod on_the_gpu {
            $(#[test] #[ignore = "needs a GPU"] fn $test() { super::$test(&crate::Gpu::new(0).unwrap()) })*
        }
    };
}

on_each_device!(
    data_is_of_its_kind_in_every_layout,
    the_ratio_is_lapacks,
    the_check_sees_one_rounding_in_an_f64,
    the_floor_writes_just_what_it_is_asked_to
);

#[test]
fn kernels_number_the_element_types_as_they_are_listed() {
    let words: Vec<_> = include_str!("../../kernels/measure/any_element.cuh").split_whitespace().collect();
    let header = words.join(" ");
    for (index, &element) in ElementType::ALL.iter().enumerate() {
        let label = if element == ElementType::C64 { "default".to_owned() } else { format!("case {index}") };
        assert_eq!(element as usize, index);
        assert!(header.contains(&format!("{label}: return visit(({element}*)")), "{element}");
    }
}

#[test]
fn traffic_counts_shared_entries_once_and_no_padding() {
    let problem = Problem::<f32>::new(Layout::padded(10, 7, 16))
        .with_layout(Operand::MATRIX, Layout::c_order(&[10]).unwrap())
        .with_type(Operand::Rhs, ElementType::I16);
    let mut workload = Workload::new(&Cpu::new()).unwrap();
    workload.load(&problem, Data::Dominant, 0).unwrap();
    assert_eq!(workload.traffic(), Traffic { read: 3 * 40 + 140, written: 280 });
}

#[test]
fn a_timing_is_the_median_and_the_quartiles() {
    let timing = Timing::of(vec![900.0, 2.0, 1.0, 4.0, 3.0]);
    assert_eq!(timing, Timing { median_us: 3.0, low_us: 2.0, high_us: 4.0, runs: 5 });
    assert_eq!(Timing::of(vec![1.0, 2.0]).median_us, 1.5);
}

#[test]
fn a_budget_bounds_the_runs_both_ways() {
    let mut timer = Timer::new(&Cpu::new()).unwrap();
    for (time, timed, in_all) in [(Duration::ZERO, 2, 3), (Duration::MAX, 5, 8)] {
        timer.budget = Budget { warm_up_runs: 3, least_runs: 2, most_runs: 5, time };
        let mut calls = 0;
        let stages = timer.time_runs(|run| {
            calls += 1;
            run.start()?;
            run.next_stage()
        });
        let stages = stages.unwrap();
        assert_eq!((stages.total.runs, stages.stages.len(), calls), (timed, 2, in_all));
    }
    assert!(matches!(timer.time_runs(|_| Ok(())), Err(Error::InvalidRequest { .. })));
}

#[test]
fn a_plan_timed_again_and_again_is_right_and_an_idle_route_is_not() {
    let cpu = Cpu::new();
    let (mut timer, mut workload) = (Timer::new(&cpu).unwrap(), Workload::new(&cpu).unwrap());
    timer.budget = Budget::exactly(3);
    let grid = Problem::<f32>::new(Layout::c_order(&[3, 9, 4]).unwrap()).along(1);
    for data in [Data::Dominant, Data::Poisson, Data::Random, Data::NeedsPivoting(0.5)] {
        for problem in [
            grid.clone().in_place(),
            grid.clone().periodic().transposed(),
            grid.clone().with_short_off_diagonals().with_type(Operand::INPUTS, ElementType::I16),
        ] {
            workload.load(&problem, data, 5).unwrap();
            let checked = workload.time_plan(&mut timer, &mut cpu.plan(&problem).unwrap()).unwrap();
            assert!(checked.is_right(), "{checked:?} for {data:?}, {problem:?}");
            assert!(!workload.time_route(&mut timer, |_| Ok(())).unwrap().is_right());
        }
    }
}
