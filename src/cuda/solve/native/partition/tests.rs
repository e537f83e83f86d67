//! Either pass gives the same bits, so only a changed recipe can tell which of them finished a tile.

use super::recipe::{Answers, Recipe, Scope};
use crate::cuda::Gpu;
use crate::cuda::memory::{Regions, Scratch};
use crate::cuda::solve::Call;
use crate::cuda::solve::native::solver::{Design, Native};
use crate::cuda::solve::statuses::OwnedStatuses;
use crate::problem::Spec;
use crate::{Layout, Operand, Problem, Strategy};

const N: usize = 611;
const BATCH: usize = 37;

/// The answers of (-1, `diag`, -1), which are zero wherever nothing was stored.
fn solve(shape: &str, diag: f32, change: impl FnOnce(&mut Recipe)) -> Vec<f32> {
    let (gpu, spec) =
        (Gpu::new(0).unwrap(), Spec::new(&Problem::<f32>::new(Layout::interleaved(N, BATCH))).unwrap());
    let arrays = spec.arrays.map(|operand, _| {
        let entry = |index| match operand {
            Operand::Diag => diag,
            Operand::Rhs => 1.0 + (index % 11) as f32,
            Operand::Solution => 0.0,
            _ => -1.0,
        };
        let mut array = Scratch::new(&gpu, spec.dense_bytes()).unwrap();
        array.write(&gpu, &(0..N * BATCH).map(entry).collect::<Vec<f32>>()).unwrap();
        array
    });
    let mut recipe =
        Recipe::new(&spec, shape.parse::<Strategy>().unwrap().shape.unwrap(), Answers::Own, gpu.limits())
            .unwrap();
    change(&mut recipe);
    let (design, mut regions) = (Design { fast: Some(recipe), pivot: None }, Regions::default());
    let native = Native::build(gpu.context().unwrap(), &spec, design, &mut regions).unwrap();
    let (scratch, statuses) = (regions.allocate(&gpu).unwrap(), OwnedStatuses::new(&gpu, &spec).unwrap());
    let origins = crate::problem::Given::of(arrays.map(|_, array| array.address()));
    let call = Call {
        statuses: statuses.buffers(),
        regions: &scratch.addresses,
        ..Call::new(gpu.enter().unwrap(), &origins)
    };
    // SAFETY: the arrays are dense and of the spec's size and type, and the rest was made for it.
    unsafe { native.enqueue(&call, 0).unwrap() };
    arrays[Operand::Solution].read(&gpu).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_the_first_pass_finishes_dominant_systems_and_leaves_poissons() {
    let first_only = |recipe: &mut Recipe| (recipe.scopes, recipe.patience) = (&[Scope::FirstPass], i32::MAX);
    // Coupling dies within one partition, and within six.
    for diag in [9.0, 2.1] {
        assert_eq!(solve("native/r5-s8-p4", diag, first_only), solve("native/r5-s8-p4", diag, |_| {}));
    }
    assert!(solve("native/r5-s8-p4", 2.0, first_only).iter().all(|&x| x == 0.0));
}

#[test]
#[ignore = "needs a GPU"]
fn sanitize_a_first_pass_that_will_not_wait_changes_no_bits() {
    for shape in ["native/r5-s8-p4", "native/r5-s8-o4"] {
        let patient = solve(shape, 2.1, |_| {});
        assert!(patient.iter().all(|&x| x > 0.0));
        assert_eq!(solve(shape, 2.1, |recipe| recipe.patience = 0), patient);
    }
}
