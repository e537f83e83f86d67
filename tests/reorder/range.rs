//! Values near the ends of a type's range: what can be held is kept, and what cannot is counted.

use tribatch::ElementType::*;
use tribatch::num_complex::Complex;
use tribatch::{Device, Element, ElementType, Error, Reorder};

use crate::model::{Host, positions, random_layout, run, seeded};

crate::on_every_device! {
    sanitize_each_overflow_is_counted_once_in_any_layout,
    only_results_of_finite_values_count,
    the_count_adds_up_until_it_is_reset,
    a_scale_or_taps_beyond_the_arithmetic_lose_nothing,
    no_difference_or_sum_overflows_on_the_way,
    sanitize_means_span_the_whole_range,
    complex_sums_overflow_only_in_the_output,
    given_and_running_means_overflow_nothing,
    a_scale_or_taps_that_are_not_finite_are_refused,
}

/// The results for one channel, and the overflows among them.
fn results<D: Device, E: Element>(
    device: &D,
    x: &[E],
    to: ElementType,
    steps: impl Fn(Reorder) -> Reorder,
) -> (Vec<f64>, u64) {
    let reorder = steps(Reorder::interleave(x.len(), 1, E::TYPE, to)).count_overflows();
    let mut plan = device.plan_reorder(&reorder).unwrap();
    let written = run(device, &mut plan, &Host::of(x), reorder.output_layout(), to);
    ((0..x.len()).map(|at| written.value(at)[0]).collect(), plan.overflows().unwrap())
}

#[track_caller]
fn assert_gives<D: Device, E: Element>(
    device: &D,
    x: &[E],
    steps: impl Fn(Reorder) -> Reorder,
    expected: &[f64],
) {
    let (found, overflows) = results(device, x, E::TYPE, steps);
    let tolerance = if E::TYPE == F32 { 1e-6 } else { 1e-15 };
    let is_close = |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance * expected.abs();
    assert!(found.iter().zip(expected).all(is_close) && overflows == 0, "{found:?}, {overflows} overflows");
}

fn sanitize_each_overflow_is_counted_once_in_any_layout<D: Device>(device: &D) {
    let pairs = [(F32, F16), (F64, F32), (U16, F16), (F64, Bf16), (C64, C32), (F64, C32), (F32, F32)];
    for (seed, (from, to)) in (0..).zip(pairs) {
        let (rng, shape) = (&mut seeded(seed), [7, 41, 63]);
        let any = Reorder::new(random_layout(rng, &shape, true), from, random_layout(rng, &shape, false), to);
        for reorder in [any, Reorder::interleave(131, 257, from, to), Reorder::interleave(9001, 3, from, to)]
        {
            let (input, output) = (reorder.input_layout(), reorder.output_layout());
            let reorder = if from == to { reorder.scale(1e10) } else { reorder };
            let mut plan = device.plan_reorder(&reorder.count_overflows()).unwrap();
            let given = Host::random(from, input.buffer_len(), seed);
            let written = run(device, &mut plan, &given, output, to);
            let is_finite = |array: &Host, at| array.value(at).iter().all(|part| part.is_finite());
            let pairs = positions(&input).into_iter().zip(positions(&output));
            let expected =
                pairs.filter(|&(from, to)| is_finite(&given, from) && !is_finite(&written, to)).count();
            assert_eq!(plan.overflows().unwrap(), expected as u64, "{plan}");
            assert!(expected > 0 || from == U16, "{plan}");
        }
    }
}

fn only_results_of_finite_values_count<D: Device>(device: &D) {
    let x = [65_519.0, 65_520.0, -1e9, f32::INFINITY, f32::NAN];
    assert_eq!(results(device, &x, F16, |steps| steps).1, 2);
    let parts = [Complex::new(1e300, 1e300), Complex::new(1.0, -1e300), Complex::new(1.0, 2.0)];
    assert_eq!(results(device, &parts, C32, |steps| steps).1, 2);
    // Both ends have two terms, and the NaN reaches three sums.
    let mut x = vec![3e4f32; 5000];
    x[2500] = f32::NAN;
    assert_eq!(results(device, &x, F16, |steps| steps.fir(&[1.0; 3])).1, 4995);
    assert_eq!(results(device, &[3e38f32, -3e38, -3e38], F32, Reorder::demean).1, 1);
    assert_eq!(results(device, &[3e38f32, -3e38, f32::INFINITY], F32, Reorder::demean).1, 0);
}

fn the_count_adds_up_until_it_is_reset<D: Device>(device: &D) {
    let reorder = Reorder::interleave(2, 1, F64, F32);
    assert!(matches!(device.plan_reorder(&reorder).unwrap().overflows(), Err(Error::InvalidRequest { .. })));
    let mut plan = device.plan_reorder(&reorder.count_overflows()).unwrap();
    let (input, mut output) = (device.upload(&[1e300, 1.0]).unwrap(), device.zeros::<f32>(2).unwrap());
    for count in 0..3 {
        assert_eq!(plan.overflows().unwrap(), count);
        plan.run(&input, &mut output).unwrap();
    }
    plan.reset_overflows().unwrap();
    assert_eq!(plan.overflows().unwrap(), 0);
}

