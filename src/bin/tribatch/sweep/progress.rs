//! Progress on standard error: a bar on a terminal, and otherwise a line at every tenth.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tribatch::measure::routes::{Case, Route, Routes};

pub struct Progress {
    bar: ProgressBar,
    done: AtomicU64,
}

impl Progress {
    pub fn new(activity: &'static str, steps: usize) -> Self {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len} {elapsed} {msg}");
        let bar = ProgressBar::new(steps as u64).with_style(style.expect("the template is well formed"));
        Self { bar: bar.with_prefix(activity).with_finish(ProgressFinish::AndClear), done: AtomicU64::new(0) }
    }

    pub fn now_at(&self, case: Case) {
        self.bar.set_message(case.to_string());
    }

    pub fn step(&self) {
        self.bar.inc(1);
        let (done, steps) = (self.done.fetch_add(1, Ordering::Relaxed) + 1, self.bar.length().unwrap_or(1));
        if self.bar.is_hidden() && done * 10 / steps > (done - 1) * 10 / steps {
            let (activity, seconds) = (self.bar.prefix(), self.bar.elapsed().as_secs_f64());
            // Progress that cannot be shown is no reason to stop.
            let _ = writeln!(io::stderr(), "{activity}: {done} of {steps}, {seconds:.1} s");
        }
    }
}

/// Compiles the kernels of a whole sweep, so that none is compiled between two timings.
pub fn compile(routes: &dyn Routes, work: &[(Case, Route)]) {
    let progress = Progress::new("compiling", work.len());
    routes.compile(work, &|| progress.step());
}
