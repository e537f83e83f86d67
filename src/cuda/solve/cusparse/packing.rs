//! What must be copied for cuSPARSE to take a problem: a pure function of the `Spec`.

use crate::cuda::cusparse::{Algorithm, Routine, Shape};
use crate::problem::{BatchAxis, Ends, Spec};
use crate::reorder::Conversion;
use crate::{Accuracy, Error, Layout, Operand, Result, Strategy};

/// Larger strided batches go in chunks, which are still long enough to fill any GPU.
const MOST_SCRATCH_ELEMENTS: usize = 1 << 29;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Packing {
    pub routine: Routine,
    /// n, or more where the routine would overrun or refuse. The extra rows are the identity's.
    pub rows: usize,
    /// Steps through the dense arrays that cuSPARSE sees, whose systems are numbered as their statuses are.
    pub row_stride: usize,
    pub system_stride: usize,
    pub systems_per_call: usize,
    /// The inputs whose dense arrays are scratch, and not the caller's diagonal or solution.
    pub copied: Vec<Operand>,
    pub packs: Vec<Pack>,
    /// From the scratch to the solution, where no verifier does that.
    pub unpack: Option<Conversion>,
    array_bytes: usize,
    library_bytes: usize,
}

/// The copy of one input into the array that cuSPARSE sees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pack {
    pub operand: Operand,
    pub conversion: Conversion,
    /// Bytes from the two arrays' origins to the first row that is copied.
    pub from: i64,
    pub to: u64,
}

impl Packing {
    /// Fails if the strategy does not apply. The spec must not be empty.
    pub fn new(spec: &Spec, strategy: Strategy) -> Result<Self> {
        let (n, batch, size) = (spec.n, spec.batch, spec.arithmetic.size());
        let routine = routine(spec, strategy)?;
        let is_strided = routine == Routine::Strided;
        let rows = (n + usize::from(routine.overruns(n))).max(routine.fewest_rows());
        let systems_per_call = match is_strided {
            true => (MOST_SCRATCH_ELEMENTS / routine.scratch_per_system(n)).clamp(1, batch),
            // With no pitch, it cannot be given part of a batch.
            false => batch,
        };
        Shape::new(routine, rows, systems_per_call, rows)
            .map_err(|error| Error::unsupported(strategy, error.to_string()))?;
        let (row_stride, system_stride) = if is_strided { (1, n) } else { (batch, 1) };
        let dense = |rows| {
            let step = |axis: &BatchAxis| (axis.status_stride * system_stride) as isize;
            layout(spec, rows, row_stride as isize, step)
        };
        let given = |operand: Operand, rows| {
            layout(spec, rows, spec.arrays[operand].row_stride, |axis| axis.strides[operand])
        };
        let whole = dense(n)?;
        whole.check_input(spec.arithmetic)?;
        let is_ready = |operand: Operand| -> Result<bool> {
            Ok(spec.arrays[operand].element == spec.arithmetic && given(operand, n)?.steps_like(&whole))
        };

        // The off-diagonals need their corners zeroed, and the interleaved routine may overwrite all three.
        let lends_diag = is_strided && !spec.conjugated && is_ready(Operand::Diag)?;
        // Checking and repair need the right-hand side to survive.
        let is_unchecked = spec.accuracy == Accuracy::Unchecked;
        let lends_solution = rows == n && (is_unchecked || !spec.in_place) && is_ready(Operand::Solution)?;
        // Whole arrays are alike and share a launch, but these forms may have no corner to read.
        let skips_corners = usize::from(spec.short_off_diagonals || spec.transposed);

        let mut packs = Vec::new();
        let inputs = || routine.diagonals().iter().copied().chain([Operand::Rhs]);
        for operand in inputs() {
            let skipped = (skips_corners * operand.offset().unsigned_abs()).min(n);
            let rows = if operand.offset() < 0 { skipped..n } else { 0..n - skipped };
            let is_needed = match operand {
                Operand::Diag => !lends_diag,
                Operand::Rhs => !(lends_solution && spec.in_place),
                _ => true,
            };
            if is_needed && !rows.is_empty() {
                let source = &spec.arrays[operand];
                let (input, output) = (given(operand, rows.len())?, dense(rows.len())?);
                let first = source.row_zero + rows.start as isize * source.row_stride;
                packs.push(Pack {
                    operand,
                    conversion: Conversion::new(input, source.element, output, spec.arithmetic),
                    from: first as i64 * source.element.size() as i64,
                    to: (rows.start * row_stride * size) as u64,
                });
            }
        }
        let is_lent =
            |operand| (operand == Operand::Diag && lends_diag) || (operand == Operand::Rhs && lends_solution);
        let (output, to) = (given(Operand::Solution, n)?, spec.arrays[Operand::Solution].element);
        Ok(Self {
            routine,
            rows,
            row_stride,
            system_stride,
            systems_per_call,
            copied: inputs().filter(|&operand| !is_lent(operand)).collect(),
            packs,
            unpack: (is_unchecked && !lends_solution).then_some(Conversion::new(
                whole,
                spec.arithmetic,
                output,
                to,
            )),
            array_bytes: rows * batch * size,
            library_bytes: routine.scratch_per_system(rows) * systems_per_call * size,
        })
    }

    /// The size of each dense array.
    pub fn array_bytes(&self) -> usize {
        self.array_bytes
    }

    /// The copies, and about what cuSPARSE will ask for. The verifier's scratch comes on top.
    pub fn estimated_scratch_bytes(&self) -> usize {
        self.array_bytes.saturating_mul(self.copied.len()).saturating_add(self.library_bytes)
    }
}

fn routine(spec: &Spec, strategy: Strategy) -> Result<Routine> {
    if spec.ends != Ends::Open {
        return Err(Error::unsupported(strategy, "cuSPARSE has no routine for periodic systems"));
    }
    if spec.form.block() > 1 {
        return Err(Error::unsupported(strategy, "cuSPARSE has no routine for blocks"));
    }
    if let Some(extra) = spec.form.extra() {
        return Err(Error::unsupported(
            strategy,
            format!("cuSPARSE cannot take {extra}; plan with `native`"),
        ));
    }
    if spec.capacity.is_some() {
        return Err(Error::unsupported(
            strategy,
            "its copies are laid out for one batch, so it takes no capacity",
        ));
    }
    match Routine::of(strategy, spec.form.is_pentadiagonal()) {
        // Systems too short for the strided routine go to the other one that does not pivot.
        Some(routine @ Routine::Strided) if spec.n < routine.fewest_rows() => {
            Ok(Routine::Interleaved(Algorithm::Thomas))
        }
        Some(routine) => Ok(routine),
        None if strategy.is_native() => Err(Error::unsupported(strategy, "it does not use cuSPARSE")),
        None => Err(Error::unsupported(strategy, "only `cusparse-interleaved-qr` takes five diagonals")),
    }
}

/// `rows` rows of every system, as a layout over the batch axes and then the rows.
fn layout(
    spec: &Spec,
    rows: usize,
    row_stride: isize,
    batch_stride: impl Fn(&BatchAxis) -> isize,
) -> Result<Layout> {
    let axes =
        spec.batch_axes.iter().map(|axis| (axis.extent, batch_stride(axis))).chain([(rows, row_stride)]);
    let offset = axes.clone().map(|(extent, stride)| (extent - 1) * stride.min(0).unsigned_abs()).sum();
    let (shape, strides): (Vec<_>, Vec<_>) = axes.unzip();
    Layout::new(offset, &shape, &strides)
}
