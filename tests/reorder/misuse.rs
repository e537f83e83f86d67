//! Misuse is a typed error, and nothing is written.

use tribatch::ElementType::*;
use tribatch::num_complex::Complex32;
use tribatch::{Device, Error, Layout, Reorder};

crate::on_every_device! {
    bad_descriptions_are_refused,
    buffers_that_do_not_fit_are_refused_before_any_is_written,
    steps_that_were_not_planned_are_refused,
    bad_signals_are_refused,
}

macro_rules! assert_refused {
    ($result:expr, $error:ident) => {
        let result = $result;
        assert!(matches!(result, Err(Error::$error { .. })), "{result:?}");
    };
}

fn bad_descriptions_are_refused<D: Device>(device: &D) {
    let plan = |reorder: Reorder| device.plan_reorder(&reorder);
    let (layout, plain) = (Layout::strided(4, 3), || Reorder::interleave(4, 3, I16, F32));
    assert_refused!(plan(Reorder::new(layout, F32, Layout::strided(3, 4), F32)), ShapeMismatch);
    assert_refused!(plan(Reorder::new(layout, F32, Layout::padded(4, 3, 3), F32)), OutOfBounds);
    let shared = Layout::new(0, &[3, 4], &[0, 1]).unwrap();
    assert_refused!(plan(Reorder::new(layout, F32, shared, F32)), OverlappingStrides);
    assert_refused!(plan(Reorder::interleave(usize::MAX, 3, F32, F32)), SizeOverflow);
    assert_refused!(plan(Reorder::interleave(4, 3, F32, I16)), NoConversion);
    assert_refused!(plan(Reorder::interleave(4, 3, C32, F32)), NoConversion);
    assert_refused!(plan(Reorder::interleave(4, 3, I16, I16).scale(2.0)), InvalidRequest);
    assert_refused!(plan(plain().along(2)), NoSuchAxis);
    assert_refused!(plan(Reorder::new(Layout::scalar(), F32, Layout::scalar(), F32).demean()), NoSuchAxis);
    assert_refused!(plan(plain().fir::<f32>(&[])), InvalidRequest);
    assert_refused!(plan(plain().fir(&[0.0; Reorder::MAX_TAPS + 1])), InvalidRequest);
    assert_refused!(plan(plain().arrays(0)), InvalidRequest);
    assert_refused!(plan(plain().demean().arrays(usize::MAX)), SizeOverflow);
    for order in [&[0, 0][..], &[0], &[0, 2], &[1, 0, 2]] {
        assert_refused!(Reorder::permute(layout, order, F32, F32), BadPermutation);
    }
}

fn buffers_that_do_not_fit_are_refused_before_any_is_written<D: Device>(device: &D) {
    let mut plan = device.plan_reorder(&Reorder::interleave(4, 3, I16, F32).arrays(2)).unwrap();
    let (input, floats) = (device.upload(&[1i16; 12]).unwrap(), device.upload(&[1.0f32; 12]).unwrap());
    let [mut first, mut second, mut short] = [12, 12, 11].map(|len| device.zeros::<f32>(len).unwrap());
    assert_refused!(plan.run(&input, &mut first), InvalidRequest);
    assert_refused!(plan.run_many(&[&input, &input], &mut [&mut first]), InvalidRequest);
    assert_refused!(plan.run_many(&[&input, &input], &mut [&mut first, &mut short]), LengthMismatch);
    assert_refused!(plan.run_many(&[&floats, &floats], &mut [&mut first, &mut second]), TypeMismatch);
    assert_eq!(device.download(&first).unwrap(), [0.0; 12]);
}

fn steps_that_were_not_planned_are_refused<D: Device>(device: &D) {
    let reorder = Reorder::interleave(4, 3, I16, F32);
    let mut plan = device.plan_reorder(&reorder).unwrap();
    assert_refused!(plan.set_scale(2.0), InvalidRequest);
    assert_refused!(plan.set_taps(&[1.0]), InvalidRequest);
    assert_refused!(plan.means(), InvalidRequest);
    assert_refused!(plan.run_means(&device.zeros::<i16>(12).unwrap()), InvalidRequest);
    assert_refused!(plan.flush(&mut device.zeros::<f32>(12).unwrap()), InvalidRequest);
    assert_refused!(
        device.plan_reorder(&reorder.clone().decimate(2)).unwrap().set_taps(&[1.0]),
        InvalidRequest
    );
    let mut plan = device.plan_reorder(&reorder.demean().fir(&[1.0, 2.0])).unwrap();
    assert_refused!(plan.set_complex_taps(&[Complex32::I; 2]), InvalidRequest);
    assert_refused!(plan.set_means(&[0.0; 3]), InvalidRequest);
    assert_refused!(plan.set_taps(&[1.0]), LengthMismatch);
    assert_refused!(plan.means(), InvalidRequest);
}

fn bad_signals_are_refused<D: Device>(device: &D) {
    let plan = |reorder: Reorder| device.plan_reorder(&reorder);
    let (real, complex) = (|| Reorder::interleave(4, 3, I16, F32), || Reorder::interleave(4, 3, I16, C32));
    for reorder in [
        real().decimate(0),
        real().decimate(Reorder::MAX_DECIMATION + 1),
        Reorder::interleave(4, 3, I16, I16).decimate(2),
        real().mix_down(0.25),
        real().complex_fir(&[Complex32::I]),
        real().iq_pairs(),
        Reorder::interleave(4, 3, C32, C32).iq_pairs(),
        complex().mix_down(f64::NAN),
        complex().complex_fir(&[Complex32::new(1.0, f32::INFINITY)]),
        real().demean_running(0.0),
        real().demean_running(f64::NAN),
        real().demean_with(&[0.0, f64::NAN, 0.0]),
        real().demean_with(&[0.0, 1e39, 0.0]),
        real().continuous().with_capacity_along(0),
        real().demean_running(9.0).with_capacity_along(0),
        Reorder::interleave(0, 3, I16, F32).continuous(),
    ] {
        assert_refused!(plan(reorder), InvalidRequest);
    }
    let layout = Layout::strided(4, 3);
    assert_refused!(plan(Reorder::new(layout, I16, layout, F32).decimate(2)), ShapeMismatch);
    assert_refused!(plan(complex().iq_pairs().demean_with(&[0.0; 3])), LengthMismatch);
    assert_refused!(plan(real().fir(&[1.0; 2]).continuous().arrays(usize::MAX / 8)), SizeOverflow);
    for reorder in [real().demean_running(9.0), real().demean_with(&[0.0; 3])] {
        assert_refused!(plan(reorder).unwrap().run_means(&device.zeros::<i16>(12).unwrap()), InvalidRequest);
    }
}

#[cfg(feature = "cuda")]
#[test]
#[ignore = "needs a GPU"]
fn an_output_that_overlaps_its_input_is_refused() {
    use tribatch::cuda::ForeignBuffer;
    use tribatch::cudarc::driver::DevicePtrMut;

    let gpu = tribatch::Gpu::new(0).unwrap();
    let mut memory = gpu.zeros::<f32>(23).unwrap();
    let (start, _record) = memory.device_ptr_mut(gpu.stream());
    // SAFETY: both lie in `memory`, which outlives them and is used on this stream alone.
    let [input, mut output] = [0, 44].map(|offset| unsafe { ForeignBuffer::<f32>::new(start + offset, 12) });
    let mut plan = gpu.plan_reorder(&Reorder::interleave(4, 3, F32, F32)).unwrap();
    let refusal = plan.run(&input, &mut output);
    assert!(matches!(refusal, Err(Error::OverlappingBuffers { array: "output", other: "input", .. })));
}
