//! The command, run as a user runs it. `TRIBATCH_BIN` names the binary on a host other than the one that built it.

mod array;
mod bands;
mod bench;
mod convert;
mod crossover;
mod devices;
mod documented;
mod files;
mod folder;
#[cfg(target_os = "linux")]
mod memory;
mod outputs;
mod shapes;
mod signals;
mod solve;
mod systems;
mod tune;
