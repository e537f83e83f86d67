//! Changes of layout and type, on raw addresses.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::parameters::{Arrays, Finish, MOST_ARRAYS};
use super::tile::Tiles;
use super::{gather, tile};
use crate::Result;
use crate::cuda::driver::{Context, Divisor, Kernel, Launch, Limits, SECTOR, Source};
use crate::reorder::{Conversion, Traversal};

/// Kernels for a list of conversions. Equal conversions share a launch.
pub(crate) struct Reorderer {
    groups: Vec<Group>,
    /// Two for each group, as its recipes are.
    kernels: Vec<Kernel>,
}

struct Group {
    conversion: Conversion,
    /// Positions in the list of conversions.
    members: Vec<usize>,
    starts: [i64; 2],
    /// For any addresses, and for traversals that start on sectors.
    recipes: [Recipe; 2],
}

/// What a copy does besides converting.
#[derive(Clone, Copy, Default)]
pub(super) struct Extras {
    pub scales: bool,
    pub counts: bool,
}

/// How one conversion is launched.
pub(super) struct Recipe {
    pub source: Source,
    parameters: Parameters,
    threads: usize,
    blocks: usize,
    pub shared_bytes: usize,
}

enum Parameters {
    Tile(Box<tile::Parameters>),
    Gather(Box<gather::Parameters>),
}

impl Recipe {
    pub fn new(conversion: &Conversion, extras: Extras, aligned: bool, limits: &Limits) -> Self {
        let traversal = conversion.traversal();
        let recipe = match Tiles::new(conversion, &traversal, aligned, limits) {
            Some(Tiles { source, parameters, blocks, shared_bytes }) => Self {
                source,
                parameters: Parameters::Tile(Box::new(parameters)),
                threads: tile::THREADS,
                blocks,
                shared_bytes,
            },
            None => {
                let (parameters, threads) = (Box::new(gather::Parameters::new(&traversal)), gather::THREADS);
                let (source, blocks) =
                    (Source::new(&gather::FAMILY).constant("THREADS", threads), parameters.blocks(limits));
                Self { source, parameters: Parameters::Gather(parameters), threads, blocks, shared_bytes: 0 }
            }
        };
        let source = recipe.source.element("In", conversion.from).element("Out", conversion.to);
        let source = source.element("Work", conversion.arithmetic()).constant("COUNTS", extras.counts);
        Self { source: source.constant("GAIN_PARTS", 3 * usize::from(extras.scales)), ..recipe }
    }

    /// # Safety
    /// As for `Reorderer::enqueue_finishing`, for the first `count` of `arrays`. `kernel` must be this recipe's.
    unsafe fn launch(
        &self,
        kernel: &Kernel,
        stream: CUstream,
        (mut arrays, count): (Arrays, usize),
        part: Option<&Conversion>,
    ) -> Result<()> {
        let launch =
            |blocks| Launch::new(blocks * count, self.threads, self.shared_bytes).map(Launch::overlapping);
        match &self.parameters {
            Parameters::Tile(tile) => {
                let covering = |part: &Conversion| tile.covering(&part.traversal().axes, part.from.size());
                let (tile, blocks) = part.map_or((**tile, self.blocks), covering);
                arrays.blocks = Divisor::new(blocks);
                // SAFETY: the caller's promise. The tiles write just the conversion's elements, and read within its span.
                unsafe { kernel.launch(stream, launch(blocks)?, &tile.with(arrays)) }
            }
            Parameters::Gather(gather) => {
                let gather = part.map_or(**gather, |part| gather::Parameters::new(&part.traversal()));
                let blocks = self.blocks.min(gather.busy_blocks());
                arrays.blocks = Divisor::new(blocks);
                // SAFETY: the caller's promise, and it touches just the conversion's elements.
                unsafe { kernel.launch(stream, launch(blocks)?, &gather.with(arrays)) }
            }
        }
    }
}

/// Bytes from the input's and the output's origin to where their traversals start.
fn starts(conversion: &Conversion) -> [i64; 2] {
    let Traversal { input_start, output_start, .. } = conversion.traversal();
    [(input_start, conversion.from), (output_start, conversion.to)]
        .map(|(start, of)| start as i64 * of.size() as i64)
}

impl Reorderer {
    /// Checks the conversions and compiles for them. Empty ones are allowed.
    pub fn new(context: &Context, conversions: &[Conversion]) -> Result<Self> {
        Self::with_extras(context, conversions, Extras::default())
    }

    pub(super) fn with_extras(context: &Context, conversions: &[Conversion], extras: Extras) -> Result<Self> {
        let mut groups: Vec<Group> = Vec::new();
        for (index, &conversion) in conversions.iter().enumerate() {
            conversion.check()?;
            if let Some(group) = groups.iter_mut().find(|group| group.conversion == conversion) {
                group.members.push(index);
            } else if !conversion.is_empty() {
                let recipes =
                    [false, true].map(|aligned| Recipe::new(&conversion, extras, aligned, &context.limits));
                groups.push(Group { conversion, members: vec![index], starts: starts(&conversion), recipes });
            }
        }
        let recipes = groups.iter().flat_map(|group| &group.recipes);
        let kernels = context.kernels(&recipes.map(|recipe| recipe.source.clone()).collect::<Vec<_>>())?;
        Ok(Self { groups, kernels })
    }

    /// Queues every conversion. It neither allocates device memory nor waits, so `stream` may be capturing.
    ///
    /// # Safety
    /// The context must be current. `inputs[i]` and `outputs[i]` must be the addresses of element `[0, 0, ...]`
    /// of buffers that fit conversion `i`, aligned to their elements. No output may meet another buffer.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        inputs: &[CUdeviceptr],
        outputs: &[CUdeviceptr],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.enqueue_finishing(stream, inputs, outputs, Finish::default(), None) }
    }

    /// # Safety
    /// As for `enqueue`. If it counts, `finish` must have the address of a count. Where every conversion is the
    /// same, the buffers may fit just a `part` of it that is not empty.
    pub(super) unsafe fn enqueue_finishing(
        &self,
        stream: CUstream,
        inputs: &[CUdeviceptr],
        outputs: &[CUdeviceptr],
        finish: Finish,
        part: Option<&Conversion>,
    ) -> Result<()> {
        for (group, kernels) in self.groups.iter().zip(self.kernels.chunks(2)) {
            let [input_start, output_start] = part.map_or(group.starts, starts);
            for members in group.members.chunks(MOST_ARRAYS) {
                let mut arrays = Arrays { finish, ..Arrays::default() };
                for (slot, &member) in members.iter().enumerate() {
                    arrays.inputs[slot] = inputs[member].wrapping_add_signed(input_start);
                    arrays.outputs[slot] = outputs[member].wrapping_add_signed(output_start);
                }
                let mut starts = arrays.inputs.iter().chain(&arrays.outputs);
                let aligned = usize::from(starts.all(|start| start.is_multiple_of(SECTOR as u64)));
                // SAFETY: the caller's promise, and the recipe asks no more alignment than there is.
                unsafe {
                    group.recipes[aligned].launch(&kernels[aligned], stream, (arrays, members.len()), part)?
                };
            }
        }
        Ok(())
    }
}
