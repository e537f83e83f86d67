use crate::{Accuracy, Element, ElementType, Layout, Status, Strategy};

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Misuse is reported before anything is written.
///
/// `array` fields name the argument at fault, such as `"lower"` or `"output"`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what its fields mean")]
pub enum Error {
    /// A layout has more than [`Layout::MAX_AXES`] axes.
    #[error("{axes} axes are more than the {} that a layout holds", Layout::MAX_AXES)]
    #[non_exhaustive]
    TooManyAxes { axes: usize },

    /// An axis that the layout does not have.
    #[error("there is no axis {axis} in an array of {axes} axes")]
    #[non_exhaustive]
    NoSuchAxis { axis: usize, axes: usize },

    /// A list of axes that does not name each axis exactly once.
    #[error("{order:?} is not a permutation of {axes} axes")]
    #[non_exhaustive]
    BadPermutation { order: Vec<usize>, axes: usize },

    /// A size or an offset does not fit in an `isize`.
    #[error("the size of an array of shape {shape:?} overflows")]
    #[non_exhaustive]
    SizeOverflow { shape: Vec<usize> },

    /// A layout reaches outside its buffer.
    #[error("the layout reaches elements {first} to {last}, outside a buffer of {len}")]
    #[non_exhaustive]
    OutOfBounds { first: i128, last: i128, len: usize },

