//! Runs cbindgen over the C library's sources.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

/// In the order in which the header presents them.
const SOURCES: [&str; 7] = ["constants", "boundary", "problem", "arguments", "plan", "ranks", "gtsv/mod"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../src\ncargo::rerun-if-changed=cbindgen.toml");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let mut source = String::new();
    for name in SOURCES {
        let text = fs::read_to_string(format!("../src/{name}.rs"))?;
        source.extend(
            text.split_inclusive('\n').filter(|line| !line.starts_with("//!") && !line.starts_with("mod ")),
        );
    }
    // cbindgen expands no macros.
    let typed = fs::read_to_string("../src/gtsv/typed.rs")?
        .replace("export_name = concat!", "no_mangle)] #[doc(alias = concat!");
    for (letter, value) in [("S", "f32"), ("D", "f64"), ("C", "c_void"), ("Z", "c_void")] {
        source += &typed.replace("Xgtsv", &format!("{letter}gtsv")).replace("Value", value);
    }
    fs::write(folder.join("all.rs"), source.replace("/// # Safety\n", ""))?;
    let config = cbindgen::Config::from_file("cbindgen.toml")?;
    let builder = cbindgen::Builder::new().with_config(config).with_src(folder.join("all.rs"));
    builder.generate()?.write_to_file(folder.join("tribatch.h"));
    Ok(())
}
