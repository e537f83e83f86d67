//! The cards that can be emulated, with the limits that their drivers report.

use std::sync::LazyLock;

pub struct Card {
    pub name: &'static str,
    pub architecture: usize,
    pub multiprocessors: usize,
    pub threads_per_multiprocessor: usize,
    pub blocks_per_multiprocessor: usize,
    /// Of a multiprocessor.
    pub shared_bytes: usize,
    pub l2_bytes: usize,
    pub kilohertz: usize,
    pub memory_kilohertz: usize,
    pub bus_bits: usize,
    pub singles_per_double: usize,
}

pub const MOST_THREADS: usize = 1024;
pub const LARGEST_CLUSTER: usize = 8;
/// A kernel that wants more must ask for it.
pub const DEFAULT_SHARED_BYTES: usize = 48 << 10;
/// Less than any of the cards has, because the host must hold it.
pub const MEMORY_BYTES: usize = 4 << 30;

const CARDS: [Card; 3] = [
    Card {
        name: "Emulated T4",
        architecture: 75,
        multiprocessors: 40,
        threads_per_multiprocessor: 1024,
        blocks_per_multiprocessor: 16,
        shared_bytes: 64 << 10,
        l2_bytes: 4 << 20,
        kilohertz: 1_590_000,
        memory_kilohertz: 5_001_000,
        bus_bits: 256,
        singles_per_double: 32,
    },
    Card {
        name: "Emulated RTX 3090",
        architecture: 86,
        multiprocessors: 82,
        threads_per_multiprocessor: 1536,
        blocks_per_multiprocessor: 16,
        shared_bytes: 100 << 10,
        l2_bytes: 6 << 20,
        kilohertz: 1_695_000,
        memory_kilohertz: 9_751_000,
        bus_bits: 384,
        singles_per_double: 64,
    },
    Card {
        name: "Emulated H100",
        architecture: 90,
        multiprocessors: 132,
        threads_per_multiprocessor: 2048,
        blocks_per_multiprocessor: 32,
        shared_bytes: 228 << 10,
        l2_bytes: 50 << 20,
        kilohertz: 1_980_000,
        memory_kilohertz: 2_619_000,
        bus_bits: 5120,
        singles_per_double: 2,
    },
];

/// The card of this process.
pub static CARD: LazyLock<&Card> = LazyLock::new(|| {
    let architecture = crate::setting("EMULATOR_ARCH", 90) as usize;
    CARDS.iter().find(|card| card.architecture == architecture).expect("EMULATOR_ARCH is 75, 86 or 90")
});

impl Card {
    pub fn has_clusters(&self) -> bool {
        self.architecture >= 90
    }

    /// The shared memory that the system keeps for itself in each block.
    pub fn reserved_shared_bytes(&self) -> usize {
        if self.architecture >= 80 { 1 << 10 } else { 0 }
    }

    pub fn shared_bytes_per_block(&self) -> usize {
        self.shared_bytes - self.reserved_shared_bytes()
    }

    /// How many blocks fit on a multiprocessor. Registers, which only NVIDIA's compiler could count, never limit it.
    pub fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> usize {
        let by_threads = self.threads_per_multiprocessor / threads.max(1).next_multiple_of(32);
        let by_memory = self.shared_bytes / (shared_bytes + self.reserved_shared_bytes()).max(1);
        by_threads.min(by_memory).min(self.blocks_per_multiprocessor)
    }
}
