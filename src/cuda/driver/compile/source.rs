//! A kernel's text, specialised for one problem.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};

use include_dir::{Dir, File, include_dir};

use super::mirror;
use crate::ElementType;

static KERNELS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/kernels");

/// What kernels are compiled for. The two architectures differ only where a GPU stands in for an older card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Target {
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
#[derive(Debug, PartialEq, Eq, Hash)]
#[allow(unpredictable_function_pointer_comparisons, reason = "each is one static, with a file of its own")]
pub(crate) struct Family {
    /// Its path under kernels/. The `extern "C"` kernel is named after the file.
    pub file: &'static str,
    /// Assertions about all that it shares with Rust. See [`mirror`].
    pub mirrors: fn() -> String,
}

impl Family {
    /// The path and the text of each file that it includes, at any depth.
    pub fn all_files(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let (mut files, mut wanted) = (BTreeMap::new(), vec!["element.cuh", self.file]);
        while let Some(path) = wanted.pop() {
            let text =
                KERNELS.get_file(path).and_then(File::contents_utf8).expect("includes name kernel files");
            if files.insert(path, text).is_none() {
                wanted.extend(
                    text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next()),
                );
            }
        }
        files.into_iter()
    }
}

/// A family, specialised by the members of the struct `Config` that its `.cu` file expects.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Source {
    pub(super) family: &'static Family,
    /// Generated declarations that come before `Config`.
    preamble: String,
    pub(super) config: String,
    pub(super) fuses: bool,
}

impl Source {
    pub fn new(family: &'static Family) -> Self {
        Self { family, preamble: String::new(), config: String::new(), fuses: true }
    }

    /// Adds `using name = the C++ type of element`.
    pub fn element(mut self, name: &str, element: ElementType) -> Self {
        let _ = writeln!(self.config, "  using {name} = {element};");
        self.config += &mirror::same_value(&format!("sizeof({name})"), element.size());
        self
    }

    /// Adds a constant integer or boolean.
    pub fn constant(self, name: &str, value: impl Display) -> Self {
        self.declare(&format!("static constexpr auto {name} = {value};"))
    }

    /// Adds a constant array of integers.
    pub fn constants(self, name: &str, values: impl IntoIterator<Item = usize>) -> Self {
        let values: String = values.into_iter().map(|value| format!("{value}, ")).collect();
        self.declare(&format!("static constexpr int {name}[] = {{{values}}};"))
    }

    /// Adds a constant array of finite numbers.
    pub fn reals(self, name: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let values: String = values.into_iter().map(|value| format!("{value:e}, ")).collect();
        self.declare(&format!("static constexpr double {name}[] = {{{values}}};"))
    }

    fn declare(mut self, member: &str) -> Self {
        let _ = writeln!(self.config, "  {member}");
        self
    }

    /// Adds `name<T>()`, which gives a struct `T` whose members, however nested, are these words.
    pub fn aggregate(self, name: &str, words: &[u32]) -> Self {
        let words: String = words.iter().map(|word| format!("{word}u, ")).collect();
        self.declare(&format!("template <class T> static constexpr T {name}() {{ return {{{words}}}; }}"))
    }

    pub fn after(self, preamble: String) -> Self {
        Self { preamble, ..self }
    }

    /// Keeps the compiler from fusing a multiplication with an addition of its own accord.
    pub fn unfused(self) -> Self {
        Self { fuses: false, ..self }
    }

    pub fn entry(&self) -> &'static str {
        self.family.file.rsplit(['/', '.']).nth(1).expect("a kernel's file has an extension")
    }

    pub(super) fn text(&self) -> String {
        let (preamble, config, file) = (&self.preamble, &self.config, self.family.file);
        let kernel = format!(
            "#include \"element.cuh\"\n{preamble}struct Config {{\n{config}}};\n#include \"{file}\"\n"
        );
        kernel + mirror::PRELUDE + &(self.family.mirrors)()
    }
}
