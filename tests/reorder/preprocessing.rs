//! Means, scales and filters.

use rand::Rng;
use rayon::prelude::*;
use tribatch::ElementType::{self, *};
use tribatch::{Device, Layout, Reorder};

use crate::model::{Host, positions, precision, random_layout, run, seeded};

crate::on_every_device! {
    the_filter_is_scipys_for_odd_even_and_long_taps,
    any_number_of_taps_matches_the_model,
    any_number_of_channels_matches_the_model,
    every_type_matches_the_model,
    sanitize_each_step_is_optional,
    sanitize_any_axis_of_any_layout_matches_the_model,
    means_stay_accurate_on_a_large_offset,
    scale_and_taps_change_between_runs,
    a_nan_spreads_no_further_than_the_taps,
    each_array_has_its_own_means,
    channels_without_samples_have_no_mean,
}

#[derive(Clone, Copy)]
struct Case {
    input: Layout,
    from: ElementType,
    output: Layout,
    to: ElementType,
    axis: usize,
    demean: bool,
    scale: Option<f64>,
    taps: usize,
}

impl Case {
    fn interleaving(n: usize, channels: usize, taps: usize) -> Self {
        let (input, output) = (Layout::strided(n, channels), Layout::interleaved(n, channels));
        Self { input, from: I16, output, to: F32, axis: 1, demean: true, scale: Some(-0.37), taps }
    }

    fn reversed(self) -> Self {
        Self { input: self.output, output: self.input, ..self }
    }

    /// Compares with sums in f64, allowing what rounding can do to a sum of these terms.
    fn assert_matches_the_model<D: Device>(self, device: &D) {
        let Self { input, from, output, to, axis, demean, scale, .. } = self;
        let rng = &mut seeded(self.taps as u64);
        let taps: Vec<f64> = (0..self.taps).map(|_| rng.random_range(-1.0..1.0)).collect();
        let mut reorder = Reorder::new(input, from, output, to).along(axis);
        reorder = if demean { reorder.demean() } else { reorder };
        reorder = scale.into_iter().fold(reorder, Reorder::scale);
        reorder = if taps.is_empty() { reorder } else { reorder.fir(&taps) };
        let mut plan = device.plan_reorder(&reorder).unwrap();
        let given = noise_on_an_offset(from, input.buffer_len());
        let written = run(device, &mut plan, &given, output, to);
        assert!(
            written == run(device, &mut plan, &given, output, to),
            "{plan} gave other bits the second time"
        );

        let n = input.shape()[axis];
        let order: Vec<usize> =
            (0..input.shape().len()).filter(|&other| other != axis).chain([axis]).collect();
        let [sources, targets] = [input, output].map(|layout| positions(&layout.permuted(&order).unwrap()));
        let (means, taps) = (plan.means().ok(), if taps.is_empty() { vec![1.0] } else { taps });
        let roundoff = |element| 0.5f64.powi(precision(element).0);
        let arithmetic = roundoff(if [U32, I32, F64].contains(&from) || to == F64 { F64 } else { F32 });
        for (channel, (sources, targets)) in sources.chunks(n).zip(targets.chunks(n)).enumerate() {
            let x: Vec<f64> = sources.iter().map(|&source| given.value(source)[0]).collect();
            let mean = means.as_ref().map_or(0.0, |means| means[channel]);
            let exact = if demean { x.iter().sum::<f64>() / n as f64 } else { 0.0 };
            assert!(
                (mean - exact).abs() <= 1e-15 * exact.abs(),
                "{plan}: mean {channel} is {mean}, not {exact}"
            );
            for (i, &target) in targets.iter().enumerate() {
                let centre = i + (taps.len() - 1) / 2;
                let reached = (centre + 1).saturating_sub(n)..taps.len().min(centre + 1);
                let terms = reached.map(|k| taps[k] * (x[centre - k] - mean) * scale.unwrap_or(1.0));
                let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
                let allowed = 2.0 * (taps.len() + 4) as f64 * arithmetic * size
                    + roundoff(to) * (sum.abs() + 2f64.powi(precision(to).1));
                let found = written.value(target)[0];
                assert!((found - sum).abs() <= allowed, "{plan}: [{channel}, {i}] is {found}, not {sum}");
            }
        }
    }
}

