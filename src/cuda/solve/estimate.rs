//! Which strategies apply to a problem and what each should cost: a pure function of the problem and the device's
//! limits, which loads no library.

use super::cusparse::{self, Packing};
use super::native;
use crate::cuda::Limits;
use crate::problem::Spec;
use crate::{Accuracy, Error, Result, Strategy};

/// The weight of systems whose coupling lasts, as Poisson's does, against dominant ones.
const SHARE_OF_POISSON: f64 = 1.0 / 3.0;

/// What strategies are ranked by, in the estimate and in the tuner.
pub fn blended_us(dominant_us: f64, poisson_us: f64) -> f64 {
    dominant_us + SHARE_OF_POISSON * (poisson_us - dominant_us)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub strategy: Strategy,
    /// Or why the strategy does not apply.
    pub cost: Result<Cost, String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Cost {
    pub microseconds: f64,
    /// The large arrays only. A plan holds a little more, and checkpoints for repair.
    pub scratch_bytes: usize,
}

/// Every strategy and every likely native shape: cheapest first, and then those that do not apply. The spec must
/// not be empty.
fn all(spec: &Spec, limits: &Limits) -> Vec<Estimate> {
    including(spec, &[], limits)
}

/// As `all`, with any kernel shapes among `named` too.
pub(crate) fn including(spec: &Spec, named: &[Strategy], limits: &Limits) -> Vec<Estimate> {
    let mut estimates = native_estimates(spec, named, limits);
    estimates.extend(Strategy::ALL.iter().filter(|strategy| !strategy.is_native()).map(|&strategy| {
        Estimate { strategy, cost: cusparse_cost(spec, strategy, limits).map_err(Error::into_reason) }
    }));
    let time = |estimate: &Estimate| estimate.cost.as_ref().map_or(f64::INFINITY, |cost| cost.microseconds);
    estimates.sort_by(|a, b| time(a).total_cmp(&time(b)));
    estimates
}

/// The cheapest strategy. If none applies it is the native one, whose planning says why.
pub(super) fn cheapest(spec: &Spec, limits: &Limits) -> Strategy {
    let first = all(spec, limits).into_iter().find(|estimate| estimate.cost.is_ok());
    first.map_or(Strategy::NATIVE, |estimate| estimate.strategy)
}

fn native_estimates(spec: &Spec, named: &[Strategy], limits: &Limits) -> Vec<Estimate> {
    let mut ranked = native::ranked(spec, limits);
    let Some(&(_, slowest_us)) = ranked.last() else {
        return vec![Estimate { strategy: Strategy::NATIVE, cost: Err("no kernel shape fits".to_owned()) }];
    };
    // A named shape need not be a likely one. Planning will tell whether it fits.
    for &shaped in named.iter().filter(|each| each.shape.is_some()) {
        if ranked.iter().all(|&(strategy, _)| strategy != shaped) {
            ranked.push((shaped, slowest_us));
        }
    }

    let estimate = |(strategy, microseconds): (Strategy, f64)| {
        let keeps_rhs = strategy.shape.is_some_and(|shape| native::needs_backup(spec, shape));
        let backup = if keeps_rhs { spec.dense_bytes() } else { 0 };
        let scratch_bytes = backup.saturating_add(status_bytes(spec));
        Estimate { strategy, cost: Ok(Cost { microseconds, scratch_bytes }) }
    };
    ranked.into_iter().map(estimate).collect()
}

fn cusparse_cost(spec: &Spec, strategy: Strategy, limits: &Limits) -> Result<Cost> {
    strategy.check_accuracy(spec.accuracy)?;
    let packing = Packing::new(spec, strategy)?;
    Ok(Cost {
        microseconds: cusparse::estimated_us(spec, &packing, limits),
        scratch_bytes: packing.estimated_scratch_bytes().saturating_add(status_bytes(spec)),
    })
}

fn status_bytes(spec: &Spec) -> usize {
    if spec.accuracy == Accuracy::Unchecked { 0 } else { spec.batch }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{ElementType, Layout, Operand, Problem};

    fn estimates(problem: &Problem<f32>, limits: &Limits) -> Vec<Estimate> {
        all(&Spec::new(problem).unwrap(), limits)
    }

    fn reason(problem: &Problem<f32>, strategy: Strategy) -> String {
        let estimates = estimates(problem, &Limits::H100);
        estimates.into_iter().find(|each| each.strategy == strategy).unwrap().cost.unwrap_err()
    }

    #[test]
    fn native_is_cheapest_at_the_default_accuracy_on_every_card() {
        for limits in &Limits::CARDS {
            for n in [1, 2, 3, 8, 100, 513, 1025, 4096, 65_537, 1 << 22] {
                for batch in [1, 5, 1000, (1 << 25) / n] {
                    for layout in [Layout::strided(n, batch), Layout::interleaved(n, batch)] {
                        let estimates = estimates(&Problem::new(layout), limits);
                        assert!(estimates[0].strategy.is_native(), "{layout:?}: {estimates:#?}");
                        let costs = estimates.iter().map_while(|each| each.cost.as_ref().ok());
                        let times: Vec<_> = costs.map(|cost| cost.microseconds).collect();
                        assert!(times.is_sorted() && times[0] > 0.0 && times[times.len() - 1].is_finite());
                    }
                }
            }
        }
    }

    #[test]
    fn slow_f64_slows_cusparse_too_and_leaves_native_the_cheapest() {
        for n in [8, 100, 1025, 65_537] {
            for layout in [Layout::strided(n, (1 << 25) / n), Layout::interleaved(n, (1 << 25) / n)] {
                let spec = Spec::new(&Problem::<f64>::new(layout)).unwrap();
                assert!(Limits::CARDS.iter().all(|limits| cheapest(&spec, limits).is_native()), "{layout:?}");
                for &strategy in &Strategy::ALL[1..] {
                    let time = |limits| cusparse_cost(&spec, strategy, &limits).unwrap().microseconds;
                    assert!(
                        time(Limits { doubles_per_cycle: 2, ..Limits::H100 }) > time(Limits::H100) + 2000.0
                    );
                    assert!(
                        time(Limits { bytes_per_us: 1_000_000, ..Limits::H100 }) > time(Limits::H100) + 500.0
                    );
                }
            }
        }
    }

    #[test]
    fn what_does_not_apply_says_why() {
        let plain = Problem::new(Layout::strided(64, 64));
        assert!(reason(&plain.clone().periodic(), Strategy::CUSPARSE_STRIDED).contains("periodic"));
        assert!(
            reason(&plain.with_accuracy(Accuracy::Pivoted), Strategy::CUSPARSE_INTERLEAVED)
                .contains("stable")
        );
        let giant = Problem::new(Layout::strided(1 << 10, 1 << 22));
        assert!(reason(&giant, Strategy::CUSPARSE_INTERLEAVED_LU).contains("32 bits"));
    }

    /// Half precision lets a layout have more unknowns than there could be bytes for in f64.
    #[test]
    fn sizes_past_the_address_space_saturate() {
        for (n, batch) in [((1 << 61) - 1, 1), (1 << 40, (1 << 21) - 1), (1 << 20, 1 << 40), (3, 1 << 59)] {
            for layout in [Layout::strided(n, batch), Layout::interleaved(n, batch)] {
                for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
                    let problem = Problem::<f64>::new(layout).with_type(Operand::ALL, ElementType::F16);
                    let spec = Spec::new(&problem.in_place().with_accuracy(accuracy)).unwrap();
                    for Estimate { strategy, cost } in all(&spec, &Limits::H100) {
                        let Ok(cost) = cost else { continue };
                        assert!(cost.microseconds > 1e12, "{strategy} on {layout:?}: {cost:?}");
                        assert!(strategy.is_native() || cost.scratch_bytes == usize::MAX, "{cost:?}");
                    }
                }
            }
        }
        // The largest that cuSPARSE's four copies can each be addressed for.
        let layout = Layout::strided(1 << 10, (1 << 49) - 1);
        let problem = Problem::<f64>::new(layout).with_type(Operand::ALL, ElementType::F16);
        let cost = cusparse_cost(&Spec::new(&problem).unwrap(), Strategy::CUSPARSE_STRIDED, &Limits::H100);
        assert_eq!(cost.unwrap().scratch_bytes, usize::MAX);
    }

    /// The times are an H100's, of the strategies in the order of `Strategy::ALL`.
    #[test]
    fn cusparse_estimates_are_near_what_was_measured() {
        for (layout, measured_us) in [
            (Layout::strided(12, 667_646), [1050.3, 311.3, 300.0, 306.3]),
            (Layout::interleaved(82, 186_176), [1274.5, 566.1, 586.9, 569.5]),
            (Layout::strided(130, 117_632), [1489.7, 633.3, 614.2, 613.8]),
            (Layout::strided(190, 32), [20.3, 105.8, 64.7, 81.7]),
            (Layout::strided(512, 7200), [224.6, 663.8, 483.1, 494.7]),
            (Layout::interleaved(2048, 13_312), [1696.0, 3328.3, 2478.0, 2501.6]),
        ] {
            let spec = Spec::new(&Problem::<f32>::new(layout)).unwrap();
            for (&strategy, measured_us) in Strategy::ALL[1..].iter().zip(measured_us) {
                let ratio = cusparse_cost(&spec, strategy, &Limits::H100).unwrap().microseconds / measured_us;
                assert!((0.8..1.25).contains(&ratio), "{strategy} on {layout:?}: {ratio}");
            }
        }
    }
}
