//! A panel of composed systems that have all their rows.

use super::{multiply, reads_answer};
use crate::cpu::solve::check::Tally;
use crate::cpu::solve::math::Lanes;
use crate::cpu::solve::memory::{Region, Tiles};
use crate::cpu::solve::schedule::{Panel, Task, Worker};
use crate::cpu::solve::workers::whole::WholeWorker;
use crate::problem::Spec;
use crate::{Operand, Result};

pub struct ComposedWorker<V: Lanes, const M: usize, const X: usize>(WholeWorker<V, M, X>);

impl<V: Lanes, const M: usize, const X: usize> ComposedWorker<V, M, X> {
    pub fn new(spec: &Spec, tiles: usize, zero: V) -> Result<Self> {
        WholeWorker::with_tiles(spec, Tiles::composed(spec, tiles, zero)?).map(Self)
    }
}

impl<V: Lanes, const M: usize, const X: usize> Worker for ComposedWorker<V, M, X> {
    fn solve_panel(&mut self, panel: &Panel, next: Option<&Panel>, tally: &mut Tally) {
        let (Self(whole), call, region) = (self, panel.call(), Region::whole(panel));
        let ahead = &mut Region::lookahead_to(next.filter(|_| call.panels.fit_cache).map(Region::whole));
        whole.tiles.load_composed(&region);
        let multiplies = matches!(call.task, Task::Multiply);
        if multiplies && reads_answer(call) {
            whole.tiles.copy_in(&region, Operand::Solution);
        }
        for tile in 0..panel.systems().div_ceil(V::COUNT) {
            match multiplies {
                true => multiply(call, &mut whole.tiles, tile, call.spec.n),
                false => whole.solve_tile(call.spec, panel, tile, None, ahead, tally),
            }
        }
        whole.tiles.store(&region);
    }

    fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }
}
