//! What every solving kernel is compiled with: a problem's types, ends and form.

use crate::cuda::driver::{Family, LINE, SECTOR, Source, VECTOR_BYTES, WARP, same_value, same_values};
use crate::problem::{Ends, MOST_SIDES, Spec};
use crate::{Accuracy, Boundary, Operand, Stencil, Strategy};

/// What the headers in kernels/solve/common share with Rust, beyond the kernels' parameters.
pub(super) fn mirrors() -> String {
    crate::cuda::solve::statuses::mirrors()
        + &same_values(&[
            ("WARP", WARP),
            ("VECTOR_BYTES", VECTOR_BYTES),
            ("SECTOR", SECTOR),
            ("LINE", LINE),
            ("MOST_SIDES", MOST_SIDES),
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
    let form = &spec.form;
    with_stencil(source, form.stencil.as_deref())
        .constant("IS_STEP", form.is_step)
        .constant("STARTS_INSULATED", form.boundaries[0] == Boundary::Insulated)
        .constant("ENDS_INSULATED", form.boundaries[1] == Boundary::Insulated)
        .constant("SIDES", form.sides)
        .constant("BLOCK", form.block())
        .constant("IS_PACKED", form.is_packed)
        .constant("READS_BACKUP", form.is_packed && form.reads_backup)
        .element("Matrix", spec.matrix_arithmetic())
        .after(operand_table(spec))
        .constant("ENDS", spec.ends as u32)
        .constant("IS_OF_RANK", form.is_of_rank())
        .constant("FOLLOWS_RANK", !spec.is_periodic() && form.reaches_rank(Operand::Lower))
        .constant("PRECEDES_RANK", !spec.is_periodic() && form.reaches_rank(Operand::Upper))
        .constant("CONJUGATED", spec.conjugated)
        .constant("FIXED", is_fixed)
        .constant("GIVEN", method == Method::Given)
        .constant("CHECKS", spec.accuracy != Accuracy::Unchecked)
        .constant("VERIFIED", spec.accuracy == Accuracy::Verified)
        .constant("BLURS_DIAGONAL", method == Method::Fast || is_qr)
}

/// Mirrors kernels/solve/common/stencil.cuh.
fn with_stencil(source: Source, stencil: Option<&Stencil>) -> Source {
    let none = Stencil::new(&[]);
    let Stencil { taps, ends: [first, last] } = stencil.unwrap_or(&none);
    let from_the_end = last.iter().map(|taps| taps.iter().rev().copied().collect());
    let rows = [taps].into_iter().chain(first).cloned().chain(from_the_end);
    source
        .reals(
            "TAPS",
            rows.flat_map(|taps| taps.into_iter().chain(std::iter::repeat(0.0)).take(Stencil::MAX_TAPS)),
        )
        .constant("INNER_TAPS", taps.len())
        .constant("FIRST_ROWS", first.len())
        .constant("LAST_ROWS", last.len())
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
        let (exists, stored) = (stored.is_some(), stored.unwrap_or(loaded.real()));
        text += &format!(
            "template <> struct Role<{name}> {{ using Stored = {stored}; using Loaded = {loaded}; \
             static constexpr bool IS_MATRIX = {is_matrix}, EXISTS = {exists}; }};\n"
        );
        text += &same_value(&format!("sizeof({stored})"), stored.size());
    }
    text
}
