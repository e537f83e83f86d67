use super::*;
use crate::{Device, Layout, Tridiagonal};

/// cuSPARSE seldom wins, so its win is made up.
#[test]
#[ignore = "needs a GPU"]
fn factoring_turns_a_choice_of_cusparse_native_only_within_the_scratch_limit() {
    let (gpu, problem) = (Gpu::new(0).unwrap(), Problem::<f32>::new(Layout::strided(24, 64)));
    let (spec, native) = (Spec::new(&problem).unwrap(), gpu.plan(&problem).unwrap());
    let [off, diag] = [-1.0f32, 4.0].map(|entry| gpu.upload(&[entry; 24 * 64]).unwrap());
    let choice = Strategy::CUSPARSE_STRIDED;
    for (limit, fits) in [(native.scratch_bytes(), true), (native.scratch_bytes() - 1, false)] {
        let mut plan = Tuner::in_memory().with_scratch_limit(limit).plan_with(&gpu, &spec, choice).unwrap();
        let refusal = plan.factor(Tridiagonal::new(&off, &diag, &off)).err();
        assert_eq!(matches!(refusal, Some(Error::Unsupported { .. })), !fits, "{refusal:?}");
        assert_eq!(plan.strategy(), if fits { native.strategy() } else { choice });
    }
}
