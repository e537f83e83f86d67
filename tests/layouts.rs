//! Seeded property tests of layout validation, against a list of every position that a layout names.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tribatch::{Cpu, Device, Error, Layout, Operand, Problem, Tridiagonal, View, ViewMut};

/// A layout as a caller might ask for it, valid or not.
#[derive(Clone, Debug)]
struct Request {
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<isize>,
}

impl Request {
    fn layout(&self) -> tribatch::Result<Layout> {
        Layout::new(self.offset, &self.shape, &self.strides)
    }
}

/// The position of each element, in C order.
fn positions(offset: usize, shape: &[usize], strides: &[isize]) -> Vec<i128> {
    shape.iter().zip(strides).fold(vec![offset as i128], |outer, (&extent, &stride)| {
        let along = |start| (0..extent).map(move |index| start + index as i128 * stride as i128);
        outer.into_iter().flat_map(along).collect()
    })
}

fn positions_of(layout: &Layout) -> Vec<i128> {
    positions(layout.offset(), layout.shape(), layout.strides())
}

fn are_within(positions: &[i128], len: usize) -> bool {
    positions.iter().all(|position| (0..len as i128).contains(position))
}

fn are_distinct(positions: &[i128]) -> bool {
    positions.iter().collect::<HashSet<_>>().len() == positions.len()
}

fn request(
    offset: impl Strategy<Value = usize>,
    extent: impl Strategy<Value = usize>,
    stride: impl Strategy<Value = isize>,
) -> impl Strategy<Value = Request> {
    (offset, vec((extent, stride), 1..=4)).prop_map(|(offset, axes)| {
        let (shape, strides) = axes.into_iter().unzip();
        Request { offset, shape, strides }
    })
}

fn small_request() -> impl Strategy<Value = Request> {
    request(0..150usize, prop_oneof![1 => Just(0), 20 => 1..5usize], prop_oneof![-3..4isize, -40..40isize])
}

fn small_layout() -> impl Strategy<Value = Layout> {
    small_request().prop_filter_map("it starts before its buffer", |request| request.layout().ok())
}

/// Small, or beside a power of two, where sums and products wrap around.
fn extreme() -> impl Strategy<Value = usize> {
    let beside = |powers| {
        (powers, -2..3isize).prop_map(|(power, by)| 2usize.wrapping_pow(power).wrapping_add_signed(by))
    };
    prop_oneof![0..4usize, beside(0..usize::BITS), beside(usize::BITS - 5..usize::BITS + 1)]
}

fn extreme_stride() -> impl Strategy<Value = isize> {
    (extreme(), any::<bool>()).prop_map(|(size, back)| if back { size.wrapping_neg() } else { size } as isize)
}