/// Whole numbers, so that the model's own means are exact.
fn noise_on_an_offset(element: ElementType, len: usize) -> Host {
    let rng = &mut seeded(len as u64);
    let offset = match element {
        U8 => 150.0,
        I8 => -120.0,
        U16 => 65_000.0,
        I16 => -30_000.0,
        U32 => 4e9,
        I32 => 2e9,
        F16 => 1000.0,
        Bf16 => 100.0,
        F32 => 1e6,
        _ => 1e10,
    };
    let noise: Vec<f64> = (0..len).map(|_| offset + f64::from(rng.random_range(0..100i8))).collect();
    Host::of_reals(element, &noise)
}

fn filtered<D: Device>(device: &D, x: &[f32], taps: &[f32]) -> Vec<f32> {
    let mut plan = device.plan_reorder(&Reorder::interleave(x.len(), 1, F32, F32).fir(taps)).unwrap();
    let mut output = device.zeros::<f32>(x.len()).unwrap();
    plan.run(&device.upload(x).unwrap(), &mut output).unwrap();
    device.download(&output).unwrap()
}

fn the_filter_is_scipys_for_odd_even_and_long_taps<D: Device>(device: &D) {
    let taps = [1.0, 10.0, 100.0, 1e3, 1e4, 1e5];
    assert_eq!(filtered(device, &[1.0, 2.0, 3.0], &taps[..2]), [1.0, 12.0, 23.0]);
    assert_eq!(filtered(device, &[1.0, 2.0, 3.0], &taps[..3]), [12.0, 123.0, 230.0]);
    assert_eq!(filtered(device, &[1.0, 2.0, 3.0], &taps), [123.0, 1230.0, 12_300.0]);
}

fn any_number_of_taps_matches_the_model<D: Device>(device: &D) {
    let cases =
        [(1, 3000), (8, 3000), (33, 5000), (48, 1280), (49, 1281), (200, 7), (4095, 700), (4096, 5200)];
    cases
        .into_par_iter()
        .for_each(|(taps, n)| Case::interleaving(n, 3, taps).assert_matches_the_model(device));
    Case { to: F64, ..Case::interleaving(300, 2, Reorder::MAX_TAPS) }.assert_matches_the_model(device);
}

fn any_number_of_channels_matches_the_model<D: Device>(device: &D) {
    [(70_001, 1), (40_000, 4), (2000, 7), (700, 50), (5, 700), (2, 270_001), (1, 3)]
        .into_par_iter()
        .for_each(|(n, channels)| {
            Case::interleaving(n, channels, 5).assert_matches_the_model(device);
            Case::interleaving(n, channels, 5).reversed().assert_matches_the_model(device);
        });
}

fn every_type_matches_the_model<D: Device>(device: &D) {
    let pairs = [
        (U8, F16),
        (I8, Bf16),
        (U16, F32),
        (I16, F16),
        (U32, F16),
        (I32, F32),
        (F16, F64),
        (Bf16, F32),
        (F32, F32),
        (F64, F16),
    ];
    pairs.into_par_iter().for_each(|(from, to)| {
        Case { from, to, ..Case::interleaving(20_011, 2, 4) }.assert_matches_the_model(device);
    });
}

fn sanitize_each_step_is_optional<D: Device>(device: &D) {
    (0..8).into_par_iter().for_each(|steps| {
        let (demean, scale, taps) = (steps & 1 != 0, (steps & 2 != 0).then_some(0.1), steps / 4 * 5);
        for n in [10, 9001] {
            Case { demean, scale, ..Case::interleaving(n, 4, taps) }.assert_matches_the_model(device);
        }
    });
}

fn sanitize_any_axis_of_any_layout_matches_the_model<D: Device>(device: &D) {
    (0..12).into_par_iter().for_each(|seed| {
        let (rng, shape) = (&mut seeded(seed), [3, 410, 2, 9]);
        let (input, output) = (random_layout(rng, &shape, true), random_layout(rng, &shape, false));
        let case = Case { input, output, axis: seed as usize % 4, ..Case::interleaving(1, 1, 2) };
        case.assert_matches_the_model(device);
        Case { demean: false, taps: 0, ..case }.assert_matches_the_model(device);
    });
}

