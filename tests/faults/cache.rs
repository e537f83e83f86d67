//! The cache of compiled kernels is only ever a shortcut.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use tribatch::Gpu;

use crate::child::{Child, split};
use crate::fixture::assert_solves;

/// Each cached file and its inode, which changes when the file is replaced.
fn cached(child: &Child) -> BTreeMap<PathBuf, u64> {
    let files = child.folder().join("cache/kernels").read_dir().unwrap().map(Result::unwrap);
    files.map(|file| (file.path(), file.metadata().unwrap().ino())).collect()
}

#[test]
#[ignore = "needs a GPU"]
fn two_processes_fill_one_cache_that_a_third_reads() {
    split(
        |child| {
            child.pass_side_by_side(2);
            let files = cached(child);
            assert!(!files.is_empty());
            assert!(files.keys().all(|path| path.extension().is_some_and(|kind| kind == "bin")), "{files:?}");
            child.passes();
            assert_eq!(cached(child), files);
        },
        || assert_solves(&Gpu::new(0).unwrap()),
    );
}

#[test]
#[ignore = "needs a GPU"]
fn damaged_files_are_replaced() {
    split(
        |child| {
            child.passes();
            let mut damaged = Vec::new();
            for (index, path) in cached(child).into_keys().enumerate() {
                let mut bytes = fs::read(&path).unwrap();
                let middle = bytes.len() / 2;
                match index % 2 {
                    0 => bytes[middle] ^= 1,
                    _ => bytes.truncate(middle),
                }
                fs::write(&path, &bytes).unwrap();
                damaged.push((path, bytes));
            }
            assert!(damaged.len() >= 2, "both kinds of damage are tried");
            child.passes();
            assert!(damaged.iter().all(|(path, bytes)| fs::read(path).unwrap() != *bytes));
        },
        || assert_solves(&Gpu::new(0).unwrap()),
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_cache_that_cannot_be_written_is_done_without() {
    split(
        |child| {
            // Permissions do not stop root, but a file where the folder should be does.
            let cache = child.folder().join("cache");
            fs::create_dir(&cache).unwrap();
            fs::write(cache.join("kernels"), "in the way").unwrap();
            fs::set_permissions(&cache, Permissions::from_mode(0o555)).unwrap();
            child.passes();
            fs::set_permissions(&cache, Permissions::from_mode(0o755)).unwrap();
            assert_eq!(fs::read(cache.join("kernels")).unwrap(), b"in the way");
        },
        || assert_solves(&Gpu::new(0).unwrap()),
    );
}
