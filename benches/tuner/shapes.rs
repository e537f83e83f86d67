//! Seeded random problems, whose type is known only at run time.

use std::fmt;

use rand::prelude::*;
use tribatch::{ElementType, Layout, Problem};

/// In powers of two.
const FEWEST_UNKNOWNS: f64 = 10.0;
const MOST_UNKNOWNS: f64 = 24.0;

#[derive(Clone, Copy)]
pub struct Shape {
    element: ElementType,
    n: usize,
    batch: usize,
    interleaved: bool,
}

impl Shape {
    /// Sizes are log-uniform. A quarter of the n are powers of two, and half of the batches are whole warps.
    pub fn random(seed: u64, count: usize) -> Vec<Self> {
        use ElementType::{C32, C64, F32, F64};
        let mut random = StdRng::seed_from_u64(seed);
        let shape = |_| {
            let is_long = random.random_bool(0.15);
            let rows: f64 = random.random_range(if is_long { 11.0..18.0 } else { 1.5..11.0 });
            let n = if random.random_bool(0.25) { rows.round().exp2() } else { rows.exp2().round() } as usize;
            let batch =
                (random.random_range(rows.max(FEWEST_UNKNOWNS)..MOST_UNKNOWNS) - rows).exp2() as usize;
            Self {
                element: [F32, F32, F32, F32, F64, F64, F64, F64, C32, C64][random.random_range(0..10)],
                n,
                batch: if random.random_bool(0.5) && batch > 32 { batch / 32 * 32 } else { batch },
                interleaved: random.random_bool(0.5),
            }
        };
        (0..count).map(shape).collect()
    }

    pub fn problem(self) -> Problem<ElementType> {
        let layout = if self.interleaved { Layout::interleaved } else { Layout::strided };
        Problem::of_type(self.element, layout(self.n, self.batch))
    }

    pub fn unknowns(self) -> usize {
        self.n * self.batch
    }
}

/// As the columns `type,n,batch,layout`.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = if self.interleaved { "interleaved" } else { "strided" };
        write!(f, "{},{},{},{layout}", self.element, self.n, self.batch)
    }
}
