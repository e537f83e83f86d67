//! Changes of layout and type.

use rand::Rng;
use rayon::prelude::*;
use tribatch::ElementType::{self, *};
use tribatch::half::f16;
use tribatch::{Device, Element, Layout, Reorder, View, ViewMut};

use crate::model::{assert_copies, random_layout, seeded};

crate::on_every_device! {
    every_conversion_rounds_once_to_nearest_even,
    a_double_just_over_a_tie_rounds_up_to_f16,
    transposes_are_exact_at_and_beside_tile_edges,
    every_short_side_is_exact_both_ways,
    sanitize_padding_is_never_written_at_any_alignment,
    sanitize_random_layouts_are_exact,
    permutations_of_up_to_eight_axes_are_exact,
    arrays_that_fill_the_largest_tiles_are_exact,
    a_permutation_is_numpys,
    shared_elements_are_broadcast,
    empty_arrays_and_single_elements_work,
    sanitize_many_arrays_go_in_one_run,
    sanitize_one_plan_serves_any_window_of_a_buffer,
    tall_transposes_are_exact,
    a_large_conversion_keeps_the_extremes,
    #[ignore = "needs 13 GB of memory"]
    giant_transposes_need_no_32_bit_offsets,
}

fn assert_transposes<D: Device>(device: &D, [n, batch]: [usize; 2], from: ElementType, to: ElementType) {
    assert_copies(device, Layout::strided(n, batch), from, Layout::interleaved(n, batch), to);
}

fn every_conversion_rounds_once_to_nearest_even<D: Device>(device: &D) {
    let pairs = ElementType::ALL.iter().flat_map(|&from| ElementType::ALL.iter().map(move |&to| (from, to)));
    let allowed = |&(from, to): &(ElementType, ElementType)| {
        from == to || !to.is_integer() && (to.is_complex() || !from.is_complex())
    };
    let pairs: Vec<_> = pairs.filter(allowed).collect();
    pairs.into_par_iter().for_each(|(from, to)| assert_transposes(device, [211, 173], from, to));
}

fn a_double_just_over_a_tie_rounds_up_to_f16<D: Device>(device: &D) {
    let input = device.upload(&[1.0 + 2f64.powi(-11) + 2f64.powi(-40), 65519.9, 65520.0]).unwrap();
    let mut output = device.zeros::<f16>(3).unwrap();
    device.plan_reorder(&Reorder::interleave(3, 1, F64, F16)).unwrap().run(&input, &mut output).unwrap();
    assert_eq!(device.download(&output).unwrap(), [0x3c01, 0x7bff, 0x7c00].map(f16::from_bits));
}

fn transposes_are_exact_at_and_beside_tile_edges<D: Device>(device: &D) {
    for shape in [[256, 256], [255, 257], [257, 129], [64, 1024], [1024, 64], [33, 1031], [1000, 65], [7, 5]]
    {
        for (from, to) in [(F32, F32), (I16, F16), (U8, F64)] {
            assert_transposes(device, shape, from, to);
        }
    }
}

fn every_short_side_is_exact_both_ways<D: Device>(device: &D) {
    for short in 1..=33 {
        let long = 40_000 / short + short % 3;
        for (from, to) in [(F32, F32), (I16, F16)] {
            assert_transposes(device, [long, short], from, to);
            assert_transposes(device, [short, long], from, to);
        }
    }
}

fn sanitize_padding_is_never_written_at_any_alignment<D: Device>(device: &D) {
    for (offset, padding) in [(0, 0), (0, 16), (1, 0), (8, 16), (3, 1), (15, 7), (16, 2)] {
        for (rows, columns) in [(160, 272), (3, 8000), (8000, 3)] {
            let input = Layout::new(padding, &[rows, columns], &[(columns + offset) as isize, 1]).unwrap();
            for strides in [[1, rows + padding], [columns + padding, 1]] {
                let output = Layout::new(offset, &[rows, columns], &strides.map(|stride| stride as isize));
                let output = output.and_then(|output| output.in_buffer_of(output.buffer_len() + 40)).unwrap();
                assert_copies(device, input, I16, output, F16);
            }
        }
    }
}

