//! What a plan carries from one frame to the next, in cases small enough to work out by hand.

use std::f64::consts::TAU;

use tribatch::ElementType::{C32, F32, I16};
use tribatch::num_complex::{Complex32, Complex64};
use tribatch::{Device, Error, Layout, Reorder, ReorderPlan, View, ViewMut};

crate::on_every_device! {
    frames_and_a_flush_give_what_upfirdn_does,
    a_reset_starts_a_new_signal,
    new_taps_and_a_new_scale_apply_to_the_history,
    the_history_keeps_the_means_that_it_came_with,
    a_refused_call_leaves_the_signal_where_it_was,
    a_nan_leaves_the_history_once_it_has_passed_the_taps,
    a_running_mean_leaves_out_frames_that_are_not_finite,
    sanitize_each_array_has_its_own_history,
    frames_along_a_middle_axis_may_be_packed,
    a_tone_is_demodulated_to_its_amplitude_and_phase,
    a_signal_without_channels_is_allowed,
}

/// One channel, in frames of up to four samples.
fn planned<D: Device>(device: &D, steps: impl FnOnce(Reorder) -> Reorder) -> ReorderPlan<D> {
    device.plan_reorder(&steps(Reorder::interleave(4, 1, F32, F32).continuous())).unwrap()
}

fn push<D: Device>(device: &D, plan: &mut ReorderPlan<D>, frame: &[f32]) -> Vec<f32> {
    let mut output = device.zeros::<f32>(plan.outputs_for(frame.len())).unwrap();
    plan.run(&device.upload(frame).unwrap(), &mut output).unwrap();
    let output = device.download(&output).unwrap();
    assert_eq!(plan.last_outputs(), output.len());
    output
}

fn flush<D: Device>(device: &D, plan: &mut ReorderPlan<D>, len: usize) -> Vec<f32> {
    let mut output = device.zeros::<f32>(len).unwrap();
    assert_eq!(plan.flush(&mut output), Ok(len));
    device.download(&output).unwrap()
}

fn frames_and_a_flush_give_what_upfirdn_does<D: Device>(device: &D) {
    let plan = &mut planned(device, |steps| steps.fir(&[1.0, 10.0, 100.0, 1e3]).decimate(3));
    // The second pass shows that a flush leaves the plan as new.
    for _ in 0..2 {
        let frames = [&[1.0][..], &[], &[2.0, 3.0], &[4.0, 5.0, 6.0, 7.0], &[8.0]];
        assert_eq!(
            frames.map(|frame| push(device, plan, frame)),
            [&[1.0][..], &[], &[], &[1234.0, 4567.0], &[]]
        );
        assert_eq!(flush(device, plan, 1), [7800.0]);
    }
}

fn a_reset_starts_a_new_signal<D: Device>(device: &D) {
    let plan =
        &mut planned(device, |steps| steps.demean_running(f64::INFINITY).fir(&[1.0, 10.0]).decimate(2));
    push(device, plan, &[100.0, 0.0, 500.0]);
    plan.reset().unwrap();
    assert!(plan.means().unwrap()[0].is_nan());
    assert_eq!(push(device, plan, &[1.0, 3.0, 5.0]), [-2.0, 2.0]);
    assert_eq!(push(device, plan, &[7.0]), [0.0; 0]);
    assert_eq!(plan.means().unwrap(), [4.0]);
}

fn new_taps_and_a_new_scale_apply_to_the_history<D: Device>(device: &D) {
    let plan = &mut planned(device, |steps| steps.scale(2.0).fir(&[1.0, 0.0]));
    assert_eq!(push(device, plan, &[1.0, 2.0]), [2.0, 4.0]);
    plan.set_taps(&[1.0, 1e3]).unwrap();
    plan.set_scale(-1.0).unwrap();
    assert_eq!(push(device, plan, &[3.0]), [-2003.0]);

    let reorder = Reorder::interleave(1, 1, F32, C32).complex_fir(&[Complex32::ONE; 2]).continuous();
    let (mut plan, mut output) = (device.plan_reorder(&reorder).unwrap(), device.zeros::<f32>(2).unwrap());
    plan.run(&device.upload(&[5.0f32]).unwrap(), &mut output).unwrap();
    plan.set_complex_taps(&[Complex32::ONE, Complex32::I]).unwrap();
    plan.run(&device.upload(&[7.0f32]).unwrap(), &mut output).unwrap();
    assert_eq!(device.download(&output).unwrap(), [7.0, 5.0]);
}

