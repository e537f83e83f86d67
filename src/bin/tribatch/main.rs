//! The `tribatch` command. Each subcommand is a module with an `Arguments` struct that can `run`.

mod bench;
mod console;
mod convert;
mod crossover;
mod device;
mod exit;
mod info;
#[path = "../../links.rs"]
mod links;
mod memory;
mod npy;
mod output;
mod solve;
mod sweep;
mod tune;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};

use exit::{EXIT_CODES, Exit};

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
