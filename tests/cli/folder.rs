//! A scratch folder to run the command in.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::array::Array;

pub const SOLVE: &str = "solve in.npz -o x.npy";

pub struct Folder(TempDir);

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A folder whose in.npz holds `dl`, `d`, `du` and `b`.
    pub fn with_systems(arrays: &[Array; 4]) -> Self {
        Self::with_members(&members(arrays), CompressionMethod::Stored)
    }

    pub fn with_members(members: &[(&str, Vec<u8>)], method: CompressionMethod) -> Self {
        let folder = Self::new();
        let mut archive = ZipWriter::new(fs::File::create(folder.path("in.npz")).unwrap());
        // NumPy always writes the 64-bit form.
        let options = SimpleFileOptions::default().compression_method(method).large_file(true);
        for (name, bytes) in members {
            archive.start_file(format!("{name}.npy"), options).unwrap();
            archive.write_all(bytes).unwrap();
        }
        archive.finish().unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn load(&self, name: &str) -> Array {
        Array::from_bytes(&fs::read(self.path(name)).unwrap())
    }

    pub fn command(&self, line: &str) -> Command {
        let binary = std::env::var_os("TRIBATCH_BIN").unwrap_or(env!("CARGO_BIN_EXE_tribatch").into());
        let mut command = Command::new(std::path::absolute(binary).unwrap());
        command.args(line.split_whitespace()).current_dir(self.0.path()).env_remove("RUST_LOG");
        command
    }

    #[track_caller]
    pub fn exits(&self, code: i32, line: &str) -> Printed {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{line}\n{stdout}{stderr}");
        Printed { stdout, stderr }
    }

    /// The command exits with 2, says all of `phrases`, and leaves the folder as it was.
    #[track_caller]
    pub fn refuses(&self, line: &str, phrases: &[&str]) {
        let before = self.contents();
        assert_says(&self.exits(2, line).stderr, phrases);
        assert!(self.contents() == before, "{line} changed the folder");
    }

    /// Each entry, with its bytes if it is a regular file.
    pub fn contents(&self) -> BTreeMap<String, Option<Vec<u8>>> {
        let entries = self.0.path().read_dir().unwrap().map(Result::unwrap);
        let bytes = |path: PathBuf| path.is_file().then(|| fs::read(path).unwrap());
        entries.map(|entry| (entry.file_name().into_string().unwrap(), bytes(entry.path()))).collect()
    }
}

pub fn members(arrays: &[Array; 4]) -> Vec<(&'static str, Vec<u8>)> {
    ["dl", "d", "du", "b"].into_iter().zip(arrays.iter().map(Array::to_bytes)).collect()
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in {text:?}");
    }
}
