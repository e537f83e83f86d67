//! A matrix that many systems share is eliminated once, and must get the verdicts that its copies would.

use tribatch::ElementType::{C32, F32, F64};
use tribatch::{Device, Layout, Operand, Status};

use crate::harness::{Case, Placement, Target};
use crate::matrices::diffusion::{Conductances, Ends};
use crate::matrices::{Kind, Random};
use crate::oracle::{Precision, System, Value};

const N: usize = 203;

/// Each with its status, and whether the fast method must solve it.
fn matrices(case: &Case) -> Vec<(System, Status, bool)> {
    let diffusion =
        |mass, ends| Conductances::varying(N, 2, ends).system(mass, Precision::of(case.arithmetic));
    let dominant = || Kind::Dominant.system(case, 0);
    let mut all = vec![
        (dominant(), Status::Solved, true),
        (diffusion(1.0, Ends::Insulated).with_masked_row(60, 0.0), Status::Solved, true),
        (
            diffusion(1.0, Ends::Fixed).with_identity_row(0, 1.0).with_identity_row(N - 1, 1.0),
            Status::Solved,
            true,
        ),
        (diffusion(0.001, Ends::Periodic), Status::Solved, true),
        (diffusion(0.0, Ends::Insulated), Status::Singular, false),
        (Kind::NeedsPivoting.system(case, 0), Status::Solved, false),
        (Kind::Singular.system(case, 0), Status::Singular, false),
    ];
    // In the first, an inner and the last row of a thread, and at the end of the system.
    for row in [40, 42, 44, N - 1] {
        let (mut tiny, mut poisoned) = (dominant(), dominant());
        tiny.diag[row] *= 1e-30;
        poisoned.diag[row] = f64::NAN.into();
        all.extend([(tiny, Status::Solved, false), (poisoned, Status::NonFinite, false)]);
    }
    all
}

pub fn sanitize_a_shared_matrix_gets_every_verdict<D: Device>(target: &Target<D>) {
    for case in [
        Case::new(F32, Layout::interleaved(N, 37)),
        Case::new(F64, Layout::strided(N, 21)).periodic(),
        Case::new(C32, Layout::c_order(&[7, N, 3]).unwrap()).along(1).with_type(Operand::MATRIX, F32),
    ] {
        let real = Case { arithmetic: case.type_of(Operand::Diag), ..case.clone() };
        // Repair then depends on the backup, which each layout writes in its own way.
        let case = case.with_layout(Operand::MATRIX, Layout::c_order(&[N]).unwrap()).in_place(true);
        let mut plan = target.plan(&case.placed(Operand::ALL, Placement::Bare));
        for (matrix, status, is_fast) in matrices(&real) {
            let mut random = Random::new(1);
            let outcome = plan.solve(&mut |_| {
                let rhs = (0..N).map(|_| Value::from(2.0 + random.uniform())).collect();
                System { rhs, ..matrix.clone() }
            });
            outcome.assert_statuses(|_| status);
            if is_fast {
                outcome.assert_repaired(0);
            }
        }
    }
}
