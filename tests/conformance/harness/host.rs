//! Runs cases from host memory through a GPU.

use std::ops::Deref;

use tribatch::cuda::HostPlan;
use tribatch::{BufferMut, Cpu, Element, Gpu, Result, Strategy, Tridiagonal, View, ViewMut};

use super::image::{Image, images, with_element};
use super::target::by_role;
use super::{Case, Outcome};
use crate::oracle::System;

pub fn plan(gpu: &Gpu, case: &Case, strategy: Strategy, device_bytes: usize) -> Result<HostPlan> {
    gpu.plan_host_within(&case.problem().with_strategy(strategy), device_bytes)
}

/// Solves with these operands in pinned memory, and checks all that [`Outcome::new`] does.
pub fn solve(
    gpu: &Gpu,
    plan: &mut HostPlan,
    case: &Case,
    pinned: [bool; 5],
    system: &mut dyn FnMut(usize) -> System,
) -> Outcome {
    let (before, label) = (images(case, system), format!("{plan}, pinned {pinned:?}: {case:?}"));
    let arrays = before
        .iter()
        .zip(pinned.into_iter().cycle())
        .map(|(image, is_pinned)| array(is_pinned.then_some(gpu), image));
    let mut arrays: Vec<_> = arrays.collect();
    let mut views = arrays.iter_mut().zip(&before).map(|(array, image)| match image.view {
        Some(layout) => ViewMut::new(&mut **array, layout).unwrap(),
        None => array.as_output(),
    });
    let (mut x, inputs): (_, Vec<_>) = (views.next_back().unwrap(), views.collect());
    let inputs: Vec<View<'_, Cpu>> = inputs.iter().map(tribatch::Buffer::as_input).collect();
    let matrix =
        if case.short { Tridiagonal::short } else { Tridiagonal::new }(&inputs[0], &inputs[1], &inputs[2]);
    let solved = match inputs.get(3) {
        _ if !case.shift.is_empty() => plan.solve_with(by_role(&before, &inputs, &mut x)),
        Some(rhs) => plan.solve(matrix, rhs, &mut x),
        None => plan.solve_in_place(matrix, &mut x),
    };
    solved.unwrap_or_else(|error| panic!("{error}\n{label}"));
    assert_eq!(plan.status().is_err(), case.accuracy == tribatch::Accuracy::Unchecked, "{label}");

    let mut after = before.clone();
    after.iter_mut().zip(&arrays).for_each(|(image, array)| image.bytes = array.bytes());
    Outcome::new(case, label, &before, &after, plan.status().ok(), None)
}

trait HostArray: BufferMut<Cpu> {
    fn bytes(&self) -> Vec<u8>;
}

impl<E: Element, A: BufferMut<Cpu> + Deref<Target = [E]>> HostArray for A {
    fn bytes(&self) -> Vec<u8> {
        bytemuck::cast_slice(self).to_vec()
    }
}

fn array(pinned_by: Option<&Gpu>, image: &Image) -> Box<dyn HostArray> {
    with_element!(image.element, E => {
        let values: Vec<E> = bytemuck::pod_collect_to_vec(&image.bytes);
        let Some(gpu) = pinned_by else { return Box::new(values) };
        // SAFETY: it is given to none of cudarc's copies.
        let mut pinned = unsafe { gpu.pinned_zeros::<E>(values.len()) }.unwrap();
        pinned.copy_from_slice(&values);
        Box::new(pinned)
    })
}
