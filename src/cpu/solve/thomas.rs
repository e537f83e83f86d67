//! Elimination without pivoting: the fast method, whose answers are then checked.
//!
//! Each row waits on a division, which leaves time to fetch the streams `ahead`.

use num_traits::{One, Zero};

use super::check::Measures;
use super::lanes::Lanes;
use super::number::{Number, Row};
use super::prefetch::Stream;

/// An eliminated row, which says that its unknown is `y - last * z - next * ratio`. `next` is the unknown after it,
/// and `last` is the last of a periodic system: without that row and column the matrix is open.
#[derive(Clone, Copy)]
pub(super) struct Link<V, const M: usize, const X: usize> {
    ratio: Number<V, M>,
    z: Number<V, M>,
    y: Number<V, X>,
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
    fn followed_by(self, row: &Row<V, M, X>, periodic: bool) -> Self {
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

/// Fills the links of `rows`, given the one above them, and gives the last.
#[inline(always)]
pub(super) fn sweep_down<V: Lanes, const M: usize, const X: usize>(
    rows: &[Row<V, M, X>],
    links: &mut [Link<V, M, X>],
    mut link: Link<V, M, X>,
    periodic: bool,
    ahead: [Stream; 4],
) -> Link<V, M, X> {
    for (i, (row, kept)) in rows.iter().zip(links).enumerate() {
        ahead.iter().for_each(|stream| stream.fetch(i));
        link = link.followed_by(row, periodic);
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

/// Solves a system whose corners are zero, and measures the answer on the way up. `ratios` is scratch, as long as
/// `rows` and `x`.
#[inline(always)]
pub(super) fn solve_open<V: Lanes, const M: usize, const X: usize>(
    rows: &[Row<V, M, X>],
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    ahead: [Stream; 5],
) -> Measures<V> {
    let (n, any) = (rows.len(), rows[0].diag.re());
    let (ratios, x) = (&mut ratios[..n], &mut x[..n]);
    let mut link = Link::beyond(any, false);
    for i in 0..n {
        ahead[0].fetch(i);
        ahead[1].fetch(i);
        ahead[2].fetch(i);
        // Each row keeps the link above it, since its check needs the unknown above.
        (ratios[i], x[i]) = (link.ratio, link.y);
        link = link.followed_by(&rows[i], false);
    }
    let (mut own, mut after) = (link.y, link.y.zeroed());
    Measures::of_rows(
        any,
        0..n,
        #[inline(always)]
        |i| {
            ahead[3].fetch(n - 1 - i);
            ahead[4].fetch(n - 1 - i);
            let unknowns = [x[i] - own * ratios[i], own, after];
            [own, after, _] = unknowns;
            x[i] = after;
            (rows[i], unknowns)
        },
    )
}

/// Solves a periodic system of at least three rows. `links` is scratch for all but one of them.
#[inline(always)]
pub(super) fn solve_periodic<V: Lanes, const M: usize, const X: usize>(
    rows: &[Row<V, M, X>],
    links: &mut [Link<V, M, X>],
    x: &mut [Number<V, X>],
    [ahead @ .., solution]: [Stream; 5],
) {
    let (open, beyond) = (rows.len() - 1, Link::beyond(rows[0].diag.re(), true));
    let before_last = sweep_down(&rows[..open], links, beyond, true, ahead).resolved(beyond);
    let first = sweep_up(&links[..open], beyond, |i, _| solution.fetch(open - i));
    let last = Link::last_unknown(&rows[open], before_last, first);
    x[open] = last;
    sweep_up(
        &links[..open],
        beyond,
        #[inline(always)]
        |i, link| x[i] = link.unknown(last),
    );
}
