//! The limits that a tuner works within.

use std::time::Duration;

use crate::cuda::solve::estimate::Estimate;
use crate::problem::Spec;
use crate::{Error, Result, Strategy};

/// Each costs a compile, and the estimate is seldom so far out that a later one wins.
const MOST_NATIVE_SHAPES: usize = 8;

#[derive(Clone, Debug)]
pub(super) struct Rules {
    /// Families, and single kernel shapes.
    pub among: Vec<Strategy>,
    pub scratch_limit: Option<usize>,
    pub time_budget: Duration,
}

impl Default for Rules {
    fn default() -> Self {
        Self { among: Strategy::ALL.to_vec(), scratch_limit: None, time_budget: Duration::from_secs(4) }
    }
}

impl Rules {
    /// Fails if the problem demands what the rules forbid.
    pub fn check(&self, spec: &Spec) -> Result<()> {
        let Some(demanded) = spec.strategy else { return Ok(()) };
        match self.choices(spec).first() {
            Some(_) => demanded.check_accuracy(spec.accuracy),
            None => Err(Error::unsupported(demanded, self.limit())),
        }
    }

    /// What both the tuner and the problem allow, with nothing twice, in an order that the caller's does not change.
    pub fn choices(&self, spec: &Spec) -> Vec<Strategy> {
        let narrowed = |allowed: Strategy| match spec.strategy {
            Some(demanded) if covers(allowed, demanded) => Some(demanded),
            Some(demanded) => covers(demanded, allowed).then_some(allowed),
            None => Some(allowed),
        };
        let mut choices: Vec<_> = self.among.iter().copied().filter_map(narrowed).collect();
        choices.sort_by_cached_key(|each| (each.method as usize, each.to_string()));
        choices.dedup();
        choices
    }

    fn limit(&self) -> String {
        format!("the tuner is limited to {:?}", self.among)
    }

    /// Gives the reason if the strategy may not be used, whatever its speed.
    pub fn admit(&self, spec: &Spec, strategy: Strategy) -> Result<(), String> {
        match spec.strategy {
            _ if !self.among.iter().any(|&allowed| covers(allowed, strategy)) => Err(self.limit()),
            Some(demanded) if !covers(demanded, strategy) => Err(format!("the problem demands {demanded}")),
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

    /// Gives each estimate that breaks a rule its reason, and keeps only the native shapes that are named or likeliest.
    pub fn apply(&self, spec: &Spec, estimates: Vec<Estimate>) -> Vec<Estimate> {
        let (mut admitted, mut excluded) = (Vec::<Estimate>::new(), Vec::<Estimate>::new());
        for Estimate { strategy, cost } in estimates {
            let cost = self
                .admit(spec, strategy)
                .and(cost)
                .and_then(|cost| self.admit_scratch(cost.scratch_bytes).map(|()| cost));
            let shapes = admitted.iter().filter(|each| each.strategy.is_native()).count();
            match cost {
                Ok(_)
                    if strategy.is_native()
                        && shapes >= MOST_NATIVE_SHAPES
                        && !self.among.contains(&strategy) => {}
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

fn covers(wide: Strategy, narrow: Strategy) -> bool {
    wide == narrow || wide == narrow.family()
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

    fn admitted(rules: &Rules, problem: &Problem<f32>) -> Vec<Strategy> {
        let spec = Spec::new(problem).unwrap();
        let estimates = rules.apply(&spec, estimate::including(&spec, &rules.choices(&spec), &Limits::H100));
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
            admitted(&Rules::default(), &problem()).into_iter().partition(|each| each.is_native());
        assert!((1..=MOST_NATIVE_SHAPES).contains(&native.len()));
        assert_eq!(cusparse.len(), 4);
    }

    #[test]
    fn cusparse_only_leaves_native_out_and_keeps_the_accuracy() {
        let rules = among(&Strategy::ALL[1..]);
        let strategies = admitted(&rules, &problem().with_accuracy(Accuracy::Pivoted));
        assert_eq!(strategies.len(), 2);
        assert!(strategies.iter().all(|each| each.can_pivot() && !each.is_native()));
        assert!(rules.check(&Spec::new(&problem().with_strategy(Strategy::NATIVE)).unwrap()).is_err());
    }

    fn among(strategies: &[Strategy]) -> Rules {
        Rules { among: strategies.to_vec(), ..Rules::default() }
    }

    #[test]
    fn every_named_shape_is_a_candidate_however_unlikely() {
        let named: Vec<Strategy> =
            (3..15).map(|rows| format!("native/r{rows}-s1-b1").parse().unwrap()).collect();
        let rules = among(&[&named[..], &[Strategy::CUSPARSE_INTERLEAVED_QR]].concat());
        let strategies = admitted(&rules, &problem());
        assert_eq!(strategies.len(), rules.among.len());
        assert!(rules.among.iter().all(|each| strategies.contains(each)));
        // A demand narrows the set.
        assert_eq!(admitted(&rules, &problem().with_strategy(Strategy::NATIVE)).len(), named.len());
        assert_eq!(admitted(&rules, &problem().with_strategy(named[2])), [named[2]]);
        assert!(
            rules.check(&Spec::new(&problem().with_strategy(Strategy::CUSPARSE_STRIDED)).unwrap()).is_err()
        );
        assert_eq!(admitted(&among(&[]), &problem()), []);
        assert!(admitted(&among(&[Strategy::NATIVE, named[0]]), &problem()).contains(&named[0]));
    }

    #[test]
    fn a_scratch_limit_leaves_out_what_copies_the_problem() {
        let strategies = admitted(&Rules { scratch_limit: Some(1 << 20), ..Rules::default() }, &problem());
        assert!(!strategies.is_empty() && strategies.iter().all(|each| each.is_native()));
    }

    #[test]
    fn a_demanded_strategy_is_kept() {
        let shapes = admitted(&Rules::default(), &problem().with_strategy(Strategy::NATIVE));
        assert!(shapes.iter().all(|each| each.is_native()));
        for demanded in [shapes[0], "native/r3-s1-b1".parse().unwrap(), Strategy::CUSPARSE_INTERLEAVED_QR] {
            assert_eq!(admitted(&Rules::default(), &problem().with_strategy(demanded)), [demanded]);
        }
    }
}