fn the_history_keeps_the_means_that_it_came_with<D: Device>(device: &D) {
    let plan = &mut planned(device, |steps| steps.demean_with(&[100.0]).fir(&[1.0, 10.0]));
    assert_eq!(push(device, plan, &[101.0, 102.0]), [1.0, 12.0]);
    plan.set_means(&[200.0]).unwrap();
    assert_eq!(push(device, plan, &[203.0]), [23.0]);
    assert_eq!(push(device, plan, &[]), [0.0; 0]);
    assert_eq!(plan.means().unwrap(), [200.0]);
    assert_eq!(flush(device, plan, 1), [30.0]);
    assert_eq!(push(device, plan, &[204.0]), [4.0]);
}

fn a_refused_call_leaves_the_signal_where_it_was<D: Device>(device: &D) {
    let steps = |steps: Reorder| steps.demean_running(5.0).fir(&[1.0, 10.0, 100.0]).decimate(2);
    let [disturbed, other] = &mut [(); 2].map(|()| planned(device, steps));
    assert_eq!(push(device, disturbed, &[1.0, 2.0, 6.0]), push(device, other, &[1.0, 2.0, 6.0]));
    let zeros = |len| device.zeros::<f32>(len).unwrap();
    for refusal in [
        disturbed.run(&zeros(5), &mut zeros(2)),
        disturbed.run(&zeros(4), &mut zeros(1)),
        disturbed.run(&zeros(1), &mut zeros(1)),
        disturbed.flush(&mut zeros(0)).map(drop),
    ] {
        assert!(matches!(refusal, Err(Error::LengthMismatch { .. })), "{refusal:?}");
    }
    assert!(disturbed.run(&device.zeros::<i16>(3).unwrap(), &mut zeros(1)).is_err());
    assert!(disturbed.set_taps(&[f64::NAN; 3]).is_err());
    assert_eq!(push(device, disturbed, &[9.0, 4.0]), push(device, other, &[9.0, 4.0]));
}

fn a_nan_leaves_the_history_once_it_has_passed_the_taps<D: Device>(device: &D) {
    let plan = &mut planned(device, |steps| steps.fir(&[1.0; 3]));
    let y = [&[1.0, f32::NAN][..], &[1.0], &[1.0; 3]].map(|frame| push(device, plan, frame)).concat();
    assert!(y[1..4].iter().all(|y| y.is_nan()) && y[0] == 1.0 && y[4..] == [3.0; 2], "{y:?}");
}

fn a_running_mean_leaves_out_frames_that_are_not_finite<D: Device>(device: &D) {
    let plan = &mut planned(device, |steps| steps.demean_running(f64::INFINITY));
    assert!(push(device, plan, &[1.0, f32::NAN]).iter().all(|y| y.is_nan()));
    assert_eq!(push(device, plan, &[1.0, 3.0]), [-1.0, 1.0]);
    assert_eq!(push(device, plan, &[f32::INFINITY, 7.0]), [f32::INFINITY, 5.0]);
    assert_eq!(push(device, plan, &[5.0, 7.0]), [1.0, 3.0]);
}

