//! Small kernels that use what the emulator offers, and faulty ones that it must catch.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod driver;
mod faults;
mod harness;
mod language;
