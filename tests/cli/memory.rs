//! Peak memory, as the kernel counts it.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::array::{header_text, preamble};
use crate::folder::{Folder, SOLVE};

/// An array with one element throughout.
#[derive(Clone, Copy)]
struct Constant<'a> {
    dtype: &'a str,
    element: &'a [u8],
    shape: &'a [usize],
    fortran_order: bool,
}

impl<'a> Constant<'a> {
    fn new(dtype: &'a str, element: &'a [u8], shape: &'a [usize]) -> Self {
        Self { dtype, element, shape, fortran_order: false }
    }

    /// Piece by piece, because a child's count starts from its parent's.
    fn write(self, file: &mut impl Write) {
        file.write_all(&preamble(1, &header_text(self.dtype, self.fortran_order, self.shape))).unwrap();
        let (len, piece) = (self.shape.iter().product::<usize>(), self.element.repeat(1 << 14));
        for first in (0..len * self.element.len()).step_by(piece.len()) {
            file.write_all(&piece[..piece.len().min(len * self.element.len() - first)]).unwrap();
        }
    }
}

#[test]
fn narrow_types_and_fortran_order_are_not_copied() {
    let (shape, four) = (&[1 << 15, 256], &4f32.to_be_bytes());
    let diag = Constant { fortran_order: true, ..Constant::new(">f4", four, shape) };
    let [lower, upper, rhs] =
        [("|i1", &[1]), ("|u1", &[1]), ("|i1", &[6])].map(|(dtype, byte)| Constant::new(dtype, byte, shape));
    assert_solves_leanly([lower, diag, upper, rhs], "");
}

/// Shared diagonals leave the least room beside the files.
fn assert_long_systems_solve_leanly(diagonal: f32, shape: &[usize], options: &str) {
    let (one, diagonal) = (&1f32.to_le_bytes(), &diagonal.to_le_bytes());
    let [off, diag] = [one, diagonal].map(|element| Constant::new("<f4", element, &[]));
    assert_solves_leanly([off, diag, off, Constant::new("<f4", one, shape)], options);
}

#[test]
fn a_few_long_systems_are_not_copied() {
    assert_long_systems_solve_leanly(4.0, &[1 << 22], "");
    assert_long_systems_solve_leanly(4.0, &[3, 1 << 21], "--periodic");
    assert_long_systems_solve_leanly(4.0, &[1 << 18, 17], "--axis 0");
}

#[test]
fn a_long_system_is_pivoted_without_keeping_its_factors() {
    assert_long_systems_solve_leanly(0.0, &[1 << 22], "");
}

#[test]
fn unsigned_words_are_preprocessed_as_they_are() {
    let folder = Folder::new();
    let word = &4_000_000_000u32.to_le_bytes();
    Constant::new("<u4", word, &[4, 1 << 21]).write(&mut File::create(folder.path("in.npy")).unwrap());
    assert_lean(&folder, "convert in.npy -o out.npy --demean --to f16", ["in.npy", "out.npy"]);
}

#[test]
fn the_statuses_of_very_short_systems_stay_small() {
    let (one, four) = (&half::f16::ONE.to_le_bytes(), &half::f16::from_f32(4.0).to_le_bytes());
    let [off, diag] = [one, four].map(|element| Constant::new("<f2", element, &[]));
    assert_solves_leanly([off, diag, off, Constant::new("|i1", &[5], &[1 << 24, 2])], "");
}

#[test]
fn the_means_of_very_short_channels_stay_small() {
    let folder = Folder::new();
    let one = &1f32.to_le_bytes();
    Constant::new("<f4", one, &[1 << 22, 3]).write(&mut File::create(folder.path("in.npy")).unwrap());
    assert_lean(&folder, "convert in.npy -o out.npy --demean", ["in.npy", "out.npy"]);
}

fn assert_solves_leanly(arrays: [Constant; 4], options: &str) {
    let folder = Folder::new();
    let mut archive = ZipWriter::new(File::create(folder.path("in.npz")).unwrap());
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, array) in ["dl", "d", "du", "b"].into_iter().zip(arrays) {
        archive.start_file(format!("{name}.npy"), stored).unwrap();
        array.write(&mut archive);
    }
    archive.finish().unwrap();
    assert_lean(&folder, &format!("{SOLVE} {options}"), ["in.npz", "x.npy"]);
}

fn assert_lean(folder: &Folder, line: &str, files: [&str; 2]) {
    let peak = peak_bytes(folder, line);
    let files: u64 = files.iter().map(|name| folder.path(name).metadata().unwrap().len()).sum();
    assert!(peak < files * 3 / 2, "{line}: {peak} bytes of memory for {files} of files");
}

fn peak_bytes(folder: &Folder, line: &str) -> u64 {
    let mut command = folder.command(line);
    #[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
    let child = command.env("RAYON_NUM_THREADS", "4").stdout(Stdio::null()).spawn().unwrap();
    let (id, mut status) = (child.id() as libc::pid_t, 0);
    // SAFETY: `rusage` is plain integers, and `wait4` writes only through the two pointers.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::wait4(id, &mut status, 0, &mut usage), id);
        usage
    };
    assert_eq!(status, 0);
    usage.ru_maxrss as u64 * 1024
}
