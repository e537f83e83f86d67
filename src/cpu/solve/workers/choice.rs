//! Which kind of worker a problem gets, and in which types.

use pulp::{Arch, Simd, WithSimd};

use super::composed::{BoundWorker, ComposedWorker, RangedWorker};
use super::long::LongWorker;
use super::one_pass::OnePassWorker;
use super::rank::RankWorker;
use super::streaming::{self, StreamingWorker};
use super::whole::WholeWorker;
use crate::cpu::solve::bands::BandWorker;
use crate::cpu::solve::math::{Lanes, Real};
use crate::cpu::solve::schedule::{
    OnePass, Panels, WorkerKind, WorkerPool, are_long, are_worth_lanes, pivoted_rows,
};
use crate::problem::Spec;
use crate::{Accuracy, ElementType, Result};

/// What a pool is wanted for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// A first attempt, which only some problems have.
    OnePass,
    Solving,
    /// Making factors or using them, for which workers hold whole systems however long they are.
    Factors,
    /// Those that need composed rows.
    Products,
    ErrorBounds,
    /// The two passes over a rank's rows.
    Rank,
}

/// `None` if the problem has no use for such a pool. It must not be empty.
pub fn choose_workers(spec: &Spec, purpose: Purpose) -> Result<Option<WorkerPool>> {
    Arch::new().dispatch(Choice { spec, purpose })
}

struct Choice<'a> {
    spec: &'a Spec,
    purpose: Purpose,
}

impl WithSimd for Choice<'_> {
    type Output = Result<Option<WorkerPool>>;

    fn with_simd<S: Simd>(self, simd: S) -> Result<Option<WorkerPool>> {
        match self.spec.arithmetic.real() {
            ElementType::F32 => self.in_precision::<f32, S>(simd),
            _ => self.in_precision::<f64, S>(simd),
        }
    }
}

impl Choice<'_> {
    fn in_precision<R: Real, S: Simd>(self, simd: S) -> Result<Option<WorkerPool>> {
        if const { S::IS_SCALAR } { self.in_lanes(R::zero()) } else { self.in_lanes(R::zero_line(simd)) }
    }

    fn in_lanes<V: Lanes>(self, zero: V) -> Result<Option<WorkerPool>> {
        match (self.spec.matrix_arithmetic().is_complex(), self.spec.arithmetic.is_complex()) {
            (true, _) => self.in_parts::<V, 2, 2>(zero),
            (false, true) => self.in_parts::<V, 1, 2>(zero),
            (false, false) => self.in_parts::<V, 1, 1>(zero),
        }
    }

    fn in_parts<V: Lanes, const M: usize, const X: usize>(self, zero: V) -> Result<Option<WorkerPool>> {
        let (spec, threads) = (self.spec, rayon::current_num_threads());
        match self.purpose {
            Purpose::OnePass if spec.form.is_wide() => return Ok(None),
            Purpose::OnePass => {}
            Purpose::Rank => return self.rank::<V, M, X>(threads, zero).map(Some),
            _ if spec.form.is_wide() => return self.wide::<V, M, X>(threads, zero).map(Some),
            Purpose::Solving | Purpose::Factors if !spec.form.is_composed() => {
                return self.general::<V, M, X>(threads, zero).map(Some);
            }
            _ => return self.composed::<V, M, X>(threads, zero).map(Some),
        }
        let pool = |design: OnePass| {
            WorkerPool::new(design.panels, WorkerKind::OnePass, || {
                OnePassWorker::<V, M, X>::new(spec, design, zero)
            })
        };
        OnePass::of(spec, V::COUNT, threads).map(pool).transpose()
    }

    fn wide<V: Lanes, const M: usize, const X: usize>(self, threads: usize, zero: V) -> Result<WorkerPool> {
        let spec = self.spec;
        let may_share =
            self.purpose == Purpose::Solving && spec.accuracy != Accuracy::Pivoted && !spec.form.is_ranged();
        let has_lanes = may_share
            && V::COUNT > 1
            && are_worth_lanes(spec, V::COUNT, threads)
            && !are_long(spec, V::COUNT, threads);
        let panels = Panels::new(spec, if has_lanes { V::COUNT } else { 1 }, threads);
        WorkerPool::new(panels, WorkerKind::Whole, || BandWorker::<V, M, X>::new(spec, has_lanes, zero))
    }

    fn rank<V: Lanes, const M: usize, const X: usize>(self, threads: usize, zero: V) -> Result<WorkerPool> {
        let (spec, whole) = (self.spec, WorkerKind::Whole);
        match self.whole_panels::<V>(threads) {
            (panels, true) => {
                WorkerPool::new(panels, whole, || RankWorker::<V, M, X>::new(spec, panels.tiles, zero))
            }
            (panels, false) => WorkerPool::new(panels, whole, || {
                RankWorker::<_, M, X>::new(spec, panels.tiles, zero.lane(0))
            }),
        }
    }

    /// For workers that hold whole systems, and whether those lie side by side in lanes.
    fn whole_panels<V: Lanes>(&self, threads: usize) -> (Panels, bool) {
        let has_lanes =
            are_worth_lanes(self.spec, V::COUNT, threads) && !are_long(self.spec, V::COUNT, threads);
        (Panels::new(self.spec, if has_lanes { V::COUNT } else { 1 }, threads), has_lanes)
    }

    fn composed<V: Lanes, const M: usize, const X: usize>(
        self,
        threads: usize,
        zero: V,
    ) -> Result<WorkerPool> {
        let (spec, whole) = (self.spec, WorkerKind::Whole);
        let (panels, has_lanes) = self.whole_panels::<V>(threads);
        if self.purpose == Purpose::ErrorBounds {
            WorkerPool::new(panels, whole, || BoundWorker::<V::Real, M, X>::new(spec))
        } else if spec.form.is_ranged() {
            WorkerPool::new(panels, whole, || RangedWorker::<V, M, X>::new(spec, has_lanes, zero))
        } else if has_lanes {
            WorkerPool::new(panels, whole, || ComposedWorker::<V, M, X>::new(spec, panels.tiles, zero))
        } else {
            WorkerPool::new(panels, whole, || {
                ComposedWorker::<_, M, X>::new(spec, panels.tiles, zero.lane(0))
            })
        }
    }

    fn general<V: Lanes, const M: usize, const X: usize>(
        self,
        threads: usize,
        zero: V,
    ) -> Result<WorkerPool> {
        let (spec, is_solving) = (self.spec, self.purpose == Purpose::Solving);
        let may_stream = is_solving && V::COUNT > 1 && streaming::suits(spec);
        if let Some(panels) = may_stream.then(|| Panels::streaming(spec, V::COUNT, threads)).flatten() {
            return WorkerPool::new(panels, WorkerKind::Streaming, || {
                StreamingWorker::new(spec, panels.tiles, zero)
            });
        }
        let systems = if are_worth_lanes(spec, V::COUNT, threads) { V::COUNT } else { 1 };
        let (panels, whole) = (Panels::new(spec, systems, threads), WorkerKind::Whole);
        if is_solving && are_long(spec, V::COUNT, threads) {
            let held = pivoted_rows(spec, threads);
            WorkerPool::new(panels, WorkerKind::Long, || {
                LongWorker::<V, M, X>::new(spec, systems, held, zero)
            })
        } else if systems == 1 {
            WorkerPool::new(panels, whole, || WholeWorker::<_, M, X>::new(spec, panels.tiles, zero.lane(0)))
        } else {
            WorkerPool::new(panels, whole, || WholeWorker::<V, M, X>::new(spec, panels.tiles, zero))
        }
    }
}
