use super::*;
use crate::Error;
use crate::cuda::solve::estimate::Cost;
use crate::measure::Timing;
use crate::tune::Report;

const COMPILE: Duration = Duration::from_secs(1);

/// What a candidate is estimated to do, and what it does.
#[derive(Clone)]
struct Script {
    estimated_us: f64,
    screened_us: f64,
    refined_us: f64,
    /// With this, it is a kernel shape that has passes.
    poisson_us: Option<f64>,
    worst_ratio: Result<f64>,
    scratch_bytes: usize,
}

fn script(estimated_us: f64, us: f64) -> Script {
    Script {
        estimated_us,
        screened_us: us,
        refined_us: us,
        poisson_us: None,
        worst_ratio: Ok(1.0),
        scratch_bytes: 0,
    }
}

fn strategy(scripts: &[Script], index: usize) -> Strategy {
    match scripts[index].poisson_us {
        Some(_) => format!("native/r9-s1-p{}", index + 1).parse().unwrap(),
        None => Strategy::ALL[index],
    }
}

struct Scripted<'a> {
    scripts: &'a [Script],
    compiled: Vec<Strategy>,
    elapsed: Duration,
}

impl Evaluator for Scripted<'_> {
    fn compile_threads(&self) -> usize {
        2
    }

    fn prepare(&mut self, strategies: &[Strategy]) -> Result<()> {
        self.compiled.extend(strategies);
        self.elapsed += COMPILE;
        Ok(())
    }

    fn time(&mut self, timed: Strategy, data: Data, budget: Budget) -> Result<(Checked, usize)> {
        assert!(self.compiled.contains(&timed));
        let script = &self.scripts
            [(0..self.scripts.len()).find(|&index| strategy(self.scripts, index) == timed).unwrap()];
        let us = match data {
            Data::Poisson => script.poisson_us.expect("only shapes with passes are timed on it"),
            _ if budget == SCREENING => script.screened_us,
            _ => script.refined_us,
        };
        let timing = Timing { median_us: us, low_us: us, high_us: us, runs: 1 };
        Ok((Checked { timing, worst_ratio: script.worst_ratio.clone()? }, script.scratch_bytes))
    }

    fn elapsed(&self) -> Duration {
        self.elapsed
    }
}

/// The results, and how many candidates were compiled.
fn search(scripts: &[Script], rules: Rules) -> (Results, usize) {
    let estimates = scripts.iter().enumerate().map(|(index, script)| Estimate {
        strategy: strategy(scripts, index),
        cost: Ok(Cost { microseconds: script.estimated_us, scratch_bytes: 0 }),
    });
    let mut evaluator = Scripted { scripts, compiled: Vec::new(), elapsed: Duration::ZERO };
    (run(estimates.collect(), &rules, &mut evaluator).unwrap(), evaluator.compiled.len())
}

fn report(scripts: &[Script], rules: Rules) -> Result<Report> {
    Report::new("a problem".into(), search(scripts, rules).0.candidates)
}

#[track_caller]
fn assert_wins(index: usize, report: Result<Report>, phrases: &[&str]) {
    let report = report.unwrap();
    assert_eq!(report.winner(), Strategy::ALL[index], "{report}");
    for phrase in phrases {
        assert!(report.to_string().contains(phrase), "{phrase:?} is not in\n{report}");
    }
}

#[test]
fn the_fastest_wins_whatever_the_estimates() {
    let scripts = [script(1.0, 30.0), script(2.0, 15.0), script(900.0, 10.0)];
    let phrases = ["30.0 ± 0.0 us", "the next, cusparse-strided, takes 1.50 times as long"];
    assert_wins(2, report(&scripts, Rules::default()), &phrases);
}

#[test]
fn a_shape_that_is_slow_on_poisson_must_gain_more_on_dominant_systems() {
    let with_passes = |us| Script { poisson_us: Some(200.0), ..script(1.0, us) };
    let phrases = ["90.0 ± 0.0 us (200.0 on Poisson)", "takes 1.27 times as long"];
    assert_wins(1, report(&[with_passes(90.0), script(2.0, 100.0)], Rules::default()), &phrases);
    let report = report(&[with_passes(40.0), script(2.0, 100.0)], Rules::default()).unwrap();
    assert_eq!(report.winner().to_string(), "native/r9-s1-p1");
}

#[test]
fn a_tie_goes_to_the_estimate() {
    let scripts = [script(1.0, 100.5), script(2.0, 100.0)];
    assert_wins(0, report(&scripts, Rules::default()), &["ties with cusparse-strided"]);
}

#[test]
fn a_lucky_screening_does_not_win() {
    let scripts = [Script { screened_us: 90.0, ..script(1.0, 110.0) }, script(2.0, 100.0)];
    assert_wins(1, report(&scripts, Rules::default()), &[]);
}

#[test]
fn a_faster_candidate_is_dropped_with_its_reason() {
    let fast = || script(1.0, 1.0);
    let scripts = [
        Script { worst_ratio: Ok(31.0), ..fast() },
        Script { worst_ratio: Ok(f64::NAN), ..fast() },
        Script { worst_ratio: Err(Error::OutOfMemory { bytes: 7 }), ..fast() },
        Script { scratch_bytes: 101, ..fast() },
        Script { scratch_bytes: 100, ..script(2.0, 50.0) },
    ];
    let phrases = [
        "wrong: its residual ratio is 3.1e1",
        "failed: out of memory",
        "excluded: it needs 101 bytes",
        "no other",
    ];
    assert_wins(4, report(&scripts, Rules { scratch_limit: Some(100), ..Rules::default() }), &phrases);
}

#[test]
fn no_winner_is_an_error_that_says_why() {
    let wrong = Script { worst_ratio: Ok(f64::INFINITY), ..script(1.0, 1.0) };
    let error = report(std::slice::from_ref(&wrong), Rules::default()).unwrap_err();
    assert!(matches!(&error, Error::NoStrategy { reasons } if reasons.contains("native (wrong")), "{error}");
    let failed = Script { worst_ratio: Err(Error::OutOfMemory { bytes: 7 }), ..script(1.0, 1.0) };
    assert_eq!(report(&[wrong, failed], Rules::default()).unwrap_err(), Error::OutOfMemory { bytes: 7 });
}

#[test]
fn only_the_slow_and_hopeless_are_skipped() {
    let scripts = [script(10.0, 10.0), script(5e3, 5e3), script(5e6, 1.0)];
    assert_wins(0, report(&scripts, Rules::default()), &["5000.0 ±", "skipped: its estimate"]);
    assert_wins(1, report(&[script(4e6, 4e6), script(5e6, 1e6)], Rules::default()), &[]);
}

#[test]
fn the_budget_stops_the_search_but_not_before_it_has_a_winner() {
    let mut scripts = [40.0, 30.0, 20.0, 10.0, 5.0].map(|us| script(1.0, us));
    let outcome = |scripts: &[Script], time_budget| {
        let (results, compiled) = search(scripts, Rules { time_budget, ..Rules::default() });
        (results.candidates.iter().filter_map(Candidate::median_us).count(), compiled, results.is_cut_short)
    };
    assert_eq!(outcome(&scripts, Duration::MAX), (5, 5, false));
    assert_eq!(outcome(&scripts, COMPILE * 3 / 2), (4, 4, true));
    assert_eq!(outcome(&scripts, Duration::ZERO), (1, 1, true));
    scripts[0].worst_ratio = Ok(1e9);
    assert_eq!(outcome(&scripts, Duration::ZERO), (1, 2, true));
}
