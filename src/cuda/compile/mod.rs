//! From kernel sources to images that the driver loads.

mod cache;
pub(crate) mod mirror;
mod nvrtc;

use std::fmt::{Display, Write};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;

use crate::{ElementType, Result};
pub(crate) use cache::cache_folder;

/// A file under kernels/: its path there, and its text.
pub(crate) type KernelFile = (&'static str, &'static str);

/// Embeds files of kernels/ as an array of [`KernelFile`]s.
macro_rules! kernel_files {
    ($($path:literal),* $(,)?) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $path)))),*]
    };
}
pub(crate) use kernel_files;

/// Headers that any family may include.
const COMMON_FILES: &[KernelFile] = kernel_files!["ptx.cuh", "integer.cuh", "element.cuh"];

/// NVRTC parses one program at a time, and only then works side by side. So each source gets this long to take its
/// place in the queue, ahead of the quicker ones.
const HEAD_START: Duration = Duration::from_millis(3);

/// What kernels are compiled for. The two architectures differ only where a GPU stands in for an older card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Target {
    /// The one whose instructions the kernels may use: that of their PTX.
    pub features: u32,
    /// The one that runs them.
    pub machine: u32,
}

impl Target {
    pub fn native(architecture: u32) -> Self {
        Self { features: architecture, machine: architecture }
    }
}

/// One `.cu` entry point.
#[derive(Debug)]
pub(crate) struct Family {
    /// The name of its `extern "C"` kernel.
    pub entry: &'static str,
    /// The `.cu` file, then the headers it needs beyond the common ones.
    pub files: &'static [KernelFile],
    /// Assertions about all that it shares with Rust. See [`mirror`].
    pub mirrors: fn() -> String,
}

impl Family {
    pub fn all_files(&self) -> impl Iterator<Item = KernelFile> {
        self.files.iter().chain(COMMON_FILES).copied()
    }
}

/// A family, specialised by the members of the struct `Config` that its `.cu` file expects.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    family: &'static Family,
    config: String,
    fuses: bool,
}

impl Source {
    pub fn new(family: &'static Family) -> Self {
        Self { family, config: String::new(), fuses: true }
    }

    /// Adds `using name = the C++ type of element`.
    pub fn element(mut self, name: &str, element: ElementType) -> Self {
        let _ = writeln!(self.config, "  using {name} = {element};");
        self.config += &mirror::same_value(&format!("sizeof({name})"), element.size());
        self
    }

    /// Adds a constant integer or boolean.
    pub fn constant(mut self, name: &str, value: impl Display) -> Self {
        let _ = writeln!(self.config, "  static constexpr auto {name} = {value};");
        self
    }

    /// Adds `name<T>()`, which gives a struct `T` whose members, however nested, are these words.
    pub fn aggregate(mut self, name: &str, words: &[u32]) -> Self {
        let words: String = words.iter().map(|word| format!("{word}u, ")).collect();
        let _ = writeln!(
            self.config,
            "  template <class T> static constexpr T {name}() {{ return {{{words}}}; }}"
        );
        self
    }

    /// Keeps the compiler from fusing a multiplication with an addition of its own accord.
    pub fn unfused(self) -> Self {
        Self { fuses: false, ..self }
    }

    pub fn entry(&self) -> &'static str {
        self.family.entry
    }

    fn text(&self) -> String {
        let (config, (file, _)) = (&self.config, self.family.files[0]);
        let kernel =
            format!("#include \"element.cuh\"\nstruct Config {{\n{config}}};\n#include \"{file}\"\n");
        kernel + mirror::PRELUDE + &(self.family.mirrors)()
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (self.entry(), &self.config, self.fuses) == (other.entry(), &other.config, other.fuses)
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.entry(), &self.config).hash(state);
    }
}

/// The loadable image of each source, from a cache or from NVRTC. The slowest to compile should come last.
pub(super) fn images(sources: &[&Source], target: Target) -> Result<Vec<Arc<[u8]>>> {
    let image = |(index, source): (usize, &&Source)| {
        cache::get_or_insert(source, target, || {
            std::thread::sleep(HEAD_START * (sources.len() - 1 - index) as u32);
            nvrtc::compile(source, target)
        })
    };
    sources.par_iter().enumerate().map(image).collect()
}

/// Compiles each source for the oldest architecture and for Hopper, past every cache. Needs NVRTC but no GPU.
#[cfg(test)]
pub(crate) fn assert_compiles(sources_for: impl Fn(&super::Limits) -> Vec<Source>) {
    for limits in [super::Limits::T4, super::Limits::H100] {
        let sources: std::collections::HashSet<_> = sources_for(&limits).into_iter().collect();
        assert!(!sources.is_empty());
        let target = Target::native(limits.architecture);
        sources.par_iter().for_each(|source| match nvrtc::compile(source, target) {
            Ok(image) => assert!(!image.is_empty()),
            Err(error) => panic!("sm_{}: {error}\n{}", limits.architecture, source.config),
        });
    }
}
