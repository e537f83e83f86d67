//! The two kernels that pivot: a serial LU with a thread to each system, and repair, in which the whole grid shares
//! each system as a tree.

mod band;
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
use choice::prefers_serial;
pub(super) use choice::{pivoting_us, stores_factors};
pub(super) use serial::{KINDS, SerialLu, SerialRecipe, Store};
pub(super) use tree::{Purpose, Repair, RepairRecipe};

/// How a plan pivots. It depends on the problem alone, never on how many systems are rejected, since each way
/// rounds differently.
pub(super) enum PivotRecipe {
    Serial(SerialRecipe),
    Tree(RepairRecipe),
}

impl PivotRecipe {
    pub fn every_system(spec: &Spec, limits: &Limits) -> Result<Self> {
        Ok(match prefers_serial(spec, limits) {
            true => Self::Serial(SerialRecipe::solving(spec)),
            false => Self::Tree(RepairRecipe::new(spec.clone(), true)?),
        })
    }

    pub fn repair(spec: &Spec, backup: Option<Dense>) -> Result<Self> {
        RepairRecipe::new(with_backup(spec, backup), false).map(Self::Tree)
    }

    pub fn source(&self) -> Source {
        match self {
            Self::Serial(recipe) => recipe.source(),
            Self::Tree(recipe) => recipe.source(),
        }
    }
}

/// A recipe with its kernel and scratch.
pub(super) enum Pivot {
    Serial(Box<SerialLu>),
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
            PivotRecipe::Tree(recipe) => {
                Self::Tree(Repair::new(limits, recipe, kernel, other_scratch, regions)?.into())
            }
        })
    }

    /// # Safety
    /// The call must be valid, with the backup's address for the right-hand side if the recipe has one.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Serial(serial) => serial.enqueue(call),
                Self::Tree(repair) => repair.enqueue(call, Purpose::Solve),
            }
        }
    }
}