/// Checks the two farthest elements, in arithmetic that cannot wrap around unnoticed.
fn stays_in_its_buffer(layout: &Layout) -> bool {
    let farthest = |side: fn(i128, i128) -> i128| {
        let axes = layout.shape().iter().zip(layout.strides());
        let steps =
            axes.map(|(&extent, &stride)| side(0, (extent as i128 - 1).saturating_mul(stride as i128)));
        steps.fold(layout.offset() as i128, i128::saturating_add)
    };
    layout.shape().contains(&0)
        || are_within(&[farthest(i128::min), farthest(i128::max)], layout.buffer_len())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_view_is_accepted_exactly_if_it_lies_in_its_buffer(request in small_request(), len in 0..250usize) {
        let buffer = vec![0.0f32; len];
        let view = request.layout().and_then(|layout| View::<Cpu>::new(&buffer, layout));
        let fits = are_within(&positions(request.offset, &request.shape, &request.strides), len);
        prop_assert_eq!(view.is_ok(), fits, "{:?}", view);
    }

    #[test]
    fn strides_alone_get_the_smallest_buffer(request in small_request()) {
        let layout = Layout::from_strides(&request.shape, &request.strides).unwrap();
        let positions = positions(layout.offset(), &request.shape, &request.strides);
        prop_assert_eq!(&positions_of(&layout), &positions);
        prop_assert_eq!(positions.iter().min().unwrap_or(&0), &0);
        prop_assert_eq!(positions.iter().max().map_or(0, |last| last + 1), layout.buffer_len() as i128);
    }

    #[test]
    fn extreme_sizes_never_wrap_around(request in request(extreme(), extreme(), extreme_stride()), len in extreme()) {
        let layout = request.layout();
        for layout in layout.iter().copied().chain(layout.clone().and_then(|layout| layout.in_buffer_of(len))) {
            prop_assert!(stays_in_its_buffer(&layout), "{layout:?}");
        }
        let Request { shape, strides, .. } = &request;
        for layout in [Layout::c_order(shape), Layout::fortran_order(shape), Layout::from_strides(shape, strides)].into_iter().flatten() {
            prop_assert!(stays_in_its_buffer(&layout), "{layout:?}");
        }
    }

    #[test]
    fn a_batch_of_extreme_size_fits_no_small_buffer(n in extreme(), batch in extreme(), pitch in extreme()) {
        let buffer = [0.0f32; 16];
        for layout in [Layout::strided(n, batch), Layout::interleaved(n, batch), Layout::padded(n, batch, pitch)] {
            if View::<Cpu>::new(&buffer, layout).is_ok() {
                prop_assert!(stays_in_its_buffer(&layout.in_buffer_of(buffer.len()).unwrap()), "{layout:?}");
            }
        }
    }

    #[test]
    fn a_slice_names_the_same_elements(layout in small_layout(), axis in 0..4usize, start in 0..4usize, end in 0..6usize) {
        let is_valid = layout.shape().get(axis).is_some_and(|&extent| start <= end && end <= extent);
        let slice = layout.slice(axis, start..end);
        prop_assert_eq!(slice.is_ok(), is_valid);
        if let Ok(slice) = slice {
            let inner: usize = layout.shape()[axis + 1..].iter().product();
            let is_kept = |index: usize| (start..end).contains(&(index / inner % layout.shape()[axis]));
            let kept = positions_of(&layout).into_iter().enumerate().filter(|&(index, _)| is_kept(index));
            prop_assert_eq!(positions_of(&slice), kept.map(|(_, position)| position).collect::<Vec<_>>());
        }
    }

    #[test]
    fn no_accepted_output_writes_an_element_twice(layout in small_layout(), in_place: bool) {
        let problem = Problem::<f32>::new(layout);
        match Cpu::new().plan(&if in_place { problem.in_place() } else { problem }) {
            Ok(_) => prop_assert!(are_distinct(&positions_of(&layout))),
            Err(error) => prop_assert!(matches!(error, Error::OverlappingStrides { .. }), "{error}"),
        }
    }

    /// The inputs may overlap themselves. Everything outside them is NaN, which a stray read would spread.
    #[test]
    fn a_solve_touches_only_what_its_layouts_name(input in small_layout(), axis in 0..4usize, strides in vec(-90..90isize, 4)) {
        const LEN: usize = 2400;
        let shape = input.shape();
        let output = Layout::new(LEN / 2, shape, &strides[..shape.len()]).unwrap();
        let problem = Problem::<f64>::new(input).along(axis % shape.len()).with_layout(Operand::Solution, output);
        let mut plan = match Cpu::new().plan(&problem) {
            Err(Error::OverlappingStrides { .. }) => return Ok(()),
            plan => plan.unwrap(),
        };
        let filled = |layout: &Layout, len, outside, inside: &dyn Fn(usize) -> f64| {
            let mut buffer = vec![outside; len];
            for (index, position) in positions_of(layout).into_iter().enumerate() {
                buffer[position as usize] = inside(index);
            }
            buffer
        };
        let sources = positions_of(&input);
        let input_of = |inside: &dyn Fn(usize) -> f64| filled(&input, input.buffer_len(), f64::NAN, inside);
        let (off, diag, rhs) = (input_of(&|_| 0.0), input_of(&|_| 1.0), input_of(&|index| sources[index] as f64));
        let mut x = vec![-1.0; LEN];
        plan.solve(Tridiagonal::new(&off, &diag, &off), &rhs, &mut ViewMut::new(&mut x, output).unwrap()).unwrap();
        prop_assert!(x == filled(&output, LEN, -1.0, &|index| sources[index] as f64));
    }
}
