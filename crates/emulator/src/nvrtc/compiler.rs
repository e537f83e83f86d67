//! Compiles CUDA source to a shared object, with the host's C++ compiler.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::{fs, io};

use super::translate::translate;

/// An image is this, and then the shared object in hexadecimal: the driver is told no length, and PTX is text.
pub const IMAGE_PREFIX: &str = "emulated:";

const PRELUDE: [(&str, &str); 3] = [
    ("emulator/language.h", include_str!("../../include/language.h")),
    ("emulator/numbers.h", include_str!("../../include/numbers.h")),
    ("emulator/instructions.h", include_str!("../../include/instructions.h")),
];

const OPTIONS: &[&str] = &[
    "-std=c++17 -w -Wno-narrowing -fno-exceptions -fno-rtti -fno-threadsafe-statics -nostdinc -I.",
    "-include emulator/instructions.h",
    // The lowest level that fuses multiplications with additions.
    "-O1 -fexpensive-optimizations -march=native -fno-math-errno -fwrapv",
    // The sanitizers supply only calls, which src/machine/access.rs answers.
    "-fsanitize=thread,alignment -fno-sanitize-recover=alignment",
    "--param=tsan-instrument-func-entry-exit=0 --param=tsan-distinguish-volatile=1",
    "-g1 -pipe -shared -fPIC -fno-plt -fvisibility=hidden -fno-gnu-unique -nostdlib",
    "-o kernel.so -x c++ source.cu -lm -lc -lgcc",
];

/// Changes with anything here that could change an image.
pub fn fingerprint() -> u64 {
    let mut hasher = DefaultHasher::new();
    (PRELUDE, OPTIONS, include_str!("translate.rs")).hash(&mut hasher);
    hasher.finish()
}

/// The image, or the compiler's complaints. `files` are source.cu and its headers, as names and texts.
pub fn compile(files: &[(String, String)], architecture: usize, fuses: bool) -> io::Result<String> {
    let folder = tempfile::tempdir()?;
    let prelude = PRELUDE.map(|(name, text)| (name, text.to_owned()));
    for (name, text) in files.iter().map(|(name, text)| (name.as_str(), translate(text))).chain(prelude) {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().expect("it is in the folder"))?;
        // GCC takes two files with the same text for one, if they have `#pragma once`.
        fs::write(path, format!("{text}\n// {name}\n"))?;
    }
    let output = Command::new("g++")
        .current_dir(&folder)
        .arg(format!("-D__CUDA_ARCH__={architecture}0"))
        .arg(if fuses { "-ffp-contract=fast" } else { "-ffp-contract=off" })
        .arg(format!("-fdebug-prefix-map={}=.", folder.path().display()))
        .args(OPTIONS.iter().flat_map(|options| options.split(' ')))
        .output()
        .map_err(|error| io::Error::other(format!("cannot run g++: {error}")))?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(IMAGE_PREFIX.to_owned() + &hex::encode(fs::read(folder.path().join("kernel.so"))?))
}
