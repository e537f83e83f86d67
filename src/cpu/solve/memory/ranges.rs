//! The rows that each system has.

use std::ops::Range;

use super::transfer::read_element;
use crate::cpu::buffer::HostPointer;
use crate::cpu::convert::with_element;
use crate::cpu::solve::schedule::Panel;
use crate::problem::{Bound, Operands, Spec};
use crate::{Error, Operand, Result};

/// # Safety
/// The operand must have an element `offset` from `origin`.
unsafe fn read(spec: &Spec, operand: Operand, origin: *mut u8, offset: isize) -> i64 {
    // SAFETY: the caller's promise.
    with_element!(spec.arrays[operand].element, E => unsafe {
        read_element::<E, f64>(origin.cast::<E>().offset(offset), false)[0] as i64
    })
}

/// That of one of a panel's systems. They are all its rows, unless the problem has ranges.
pub fn range_of(panel: &Panel, lane: usize) -> Range<usize> {
    let spec = panel.spec();
    if !spec.form.is_ranged() {
        return 0..spec.n;
    }
    assert!(lane < panel.systems());
    // SAFETY: the system is part of a panel.
    let [start, stop] = [Operand::Start, Operand::Stop].map(|operand| unsafe {
        read(spec, operand, panel.origin(operand), lane as isize * spec.batch_axes[0].strides[operand])
            as usize
    });
    start..stop
}

/// Fails if any range does not lie within its system. Those of packed systems were checked when they were planned.
///
/// # Safety
/// The buffers must have been bound to the spec, and still be borrowed.
pub unsafe fn check_ranges(spec: &Spec, buffers: &Operands<Bound<HostPointer>>) -> Result<()> {
    if !spec.form.is_ranged() || spec.form.is_packed || spec.batch == 0 {
        return Ok(());
    }
    let (inner, outer) = spec.batch_axes.split_first().expect("a spec has a batch axis");
    for run in 0..spec.per_side() / inner.extent {
        let (mut rest, mut offsets, mut first) = (run, [0; 2], 0);
        for axis in outer {
            let step = rest % axis.extent;
            offsets = [0, 1].map(|end| offsets[end] + step as isize * axis.strides[Operand::RANGE[end]]);
            (rest, first) = (rest / axis.extent, first + step * axis.status_stride);
        }
        for step in 0..inner.extent {
            // SAFETY: the caller's promise, and this is one of the spec's systems.
            let [start, stop] = [0, 1].map(|end| unsafe {
                let operand = Operand::RANGE[end];
                read(
                    spec,
                    operand,
                    buffers[operand].origin_pointer().0,
                    offsets[end] + step as isize * inner.strides[operand],
                )
            });
            if start < 0 || start > stop || stop > spec.n as i64 {
                let (system, n) = (first + step * inner.status_stride, spec.n);
                return Err(Error::invalid(format!(
                    "system {system} has the range {start}..{stop}, which is not within its {n} rows"
                )));
            }
        }
    }
    Ok(())
}
