//! Plans that take any extent along one axis, against ordinary plans for that extent.

use rand::Rng;
use tribatch::ElementType::{C32, F32, F64, I16};
use tribatch::{Device, Layout, Reorder, View, ViewMut};

use crate::model::{Host, random_layout, seeded};

crate::on_every_device! {
    sanitize_a_part_of_a_copy_is_that_of_its_own_plan,
    a_part_of_any_layout_is_that_of_its_own_plan,
    sanitize_parts_of_the_channels_and_of_the_samples_are_preprocessed,
    a_part_of_the_channels_is_decimated,
}

/// Each part is run on buffers that end with it. Integer samples have exact means, so the bits must agree.
fn assert_parts<D: Device>(
    device: &D,
    [input, output]: [Layout; 2],
    axis: usize,
    parts: &[usize],
    reorder: impl Fn(Layout, Layout) -> Reorder,
) {
    let mut plan = device.plan_reorder(&reorder(input, output).with_capacity_along(axis)).unwrap();
    for &used in parts {
        let [input, output] = [input, output].map(|whole| {
            let part = whole.slice(axis, 0..used).unwrap();
            Layout::new(part.offset(), part.shape(), part.strides()).unwrap()
        });
        let given = Host::random(I16, input.buffer_len(), used as u64).upload(device);
        let run = |plan: &mut tribatch::ReorderPlan<D>| {
            let mut written = Host::random(F32, output.buffer_len(), 0).upload(device);
            let (given, mut bare) = (given.input(), written.output());
            plan.run(&View::new(&given, input).unwrap(), &mut ViewMut::new(&mut bare, output).unwrap())
                .unwrap();
            (written.download(device), plan.means().ok().map(|means| Host::of(&means)))
        };
        let own = run(&mut device.plan_reorder(&reorder(input, output)).unwrap());
        assert!(run(&mut plan) == own, "{used} along axis {axis} of {plan}");
    }
}

fn copy(input: Layout, output: Layout) -> Reorder {
    Reorder::new(input, I16, output, F32)
}

fn sanitize_a_part_of_a_copy_is_that_of_its_own_plan<D: Device>(device: &D) {
    for (n, batch) in [(100, 400), (5000, 4), (9, 7)] {
        let layouts = [Layout::strided(n, batch), Layout::interleaved(n, batch)];
        assert_parts(device, layouts, 0, &[batch - 1, 1, 0, batch / 2, batch], copy);
        assert_parts(device, layouts, 1, &[n - 1, 1, n / 2], copy);
    }
}

fn a_part_of_any_layout_is_that_of_its_own_plan<D: Device>(device: &D) {
    let rng = &mut seeded(7);
    for shape in [&[41, 23, 37][..], &[3, 7000], &[5, 1, 90, 64], &[6, 5]].repeat(6) {
        let layouts = [true, false].map(|is_input| random_layout(rng, shape, is_input));
        let axis = rng.random_range(0..shape.len());
        assert_parts(device, layouts, axis, &[rng.random_range(0..=shape[axis]), 1], copy);
    }
}

fn sanitize_parts_of_the_channels_and_of_the_samples_are_preprocessed<D: Device>(device: &D) {
    let filter = |input, output| copy(input, output).demean().scale(0.5).fir(&[0.25, -1.0, 2.0]);
    let shape = [3, 6, 9000];
    let layouts = [Layout::c_order(&shape).unwrap(), Layout::fortran_order(&shape).unwrap()];
    for (axis, parts) in [(0, [2, 1, 0]), (1, [5, 1, 6]), (2, [8999, 0, 20])] {
        assert_parts(device, layouts, axis, &parts, filter);
    }

    let mut plan =
        device.plan_reorder(&Reorder::interleave(2, 3, F64, F64).demean().with_capacity_along(0)).unwrap();
    plan.run_means(&device.upload(&[1.0, 3.0, 10.0, 30.0]).unwrap()).unwrap();
    assert_eq!(plan.means().unwrap(), [2.0, 20.0]);
}

fn a_part_of_the_channels_is_decimated<D: Device>(device: &D) {
    let reorder = Reorder::permute(Layout::strided(3, 4), &[0, 1], I16, C32).unwrap();
    let mut plan =
        device.plan_reorder(&reorder.iq_pairs().demean().decimate(2).with_capacity_along(0)).unwrap();
    let input = device.upload(&[1i16, 0, 2, 0, 6, 3, 10, 5, 20, 5, 60, 5]).unwrap();
    let mut output = device.zeros::<f32>(8).unwrap();
    plan.run(&input, &mut output).unwrap();
    assert_eq!(device.download(&output).unwrap(), [-2.0, -1.0, 3.0, 2.0, -20.0, 0.0, 30.0, 0.0]);
    assert_eq!(plan.means().unwrap(), [3.0, 1.0, 30.0, 5.0]);
}
