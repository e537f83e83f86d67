//! Copies to and from arrays that already exist.

use num_complex::Complex;
use tribatch::{Cpu, Device, Error, Gpu};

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
