//! Reading names as they print.

use std::str::FromStr;

use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, ElementType, Error, Result, Strategy};

/// Finds the value that prints as `name`.
pub(crate) fn parse_name<T: Copy + ToString>(name: &str, kind: &'static str, all: &[T]) -> Result<T> {
    all.iter().copied().find(|value| value.to_string() == name).ok_or_else(|| Error::UnknownName {
        name: name.to_owned(),
        kind,
        known: all.iter().map(T::to_string).collect::<Vec<_>>().join(", "),
    })
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_name(name, "an element type", Self::ALL)
    }
}

impl FromStr for Accuracy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_name(name, "an accuracy", Self::ALL)
    }
}

impl FromStr for Strategy {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.strip_prefix("native/").and_then(parse_shape) {
            Some(shape) => Ok(Self::native(shape)),
            None => parse_name(name, "a strategy", Self::ALL),
        }
    }
}

fn parse_shape(text: &str) -> Option<KernelShape> {
    let count = |text: &str, letter| text.strip_prefix(letter)?.parse().ok().filter(|&count: &u16| count > 0);
    let [rows, systems, split] = text.split('-').collect::<Vec<_>>()[..] else { return None };
    Some(KernelShape {
        rows_per_thread: count(rows, 'r')?,
        systems_per_block: count(systems, 's')?,
        split: (count(split, 'b').map(Split::Blocks))
            .or(count(split, 'p').map(Split::Passes))
            .or(count(split, 'o').map(Split::Overlapped))
            .or((split == "t1").then_some(Split::Sweeps))?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strategies_parse_from_what_they_print() {
        let shaped = [Split::Blocks(4), Split::Passes(32), Split::Overlapped(8), Split::Sweeps]
            .map(|split| Strategy::native(KernelShape { rows_per_thread: 9, systems_per_block: 16, split }));
        for strategy in Strategy::ALL.iter().chain(&shaped) {
            assert_eq!(strategy.to_string().parse(), Ok(*strategy));
        }
    }

    #[test]
    fn a_precision_for_its_neighbours_leaves_the_name_whole() {
        assert_eq!(format!("{:.1?}", (Strategy::CUSPARSE_STRIDED, 2.26)), "(cusparse-strided, 2.3)");
    }

    #[test]
    fn a_wrong_name_lists_the_right_ones() {
        for name in ["thomas", "native/r0-s1-b1", "native/r9-s1", "cusparse-strided/r9-s1-b1"] {
            let message = name.parse::<Strategy>().unwrap_err().to_string();
            assert!(message.contains("native, cusparse-strided"), "{message}");
        }
    }
}
