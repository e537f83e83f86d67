//! Whether two host arrays can share memory. Fields of one array, such as `a(:,1,:)` and `a(:,2,:)`, span each other and do not.

use crate::arguments::Placed;

/// False only if the two are certain to be apart.
pub(crate) fn may_share_bytes(a: &Placed, b: &Placed) -> bool {
    if a.bytes.end <= b.bytes.start || b.bytes.end <= a.bytes.start {
        return false;
    }
    // Modulo a period that divides all the long steps, each array lies within the interval that its short steps cover.
    let steps = || axes(a).chain(axes(b)).map(|(step, _)| step);
    !steps().any(|shortest| {
        let period = steps().filter(|&step| step >= shortest).fold(0, num_integer::gcd);
        let width = |placed: &Placed| {
            let short = axes(placed).filter(|&(step, _)| step < shortest);
            placed.array.element.size() + short.map(|(step, count)| step * count).sum::<usize>()
        };
        let gap = (b.bytes.start % period + period - a.bytes.start % period) % period;
        width(a) <= gap && width(b) <= period - gap
    })
}

/// The bytes of a step and the number of steps, for each axis that moves.
fn axes(placed: &Placed) -> impl Iterator<Item = (usize, usize)> {
    let (layout, size) = (&placed.array.layout, placed.array.element.size());
    let moving =
        layout.strides().iter().zip(layout.shape()).filter(|&(&stride, &extent)| stride != 0 && extent > 1);
    moving.map(move |(stride, extent)| (stride.unsigned_abs() * size, extent - 1))
}
