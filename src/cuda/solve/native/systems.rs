//! A `Spec` as the kernels see it. Mirrors kernels/solve/common/systems.cuh.

use cudarc::driver::sys::CUdeviceptr;

use crate::cuda::driver::{
    Divisor, Family, LINE, SECTOR, Source, VECTOR_BYTES, WARP, mirrored, same_value, same_values,
};
use crate::cuda::solve::Call;
use crate::problem::{ArraySpec, Ends, Matrices, Spec};
use crate::{Accuracy, Error, Layout, Operand, Result, Strategy};

/// The kernels number the operands in their order, and then two arrays of their own. This one is where a first
/// pass keeps the right-hand side for repair.
pub(super) const BACKUP: usize = Operand::COUNT;
/// Another solver's answers.
pub(super) const CANDIDATE: usize = Operand::COUNT + 1;
pub(super) const OPERANDS: usize = Operand::COUNT + 2;
const MOST_OUTER_AXES: usize = Layout::MAX_AXES - 2;

pub(super) fn is_output(number: usize) -> bool {
    number == Operand::Solution as usize || number == BACKUP
}

/// What the headers in kernels/solve/common share with Rust, beyond the kernels' parameters.
pub(super) fn mirrors() -> String {
    crate::cuda::solve::statuses::mirrors()
        + &same_values(&[
            ("WARP", WARP),
            ("VECTOR_BYTES", VECTOR_BYTES),
            ("SECTOR", SECTOR),
            ("LINE", LINE),
            ("OPEN", Ends::Open as usize),
            ("PERIODIC", Ends::Periodic as usize),
            ("FOLDED", Ends::Folded as usize),
        ])
}

/// Whose answers a kernel checks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Method {
    Fast,
    /// Another solver's.
    Given,
    Pivoting,
}

/// A family's source with the types and ends of `spec`, which every solving kernel needs. `is_fixed` says
/// that its tiling is constant.
pub(super) fn source(family: &'static Family, spec: &Spec, is_fixed: bool, method: Method) -> Source {
    let is_qr = method == Method::Given && spec.strategy == Some(Strategy::CUSPARSE_INTERLEAVED_QR);
    let source = Source::new(family).unfused().element("Value", spec.arithmetic);
    source
        .element("Matrix", spec.matrix_arithmetic())
        .after(operand_table(spec))
        .constant("ENDS", spec.ends as u32)
        .constant("CONJUGATED", spec.conjugated)
        .constant("FIXED", is_fixed)
        .constant("GIVEN", method == Method::Given)
        .constant("VERIFIED", spec.accuracy == Accuracy::Verified)
        .constant("BLURS_DIAGONAL", method == Method::Fast || is_qr)
}

/// The kernels' side of the table of operands: their numbers, and the types that each is stored and computed in.
fn operand_table(spec: &Spec) -> String {
    let name = |operand| format!("{operand:?}").to_uppercase();
    let names: String = Operand::every().map(|operand| name(operand) + ", ").collect();
    let stored = |operand| spec.arrays.get(operand).map(|array| array.element);
    let given = Operand::every().map(|operand| (name(operand), stored(operand), operand.is_of_matrix()));
    let own = ["BACKUP", "CANDIDATE"].map(|name| (name.to_owned(), Some(spec.arithmetic), false));
    let mut text =
        format!("enum Operand {{ {names}BACKUP, CANDIDATE, OPERANDS }};\ntemplate <Operand> struct Role;\n");
    for (name, stored, is_matrix) in given.chain(own) {
        let loaded = if is_matrix { spec.matrix_arithmetic() } else { spec.arithmetic };
        let (exists, stored) = (stored.is_some(), stored.unwrap_or(loaded));
        text += &format!(
            "template <> struct Role<{name}> {{ using Stored = {stored}; using Loaded = {loaded}; \
             static constexpr bool IS_MATRIX = {is_matrix}, EXISTS = {exists}; }};\n"
        );
        text += &same_value(&format!("sizeof({stored})"), stored.size());
    }
    text
}

/// A dense array of the arithmetic type, with systems numbered as their statuses are.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dense {
    pub row_stride: isize,
    pub system_stride: isize,
}

/// One array, with its stride along each batch axis.
#[derive(Clone, Debug)]
pub(super) struct Strided {
    pub array: ArraySpec,
    pub batch_strides: Vec<isize>,
    /// Where the origin is planned to lie in its buffer.
    pub origin: usize,
    /// One of its end rows is not stored.
    pub is_shifted: bool,
}

/// The arrays of a launch, by the kernels' numbers.
pub(super) type Arrays = [Option<Strided>; OPERANDS];

impl Strided {
    pub fn operand(spec: &Spec, operand: Operand) -> Self {
        Self {
            array: spec.arrays[operand].clone(),
            batch_strides: spec.batch_axes.iter().map(|axis| axis.strides[operand]).collect(),
            origin: spec.expected.transposed_if(spec.transposed)[operand].layout.offset(),
            is_shifted: operand.is_off_diagonal() && (spec.transposed || spec.short_off_diagonals),
        }
    }

