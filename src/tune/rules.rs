//! The limits that a tuner works within.

use std::time::Duration;

use crate::cuda::solve::estimate::Estimate;
use crate::problem::Spec;
use crate::{Error, Result, Strategy};

/// Each costs a compile, and the estimate is seldom so far out that a later one wins.
const MOST_NATIVE_SHAPES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rules {
    pub cusparse_only: bool,
    pub scratch_limit: Option<usize>,
    pub time_budget: Duration,
}

impl Default for Rules {
    fn default() -> Self {
        Self { cusparse_only: false, scratch_limit: None, time_budget: Duration::from_secs(4) }
    }
}

impl Rules {
    /// Fails if the problem demands what the rules forbid.
    pub fn check(&self, spec: &Spec) -> Result<()> {
        let Some(demanded) = spec.strategy else { return Ok(()) };
        self.admit(spec, demanded).map_err(|reason| Error::unsupported(demanded, reason))
    }

    /// Gives the reason if the strategy may not be used, whatever its speed.
    pub fn admit(&self, spec: &Spec, strategy: Strategy) -> Result<(), String> {
        match spec.strategy {
            _ if self.cusparse_only && strategy.is_native() => Err("the tuner is limited to cuSPARSE".into()),
            Some(demanded) if demanded != strategy && demanded != strategy.family() => {
                Err(format!("the problem demands {demanded}"))
            }
            _ => strategy.check_accuracy(spec.accuracy).map_err(Error::into_reason),
        }
    }

    pub fn admit_scratch(&self, bytes: usize) -> Result<(), String> {
        match self.scratch_limit {
            Some(limit) if bytes > limit => {
                Err(format!("it needs {bytes} bytes of scratch; the limit is {limit}"))
            }
            _ => Ok(()),
        }
    }

    /// Gives each estimate that breaks a rule its reason, and keeps only the likeliest native shapes.
    pub fn apply(&self, spec: &Spec, estimates: Vec<Estimate>) -> Vec<Estimate> {
        let (mut admitted, mut excluded) = (Vec::<Estimate>::new(), Vec::<Estimate>::new());
        for Estimate { strategy, cost } in estimates {
            let cost = self
                .admit(spec, strategy)
                .and(cost)
                .and_then(|cost| self.admit_scratch(cost.scratch_bytes).map(|()| cost));
            let shapes = admitted.iter().filter(|each| each.strategy.is_native()).count();
            match cost {
                Ok(_) if strategy.is_native() && shapes == MOST_NATIVE_SHAPES => {}
                Ok(_) => admitted.push(Estimate { strategy, cost }),
                Err(_) => excluded.push(Estimate { strategy, cost }),
            }
        }
        // One line speaks for all the shapes that are out.
        let mut has_native = admitted.iter().any(|each| each.strategy.is_native());
        excluded.retain(|each| !each.strategy.is_native() || !std::mem::replace(&mut has_native, true));
        excluded.iter_mut().for_each(|each| each.strategy = each.strategy.family());
        admitted.extend(excluded);
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::Limits;
    use crate::cuda::solve::estimate;
    use crate::{Accuracy, Layout, Problem};

    fn problem() -> Problem<f32> {
        Problem::new(Layout::strided(300, 4096))
    }

    fn admitted(rules: Rules, problem: &Problem<f32>) -> Vec<Strategy> {
        let spec = Spec::new(problem).unwrap();
        let estimates = rules.apply(&spec, estimate::all(&spec, &Limits::H100));
        for family in Strategy::ALL {
            assert!(
                estimates.iter().any(|each| each.strategy.family() == *family),
                "{family} is unaccounted for"
            );
        }
        estimates.into_iter().filter(|each| each.cost.is_ok()).map(|each| each.strategy).collect()
    }

    #[test]
    fn without_limits_all_of_cusparse_meets_a_few_native_shapes() {
        let (native, cusparse): (Vec<_>, Vec<_>) =
            admitted(Rules::default(), &problem()).into_iter().partition(|each| each.is_native());
        assert!((1..=MOST_NATIVE_SHAPES).contains(&native.len()));
        assert_eq!(cusparse.len(), 4);
    }

    #[test]
    fn cusparse_only_leaves_native_out_and_keeps_the_accuracy() {
        let rules = Rules { cusparse_only: true, ..Rules::default() };
        let strategies = admitted(rules, &problem().with_accuracy(Accuracy::Pivoted));
        assert_eq!(strategies.len(), 2);
        assert!(strategies.iter().all(|each| each.can_pivot() && !each.is_native()));
        assert!(rules.check(&Spec::new(&problem().with_strategy(Strategy::NATIVE)).unwrap()).is_err());
    }

    #[test]
    fn a_scratch_limit_leaves_out_what_copies_the_problem() {
        let strategies = admitted(Rules { scratch_limit: Some(1 << 20), ..Rules::default() }, &problem());
        assert!(!strategies.is_empty() && strategies.iter().all(|each| each.is_native()));
    }

    #[test]
    fn a_demanded_strategy_is_kept() {
        let shapes = admitted(Rules::default(), &problem().with_strategy(Strategy::NATIVE));
        assert!(shapes.iter().all(|each| each.is_native()));
        for demanded in [shapes[0], "native/r3-s1-b1".parse().unwrap(), Strategy::CUSPARSE_INTERLEAVED_QR] {
            assert_eq!(admitted(Rules::default(), &problem().with_strategy(demanded)), [demanded]);
        }
    }
}
