//! Refuses work that cannot fit. Allocation alone does not tell: the system grants memory that it lacks, and
//! kills the process that goes on to use it.

use anyhow::{Result, ensure};
use indicatif::HumanBytes;
use sysinfo::System;

/// Succeeds unless arrays of these sizes, in bytes, are together more than the machine or container has.
pub fn check_fits(sizes: impl IntoIterator<Item = usize>) -> Result<()> {
    let needed = sizes.into_iter().fold(0u64, |sum, size| sum.saturating_add(size as u64));
    let Some(capacity) = capacity() else { return Ok(()) };
    ensure!(
        needed <= capacity,
        "the arrays need {} of memory, and this machine has {}",
        HumanBytes(needed),
        HumanBytes(capacity)
    );
    Ok(())
}

/// All memory rather than what is free, which leaves out caches that would be given up on demand.
fn capacity() -> Option<u64> {
    let mut system = System::new();
    system.refresh_memory();
    if system.total_memory() == 0 {
        return None;
    }
    let memory = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    Some(memory.saturating_add(system.total_swap()))
}
