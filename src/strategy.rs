use std::fmt;

/// How much is done to make an answer trustworthy. No planner or tuner changes it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Accuracy {
    /// The strategy's own method, a residual check, and a second try for just the systems that fail it.
    ///
    /// Answers are backward stable, as LAPACK's are, and those of diffusion matrices are accurate at any condition.
    /// A system whose rows all sum to zero is solved, with its last unknown zero, if its right-hand side is
    /// consistent. Otherwise it is [`Singular`](crate::Status::Singular).
    #[default]
    Verified,
    /// A stable method for every system, with LAPACK's meaning: a matrix that only rounding keeps from being
    /// singular is solved. Use it for inverse iteration, and for badly scaled columns.
    Pivoted,
    /// The strategy's method alone, with no check and no status.
    Unchecked,
}

impl Accuracy {
    /// Every accuracy.
    pub const ALL: &[Self] = &[Self::Verified, Self::Pivoted, Self::Unchecked];
}

/// How a plan solves: plain data that prints and parses.
///
/// A GPU plan's own strategy also fixes the shape of its kernel, printed after a slash. That part is opaque:
/// it can be given back to a planner, but which shapes exist may change from release to release.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Strategy {
    pub(crate) method: Method,
    pub(crate) shape: Option<KernelShape>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Method {
    Native,
    CusparseStrided,
    #[strum(serialize = "cusparse-interleaved")]
    CusparseThomas,
    #[strum(serialize = "cusparse-interleaved-lu")]
    CusparseLu,
    #[strum(serialize = "cusparse-interleaved-qr")]
    CusparseQr,
}

/// How the native GPU kernel shares out its work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct KernelShape {
    pub rows_per_thread: u16,
    pub systems_per_block: u16,
    pub split: Split,
}

/// How one system is spread over blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Split {
    /// One pass, by a cluster of this many blocks, or by one block.
    Blocks(u16),
    /// Two passes, by as many blocks as it takes, each giving a system this many threads.
    Passes(u16),
    /// Likewise, but in one launch, with the second pass so close behind the first that it reads from the cache.
    Overlapped(u16),
    /// Two passes by one block, which goes down its systems and back up, with one team for each.
    Sweeps,
}

#[cfg(feature = "cuda")]
impl Split {
    pub fn has_passes(self) -> bool {
        !matches!(self, Self::Blocks(_))
    }
}

impl Strategy {
    /// This crate's own kernels, and the only strategy on the CPU.
    pub const NATIVE: Self = Self::of(Method::Native);
    /// cuSPARSE's `gtsv2StridedBatch`, which does not pivot.
    pub const CUSPARSE_STRIDED: Self = Self::of(Method::CusparseStrided);
    /// cuSPARSE's `gtsvInterleavedBatch` with the Thomas algorithm, which does not pivot.
    pub const CUSPARSE_INTERLEAVED: Self = Self::of(Method::CusparseThomas);
    /// cuSPARSE's `gtsvInterleavedBatch` with pivoted LU.
    pub const CUSPARSE_INTERLEAVED_LU: Self = Self::of(Method::CusparseLu);
    /// cuSPARSE's `gtsvInterleavedBatch` with QR or, for five diagonals, its `gpsvInterleavedBatch`.
    pub const CUSPARSE_INTERLEAVED_QR: Self = Self::of(Method::CusparseQr);

    /// Every strategy, with kernel shapes left to the planner.
    pub const ALL: &[Self] = &[
        Self::NATIVE,
        Self::CUSPARSE_STRIDED,
        Self::CUSPARSE_INTERLEAVED,
        Self::CUSPARSE_INTERLEAVED_LU,
        Self::CUSPARSE_INTERLEAVED_QR,
    ];

    /// This strategy without its kernel shape: one of [`ALL`](Self::ALL).
    pub const fn family(self) -> Self {
        Self::of(self.method)
    }

    /// Whether it can give [`Accuracy::Pivoted`].
    pub const fn can_pivot(self) -> bool {
        !matches!(self.method, Method::CusparseStrided | Method::CusparseThomas)
    }

    pub(crate) const fn is_native(self) -> bool {
        matches!(self.method, Method::Native)
    }

    const fn of(method: Method) -> Self {
        Self { method, shape: None }
    }

    pub(crate) const fn native(shape: KernelShape) -> Self {
        Self { method: Method::Native, shape: Some(shape) }
    }
}

impl fmt::Display for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(KernelShape { rows_per_thread, systems_per_block, split }) = self.shape else {
            return self.method.fmt(f);
        };
        let (letter, count) = match split {
            Split::Blocks(count) => ('b', count),
            Split::Passes(count) => ('p', count),
            Split::Overlapped(count) => ('o', count),
            Split::Sweeps => ('t', 1),
        };
        f.pad(&format!("{}/r{rows_per_thread}-s{systems_per_block}-{letter}{count}", self.method))
    }
}

impl fmt::Debug for Strategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A precision is meant for the numbers beside it, and would cut the name short.
        write!(f, "{self}")
    }
}
