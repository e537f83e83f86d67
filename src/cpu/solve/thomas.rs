//! Elimination without pivoting: the fast method, whose answers are then checked.
//!
//! Each row waits on a division, which leaves time to fetch the streams `ahead`.

use num_traits::{One, Zero};

use super::check::Measures;
use super::lanes::Lanes;
use super::number::{Number, Row};
use super::prefetch::Stream;
use super::tiles::Tile;

/// An eliminated row, which says that its unknown is `y - last * z - next * ratio`. `next` is the unknown after it,
/// and `last` is the last of a periodic system: without that row and column the matrix is open.
#[derive(Clone, Copy)]
pub(super) struct Link<V, const M: usize, const X: usize> {
    pub ratio: Number<V, M>,
    z: Number<V, M>,
    pub y: Number<V, X>,
}

impl<V: Lanes, const M: usize, const X: usize> Link<V, M, X> {
    /// What lies beyond either end of the open rows: `last`, or else zero.
    #[inline(always)]
    pub fn beyond(any: V, periodic: bool) -> Self {
        let zero = any.splat(V::Real::zero());
        let mut link = Self { ratio: Number([zero; M]), z: Number([zero; M]), y: Number([zero; X]) };
        if periodic {
            link.z.0[0] = any.splat(-V::Real::one());
        }
        link
    }

    /// The link of the row after this one.
    #[inline(always)]
    pub fn followed_by(self, row: &Row<V, M, X>, periodic: bool) -> Self {
        let pivot = row.diag - self.ratio * row.lower;
        Self {
            ratio: row.upper / pivot,
            z: if periodic { (pivot.zeroed() - self.z * row.lower) / pivot } else { self.z },
            y: (row.rhs - self.y * row.lower) / pivot,
        }
    }

    /// Substitutes the next unknown, which must be resolved itself: its ratio is zero.
    #[inline(always)]
    pub fn resolved(self, next: Self) -> Self {
        Self { ratio: next.ratio, z: self.z - next.z * self.ratio, y: self.y - next.y * self.ratio }
    }

    /// The unknown of a resolved link.
    #[inline(always)]
    pub fn unknown(self, last: Number<V, X>) -> Number<V, X> {
        self.y - last * self.z
    }

    /// The last unknown of a periodic system, from its row and the resolved links on either side of it.
    #[inline(always)]
    pub fn last_unknown(row: &Row<V, M, X>, before: Self, after: Self) -> Number<V, X> {
        let Row { lower, diag, upper, rhs } = *row;
        (rhs - before.y * lower - after.y * upper) / (diag - before.z * lower - after.z * upper)
    }

    /// One lane's link in every lane.
    pub fn spread(self, lane: usize) -> Self {
        let Self { ratio, z, y } = self;
        let any = y.re();
        Self { ratio: ratio.lane(lane).splat(any), z: z.lane(lane).splat(any), y: y.lane(lane).splat(any) }
    }

    /// Copies lane `from` of `other` to lane `to`, and says whether that changed it.
    #[inline(always)]
    pub fn take_lane(&mut self, to: usize, other: &Self, from: usize) -> bool {
        self.ratio.replace_lane(to, other.ratio.lane(from))
            | self.z.replace_lane(to, other.z.lane(from))
            | self.y.replace_lane(to, other.y.lane(from))
    }
}

/// Fills the links of the first rows, given the one above them, and gives the last.
#[inline(always)]
pub(super) fn sweep_down<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    links: &mut [Link<V, M, X>],
    mut link: Link<V, M, X>,
    periodic: bool,
    ahead: [Stream; 4],
) -> Link<V, M, X> {
    let rows = rows.first(links.len());
    for (i, kept) in links.iter_mut().enumerate() {
        ahead.iter().for_each(|stream| stream.fetch(i));
        link = link.followed_by(&rows.row(i), periodic);
        *kept = link;
    }
    link
}

/// Resolves `links`, from last to first, given the resolved one below them, and gives the first.
#[inline(always)]
pub(super) fn sweep_up<V: Lanes, const M: usize, const X: usize>(
    links: &[Link<V, M, X>],
    mut next: Link<V, M, X>,
    mut visit: impl FnMut(usize, Link<V, M, X>),
) -> Link<V, M, X> {
    for (i, link) in links.iter().enumerate().rev() {
        next = link.resolved(next);
        visit(i, next);
    }
    next
}

/// Eliminates a system whose corners are zero, and gives its last unknown. Each row keeps the link above it, in
/// `ratios` and `x`, since its check needs the unknown above.
#[inline(always)]
pub(super) fn eliminate_open<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    ahead: [Stream; 3],
) -> Number<V, X> {
    let (rows, ratios) = (rows.first(x.len()), &mut ratios[..x.len()]);
    let mut link = Link::beyond(x[0].re(), false);
    for i in 0..x.len() {
        ahead.iter().for_each(|stream| stream.fetch(i));
        (ratios[i], x[i]) = (link.ratio, link.y);
        link = link.followed_by(&rows.row(i), false);
    }
    link.y
}

/// Takes what `eliminate_open` left to the answer, and measures that on the way.
#[inline(always)]
pub(super) fn substitute_open<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    ratios: &[Number<V, M>],
    x: &mut [Number<V, X>],
    last: Number<V, X>,
    ahead: [Stream; 2],
) -> Measures<V> {
    let (n, mut own, mut after) = (x.len(), last, last.zeroed());
    let (rows, ratios) = (rows.first(n), &ratios[..n]);
    Measures::of_rows(
        last.re(),
        0..n,
        #[inline(always)]
        |i| {
            ahead.iter().for_each(|stream| stream.fetch(n - 1 - i));
            let unknowns = [x[i] - own * ratios[i], own, after];
            [own, after, _] = unknowns;
            x[i] = after;
            (rows.row(i), unknowns)
        },
    )
}

/// Solves a periodic system of at least three rows. `links` is scratch for all but one of them.
#[inline(always)]
pub(super) fn solve_periodic<V: Lanes, const M: usize, const X: usize>(
    rows: Tile<V, M, X>,
    links: &mut [Link<V, M, X>],
    x: &mut [Number<V, X>],
    [ahead @ .., solution]: [Stream; 5],
) {
    let (open, beyond) = (x.len() - 1, Link::beyond(x[0].re(), true));
    let before_last = sweep_down(rows, &mut links[..open], beyond, true, ahead).resolved(beyond);
    let first = sweep_up(&links[..open], beyond, |i, _| solution.fetch(open - i));
    let last = Link::last_unknown(&rows.row(open), before_last, first);
    x[open] = last;
    sweep_up(
        &links[..open],
        beyond,
        #[inline(always)]
        |i, link| x[i] = link.unknown(last),
    );
}