    /// An output layout could write an element twice.
    #[error("{array}: strides {strides:?} over shape {shape:?} could write an element twice")]
    #[non_exhaustive]
    OverlappingStrides { array: &'static str, shape: Vec<usize>, strides: Vec<isize> },

    /// The output `array` shares memory with another argument.
    #[error("{array} is written, and overlaps {other} in memory")]
    #[non_exhaustive]
    OverlappingBuffers { array: &'static str, other: &'static str },

    /// Shapes that do not fit together.
    #[error("{array} has shape {found:?}, which does not fit {expected:?}")]
    #[non_exhaustive]
    ShapeMismatch { array: &'static str, found: Vec<usize>, expected: Vec<usize> },

    /// A view's strides are not the planned ones.
    #[error(
        "{array} has strides {found:?}, but the plan is for {expected:?}; plan for this array's own layout"
    )]
    #[non_exhaustive]
    StrideMismatch { array: &'static str, found: Vec<isize>, expected: Vec<isize> },

    /// A bare buffer does not have the length that is needed. `advice` says what to do.
    #[error("{array} has {found} elements of {element}, where {expected} are expected; {advice}")]
    #[non_exhaustive]
    LengthMismatch {
        array: &'static str,
        element: ElementType,
        found: usize,
        expected: usize,
        advice: &'static str,
    },

    /// A buffer does not hold the planned type.
    #[error("{array} holds {found}, where {expected} is expected")]
    #[non_exhaustive]
    TypeMismatch { array: &'static str, found: ElementType, expected: ElementType },

    /// There is no conversion between the two types.
    #[error("{array}: there is no conversion from {from} to {to}")]
    #[non_exhaustive]
    NoConversion { array: &'static str, from: ElementType, to: ElementType },

    /// Options that contradict each other, or a call that contradicts its plan.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidRequest { reason: String },

    /// Text that names no strategy, accuracy or type.
    #[error("{name:?} is not {kind}; choose from {known}")]
    #[non_exhaustive]
    UnknownName { name: String, kind: &'static str, known: String },

    /// The strategy cannot take this problem on this device.
    #[error("{strategy} cannot solve this problem: {reason}")]
    #[non_exhaustive]
    Unsupported { strategy: Strategy, reason: String },

    /// Every strategy is inapplicable, beyond a tuner's limits, or wrong.
    #[error("no strategy is left: {reasons}")]
    #[non_exhaustive]
    NoStrategy { reasons: String },

    /// Statuses were asked of an unchecked plan, or of one that has not run.
    #[error("there is no status: {reason}")]
    #[non_exhaustive]
    NoStatus { reason: &'static str },

    /// Some systems have no answer. `system` is the first of them.
    #[error("system {system} is {status} ({count} unsolved in all)")]
    #[non_exhaustive]
    Unsolved { system: usize, status: Status, count: usize },

    /// A device buffer that the plan's stream cannot use safely.
    #[error("{array} cannot be used here: {reason}")]
    #[non_exhaustive]
    UnusableBuffer { array: &'static str, reason: &'static str },

    /// A safe call was made on a stream that is being captured into a graph.
    #[error("the stream is being captured, and a graph keeps no buffer alive; record with `GraphBuilder`")]
    #[non_exhaustive]
    StreamIsCapturing,

    /// The driver, NVRTC or cuSPARSE is missing or too old.
    #[error("{library} is not available: {reason}")]
    #[non_exhaustive]
    MissingLibrary { library: &'static str, reason: String },

    /// There is no usable GPU with this ordinal.
    #[error("there is no usable GPU {ordinal}: {reason}")]
    #[non_exhaustive]
    NoDevice { ordinal: usize, reason: String },

    /// A folder of compiled kernels cannot be read or written.
    #[error("cannot use the kernels' folder {}: {reason}", path.display())]
    #[non_exhaustive]
    KernelFolder { path: std::path::PathBuf, reason: String },

    /// An allocation failed, on the host or on the device.
    #[error("out of memory for {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// A collective call failed on another [rank](crate::ranks). `rank` is the first of those on which it did.
    #[error("rank {rank} failed: {reason}")]
    #[non_exhaustive]
    OtherRank { rank: usize, reason: String },

    /// A [`Transport`](crate::ranks::Transport) failed. The other ranks may not know.
    #[error("the transport failed: {reason}")]
    #[non_exhaustive]
    Transport { reason: String },

    /// A call into the driver, NVRTC or cuSPARSE failed.
    #[error("{library} failed with code {code}: {message}")]
    #[non_exhaustive]
    Cuda { library: &'static str, code: u32, message: String },
}

impl Error {
    pub(crate) fn invalid(reason: impl Into<String>) -> Self {
        Self::InvalidRequest { reason: reason.into() }
    }

    pub(crate) fn length(
        array: &'static str,
        element: ElementType,
        found: usize,
        expected: usize,
        advice: &'static str,
    ) -> Self {
        Self::LengthMismatch { array, element, found, expected, advice }
    }

    pub(crate) fn of_transport(reason: impl ToString) -> Self {
        Self::Transport { reason: reason.to_string() }
    }

    pub(crate) fn unsupported(strategy: Strategy, reason: impl Into<String>) -> Self {
        Self::Unsupported { strategy, reason: reason.into() }
    }

    /// The message, for a place that names the strategy already.
    #[cfg(feature = "cuda")]
    pub(crate) fn into_reason(self) -> String {
        match self {
            Self::Unsupported { reason, .. } => reason,
            other => other.to_string(),
        }
    }
}

impl Strategy {
    /// Fails if the strategy cannot give the accuracy.
    pub(crate) fn check_accuracy(self, accuracy: Accuracy) -> Result<(), Error> {
        match accuracy == Accuracy::Pivoted && !self.can_pivot() {
            true => Err(Error::unsupported(self, "it has no stable method, which `pivoted` asks for")),
            false => Ok(()),
        }
    }
}

/// Succeeds if the host's side of a copy is as long as the device's array.
pub(crate) fn check_copy_len<E: Element>(values_len: usize, array_len: usize) -> Result<()> {
    match values_len == array_len {
        true => Ok(()),
        false => Err(Error::length(
            "values",
            E::TYPE,
            values_len,
            array_len,
            "the two sides of a copy need one length, so slice the longer",
        )),
    }
}

/// `len` copies of `value`, or an error where `vec!` would abort.
pub(crate) fn try_vec<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = try_with_capacity(len)?;
    values.resize(len, value);
    Ok(values)
}

pub(crate) fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(len)
        .map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    Ok(values)
}
