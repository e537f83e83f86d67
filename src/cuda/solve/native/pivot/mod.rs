//! The kernels that pivot: a serial LU with a thread to each system, one with a team of lanes to each system of blocks, and
//! repair, in which the whole grid shares each tridiagonal system as a tree.

mod band;
mod blocks;
mod choice;
mod serial;
#[cfg(test)]
mod tests;
mod tree;

use super::systems::{Dense, with_backup};
use crate::Result;
use crate::cuda::driver::{Kernel, Limits, Source};
use crate::cuda::memory::Regions;
use crate::cuda::solve::Call;
use crate::problem::Spec;
pub(super) use band::factor_bytes;
use blocks::{BlockLu, BlockRecipe};
use choice::prefers_serial;
pub(super) use choice::{pivoting_us, stores_factors};
pub(super) use serial::{KINDS, SerialLu, SerialRecipe, Store};
pub(super) use tree::{Purpose, Repair, RepairRecipe};

/// How a plan pivots. It depends on the problem alone, never on how many systems are rejected, since each way
/// rounds differently.
pub(super) enum PivotRecipe {
    Serial(SerialRecipe),
    Blocks(BlockRecipe),
    Tree(RepairRecipe),
}

impl PivotRecipe {
    pub fn every_system(spec: &Spec, limits: &Limits) -> Result<Self> {
        Ok(match prefers_serial(spec, limits) {
            _ if spec.form.block() > 1 => Self::Blocks(BlockRecipe { spec: spec.clone(), solves_all: true }),
            true => Self::Serial(SerialRecipe::solving(spec)),
            false => Self::Tree(RepairRecipe::new(spec.clone(), true)?),
        })
    }

    pub fn repair(spec: &Spec, backup: Option<Dense>) -> Result<Self> {
        let spec = with_backup(spec, backup);
        Ok(match (spec.form.is_wide(), spec.form.is_pentadiagonal()) {
            (false, _) => Self::Tree(RepairRecipe::new(spec, false)?),
            (true, true) => Self::Serial(SerialRecipe::repairing(spec)),
            (true, false) => Self::Blocks(BlockRecipe { spec, solves_all: false }),
        })
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Serial(recipe) => recipe.source(),
            Self::Blocks(recipe) => recipe.source(),
            Self::Tree(recipe) => recipe.source(),
        }
    }
}

/// A recipe with its kernel and scratch.
pub(super) enum Pivot {
    Serial(Box<SerialLu>),
    Blocks(Box<BlockLu>),
    Tree(Box<Repair>),
}

impl Pivot {
    /// `kernel` is that of `recipe.source`.
    pub fn new(
        limits: &Limits,
        recipe: PivotRecipe,
        kernel: Kernel,
        other_scratch: usize,
        regions: &mut Regions,
    ) -> Result<Self> {
        Ok(match recipe {
            PivotRecipe::Serial(recipe) => Self::Serial(
                SerialLu::new(limits, &recipe, kernel, Store::default(), other_scratch, regions)?.into(),
            ),
            PivotRecipe::Blocks(recipe) => {
                Self::Blocks(BlockLu::new(limits, &recipe, kernel, other_scratch, regions)?.into())
            }
            PivotRecipe::Tree(recipe) => {
                Self::Tree(Repair::new(limits, recipe, kernel, other_scratch, regions)?.into())
            }
        })
    }

    /// # Safety
    /// The call must be valid, with the backup's address for the right-hand side if the recipe has one.
    pub unsafe fn enqueue(&self, call: &Call<'_>, purpose: Purpose) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                // It leaves the diagnosis of what was rejected to factoring.
                Self::Serial(_) if purpose != Purpose::Solve => Ok(()),
                Self::Serial(serial) => serial.enqueue(call),
                Self::Blocks(blocks) => blocks.enqueue(call, purpose),
                Self::Tree(repair) => repair.enqueue(call, purpose),
            }
        }
    }
}
