//! The kernel that gives each system of blocks a team of lanes. Mirrors kernels/solve/pivot/blocks.

use super::choice::scratch_allowance;
use super::tree::Purpose;
use crate::Result;
use crate::cuda::driver::{Family, Kernel, Launch, Limits, Source, WARP, mirrored, same_layout};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::solve::native::config::{self, Method};
use crate::cuda::solve::native::partition::bundled;
use crate::cuda::solve::native::systems::{Strided, Systems};
use crate::cuda::solve::{Call, StatusBuffers};
use crate::problem::Spec;

static BLOCK_LU: Family = Family {
    file: "solve/pivot/blocks/block_lu.cu",
    mirrors: || config::mirrors() + &same_layout::<Parameters>("Parameters"),
};

const THREADS: usize = 128;

mirrored! {
    struct Parameters {
        systems: Systems,
        statuses: StatusBuffers,
        factors: u64,
        batch: i64,
        teams: u32,
        solves_all: u32,
        diagnoses: u32,
        unused: u32,
    }
}

pub struct BlockRecipe {
    pub spec: Spec,
    /// Otherwise it solves the systems that were rejected.
    pub solves_all: bool,
}

impl BlockRecipe {
    pub fn source(&self) -> Source {
        config::source(&BLOCK_LU, &self.spec, false, Method::Pivoting)
            .constant("THREADS", THREADS)
            .constant("ROW_BYTES", self.row_bytes())
    }

    /// The unknowns on each side of a row's own block.
    fn reach(&self) -> usize {
        self.spec.form.block() << usize::from(self.spec.is_periodic())
    }

    /// Those of one equation of the upper factor.
    fn row_bytes(&self) -> usize {
        let (value, entries) = (self.spec.arithmetic.size(), 2 * self.reach() + self.spec.form.block());
        (value + entries * self.spec.matrix_arithmetic().size()).next_multiple_of(value)
    }
}

pub struct BlockLu {
    kernel: Kernel,
    launch: Launch,
    parameters: Parameters,
    factors: Region,
}

impl BlockLu {
    /// `kernel` is that of `recipe.source`. As many teams work at once as are resident and have room for a factor.
    pub fn new(
        limits: &Limits,
        recipe: &BlockRecipe,
        kernel: Kernel,
        other_scratch: usize,
        regions: &mut Regions,
    ) -> Result<Self> {
        let spec = &bundled(&recipe.spec);
        let per_block = THREADS / WARP * (WARP / (recipe.reach() + spec.form.block()));
        let resident = kernel.resident_blocks(THREADS, 0)?.max(1) * limits.multiprocessors * per_block;
        let factor_bytes = (spec.n * spec.form.block()).saturating_mul(recipe.row_bytes());
        let teams = (scratch_allowance(spec).saturating_sub(other_scratch) / factor_bytes)
            .clamp(1, resident.min(spec.batch));
        let parameters = Parameters {
            systems: Systems::new(spec, &Strided::operands(spec))?,
            batch: spec.batch as i64,
            teams: teams as u32,
            solves_all: recipe.solves_all.into(),
            ..Default::default()
        };
        let blocks = teams.div_ceil(per_block).max(teams.min(limits.multiprocessors));
        let (launch, factors) =
            (Launch::new(blocks, THREADS, 0)?.overlapping(), regions.reserve(teams * factor_bytes, None));
        Ok(Self { kernel, launch, parameters, factors })
    }

    /// # Safety
    /// As for `Pivot::enqueue`.
    pub unsafe fn enqueue(&self, call: &Call<'_>, purpose: Purpose) -> Result<()> {
        let parameters = Parameters {
            systems: self.parameters.systems.at(call, 0, 0),
            batch: call.part.map_or(self.parameters.batch, |part| part.batch as i64),
            statuses: call.statuses,
            factors: call.regions[self.factors],
            diagnoses: (purpose != Purpose::Solve).into(),
            ..self.parameters
        };
        // SAFETY: the caller vouches for the buffers, and there is room for every team's factor.
        unsafe { self.kernel.launch(call.stream, self.launch, &parameters) }
    }
}
