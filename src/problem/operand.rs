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
}

/// Every operand in order, with its name in messages. A problem need not have them all.
const ROLES: &[(Operand, &str)] = &[
    (Operand::Lower, "lower"),
    (Operand::Diag, "diag"),
    (Operand::Upper, "upper"),
    (Operand::Rhs, "rhs"),
    (Operand::Solution, "x"),
    (Operand::Shift, "shift"),
    (Operand::Weight, "weight"),
];

impl Operand {
    /// The three diagonals.
    pub const MATRIX: &[Self] = &[Self::Lower, Self::Diag, Self::Upper];
    /// The three diagonals and the right-hand side.
    pub const INPUTS: &[Self] = &[Self::Lower, Self::Diag, Self::Upper, Self::Rhs];
    /// Those inputs and the solution, which every problem has.
    pub const ALL: &[Self] = &[Self::Lower, Self::Diag, Self::Upper, Self::Rhs, Self::Solution];

    pub(crate) const COUNT: usize = ROLES.len();

    pub(crate) fn every() -> impl Iterator<Item = Self> + Clone {
        ROLES.iter().map(|&(operand, _)| operand)
    }

    pub(crate) fn name(self) -> &'static str {
        ROLES[self as usize].1
    }

    /// Whether the matrix is made from it.
    #[inline]
    pub(crate) fn is_of_matrix(self) -> bool {
        !matches!(self, Self::Rhs | Self::Solution)
    }

    pub(crate) fn is_off_diagonal(self) -> bool {
        matches!(self, Self::Lower | Self::Upper)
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