    pub fn dense(spec: &Spec, Dense { row_stride, system_stride }: Dense) -> Self {
        let end = (spec.n as isize - 1) * row_stride + (spec.batch as isize - 1) * system_stride + 1;
        Self {
            origin: 0,
            is_shifted: false,
            array: ArraySpec { element: spec.arithmetic, row_zero: 0, row_stride, corner: 0, reach: 0..end },
            batch_strides: spec
                .batch_axes
                .iter()
                .map(|axis| axis.status_stride as isize * system_stride)
                .collect(),
        }
    }

    pub fn lies_like(&self, other: &Self) -> bool {
        let steps = |array: &ArraySpec| (array.element.size(), array.row_stride);
        steps(&self.array) == steps(&other.array) && self.batch_strides == other.batch_strides
    }

    pub fn operands(spec: &Spec) -> Arrays {
        let mut arrays = [const { None }; OPERANDS];
        spec.arrays
            .iter()
            .for_each(|(operand, _)| arrays[operand as usize] = Some(Self::operand(spec, operand)));
        arrays
    }
}

mirrored! {
    pub(super) struct Array {
        pub row_zero: u64,
        begin: u64,
        end: u64,
        row_stride: i64,
        system_stride: i64,
        corner: i64,
    }

    struct OuterAxis {
        strides: [i64; OPERANDS],
        status_stride: i64,
        matrix_stride: i64,
        extent: Divisor,
        unused: u32,
    }

    pub(super) struct Systems {
        pub arrays: [Array; OPERANDS],
        outer: [OuterAxis; MOST_OUTER_AXES],
        n: i64,
        inner_extent: i64,
        status_stride: i64,
        matrix_stride: i64,
        outer_axes: u32,
        in_place: u32,
    }
}

fn bytes(array: &ArraySpec, elements: isize) -> u64 {
    (elements * array.element.size() as isize) as u64
}

impl Systems {
    /// The systems as if every array's origin were at address 0.
    pub fn new(spec: &Spec, arrays: &Arrays) -> Result<Self> {
        let (inner, outer_axes) = spec.batch_axes.split_first().expect("a spec has a batch axis");
        if spec.batch / inner.extent >= 1 << 31 {
            return Err(Error::unsupported(
                Strategy::NATIVE,
                "the batch axes that do not merge hold 2^31 systems",
            ));
        }
        let matrix_strides = Matrices::of(spec).strides;
        let mut outer = [OuterAxis::default(); MOST_OUTER_AXES];
        for (index, axis) in outer_axes.iter().enumerate() {
            outer[index] = OuterAxis {
                strides: arrays
                    .each_ref()
                    .map(|array| array.as_ref().map_or(0, |array| array.batch_strides[index + 1] as i64)),
                status_stride: axis.status_stride as i64,
                matrix_stride: matrix_strides[index + 1] as i64,
                extent: Divisor::new(axis.extent),
                unused: 0,
            };
        }
        let arrays = arrays.each_ref().map(|strided| {
            let Some(Strided { array, batch_strides, .. }) = strided else { return Array::default() };
            Array {
                row_zero: bytes(array, array.row_zero),
                begin: bytes(array, array.reach.start),
                end: bytes(array, array.reach.end),
                row_stride: array.row_stride as i64,
                system_stride: batch_strides[0] as i64,
                corner: (array.corner - array.row_zero) as i64,
            }
        });
        Ok(Self {
            arrays,
            outer,
            n: spec.n as i64,
            inner_extent: inner.extent as i64,
            status_stride: inner.status_stride as i64,
            matrix_stride: matrix_strides[0] as i64,
            outer_axes: outer_axes.len() as u32,
            in_place: spec.in_place.into(),
        })
    }

    /// The systems in the buffers of one call.
    pub fn at(mut self, call: &Call<'_>, backup: CUdeviceptr, candidate: CUdeviceptr) -> Self {
        if let Some(part) = call.part {
            self.shorten_to(part);
        }
        let origins = Operand::every().map(|operand| call.origins.get(operand).copied().unwrap_or(0));
        for (array, origin) in self.arrays.iter_mut().zip(origins.chain([backup, candidate])) {
            for address in [&mut array.row_zero, &mut array.begin, &mut array.end] {
                *address = address.wrapping_add(origin);
            }
        }
        self
    }

    fn shorten_to(&mut self, part: &Spec) {
        self.inner_extent = part.batch_axes[0].extent as i64;
        for (outer, axis) in self.outer.iter_mut().zip(&part.batch_axes[1..]) {
            outer.extent = Divisor::new(axis.extent);
        }
        // Repair's right-hand side may be a backup, which is whole.
        let is_backed_up = part.in_place && self.in_place == 0;
        for (operand, array) in
            part.arrays.iter().filter(|&(operand, _)| operand != Operand::Rhs || !is_backed_up)
        {
            let own = &mut self.arrays[operand as usize];
            (own.begin, own.end) = (bytes(array, array.reach.start), bytes(array, array.reach.end));
        }
    }
}
