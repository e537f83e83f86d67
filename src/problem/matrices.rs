use super::{BatchAxes, BatchAxis, Spec};

/// A numbering of a problem's distinct matrices: systems share one along any batch axis where no diagonal moves.
#[derive(Clone, Debug)]
pub(crate) struct Matrices {
    pub count: usize,
    /// What a step along each batch axis adds to the number.
    pub strides: Vec<usize>,
    /// Those of the plan, whatever a call uses of its capacity.
    axes: BatchAxes,
}

impl Matrices {
    pub fn of(spec: &Spec) -> Self {
        let (mut count, mut strides) = (1, Vec::new());
        for axis in &spec.batch_axes {
            let is_shared = axis.shares_matrix();
            strides.push(if is_shared { 0 } else { count });
            count *= if is_shared { 1 } else { axis.extent };
        }
        Self { count, strides, axes: spec.batch_axes.clone() }
    }

    /// The matrix of the system whose status has this index.
    pub fn of_system(&self, system: usize) -> usize {
        let axes = self.axes.iter().zip(&self.strides);
        axes.map(|(axis, stride)| system / axis.status_stride % axis.extent * stride).sum()
    }

    /// The problem that has the first system of each matrix, with statuses in the order of the matrices.
    pub fn one_system_each(&self, spec: &Spec) -> Spec {
        let axes = spec.batch_axes.iter().zip(&self.strides).filter(|&(_, &stride)| stride != 0);
        let mut batch_axes: BatchAxes =
            axes.map(|(axis, &status_stride)| BatchAxis { status_stride, varies: false, ..*axis }).collect();
        if batch_axes.is_empty() {
            batch_axes.push(BatchAxis::single(&spec.arrays));
        }
        Spec { batch: self.count, batch_axes, capacity: None, ..spec.clone() }
    }
}
