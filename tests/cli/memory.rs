//! Peak memory, as the kernel counts it.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::array::{header_text, preamble};
use crate::folder::{Folder, SOLVE};

#[test]
fn narrow_types_and_fortran_order_are_not_copied() {
    let (batch, n) = (1 << 15, 256);
    let folder = Folder::new();
    let mut archive = ZipWriter::new(File::create(folder.path("in.npz")).unwrap());
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let four = 4f32.to_be_bytes();
    for (name, dtype, element) in
        [("dl", "|i1", &[1][..]), ("d", ">f4", &four), ("du", "|u1", &[1]), ("b", "|i1", &[6])]
    {
        archive.start_file(format!("{name}.npy"), options).unwrap();
        archive.write_all(&preamble(1, &header_text(dtype, name == "d", &[batch, n]))).unwrap();
        // Piece by piece, because a child's count starts from its parent's.
        (0..n).for_each(|_| archive.write_all(&element.repeat(batch)).unwrap());
    }
    archive.finish().unwrap();

    let peak = peak_bytes(&folder, SOLVE);
    let files: u64 = ["in.npz", "x.npy"].iter().map(|name| folder.path(name).metadata().unwrap().len()).sum();
    assert!(peak < files * 3 / 2, "{peak} bytes of memory for {files} of files");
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
