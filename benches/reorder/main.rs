//! Reordering against a copy on the same device.
//!
//! `cargo bench --bench reorder -- [TABLE...]`, from `aligned`, `unaligned`, `short`, `permutations`,
//! `preprocessing`, `filters`, `history` and `fusing` on the GPU, and `cpu`. The default is the GPU's tables, or `cpu` without a GPU.

mod rig;
mod signals;
mod tables;

use std::error::Error;

use rig::Rig;
use tables::{ALIGNED, MOST_ELEMENTS, UNALIGNED};
use tribatch::{Cpu, Gpu};

const GPU_TABLES: [&str; 8] =
    ["aligned", "unaligned", "short", "permutations", "preprocessing", "filters", "history", "fusing"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut asked: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let Some(unknown) = asked.iter().find(|name| *name != "cpu" && !GPU_TABLES.contains(&name.as_str())) {
        return Err(format!("{unknown} is not a table; choose from cpu, {}", GPU_TABLES.join(", ")).into());
    }
    if asked.is_empty() {
        asked = if Gpu::new(0).is_ok() { GPU_TABLES.map(String::from).to_vec() } else { vec!["cpu".into()] };
    }
    if asked.iter().any(|name| name != "cpu") {
        let rig = &mut Rig::new(Gpu::new(0)?, MOST_ELEMENTS)?;
        println!("{}", rig.device);
        for name in &asked {
            match name.as_str() {
                "aligned" => tables::transposes(rig, ALIGNED)?,
                "unaligned" => tables::transposes(rig, UNALIGNED)?,
                "short" => tables::transposes(rig, &tables::short_sides())?,
                "permutations" => tables::permutations(rig)?,
                "preprocessing" => tables::preprocessing(rig)?,
                "filters" => {
                    let rate = signals::multiply_add_rate(&rig.device)?;
                    println!("A kernel of multiply-adds alone does {:.1} million a microsecond", rate / 1e6);
                    signals::filters(rig, Some(rate))?;
                }
                "history" => signals::history(rig)?,
                "fusing" => tables::fusing(rig)?,
                _ => {}
            }
        }
    }
    if asked.iter().any(|name| name == "cpu") {
        let rig = &mut Rig::new(Cpu::new(), MOST_ELEMENTS)?;
        println!("cpu, {} threads", rayon::current_num_threads());
        tables::transposes(rig, &[ALIGNED, UNALIGNED].concat())?;
        tables::preprocessing(rig)?;
        signals::filters(rig, None)?;
        signals::history(rig)?;
    }
    Ok(())
}