fn random_shape(rng: &mut impl Rng, axes: usize, elements: f64) -> Vec<usize> {
    let shares: Vec<f64> = (0..axes).map(|_| rng.random()).collect();
    shares.iter().map(|share| elements.powf(share / shares.iter().sum::<f64>()).round() as usize).collect()
}

fn sanitize_random_layouts_are_exact<D: Device>(device: &D) {
    (0..120).into_par_iter().for_each(|seed| {
        let rng = &mut seeded(seed);
        let shape = random_shape(rng, 1 + seed as usize % 5, if seed % 4 == 0 { 300.0 } else { 40_000.0 });
        let (input, output) = (random_layout(rng, &shape, true), random_layout(rng, &shape, false));
        assert_copies(device, input, I16, output, F32);
    });
}

fn permutations_of_up_to_eight_axes_are_exact<D: Device>(device: &D) {
    (0..36).into_par_iter().for_each(|seed| {
        let (rng, axes) = (&mut seeded(seed), 3 + seed as usize % 6);
        let input = Layout::c_order(&random_shape(rng, axes, 60_000.0)).unwrap();
        let mut order: Vec<usize> = (0..axes).collect();
        order.sort_by_cached_key(|_| rng.random::<u32>());
        let output = Reorder::permute(input, &order, F32, F32).unwrap().output_layout();
        assert_copies(device, input, F32, output, F32);
    });
}

fn arrays_that_fill_the_largest_tiles_are_exact<D: Device>(device: &D) {
    let cases: [(&[usize], &[usize], _, _); 5] = [
        (&[1537, 1539], &[1, 0], I16, F16),
        (&[100_001, 24], &[1, 0], I16, F32),
        (&[131, 97, 190], &[2, 1, 0], F32, F32),
        (&[19, 7, 41, 13, 33], &[3, 0, 4, 2, 1], F32, F32),
        (&[701, 703], &[1, 0], C64, C64),
    ];
    cases.into_par_iter().for_each(|(shape, order, from, to)| {
        let input = Layout::c_order(shape).unwrap();
        assert_copies(
            device,
            input,
            from,
            Reorder::permute(input, order, from, to).unwrap().output_layout(),
            to,
        );
    });
}

/// Runs a reorder on the numbers from 0.
fn reordered_count<D: Device>(device: &D, reorder: &Reorder) -> Vec<f32> {
    let input: Vec<i16> = (0..reorder.input_layout().buffer_len() as i16).collect();
    let mut output = device.zeros::<f32>(reorder.output_layout().buffer_len()).unwrap();
    device.plan_reorder(reorder).unwrap().run(&device.upload(&input).unwrap(), &mut output).unwrap();
    device.download(&output).unwrap()
}

fn a_permutation_is_numpys<D: Device>(device: &D) {
    // numpy.arange(12).reshape(2, 3, 2).transpose(1, 2, 0).ravel()
    let reorder = Reorder::permute(Layout::c_order(&[2, 3, 2]).unwrap(), &[1, 2, 0], I16, F32).unwrap();
    assert_eq!(reordered_count(device, &reorder), [0u8, 6, 1, 7, 2, 8, 3, 9, 4, 10, 5, 11].map(f32::from));
    let deinterleaved = reordered_count(device, &Reorder::deinterleave(3, 2, I16, F32));
    assert_eq!(deinterleaved, [0.0, 2.0, 4.0, 1.0, 3.0, 5.0]);
}

fn shared_elements_are_broadcast<D: Device>(device: &D) {
    for strides in [[0, 1], [1, 0], [0, 0], [1, 1], [-1, 1]] {
        for output in [Layout::strided(301, 150), Layout::interleaved(301, 150)] {
            assert_copies(device, Layout::new(150, &[150, 301], &strides).unwrap(), I16, output, F32);
        }
    }
}

fn empty_arrays_and_single_elements_work<D: Device>(device: &D) {
    for shape in [[0, 4], [4, 0], [0, 0], [1, 1]] {
        assert_transposes(device, shape, I16, F32);
    }
    assert_copies(device, Layout::scalar(), I16, Layout::scalar(), F32);
    let wild = Layout::new(2, &[1, 3], &[isize::MIN, -1]).unwrap();
    assert_copies(device, wild, I16, wild, F32);
}

