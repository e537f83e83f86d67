//! The table of operands. A new array of a solve is a variant here and a line in `ROLES`; the kernels' side is
//! generated from them.

use std::ops::{Index, IndexMut};

/// The role of one array in a solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operand {
    /// The entries left of the diagonal.
    Lower,
    /// The diagonal.
    Diag,
    /// The entries right of the diagonal.
    Upper,
    /// The right-hand side.
    Rhs,
    /// The answer, `x`.
    Solution,
    /// What is added to the diagonal of a problem [`with_shift`](crate::Problem::with_shift).
    Shift,
    /// What the shift is multiplied by, in a problem [`with_weighted_shift`](crate::Problem::with_weighted_shift).
    Weight,
    /// Those of the faces between the rows, in a problem [`with_conductances`](crate::Problem::with_conductances).
    Conductance,
    /// The diagonal of `M`, in a step [`with_mass`](crate::Problem::with_mass).
    Mass,
    /// `f`, in a step [`with_source`](crate::Problem::with_source).
    Source,
    /// Each system's first row, in a problem [`with_ranges`](crate::Problem::with_ranges).
    Start,
    /// The row after its last.
    Stop,
    /// The entries two places left of the diagonal, in a [`pentadiagonal`](crate::Problem::pentadiagonal) problem.
    Lower2,
    /// Those two places right of it.
    Upper2,
}

/// Every operand in order, with its name in messages and the option that gives a problem one.
const ROLES: &[(Operand, &str, &str)] = &[
    (Operand::Lower, "lower", ""),
    (Operand::Diag, "diag", ""),
    (Operand::Upper, "upper", ""),
    (Operand::Rhs, "rhs", ""),
    (Operand::Solution, "x", ""),
    (Operand::Shift, "shift", "with_shift"),
    (Operand::Weight, "weight", "with_weighted_shift"),
    (Operand::Conductance, "conductance", "with_conductances"),
    (Operand::Mass, "mass", "with_mass"),
    (Operand::Source, "source", "with_source"),
    (Operand::Start, "start", "with_ranges"),
    (Operand::Stop, "stop", "with_ranges"),
    (Operand::Lower2, "lower2", "pentadiagonal"),
    (Operand::Upper2, "upper2", "pentadiagonal"),
];

impl Operand {
    /// The three diagonals.
    pub const MATRIX: &[Self] = &[Self::Lower, Self::Diag, Self::Upper];
    /// Those of a [`pentadiagonal`](crate::Problem::pentadiagonal) problem, from the lowest.
    pub const FIVE_DIAGONALS: &[Self] = &[Self::Lower2, Self::Lower, Self::Diag, Self::Upper, Self::Upper2];
    /// The three diagonals and the right-hand side.
    pub const INPUTS: &[Self] = &[Self::Lower, Self::Diag, Self::Upper, Self::Rhs];
    /// Those inputs and the solution, which are all that a plain problem has.
    pub const ALL: &[Self] = &[Self::Lower, Self::Diag, Self::Upper, Self::Rhs, Self::Solution];
    /// The start and the stop of each system.
    pub const RANGE: &[Self] = &[Self::Start, Self::Stop];
    pub(crate) const OUTER_DIAGONALS: &[Self] = &[Self::Lower2, Self::Upper2];
    /// Those that each of several sides has its own of.
    pub(crate) const OF_SIDE: [Self; 3] = [Self::Rhs, Self::Solution, Self::Source];

    pub(crate) const COUNT: usize = ROLES.len();

    pub(crate) fn every() -> impl Iterator<Item = Self> + Clone {
        ROLES.iter().map(|&(operand, ..)| operand)
    }

    pub(crate) fn name(self) -> &'static str {
        ROLES[self as usize].1
    }

    pub(crate) fn option(self) -> &'static str {
        ROLES[self as usize].2
    }

    /// Whether the matrix depends on it.
    #[inline]
    pub(crate) fn is_of_matrix(self) -> bool {
        !Self::OF_SIDE.contains(&self)
    }

    pub(crate) fn is_of_range(self) -> bool {
        Self::RANGE.contains(&self)
    }

    /// How far right of the diagonal its entries lie.
    #[inline]
    pub(crate) fn offset(self) -> isize {
        match self {
            Self::Lower2 => -2,
            Self::Lower => -1,
            Self::Upper => 1,
            Self::Upper2 => 2,
            _ => 0,
        }
    }

    pub(crate) fn is_off_diagonal(self) -> bool {
        self.offset() != 0
    }
}

impl AsRef<[Operand]> for Operand {
    fn as_ref(&self) -> &[Operand] {
        std::slice::from_ref(self)
    }
}

/// A value for each of some operands. Indexing by one that has none panics.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operands<T>([Option<T>; Operand::COUNT]);

impl<T> Operands<T> {
    pub const NONE: Self = Self([const { None }; Operand::COUNT]);

    #[inline]
    pub fn get(&self, operand: Operand) -> Option<&T> {
        self.0[operand as usize].as_ref()
    }

    #[inline]
    pub fn insert(&mut self, operand: Operand, value: T) {
        self.0[operand as usize] = Some(value);
    }

    pub fn remove(&mut self, operand: Operand) {
        self.0[operand as usize] = None;
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = (Operand, &T)> + Clone {
        Operand::every().zip(&self.0).filter_map(|(operand, value)| Some((operand, value.as_ref()?)))
    }

    #[inline]
    pub fn values(&self) -> impl Iterator<Item = &T> + Clone {
        self.0.iter().flatten()
    }

    #[inline]
    pub fn map<'a, U>(&'a self, mut function: impl FnMut(Operand, &'a T) -> U) -> Operands<U> {
        Operands(std::array::from_fn(|index| Some(function(ROLES[index].0, self.0[index].as_ref()?))))
    }

    pub fn try_map<'a, U, E>(
        &'a self,
        mut function: impl FnMut(Operand, &'a T) -> Result<U, E>,
    ) -> Result<Operands<U>, E> {
        self.iter().map(|(operand, value)| Ok((operand, function(operand, value)?))).collect()
    }

    /// The lower and upper diagonals trade places, as in a transpose.
    pub fn transposed_if(mut self, transposed: bool) -> Self {
        if transposed {
            self.0.swap(Operand::Lower as usize, Operand::Upper as usize);
            self.0.swap(Operand::Lower2 as usize, Operand::Upper2 as usize);
        }
        self
    }

    /// Where a solve in place has no right-hand side, the solution stands for it.
    pub fn with_rhs(mut self) -> Self
    where
        T: Copy,
    {
        self.0[Operand::Rhs as usize] = self.get(Operand::Rhs).or(self.get(Operand::Solution)).copied();
        self
    }
}

impl<T> Index<Operand> for Operands<T> {
    type Output = T;

    #[inline]
    fn index(&self, operand: Operand) -> &T {
        self.get(operand).expect("the problem has this operand")
    }
}

impl<T> IndexMut<Operand> for Operands<T> {
    #[inline]
    fn index_mut(&mut self, operand: Operand) -> &mut T {
        self.0[operand as usize].as_mut().expect("the problem has this operand")
    }
}

impl<T> FromIterator<(Operand, T)> for Operands<T> {
    fn from_iter<I: IntoIterator<Item = (Operand, T)>>(values: I) -> Self {
        let mut table = Self::NONE;
        values.into_iter().for_each(|(operand, value)| table.insert(operand, value));
        table
    }
}

#[test]
fn the_table_lists_the_operands_in_order() {
    assert!(Operand::every().enumerate().all(|(index, operand)| operand as usize == index));
}
