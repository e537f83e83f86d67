//! Other cards that a GPU can stand in for, so that one machine tests what each of them would be given.

use super::Limits;
use super::compile::Target;
use crate::{Error, Result};

const VARIABLE: &str = "TRIBATCH_TEST_CARD";
const CARDS: [Card; 4] = [
    Card { name: "t4", limits: Limits::T4, features: 75 },
    Card { name: "a100", limits: Limits::A100, features: 80 },
    // The kernels use nothing that came after sm_80 and before sm_90, so these two share their compiles.
    Card { name: "rtx4090", limits: Limits::RTX_4090, features: 80 },
    Card { name: "rtx5090", limits: Limits::RTX_5090, features: 120 },
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Card {
    pub name: &'static str,
    limits: Limits,
    /// See [`Target`].
    features: u32,
}

impl Card {
    /// The card that the environment names, if it names one.
    pub fn chosen() -> Result<Option<Self>> {
        let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else { return Ok(None) };
        CARDS.into_iter().find(|card| name == card.name).map(Some).ok_or_else(|| {
            let names = CARDS.map(|card| card.name).join(", ");
            Error::invalid(format!("{VARIABLE} is {name:?}, which is none of {names}"))
        })
    }

    /// What a launch relies on must be true of both cards. What only steers the estimate is this card's own.
    pub fn cap(&self, real: Limits) -> Limits {
        let least = |of: fn(&Limits) -> usize| of(&self.limits).min(of(&real));
        Limits {
            architecture: self.limits.architecture.min(real.architecture),
            multiprocessors: least(|limits| limits.multiprocessors),
            threads_per_multiprocessor: least(|limits| limits.threads_per_multiprocessor),
            shared_bytes_per_multiprocessor: least(|limits| limits.shared_bytes_per_multiprocessor),
            shared_bytes_per_block: least(|limits| limits.shared_bytes_per_block),
            largest_cluster: least(|limits| limits.largest_cluster),
            ..self.limits
        }
    }

    pub fn cap_target(&self, real: Target) -> Target {
        Target { features: self.features.min(real.features), ..real }
    }
}

impl Limits {
    pub const T4: Self = Self {
        architecture: 75,
        multiprocessors: 40,
        threads_per_multiprocessor: 1024,
        shared_bytes_per_multiprocessor: 64 << 10,
        shared_bytes_per_block: 64 << 10,
        l2_bytes: 4 << 20,
        largest_cluster: 1,
        bytes_per_us: 320_064,
        doubles_per_cycle: 2,
    };
    /// The SXM model with 80 GB.
    pub const A100: Self = Self {
        architecture: 80,
        multiprocessors: 108,
        threads_per_multiprocessor: 2048,
        shared_bytes_per_multiprocessor: 164 << 10,
        shared_bytes_per_block: 163 << 10,
        l2_bytes: 40 << 20,
        largest_cluster: 1,
        bytes_per_us: 2_039_040,
        doubles_per_cycle: 32,
    };
    pub const RTX_4090: Self = Self {
        architecture: 89,
        multiprocessors: 128,
        threads_per_multiprocessor: 1536,
        shared_bytes_per_multiprocessor: 100 << 10,
        shared_bytes_per_block: 99 << 10,
        l2_bytes: 72 << 20,
        largest_cluster: 1,
        bytes_per_us: 1_008_096,
        doubles_per_cycle: 2,
    };
    pub const RTX_5090: Self = Self {
        architecture: 120,
        multiprocessors: 170,
        l2_bytes: 96 << 20,
        largest_cluster: 8,
        bytes_per_us: 1_792_128,
        ..Self::RTX_4090
    };

    #[cfg(test)]
    pub const CARDS: [Self; 5] = [Self::T4, Self::A100, Self::RTX_4090, Self::H100, Self::RTX_5090];
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn an_h100_takes_on_all_of_a_card_that_it_can() {
        let [t4, a100, rtx4090, rtx5090] = CARDS.map(|card| card.cap(Limits::H100));
        assert_eq!([t4, a100, rtx4090], [Limits::T4, Limits::A100, Limits::RTX_4090]);
        assert_eq!(rtx5090, Limits { architecture: 90, multiprocessors: 132, ..Limits::RTX_5090 });
    }

    #[test]
    fn a_smaller_gpu_is_given_nothing_that_it_cannot_run() {
        for card in CARDS {
            let Limits { l2_bytes, bytes_per_us, doubles_per_cycle, .. } = card.limits;
            assert_eq!(
                card.cap(Limits::T4),
                Limits { l2_bytes, bytes_per_us, doubles_per_cycle, ..Limits::T4 }
            );
            assert_eq!(card.cap_target(Target::native(75)), Target::native(75));
        }
    }

    #[test]
    fn no_kernel_tells_sm_80_from_sm_89() {
        fn thresholds(path: &Path) -> Vec<u32> {
            let Ok(text) = std::fs::read_to_string(path) else {
                return path
                    .read_dir()
                    .unwrap()
                    .flat_map(|entry| thresholds(&entry.unwrap().path()))
                    .collect();
            };
            let number = |rest: &str| rest.split_whitespace().nth(1).unwrap().parse().unwrap();
            text.split("__CUDA_ARCH__").skip(1).map(number).collect()
        }
        let found = thresholds(&Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels"));
        assert!(
            found.contains(&800) && !found.iter().any(|number| (801..=890).contains(number)),
            "{found:?}"
        );
    }
}
