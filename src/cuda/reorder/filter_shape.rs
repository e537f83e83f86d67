//! Choosing the tile that one block of the filter kernel takes.

use super::filter::FAMILY;
use super::state::PROGRESS_BYTES;
use crate::cuda::Limits;
use crate::cuda::driver::{LINE, SECTOR, Source, VECTOR_BYTES};
use crate::reorder::{Conversion, Preprocessing};
use crate::{Error, Result};

/// Small blocks wait less at barriers.
pub(super) const THREADS: usize = 128;
/// On one multiprocessor, this many leave each the registers for a long strip.
const RESIDENT_THREADS: usize = 768;
/// A larger tile would leave too few blocks on a multiprocessor.
const MOST_SHARED_BYTES: usize = 56 << 10;
/// The run of memory that a tile's channels should fill where they lie side by side.
const SIDE_BY_SIDE_BYTES: usize = 2 * SECTOR;
/// The multiply-adds in one turn of the loop over the taps. Twice as many are a tenth slower for 129 taps, and gain
/// only where the loop is nearly all the work.
const LOOP_PRODUCTS: usize = 512;
/// The weights that fit among a kernel's 4 KB of parameters.
pub(super) const INLINE_BYTES: usize = 3 << 10;

/// The tile that one block filters.
pub(super) struct FilterShape {
    pub source: Source,
    pub rows: usize,
    pub columns: usize,
    pub shared_bytes: usize,
    pub weight_vectors: usize,
    pub inlines_weights: bool,
}

/// A tile of `rows` channels, each with so many strips of outputs.
#[derive(Clone, Copy)]
struct Tile<'a> {
    steps: &'a Preprocessing,
    /// Bytes in a real.
    size: usize,
    rows: usize,
    strips: usize,
    strip: usize,
}

/// Whether neighbouring samples lie closer than neighbouring channels, in the input and in the output.
fn runs_along_samples(steps: &Preprocessing) -> [bool; 2] {
    let (samples, across) = (steps.samples, steps.channels[0]);
    [(samples.input, across.input), (samples.output, across.output)]
        .map(|(sample, channel)| across.extent == 1 || sample.abs() <= channel.abs())
}

impl<'a> Tile<'a> {
    fn choose(conversion: &Conversion, steps: &'a Preprocessing, limits: &Limits) -> Option<Self> {
        let (size, channels) = (conversion.arithmetic().size(), steps.channel_count());
        // Long strips reuse each sample more; short ones give a small conversion more threads.
        let is_large = steps.samples.extent * channels > 16 * limits.multiprocessors * RESIDENT_THREADS;
        let reals = (steps.decimation * steps.parts).max(steps.weight_parts);
        let strip = (VECTOR_BYTES * if is_large { 8 } else { 4 } / (reals * size)).max(1);

        // Enough channels to use whole sectors where they lie side by side, and more if they are short.
        let sizes = [conversion.from.real().size() * steps.parts, conversion.to.size()];
        let side_by_side = runs_along_samples(steps).into_iter().zip(sizes).filter(|&(along, _)| !along);
        let wanted = side_by_side.map(|(_, bytes)| SIDE_BY_SIDE_BYTES / bytes).max().unwrap_or(1).min(32);
        let rows = wanted.max(THREADS * strip / steps.outputs).min(channels).min(THREADS).next_power_of_two();

        // A long filter or a large decimation leaves room for fewer rows, and then for fewer strips.
        let fewer_rows = (0..=rows.ilog2()).map(|halvings| (rows >> halvings, THREADS / (rows >> halvings)));
        let fewer_strips = (1..=THREADS.ilog2()).map(|halvings| (1, THREADS >> halvings));
        let tile = |(rows, strips)| Self { steps, size, rows, strips, strip }.spread_over_banks();
        let tiles = fewer_rows.chain(fewer_strips).map(tile);
        let room = limits.shared_bytes_per_block;
        [room.min(MOST_SHARED_BYTES), room]
            .into_iter()
            .find_map(|room| tiles.clone().find(|tile| tile.shared_bytes() <= room))
    }

    fn columns(self) -> usize {
        self.strips * self.strip
    }

    fn sum_parts(self) -> usize {
        self.steps.parts.max(self.steps.weight_parts)
    }

    /// The samples that align a window's start, if that of the frame is.
    fn margin(self) -> usize {
        let lead = self.steps.lead();
        lead.next_multiple_of(VECTOR_BYTES / (self.size * self.steps.parts)) - lead
    }

    /// For rows of so many reals. A warp that reads down the columns meets each bank once, or as seldom as whole
    /// vectors allow.
    fn pitch_for(self, reals: usize) -> usize {
        let vector = VECTOR_BYTES / self.size;
        let skew = (LINE / self.size / self.rows).max(vector);
        if self.rows == 1 {
            reals.next_multiple_of(vector)
        } else {
            (reals + skew).next_multiple_of(2 * skew) - skew
        }
    }

