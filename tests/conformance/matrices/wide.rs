//! The entries of systems with five diagonals or with blocks.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::{Kind, Random};
use crate::harness::{Entry, Wide};
use crate::oracle::Value;

/// The same for the same entry.
pub fn random_for(entry: Entry) -> Random {
    Random::new(BuildHasherDefault::<DefaultHasher>::default().hash_one(entry))
}

impl Kind {
    /// Small whole numbers, which every type holds. Blocks are neither symmetric nor diagonal.
    pub fn entry(
        self,
        case: &Wide,
        entry @ Entry { n, row, diagonal, within: [own, column], .. }: Entry,
    ) -> Value {
        let mut random = random_for(entry);
        let imaginary = if case.arithmetic.is_complex() { random.pick(&[-1.0, 0.0, 1.0]) } else { 0.0 };
        let small = Value::new(random.pick(&[-3.0, -2.0, -1.0, 1.0, 2.0, 3.0]), imaginary);
        let Some(offset) = diagonal else {
            return if self == Self::Poisoned && (row, own) == (n / 3, case.block - 1) {
                f64::NAN.into()
            } else {
                small * 8.0
            };
        };
        // Rows trade their large entries with a partner: five diagonals with the one two away, where there is one.
        let partner = match self {
            Self::NeedsPivoting if case.block == 1 && (row | 3) < n => row ^ 2,
            Self::NeedsPivoting if (row | 1) < n => row ^ 1,
            _ => row,
        };
        let (other, lost) =
            ((row as isize + offset).rem_euclid(n as isize) as usize, (n / 2, case.block / 2));
        match self {
            Self::Singular if (row, own) == lost || (other, column) == lost => Value::ZERO,
            _ if offset == partner as isize - row as isize && own == column => {
                small + (24 * case.block + 16) as f64
            }
            _ if offset == 0 && partner != row => Value::ZERO,
            _ => small,
        }
    }
}