fn sanitize_each_array_has_its_own_history<D: Device>(device: &D) {
    let reorder = Reorder::interleave(2, 1, I16, F32).demean_running(f64::INFINITY).fir(&[1.0, 10.0]);
    let mut plan = device.plan_reorder(&reorder.continuous().arrays(2)).unwrap();
    let mut outputs = [(); 2].map(|()| device.zeros::<f32>(2).unwrap());
    for frames in [[[1i16, 3], [14, 10]], [[5, 7], [20, 20]]] {
        plan.run_many(&frames.map(|frame| device.upload(&frame).unwrap()), &mut outputs).unwrap();
    }
    assert_eq!(plan.means().unwrap(), [4.0, 16.0]);
    assert_eq!(
        outputs.each_ref().map(|output| device.download(output).unwrap()),
        [[11.0, 13.0], [-16.0, 44.0]]
    );
    assert_eq!(plan.flush_many(&mut outputs), Ok(1));
    assert_eq!(outputs.each_ref().map(|output| device.download(output).unwrap()[0]), [30.0, 40.0]);
}

fn frames_along_a_middle_axis_may_be_packed<D: Device>(device: &D) {
    let planned = Layout::c_order(&[2, 5, 2]).unwrap();
    let reorder = Reorder::permute(planned, &[2, 0, 1], F32, F32).unwrap().along(1).fir(&[1.0, 100.0]);
    let mut plan = device.plan_reorder(&reorder.continuous()).unwrap();
    let mut output = device.zeros::<f32>(4).unwrap();
    plan.run(&device.upload(&[1.0f32, 2.0, 3.0, 4.0]).unwrap(), &mut output).unwrap();
    assert_eq!(device.download(&output).unwrap(), [1.0, 3.0, 2.0, 4.0]);

    let (frame, mut output) = (device.upload(&[5.0f32; 8]).unwrap(), device.zeros::<f32>(8).unwrap());
    let strange = View::new(&frame, Layout::fortran_order(&[2, 2, 2]).unwrap()).unwrap();
    assert!(matches!(plan.run(&strange, &mut output), Err(Error::StrideMismatch { .. })));
    let packed = Layout::new(0, &[2, 2, 2], &[2, 1, 4]).unwrap();
    plan.run(&frame, &mut ViewMut::new(&mut output, packed).unwrap()).unwrap();
    assert_eq!(device.download(&output).unwrap(), [105.0, 505.0, 305.0, 505.0, 205.0, 505.0, 405.0, 505.0]);
}

fn a_tone_is_demodulated_to_its_amplitude_and_phase<D: Device>(device: &D) {
    // Ten equal taps cancel the image at twice this carrier, and no multiple of the decimation is a whole cycle of it.
    let (carrier, n, envelope) = (0.15, 30_001, Complex64::from_polar(3.0, 0.7));
    let reorder =
        Reorder::interleave(n, 1, F32, C32).mix_down(carrier).fir(&[0.2; 10]).decimate(3).continuous();
    let mut plan = device.plan_reorder(&reorder).unwrap();
    for frame in 0..4 {
        let tone = |at: usize| (envelope * Complex64::cis(TAU * carrier * (frame * n + at) as f64)).re as f32;
        let mut output = device.zeros::<Complex32>(plan.outputs_for(n)).unwrap();
        plan.run(&device.upload(&(0..n).map(tone).collect::<Vec<_>>()).unwrap(), &mut output).unwrap();
        for found in &device.download(&output).unwrap()[if frame == 0 { 3 } else { 0 }..] {
            assert!((Complex64::new(found.re.into(), found.im.into()) - envelope).norm() < 3e-6, "{found}");
        }
    }
}

fn a_signal_without_channels_is_allowed<D: Device>(device: &D) {
    let reorder =
        Reorder::interleave(5, 0, F32, F32).demean_running(3.0).fir(&[1.0; 9]).decimate(2).continuous();
    let (mut plan, mut output) = (device.plan_reorder(&reorder).unwrap(), device.zeros::<f32>(0).unwrap());
    plan.run(&device.zeros::<f32>(0).unwrap(), &mut output).unwrap();
    assert_eq!((plan.flush(&mut output), plan.means()), (Ok(4), Ok(vec![])));
}