fn means_stay_accurate_on_a_large_offset<D: Device>(device: &D) {
    let n = 1 << 24;
    // Each multiple of 1/8 below 128 comes equally often. A sum in f32 would be wrong in the first digits.
    let x: Vec<f32> = (0..n).map(|at| 1e6 + (at * 7 % 1024) as f32 / 8.0).collect();
    let mut plan = device.plan_reorder(&Reorder::interleave(n, 1, F32, F32).demean()).unwrap();
    plan.run_means(&device.upload(&x).unwrap()).unwrap();
    assert_eq!(plan.means().unwrap(), [1e6 + 1023.0 / 16.0]);
}

fn scale_and_taps_change_between_runs<D: Device>(device: &D) {
    let reorder = Reorder::interleave(3, 1, F32, F32).scale(2.0).fir(&[1.0, 0.0]);
    let mut plan = device.plan_reorder(&reorder).unwrap();
    let input = device.upload(&[1.0f32, 2.0, 3.0]).unwrap();
    let [mut first, mut second] = [(); 2].map(|()| device.zeros::<f32>(3).unwrap());
    plan.run(&input, &mut first).unwrap();
    plan.set_scale(-1.0).unwrap();
    plan.set_taps(&[1.0, 10.0]).unwrap();
    plan.run(&input, &mut second).unwrap();
    assert_eq!(device.download(&first).unwrap(), [2.0, 4.0, 6.0]);
    assert_eq!(device.download(&second).unwrap(), [-1.0, -12.0, -23.0]);
}

fn a_nan_spreads_no_further_than_the_taps<D: Device>(device: &D) {
    let mut x = [1.0; 100];
    x[40] = f32::NAN;
    let y = filtered(device, &x, &[1.0; 3]);
    assert_eq!((0..100).filter(|&at| y[at].is_nan()).collect::<Vec<_>>(), [39, 40, 41]);
}

fn each_array_has_its_own_means<D: Device>(device: &D) {
    let mut plan = device.plan_reorder(&Reorder::interleave(2, 2, I16, F32).demean().arrays(2)).unwrap();
    let inputs = [[1i16, 3, 10, 30], [0, 1, -8, 0]].map(|input| device.upload(&input).unwrap());
    let mut outputs = [(); 2].map(|()| device.zeros::<f32>(4).unwrap());
    plan.run_many(&inputs, &mut outputs).unwrap();
    assert_eq!(plan.means().unwrap(), [2.0, 20.0, 0.5, -4.0]);
    assert_eq!(device.download(&outputs[1]).unwrap(), [-0.5, -4.0, 0.5, 4.0]);
}

fn channels_without_samples_have_no_mean<D: Device>(device: &D) {
    for (n, channels) in [(0, 3), (3, 0)] {
        let mut plan =
            device.plan_reorder(&Reorder::interleave(n, channels, I16, F32).demean().fir(&[1.0])).unwrap();
        plan.run(&device.zeros::<i16>(0).unwrap(), &mut device.zeros::<f32>(0).unwrap()).unwrap();
        assert_eq!(
            plan.means().unwrap().iter().map(|mean| mean.is_nan()).collect::<Vec<_>>(),
            vec![true; channels]
        );
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn means_can_be_read_on_the_device() {
    let gpu = tribatch::Gpu::new(0).unwrap();
    let mut plan = gpu.plan_reorder(&Reorder::interleave(2, 2, I16, F32).demean()).unwrap();
    assert!(plan.device_means().is_err());
    plan.run_means(&gpu.upload(&[1i16, 3, 10, 30]).unwrap()).unwrap();
    let mut doubled = gpu.zeros::<f32>(2).unwrap();
    let mut double = gpu.plan_reorder(&Reorder::interleave(2, 1, F64, F32).scale(2.0)).unwrap();
    double.run(&plan.device_means().unwrap(), &mut doubled).unwrap();
    assert_eq!(gpu.download(&doubled).unwrap(), [4.0, 40.0]);
}
