//! Copies to and from arrays that already exist, whether they wait or are queued.

use num_complex::Complex;
use tribatch::{Cpu, Device, Error, Gpu, Layout, View};

use crate::fixture::{Gate, LEN, Matrix, answer, assert_close, multiplied, problem, stall, streams};

fn copies_need_equal_lengths<D: Device>(device: &D) {
    let (values, zero) = ([Complex::new(1.0f32, 2.0), Complex::new(3.0, 4.0)], Complex::default());
    let mut array = device.zeros(2).unwrap();
    device.upload_into(&values, &mut array).unwrap();
    for len in [0, 1, 4] {
        let mut host = vec![zero; len];
        for refusal in [device.upload_into(&host, &mut array), device.download_into(&array, &mut host)] {
            assert!(matches!(refusal, Err(Error::LengthMismatch { found, expected: 2, .. }) if found == len));
        }
        assert_eq!(host, vec![zero; len]);
    }
    let mut host = [zero; 2];
    device.download_into(&array, &mut host).unwrap();
    assert_eq!(host, values);
}

#[test]
fn copies_need_equal_lengths_on_the_cpu() {
    copies_need_equal_lengths(&Cpu::new());
}

#[test]
#[ignore = "needs a GPU"]
fn copies_need_equal_lengths_on_the_gpu() {
    copies_need_equal_lengths(&Gpu::new(0).unwrap());
}

#[test]
#[ignore = "needs a GPU"]
fn a_complex_array_has_the_length_that_copies_need() {
    let array = Gpu::new(0).unwrap().zeros::<Complex<f64>>(3).unwrap();
    assert_eq!((array.len(), array.into_slice().len()), (3, 6));
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_frames_travel_on_their_own_streams_around_one_plan() {
    let gpu = Gpu::new(0).unwrap();
    let (matrix, mut plan) = (Matrix::new(&gpu), gpu.plan(&problem().in_place()).unwrap());
    let mut slots = [(); 2].map(|()| {
        let copier = gpu.on_new_stream().unwrap();
        (copier.staging_buffer::<f32>(LEN).unwrap(), copier.zeros::<f32>(LEN).unwrap(), copier)
    });
    for frame in 0..7 {
        let (staging, x, copier) = &mut slots[frame % 2];
        if frame >= 2 {
            assert_close(&staging.to_vec().unwrap(), &answer(frame - 2));
        }
        staging.write(&multiplied(&answer(frame))).unwrap();
        stall(if frame % 3 == 0 { &gpu } else { copier });
        copier.queue_upload(staging, x).unwrap();
        plan.solve_in_place(matrix.get(), x).unwrap();
        copier.queue_download(x, staging).unwrap();
    }
}

#[test]
#[ignore = "needs a GPU"]
fn exclusive_overlap_queued_copies_return_at_once_and_wait_only_for_themselves() {
    let [gpu, other] = streams();
    let (mut staging, mut arrays) =
        (gpu.staging_buffer::<i16>(3).unwrap(), [&gpu, &other].map(|gpu| gpu.zeros::<i16>(3).unwrap()));
    gpu.upload_into(&[1, 2, 3], &mut arrays[0]).unwrap();
    let gate = Gate::close(&gpu);
    gpu.queue_download(&arrays[0], &mut staging).unwrap();
    other.queue_upload(&mut staging, &mut arrays[1]).unwrap();
    assert_eq!(staging.is_ready(), Ok(false));
    gate.open();

    let gate = Gate::close(&other);
    staging.write(&[7, 8, 9]).unwrap();
    assert_eq!(staging.is_ready(), Ok(true));
    gate.open();
    assert_eq!(other.download(&arrays[1]).unwrap(), [1, 2, 3]);
}

#[test]
#[ignore = "needs a GPU"]
fn an_upload_outlives_its_staging_buffer() {
    let [gpu] = streams();
    let (mut staging, mut array) = (gpu.staging_buffer::<f32>(LEN).unwrap(), gpu.zeros::<f32>(LEN).unwrap());
    staging.write(&answer(1)).unwrap();
    stall(&gpu);
    gpu.queue_upload(&mut staging, &mut array).unwrap();
    drop(staging);
    let _zeros = gpu.staging_buffer::<f32>(LEN).unwrap();
    assert_eq!(gpu.download(&array).unwrap(), answer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn a_staging_buffer_takes_any_length_within_its_capacity_and_refuses_the_rest_untouched() {
    let gpu = Gpu::new(0).unwrap();
    let values = [1.0f32, 2.0, 3.0].map(|re| Complex::new(re, -re));
    let (mut staging, mut array) =
        (gpu.staging_buffer::<Complex<f32>>(3).unwrap(), gpu.zeros::<Complex<f32>>(4).unwrap());
    for len in [3, 0, 2] {
        staging.write(&values[..len]).unwrap();
        // cudarc's slices count reals.
        gpu.queue_upload(&mut staging, &mut array.slice_mut(2..2 + 2 * len)).unwrap();
    }
    gpu.queue_download(&array.slice(2..), &mut staging).unwrap();

    let too_long = [Complex::default(); 4];
    for refusal in [
        staging.write(&too_long),
        staging.read_into(&mut too_long.clone()),
        gpu.queue_upload(&mut staging, &mut array),
        gpu.queue_download(&array, &mut staging),
    ] {
        assert!(matches!(refusal, Err(Error::LengthMismatch { .. })), "{refusal:?}");
    }
    let other_type = gpu.queue_download(&gpu.zeros::<f64>(3).unwrap(), &mut staging);
    assert!(matches!(other_type, Err(Error::TypeMismatch { .. })));
    let view = View::new(&array, Layout::new(0, &[2], &[2]).unwrap()).unwrap();
    assert!(matches!(gpu.queue_download(&view, &mut staging), Err(Error::UnusableBuffer { .. })));
    assert_eq!(staging.to_vec().unwrap(), values);
    assert_eq!(gpu.download(&array).unwrap()[0], Complex::default());
}