fn sanitize_many_arrays_go_in_one_run<D: Device>(device: &D) {
    for (arrays, n, batch) in [(4, 200, 129), (11, 200, 129), (4, 5, 3)] {
        let value = |array: usize, system: usize, row: usize| ((array * batch + system) * n + row) as f32;
        let input = |array| (0..n * batch).map(|at| value(array, at / n, at % n)).collect::<Vec<_>>();
        let inputs: Vec<_> = (0..arrays).map(|array| device.upload(&input(array)).unwrap()).collect();
        let mut outputs: Vec<_> = (0..arrays).map(|_| device.zeros::<f32>(n * batch).unwrap()).collect();
        let mut plan = device.plan_reorder(&Reorder::interleave(n, batch, F32, F32).arrays(arrays)).unwrap();
        plan.run_many(&inputs, &mut outputs).unwrap();
        for (array, output) in outputs.iter().enumerate() {
            let expected = (0..n * batch).map(|at| value(array, at % batch, at / batch));
            assert!(device.download(output).unwrap().into_iter().eq(expected), "array {array} of {plan}");
        }
    }
}

fn sanitize_one_plan_serves_any_window_of_a_buffer<D: Device>(device: &D) {
    let (n, batch) = (256, 128);
    let input = device.upload(&(0..n * batch + 9).map(|at| at as f32).collect::<Vec<_>>()).unwrap();
    let mut plan = device.plan_reorder(&Reorder::interleave(n, batch, F32, F32)).unwrap();
    for (from, to) in [(0, 0), (1, 0), (0, 1), (4, 4), (7, 9)] {
        let mut output = device.zeros::<f32>(n * batch + 9).unwrap();
        let source = View::new(&input, Layout::new(from, &[batch, n], &[n as isize, 1]).unwrap()).unwrap();
        let target = Layout::new(to, &[batch, n], &[1, batch as isize]).unwrap();
        plan.run(&source, &mut ViewMut::new(&mut output, target).unwrap()).unwrap();
        let mut expected = vec![0.0; n * batch + 9];
        (0..n * batch).for_each(|at| expected[to + at] = (from + at % batch * n + at / batch) as f32);
        assert!(device.download(&output).unwrap() == expected, "from {from} to {to}");
    }
}

/// Transposes `value(position)`, with no table of positions, so that any size fits in memory.
fn assert_large_transpose<D: Device, From: Element, To: Element + std::convert::From<From>>(
    device: &D,
    [rows, columns]: [usize; 2],
    value: impl Fn(usize) -> From + Sync,
) {
    let len = rows * columns;
    let input = device.upload(&(0..len).into_par_iter().map(&value).collect::<Vec<_>>()).unwrap();
    let mut output = device.zeros::<To>(len).unwrap();
    let mut plan = device.plan_reorder(&Reorder::interleave(columns, rows, From::TYPE, To::TYPE)).unwrap();
    plan.run(&input, &mut output).unwrap();
    drop(input);
    let wrong = |(column, found): (usize, &[To])| {
        found.iter().enumerate().any(|(row, &found)| found != value(row * columns + column).into())
    };
    assert_eq!(
        device.download(&output).unwrap().par_chunks(rows).enumerate().position_any(wrong),
        None,
        "{plan}"
    );
}

fn scrambled(position: usize) -> u64 {
    (position as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn tall_transposes_are_exact<D: Device>(device: &D) {
    for shape in [[1_048_561, 4], [4, 1_048_561], [16_777_217, 2], [2, 16_777_217]] {
        assert_large_transpose::<D, i32, i32>(device, shape, |position| position as i32 + 1);
    }
}

fn a_large_conversion_keeps_the_extremes<D: Device>(device: &D) {
    let extreme = |position| [i16::MIN, -1, i16::MAX][(scrambled(position) >> 40) as usize % 3];
    assert_large_transpose::<D, i16, f32>(device, [2_097_153, 32], extreme);
}

fn giant_transposes_need_no_32_bit_offsets<D: Device>(device: &D) {
    for side in [46_341, 65_537] {
        assert_large_transpose::<D, u8, u8>(device, [side, side], |position| {
            (scrambled(position) >> 56) as u8
        });
    }
}
