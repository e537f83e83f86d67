//! `tribatch info`

use anyhow::Result;
use tribatch::cuda::Library;
use tribatch::{Error, Gpu};

use crate::console::{counted, say};
use crate::exit::Exit;

/// Say which devices and NVIDIA libraries were found, or how to get them
#[derive(clap::Args)]
pub struct Arguments {}

impl Arguments {
    /// What is missing is the answer here, not a failure.
    pub fn run(self) -> Result<Exit> {
        say(format_args!("tribatch {}", env!("CARGO_PKG_VERSION")));
        for &library in Library::ALL {
            match library.find() {
                Ok(version) => row(library, version),
                Err(Error::MissingLibrary { reason, .. }) => row(library, format!("not available: {reason}")),
                Err(error) => row(library, error),
            }
        }
        row("cpu", counted(rayon::current_num_threads(), "thread"));
        match Gpu::count() {
            Ok(0) => row("cuda", "the driver sees no GPU"),
            Ok(count) => (0..count).for_each(describe_gpu),
            Err(Error::MissingLibrary { .. }) => row("cuda", "not available without the driver"),
            Err(error) => row("cuda", error),
        }
        Ok(Exit::Success)
    }
}

fn describe_gpu(ordinal: usize) {
    let description = Gpu::new(ordinal).map_or_else(|error| error.to_string(), |gpu| gpu.name().to_owned());
    row(format!("cuda:{ordinal}"), description);
}

fn row(subject: impl std::fmt::Display, finding: impl std::fmt::Display) {
    say(format_args!("{subject:<13}{finding}"));
}