    fn pitch(self) -> usize {
        let Preprocessing { decimation, taps, parts, .. } = *self.steps;
        self.pitch_for((self.margin() + (self.columns() - 1) * decimation + taps.max(1)) * parts)
    }

    fn sum_pitch(self) -> usize {
        self.pitch_for(self.columns() * self.sum_parts())
    }

    /// At least the size of the kernel's `Shared`.
    fn shared_bytes(self) -> usize {
        let turns = if self.steps.carrier.is_some() { self.columns() } else { 1 };
        let row = self.pitch().max(self.sum_pitch()) * self.size + 24 + 2 * self.steps.parts * self.size;
        (self.rows * row + turns * 2 * self.size + PROGRESS_BYTES).next_multiple_of(VECTOR_BYTES)
    }

    /// The longest strip, up to this one, that keeps the threads of a warp in different banks. With few rows, that takes
    /// an odd number of vectors from one strip's samples to the next's.
    fn spread_over_banks(self) -> Self {
        if self.rows * VECTOR_BYTES >= LINE {
            return self;
        }
        let distance = |strip: usize| strip * self.steps.decimation * self.steps.parts * self.size;
        let misfit = |strip: &usize| distance(*strip).trailing_zeros().abs_diff(VECTOR_BYTES.ilog2());
        Self { strip: (self.strip.div_ceil(2)..=self.strip).rev().min_by_key(misfit).unwrap_or(1), ..self }
    }
}

impl FilterShape {
    pub fn new(
        conversion: &Conversion,
        steps: &Preprocessing,
        counts: bool,
        limits: &Limits,
    ) -> Result<Self> {
        let tile = Tile::choose(conversion, steps, limits).ok_or_else(|| {
            Error::invalid(format!("{} taps on complex f64 do not fit this GPU's shared memory", steps.taps))
        })?;
        let size = tile.size;
        let ([reads_along, writes_along], is_contiguous) =
            (runs_along_samples(steps), steps.samples.input == 1);
        let resident = (limits.shared_bytes_per_multiprocessor / tile.shared_bytes())
            .clamp(1, RESIDENT_THREADS / THREADS);
        let weight_vectors = (steps.taps * steps.weight_parts * size).div_ceil(VECTOR_BYTES);
        let inlines_weights = weight_vectors * VECTOR_BYTES <= INLINE_BYTES;
        let products = tile.strip * steps.parts * steps.weight_parts;
        let in_loop = if steps.taps > 512 { 2 * LOOP_PRODUCTS } else { LOOP_PRODUCTS };
        let batch = (in_loop / products.next_power_of_two()).min(LINE / (size * steps.weight_parts));
        let stores_strips = !writes_along
            && tile.rows.min(steps.channels[0].extent) * conversion.to.size() >= SIDE_BY_SIDE_BYTES;
        let source = Source::new(&FAMILY)
            .element("In", conversion.from.real())
            .element("Out", conversion.to)
            .element("Work", conversion.arithmetic())
            .constant("THREADS", THREADS)
            .constant("RESIDENT_BLOCKS", resident)
            .constant("SHARED_BYTES", tile.shared_bytes())
            .constant("COUNTS", counts)
            .constant("PARTS", steps.parts)
            .constant("TAP_PARTS", steps.weight_parts)
            .constant("TAPS", steps.taps)
            .constant("DECIMATION", steps.decimation)
            .constant("LEAD", steps.lead())
            .constant("HISTORY", steps.history())
            .constant("DEMEANS", steps.mean.is_some())
            .constant("RUNNING", steps.time_constant().is_some())
            .constant("MIXES", steps.carrier.is_some())
            .constant("CONTINUOUS", steps.continuous)
            .constant("ROWS", tile.rows)
            .constant("COLUMNS", tile.columns())
            .constant("STRIP", tile.strip)
            .constant("MARGIN", tile.margin())
            .constant("PITCH", tile.pitch())
            .constant("SUM_PITCH", if steps.taps > 0 { tile.sum_pitch() } else { tile.pitch() })
            .constant("INLINE_VECTORS", if inlines_weights { weight_vectors } else { 0 })
            .constant("CONTIGUOUS", is_contiguous)
            .constant("LOADS_VECTORS", is_contiguous && reads_along)
            .constant("BATCH", batch)
            .constant("READS_ALONG_SAMPLES", reads_along)
            .constant("WRITES_ALONG_SAMPLES", writes_along)
            .constant("STORES_STRIPS", stores_strips);
        let (rows, columns, shared_bytes) = (tile.rows, tile.columns(), tile.shared_bytes());
        Ok(Self { source, rows, columns, shared_bytes, weight_vectors, inlines_weights })
    }
}
