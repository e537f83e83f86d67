use num_complex::Complex;

use super::*;
use crate::cuda::compile::assert_compiles;
use crate::{ElementType, Layout, Operand, Problem, Scalar};

fn spec<T: Scalar>(problem: Problem<T>) -> Spec {
    Spec::new(&problem).unwrap()
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    let shared = Layout::scalar();
    let specs = [
        spec(Problem::<f32>::new(Layout::strided(8, 1000))),
        spec(Problem::<f32>::new(Layout::strided(256, 5000))),
        spec(Problem::<f64>::new(Layout::interleaved(1000, 1000))),
        spec(Problem::<f64>::new(Layout::strided(1 << 20, 2)).in_place()),
        spec(
            Problem::<f32>::new(Layout::strided(2, 10)).periodic().with_type(Operand::ALL, ElementType::F16),
        ),
        spec(Problem::<Complex<f32>>::new(Layout::strided(99, 10)).periodic().conjugate_transposed()),
        spec(
            Problem::<Complex<f64>>::new(Layout::interleaved(99, 10))
                .with_layout(Operand::MATRIX, shared)
                .with_type(Operand::MATRIX, ElementType::I16),
        ),
    ];
    let given = Answers::Elsewhere(Candidate { row_stride: 1000, system_stride: 1 });
    assert_compiles(|limits| {
        let own = specs.iter().map(|spec| (spec, Answers::Own));
        let designs = own.chain([(&specs[1], given), (&specs[2], Answers::InSolution)]);
        designs
            .flat_map(|(spec, answers)| Design::new(spec, None, answers, limits).unwrap().sources(spec))
            .collect()
    });
}
