//! The `tribatch` command. Each subcommand is a module with an `Arguments` struct that can `run`.

mod bench;
mod console;
mod convert;
mod crossover;
mod device;
mod info;
mod memory;
mod npy;
mod output;
mod solve;
mod sweep;
mod tune;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

/// Batched tridiagonal solves on NVIDIA GPUs and CPUs
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Solve(solve::Arguments),
    Convert(convert::Arguments),
    Crossover(crossover::Arguments),
    Bench(bench::Arguments),
    Tune(tune::Arguments),
    Info(info::Arguments),
}

const EXIT_CODES: &str = "Exit codes:
  0  success
  1  some systems are unsolved, some values overflowed, or a timed route failed; the outputs are still written
  2  bad input or no such device; nothing is written";

/// How the process ends. clap gives a bad command line the code of `Refused` too.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    Incomplete = 1,
    Refused = 2,
}

fn run(command: Command) -> Result<Exit> {
    // Left to start them on first use, rayon would panic.
    let threads = rayon::ThreadPoolBuilder::new().build_global();
    threads.context("cannot start threads; RAYON_NUM_THREADS can ask for fewer")?;
    match command {
        Command::Solve(arguments) => arguments.run(),
        Command::Convert(arguments) => arguments.run(),
        Command::Crossover(arguments) => arguments.run(),
        Command::Bench(arguments) => arguments.run(),
        Command::Tune(arguments) => arguments.run(),
        Command::Info(arguments) => arguments.run(),
    }
}

fn main() -> ExitCode {
    console::show_log();
    let exit = run(CommandLine::parse().command).unwrap_or_else(|error| {
        console::complain(&error);
        Exit::Refused
    });
    ExitCode::from(exit as u8)
}
