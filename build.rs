//! Fingerprints kernels/, so that stored tuning results are used only with the kernels that they measured.

use std::path::Path;
use std::{fs, io};

/// FNV-1a, which unlike the standard hasher is the same under every compiler.
const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rustc-env=TRIBATCH_KERNELS={:016x}", fingerprint(Path::new("kernels"), FNV_BASIS)?);
    Ok(())
}

fn fingerprint(path: &Path, hash: u64) -> io::Result<u64> {
    if path.is_dir() {
        let mut paths: Vec<_> = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
        paths.sort();
        paths.iter().try_fold(hash, |hash, path| fingerprint(path, hash))
    } else if path.extension().is_some_and(|extension| extension == "cu" || extension == "cuh") {
        Ok(fs::read(path)?.iter().fold(hash, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)))
    } else {
        Ok(hash)
    }
}
