//! What one call gives a plan.

use std::ops::Deref;

use num_complex::Complex64;

use super::{Operand, Operands};
use crate::{ElementType, Error, Result};

/// Something for each array of a call, and its two scalars. It dereferences to the arrays of the first side.
#[derive(Clone, Debug)]
pub struct Given<T> {
    pub(crate) first: Operands<T>,
    /// Only the operands that each side has its own of.
    pub(crate) later_sides: Vec<Operands<T>>,
    /// Alpha and beta, rounded to the arithmetic.
    pub(crate) scalars: [Complex64; 2],
}

impl<T> Given<T> {
    #[inline]
    pub(crate) fn of(first: Operands<T>) -> Self {
        Self { first, later_sides: Vec::new(), scalars: [Complex64::ZERO; 2] }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn sides(&self) -> impl Iterator<Item = &Operands<T>> + Clone {
        std::iter::once(&self.first).chain(&self.later_sides)
    }

    pub(crate) fn map<'a, U>(&'a self, mut function: impl FnMut(Operand, &'a T) -> U) -> Given<U> {
        let first = self.first.map(&mut function);
        let later_sides = self.later_sides.iter().map(|side| side.map(&mut function)).collect();
        Given { first, later_sides, scalars: self.scalars }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn try_map<'a, U>(
        &'a self,
        mut function: impl FnMut(Operand, &'a T) -> Result<U>,
    ) -> Result<Given<U>> {
        let first = self.first.try_map(&mut function)?;
        let later_sides = self.later_sides.iter().map(|side| side.try_map(&mut function));
        Ok(Given { first, later_sides: later_sides.collect::<Result<_>>()?, scalars: self.scalars })
    }

    /// As for `Operands`, on every side.
    pub(crate) fn with_rhs(mut self) -> Self
    where
        T: Copy,
    {
        std::iter::once(&mut self.first)
            .chain(&mut self.later_sides)
            .for_each(|side| *side = side.with_rhs());
        self
    }

    /// Every operand, as one side sees them.
    pub(crate) fn of_side(&self, side: usize) -> Operands<T>
    where
        T: Copy,
    {
        let own = side.checked_sub(1).map_or(&self.first, |later| &self.later_sides[later]);
        self.first.map(|operand, shared| *own.get(operand).unwrap_or(shared))
    }
}

impl<T> Deref for Given<T> {
    type Target = Operands<T>;

    #[inline]
    fn deref(&self) -> &Operands<T> {
        &self.first
    }
}

/// Alpha and beta as the arithmetic holds them, if it can.
pub(crate) fn rounded_scalars(scalars: [Complex64; 2], arithmetic: ElementType) -> Result<[Complex64; 2]> {
    let rounded = scalars.map(|scalar| match arithmetic.real() {
        ElementType::F32 => Complex64::new((scalar.re as f32).into(), (scalar.im as f32).into()),
        _ => scalar,
    });
    for (name, scalar) in ["alpha", "beta"].into_iter().zip(rounded) {
        if !scalar.is_finite() || (scalar.im != 0.0 && !arithmetic.is_complex()) {
            return Err(Error::invalid(format!("{name} is {scalar}, which is no finite {arithmetic}")));
        }
    }
    Ok(rounded)
}
