//! The tuner on a GPU. Its choosing, bucketing and storage are tested without one, beside their code.
#![cfg(feature = "cuda")]

use std::fs;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use num_complex::Complex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tribatch::measure::{Data, WORST_PASSING_RATIO, Workload};
use tribatch::tune::{Miss, Outcome};
use tribatch::{Accuracy, Device, ElementType, Error, Gpu, Layout, Operand, Problem, Strategy, Tuner};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::new(0).unwrap());

fn problem() -> Problem<f32> {
    Problem::new(Layout::strided(40, 33))
}

/// However busy the host is, it measures everything.
fn patient(tuner: Tuner) -> Tuner {
    tuner.with_time_budget(Duration::MAX)
}

fn edit_first_result(path: &Path, edit: impl FnOnce(&mut Value)) {
    let mut document: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    edit(&mut document["results"][0]);
    fs::write(path, document.to_string()).unwrap();
}

fn stored(path: &Path, problem: &Problem<f32>) -> Option<Strategy> {
    Tuner::at(path).plan_stored(&GPU, problem).unwrap().map(|plan| plan.strategy())
}

#[test]
#[ignore = "needs a GPU"]
fn every_candidate_that_applies_is_measured_and_the_plan_solves() {
    let mixed = problem()
        .in_place()
        .with_layout(Operand::MATRIX, Layout::scalar())
        .with_type(Operand::Rhs, ElementType::F16);
    for (problem, cusparse_strategies) in [
        (problem(), 4),
        (mixed, 4),
        (problem().periodic(), 0),
        (problem().with_accuracy(Accuracy::Pivoted), 2),
    ] {
        let tuner = patient(Tuner::in_memory());
        let report = tuner.tune(&GPU, &problem).unwrap();
        let (measured, others): (Vec<_>, Vec<_>) =
            report.candidates().iter().partition(|each| each.median_us().is_some());
        assert_eq!(measured.len(), tuner.candidates(&GPU, &problem).unwrap().len(), "{report}");
        assert_eq!(others.len(), 4 - cusparse_strategies, "{report}");
        assert!(others.iter().all(|each| matches!(each.outcome, Outcome::Excluded(_))), "{report}");

        let (mut plan, mut workload) = (tuner.plan(&GPU, &problem).unwrap(), Workload::new(&*GPU).unwrap());
        assert_eq!(plan.strategy(), report.winner());
        workload.load(&problem, Data::Dominant, 2).unwrap();
        workload.solve(&mut plan).unwrap();
        assert!(workload.worst_ratio().unwrap() <= WORST_PASSING_RATIO);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_stored_result_serves_its_bucket_on_its_platform_while_it_fits() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("results.json");
    assert_eq!(stored(&path, &problem()), None);
    assert_eq!(Tuner::at(&path).stored_strategies(&GPU, &problem()), Ok(vec![]));
    let winner = patient(Tuner::at(&path)).plan(&GPU, &problem()).unwrap().strategy();
    assert_eq!(Tuner::at(&path).stored_strategies(&GPU, &problem()).unwrap()[0], winner);
    let first = fs::read(&path).unwrap();
    assert_eq!(patient(Tuner::at(&path)).plan(&GPU, &problem()).unwrap().strategy(), winner);
    assert_eq!(fs::read(&path).unwrap(), first, "it was measured again");
    assert_eq!(stored(&path, &Problem::new(Layout::strided(40, 39))), Some(winner));
    assert_eq!(stored(&path, &Problem::new(Layout::strided(44, 33))), None);

    let unfit = "native/r9-s9999-b1";
    for (runner_up_us, choice) in [(10.1, Some(Strategy::CUSPARSE_STRIDED)), (20.0, None)] {
        edit_first_result(&path, |result| {
            result["winner"] = json!(unfit);
            result["candidates"] = json!([
                { "strategy": unfit, "median_us": 10.0 },
                { "strategy": "cusparse-strided", "median_us": runner_up_us },
            ]);
        });
        assert_eq!(stored(&path, &problem()), choice);
    }
    let winner = Tuner::at(&path).plan(&GPU, &problem()).unwrap().strategy();
    assert_eq!(stored(&path, &problem()), Some(winner));
    edit_first_result(&path, |result| result["platform"]["kernels"] = json!("older"));
    assert_eq!(stored(&path, &problem()), None);
}

#[test]
#[ignore = "needs a GPU"]
fn limits_bind_measured_and_estimated_plans_alike() {
    let cusparse = patient(Tuner::in_memory()).cusparse_only();
    let native_bytes = GPU.plan(&problem()).unwrap().scratch_bytes();
    for plan in [Tuner::plan, Tuner::plan_by_estimate] {
        assert_ne!(plan(&cusparse, &GPU, &problem()).unwrap().strategy().family(), Strategy::NATIVE);
        let frugal = Tuner::in_memory().with_scratch_limit(native_bytes);
        assert!(plan(&frugal, &GPU, &problem()).unwrap().scratch_bytes() <= native_bytes);
        for (tuner, problem) in
            [(&frugal.with_scratch_limit(40), problem()), (&cusparse, problem().periodic())]
        {
            assert!(matches!(plan(tuner, &GPU, &problem), Err(Error::NoStrategy { .. })));
        }
        let empty = plan(&cusparse, &GPU, &Problem::new(Layout::strided(4, 0))).unwrap();
        assert_ne!(empty.strategy(), Strategy::NATIVE);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_hurried_result_does_not_satisfy_a_patient_tuner() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("results.json");
    let skips_some = |tuner: Tuner| {
        drop(tuner.plan(&GPU, &problem()).unwrap());
        fs::read_to_string(&path).unwrap().contains("the time budget was spent")
    };
    assert!(skips_some(Tuner::at(&path).with_time_budget(Duration::ZERO)));
    assert!(!skips_some(patient(Tuner::at(&path))));
}

#[test]
#[ignore = "needs a GPU"]
fn a_shape_with_passes_is_timed_on_poisson_systems_too() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("results.json");
    for (shape, has_passes) in [("native/r5-s1-p8", true), ("native/r5-s1-b1", false)] {
        let problem = Problem::<f32>::new(Layout::strided(611, 5)).with_strategy(shape.parse().unwrap());
        let report = Tuner::at(&path).tune(&GPU, &problem).unwrap();
        let Outcome::Measured(measurement) = report.candidates()[0].outcome else { panic!("{report}") };
        assert_eq!(measurement.poisson_us.is_some(), has_passes, "{report}");
        assert_eq!(stored(&path, &problem), Some(report.winner()));
    }
    assert_eq!(fs::read_to_string(&path).unwrap().matches("poisson_us").count(), 1);
}

#[test]
#[ignore = "needs a GPU"]
fn a_set_of_strategies_is_measured_whole_and_stored_apart() {
    let set = [Strategy::CUSPARSE_INTERLEAVED_LU, "native/r3-s2-b1".parse().unwrap()];
    let all = patient(Tuner::in_memory());
    let report = all.clone().among(set).tune(&GPU, &problem()).unwrap();
    let measured: Vec<_> = report.candidates().iter().filter(|each| each.median_us().is_some()).collect();
    assert!(measured.len() == 2 && measured.iter().all(|each| set.contains(&each.strategy)), "{report}");

    let stored = |tuner: Tuner| tuner.plan_stored(&GPU, &problem()).unwrap().map(|plan| plan.strategy());
    assert_eq!(stored(all.clone().among([set[1], set[0], set[1]])), Some(report.winner()));
    assert_eq!(stored(all.clone()), None);
    for problem in [problem(), Problem::new(Layout::strided(4, 0))] {
        assert!(matches!(all.clone().among([]).plan(&GPU, &problem), Err(Error::NoStrategy { .. })));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_miss_says_why() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("results.json");
    let tuner = || Tuner::at(&path).among([Strategy::CUSPARSE_STRIDED]);
    let miss = |problem| tuner().explain_miss(&GPU, &problem).unwrap();
    let says = |problem, phrase: &str| {
        let sentence = miss(problem).unwrap().to_string();
        assert!(sentence.contains(phrase), "{sentence}");
    };
    assert_eq!(miss(problem()), Some(Miss::NothingStored));
    tuner().tune(&GPU, &problem()).unwrap();
    assert_eq!(miss(problem()), None);
    says(Problem::new(Layout::strided(44, 33)), "another problem; its n is 40, not 44");
    edit_first_result(&path, |result| result["winner"] = json!("native/r9-s1-b1"));
    says(problem(), "does not fit: native/r9-s1-b1 (the tuner is limited");
    edit_first_result(&path, |result| result["platform"]["driver"] = json!("11.0"));
    says(problem(), "another platform; its driver is \"11.0\"");
    fs::write(&path, "{").unwrap();
    says(problem(), "it is damaged");
}

#[test]
#[ignore = "needs a GPU"]
fn bare_routines_are_timed_and_checked_in_the_callers_layout() {
    let folder = TempDir::new().unwrap();
    let tuner = patient(Tuner::at(folder.path().join("results.json")));
    let scratch = |report: &tribatch::tune::Report, strategy| match report
        .candidates()
        .iter()
        .find(|each| each.strategy == strategy)
        .unwrap()
        .outcome
    {
        Outcome::Measured(measurement) => measurement.scratch_bytes,
        _ => panic!("{report}"),
    };
    let grid = Layout::c_order(&[3, 40, 11]).unwrap();
    // Each with the arrays that the interleaved routine needs copies of.
    for (problem, copies) in [
        (problem(), 4),
        (problem().with_type(Operand::INPUTS, ElementType::I16), 4),
        (Problem::new(Layout::padded(40, 33, 45)).in_place(), 4),
        (Problem::new(Layout::interleaved(40, 33)), 0),
        (Problem::new(grid).along(1), 4),
        (Problem::new(Layout::fortran_order(&[3, 11, 40]).unwrap()), 0),
    ] {
        let report = tuner.tune_bare(&GPU, &problem).unwrap();
        assert_eq!(report.candidates().iter().filter_map(|each| each.median_us()).count(), 4, "{report}");
        assert_eq!(scratch(&report, Strategy::CUSPARSE_INTERLEAVED) / (40 * 33 * 4), copies, "{report}");
    }
    let complex = Problem::<Complex<f64>>::new(grid).along(1).with_accuracy(Accuracy::Pivoted);
    assert!(tuner.tune_bare(&GPU, &complex).unwrap().winner().can_pivot());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    for (problem, phrase) in [
        (problem().periodic(), "periodic"),
        (problem().with_layout(Operand::MATRIX, Layout::scalar()), "different layouts"),
    ] {
        assert!(tuner.tune_bare(&GPU, &problem).unwrap_err().to_string().contains(phrase));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn five_diagonals_are_measured_and_stored_apart_from_three() {
    let five = problem().pentadiagonal();
    // One native shape, since each has a kernel to compile. The strided routine has only three diagonals.
    let native = GPU.plan(&five.clone().with_strategy(Strategy::NATIVE)).unwrap().strategy();
    let set = [native, Strategy::CUSPARSE_INTERLEAVED_QR, Strategy::CUSPARSE_STRIDED];
    let tuner = patient(Tuner::in_memory()).among(set);
    let report = tuner.tune(&GPU, &five).unwrap();
    let is_measured = |strategy: Strategy| {
        report.candidates().iter().any(|each| each.strategy == strategy && each.median_us().is_some())
    };
    assert_eq!(set.map(is_measured), [true, true, false], "{report}");
    assert!(tuner.plan_stored(&GPU, &problem()).unwrap().is_none());

    let (mut plan, mut workload) =
        (tuner.plan_stored(&GPU, &five).unwrap().unwrap(), Workload::new(&*GPU).unwrap());
    assert_eq!(plan.strategy(), report.winner());
    workload.load(&five, Data::Dominant, 2).unwrap();
    workload.solve(&mut plan).unwrap();
    assert!(workload.worst_ratio().unwrap() <= WORST_PASSING_RATIO);
}
