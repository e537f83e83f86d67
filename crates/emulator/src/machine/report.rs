//! What went wrong in a launch, and at which lines of the kernel.

use std::collections::HashSet;
use std::io;
use std::process::Command;

use super::thread::Place;
use crate::driver::{Code, Launch, Module};

const DEEPEST_TRACE: usize = 64;

pub struct Fault {
    pub code: Code,
    pub summary: String,
    pub traces: Vec<Trace>,
}

/// What one thread was doing.
pub struct Trace {
    deed: String,
    /// Its calls, from the innermost, as offsets into the module.
    calls: Vec<usize>,
}

impl Trace {
    pub fn here(place: &Place, thread: usize, deed: String) -> Self {
        let mut frames = [std::ptr::null_mut(); DEEPEST_TRACE];
        // SAFETY: there is room for that many.
        let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), DEEPEST_TRACE as i32) };
        let module = &place.grid.launch.function.module.layout.addresses;
        let returns = frames[..depth as usize].iter().map(|&frame| frame as usize);
        let calls =
            returns.filter(|address| module.contains(address)).map(|address| address - module.start - 1);
        Self { deed: format!("thread {thread} of block {} {deed}", place.block), calls: calls.collect() }
    }

    fn lines(&self, module: &Module) -> io::Result<Vec<String>> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, &module.object)?;
        let output = Command::new("addr2line")
            .args(["--inlines", "--exe"])
            .arg(file.path())
            .args(self.calls.iter().map(|offset| format!("{offset:#x}")))
            .output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let places = text.lines().filter_map(|line| line.trim_start_matches("./").split(' ').next());
        Ok(places.filter(|place| !place.starts_with("emulator/")).map(str::to_owned).collect())
    }
}

impl Fault {
    pub fn of_thread(code: Code, trace: Trace) -> Self {
        Self { code, summary: trace.deed.clone(), traces: vec![trace] }
    }

    /// Names the first thread at each place.
    pub fn deadlock(threads: impl Iterator<Item = Trace>) -> Self {
        let mut places = HashSet::new();
        let traces = threads.filter(|trace| places.insert(trace.calls.clone())).collect();
        Self { code: Code::LAUNCH_TIMEOUT, summary: "deadlock".to_owned(), traces }
    }

    pub fn describe(&self, launch: &Launch) -> String {
        let (function, blocks, threads) = (&launch.function, launch.blocks(), launch.threads());
        let mut report = format!("in {} ({blocks} blocks of {threads}): {}", function.name, self.summary);
        for trace in &self.traces {
            let lines =
                trace.lines(&function.module).unwrap_or_else(|error| vec![format!("? (addr2line: {error})")]);
            let deed = if trace.deed == self.summary { "" } else { &trace.deed };
            report += &format!("\n  {deed} at {}", lines.join(" < "));
        }
        report
    }
}
