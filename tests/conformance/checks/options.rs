//! Accuracies, alignment and LAPACK's short off-diagonals.

use tribatch::{Accuracy, Device, ElementType, Layout, Operand, Problem};

use super::{LONG, SHORT, TINY, batch_for, solve_both, solve_dominant, solve_mixed};
use crate::harness::{Arrangement, Case, Placement, Target};

pub fn each_accuracy_solves_or_is_refused<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for &accuracy in Accuracy::ALL {
        for (n, in_place) in [(0, true), (1, false), (2, true), (SHORT, false), (SHORT, true), (LONG, true)] {
            let layout = arrangement.layout(n, batch_for(n));
            let case = Case::new(real, layout).with_accuracy(accuracy).in_place(in_place);
            if !target.refuses(&case) {
                solve_dominant(target, &case);
                if n > 0 && accuracy != Accuracy::Unchecked {
                    solve_mixed(target, &case);
                }
            }
        }
    }
}

/// The sizes are multiples of every vector width, so that only the addresses forbid wide accesses.
pub fn unaligned_buffers_are_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for (n, batch) in [(8, 64), (64, 64), (1024, 16), (32_768, 4)] {
        let case = Case::new(real, arrangement.layout(n, batch));
        for in_place in [false, true] {
            solve_mixed(target, &case.clone().in_place(in_place).placed(Operand::ALL, Placement::Unaligned));
        }
        if n <= 64 {
            for &operand in Operand::ALL {
                solve_dominant(target, &case.clone().placed(operand, Placement::Unaligned));
            }
        }
    }
}

pub fn short_off_diagonals_are_solved<D: Device>(target: &Target<D>, real: ElementType) {
    for arrangement in Arrangement::ALL {
        for n in [1, 2, TINY, 64, LONG] {
            let case = Case { short: true, ..Case::new(real, arrangement.layout(n, batch_for(n))) };
            solve_both(target, &case.in_place(n % 2 == 0));
        }
        solve_dominant(target, &Case { short: true, ..Case::new(real, arrangement.layout(0, 3)) });
    }
}

pub fn a_plan_names_the_strategy_that_was_asked_for<D: Device>(target: &Target<D>) {
    let problem = Problem::<f32>::new(Layout::strided(SHORT, batch_for(SHORT)));
    let chosen = target.plan_problem(problem.clone()).unwrap().strategy();
    assert_eq!(chosen.family(), target.strategy);
    let again = target.device.plan(&problem.with_strategy(chosen.to_string().parse().unwrap())).unwrap();
    assert_eq!(again.strategy(), chosen);
}
