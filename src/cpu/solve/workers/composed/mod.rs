//! Systems whose rows are made from more than three diagonals and a right-hand side. They are held whole.

mod bounds;
mod ranged;
mod unranged;

pub use bounds::BoundWorker;
pub use ranged::RangedWorker;
pub use unranged::ComposedWorker;

use crate::cpu::solve::math::{Lanes, vectorized, wrapped_neighbours};
use crate::cpu::solve::memory::Tiles;
use crate::cpu::solve::schedule::Call;

/// Whether a product reads its `y`.
fn reads_answer(call: &Call) -> bool {
    call.scalars::<f64, 2>()[1].0 != [0.0; 2]
}

/// Replaces a tile's answer `y` with `alpha A x + beta y`, where `x` is its right-hand side.
fn multiply<V: Lanes, const M: usize, const X: usize>(
    call: &Call,
    tiles: &mut Tiles<V, M, X>,
    tile: usize,
    len: usize,
) {
    let (zero, (rows, y), [alpha, beta]) = (tiles.zero, tiles.get(tile, len), call.scalars::<V::Real, X>());
    let (reads_y, is_periodic) = (reads_answer(call), call.spec.is_periodic());
    vectorized!(zero, move || {
        let (rows, alpha, beta) = (rows.first(len), alpha.splat(zero), beta.splat(zero));
        for (i, y) in y.iter_mut().enumerate() {
            let product = rows.row(i).times(wrapped_neighbours(rows.rhs, i, is_periodic)) * alpha;
            *y = if reads_y { product + *y * beta } else { product };
        }
    });
}