fn a_scale_or_taps_beyond_the_arithmetic_lose_nothing<D: Device>(device: &D) {
    assert_gives(device, &[1e-30f32, 0.0], |steps| steps.scale(1e40), &[1e10, 0.0]);
    assert_gives(device, &[1e30f32, 0.0], |steps| steps.scale(-1e-60), &[-1e-30, 0.0]);
    assert_gives(
        device,
        &[f32::from_bits(1), 0.0],
        |steps| steps.scale(2f64.powi(276)),
        &[2f64.powi(127), 0.0],
    );
    assert_gives(device, &[0.0f32, 0.0], |steps| steps.scale(1e300), &[0.0, 0.0]);
    assert_gives(device, &[1e-30f32; 5000], |steps| steps.fir(&[1e60]), &[1e30; 5000]);
    assert_gives(device, &[1e30f32, 0.0], |steps| steps.scale(1e30).fir(&[1e-50]), &[1e10, 0.0]);
    assert_gives(device, &[1e-30f32, 0.0], |steps| steps.scale(1e-30).fir(&[1e50]), &[1e-10, 0.0]);
    assert_gives(device, &[1e-300, 0.0], |steps| steps.scale(1e300).fir(&[1e300]), &[1e300, 0.0]);
    assert_gives(device, &[1e300, 0.0], |steps| steps.scale(1e300).fir(&[1e-300]), &[1e300, 0.0]);
    assert_gives(device, &[1.0, 2.0], |steps| steps.fir(&[0.0]), &[0.0, 0.0]);
}

fn no_difference_or_sum_overflows_on_the_way<D: Device>(device: &D) {
    assert_gives(device, &[3e38f32, -3e38, -3e38], |steps| steps.demean().scale(0.1), &[4e37, -2e37, -2e37]);
    let x = [1.5e308, -1.5e308, -1.5e308];
    assert_gives(device, &x, |steps| steps.demean().scale(0.1), &[2e307, -1e307, -1e307]);
    assert_gives(device, &[3e38f32; 3], |steps| steps.fir(&[2.0, -3.0, 2.0]), &[-3e38, 3e38, -3e38]);
    assert_gives(device, &[1e308; 3], |steps| steps.fir(&[2.0, -3.0, 2.0]), &[-1e308, 1e308, -1e308]);
}

fn complex_sums_overflow_only_in_the_output<D: Device>(device: &D) {
    let x = [Complex::new(3e38f32, 3e38); 3];
    let assert_near = |(found, overflows): (Vec<f64>, u64), expected: [f64; 3]| {
        let is_close = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e33);
        assert!(is_close && overflows == 0, "{found:?}, {overflows} overflows");
    };
    let taps = [2.0, -3.0, 2.0].map(|tap| Complex::new(tap, -tap));
    assert_near(results(device, &x, C32, |steps| steps.complex_fir(&taps).scale(0.5)), [-3e38, 3e38, -3e38]);
    // An eighth of a turn makes the real part too large, until it is scaled.
    assert_near(
        results(device, &x, C32, |steps| steps.mix_down(0.125).scale(0.5)),
        [1.5e38, 1.5e38 * 2f64.sqrt(), 1.5e38],
    );
    assert_eq!(results(device, &x, C32, |steps| steps.mix_down(0.125)).1, 1);
    assert_near(results(device, &x, C32, |steps| steps.scale(-0.5)), [-1.5e38; 3]);
    assert_eq!(results(device, &x, C32, |steps| steps.scale(2.0)).1, 3);
}

fn given_and_running_means_overflow_nothing<D: Device>(device: &D) {
    assert_gives(device, &[3e38f32, 0.0], |steps| steps.demean_with(&[-3e38]).scale(0.1), &[6e37, 3e37]);
    let reorder =
        Reorder::interleave(3, 1, F64, F64).demean_running(f64::INFINITY).fir(&[0.25; 2]).continuous();
    let mut plan = device.plan_reorder(&reorder).unwrap();
    let mut last =
        |level: f64| run(device, &mut plan, &Host::of(&[level; 3]), reorder.output_layout(), F64).value(2)[0];
    assert_eq!([f64::MAX; 3].map(&mut last), [0.0; 3]);
    // The mean is now half of the largest value.
    assert!((last(f64::MIN) / f64::MIN - 0.75).abs() < 1e-15);
}

fn sanitize_means_span_the_whole_range<D: Device>(device: &D) {
    let levels = [f64::MAX, -1e308, 1e-305, f64::INFINITY];
    for n in [3, 70_001] {
        let mut plan = device.plan_reorder(&Reorder::interleave(n, 4, F64, F64).demean()).unwrap();
        plan.run_means(&device.upload(&levels.map(|level| vec![level; n]).concat()).unwrap()).unwrap();
        for (mean, level) in plan.means().unwrap().into_iter().zip(levels) {
            assert!(mean == level || (mean / level - 1.0).abs() < 1e-14, "{mean:e}, not {level:e}");
        }
    }
}

fn a_scale_or_taps_that_are_not_finite_are_refused<D: Device>(device: &D) {
    let reorder = || Reorder::interleave(1, 1, F32, F32).scale(2.0).fir(&[3.0]);
    let mut plan = device.plan_reorder(&reorder()).unwrap();
    for bad in [f64::NAN, f64::NEG_INFINITY] {
        let planned =
            [reorder().scale(bad), reorder().fir(&[1.0, bad])].map(|bad| device.plan_reorder(&bad).map(drop));
        for refusal in planned.into_iter().chain([plan.set_scale(bad), plan.set_taps(&[bad])]) {
            assert!(refusal.unwrap_err().to_string().contains("must be finite"));
        }
    }
    assert_eq!(run(device, &mut plan, &Host::of(&[1f32]), reorder().output_layout(), F32).value(0)[0], 6.0);
}
