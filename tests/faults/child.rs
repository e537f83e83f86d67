//! Runs part of a test in a process of its own, because libraries are loaded once and for all.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

const IS_CHILD: &str = "TRIBATCH_TEST_CHILD";
/// Every name under which a library is looked for.
const ENDINGS: [&str; 5] = ["so", "so.1", "so.11", "so.12", "so.13"];

/// A scratch folder that comes first when the child looks for a library, and holds its cache.
pub struct Child {
    folder: TempDir,
    command: Command,
}

/// Runs `parent`, which starts children that run `child`. That must be a closure written in the test itself.
pub fn split(parent: impl FnOnce(&mut Child), child: impl FnOnce()) {
    if env::var_os(IS_CHILD).is_some() {
        return child();
    }
    let closure = std::any::type_name_of_val(&child);
    let test = closure.split_once("::").unwrap().1.strip_suffix("::{{closure}}").unwrap();
    let folder = TempDir::new().unwrap();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([test, "--exact", "--include-ignored"]).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env(IS_CHILD, "1").env("TRIBATCH_CACHE_DIR", folder.path().join("cache"));
    for name in ["LD_LIBRARY_PATH", "TRIBATCH_CUDA_LIBS"] {
        let inherited = env::var_os(name);
        let folders =
            [folder.path().to_owned()].into_iter().chain(inherited.iter().flat_map(env::split_paths));
        command.env(name, env::join_paths(folders).unwrap());
    }
    parent(&mut Child { folder, command });
}

impl Child {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.command.env(name, value);
        self
    }

    /// Hides any installed copy of a library: a search stops at a file here that cannot be loaded.
    pub fn without(&mut self, stem: &str) -> &mut Self {
        for ending in ENDINGS {
            fs::write(self.folder().join(format!("lib{stem}.{ending}")), "").unwrap();
        }
        self
    }

    /// Compiles C into a library at a path in the folder. Its file name is its soname.
    pub fn with_stub(&mut self, path: &str, source: &str) -> &mut Self {
        let (library, source_file) = (self.folder().join(path), self.folder().join("stub.c"));
        fs::create_dir_all(library.parent().unwrap()).unwrap();
        fs::write(&source_file, source).unwrap();
        let soname = format!("-Wl,-soname,{}", library.file_name().unwrap().display());
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", &soname, "-o"]).args([library, source_file]);
        assert!(compiler.status().unwrap().success());
        self
    }

    pub fn passes(&mut self) {
        self.pass_side_by_side(1);
    }

    pub fn pass_side_by_side(&mut self, count: usize) {
        let children: Vec<_> = (0..count).map(|_| self.command.spawn().unwrap()).collect();
        let outputs: Vec<_> = children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
        for output in outputs {
            let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            assert!(output.status.success() && printed.contains(" 1 passed"), "{}\n{printed}", output.status);
        }
    }
}
