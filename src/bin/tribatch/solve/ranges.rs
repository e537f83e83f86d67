//! The arrays `start` and `stop`.

use anyhow::{Context, Result, bail, ensure};
use tribatch::{Cpu, ElementType};

use super::shapes::{Placement, strides_along};
use crate::console::tuple;
use crate::device::{self, AnyArray};
use crate::npy::{Header, Number, Source};

/// One value for each system: in the shape of the batch, or with an extent of 1 along the systems.
pub fn fit_range(source: &Source, b: &Header, axis: usize) -> Result<Placement> {
    let (own, mut batch) = (source.header(), b.shape.clone());
    let is_whole = matches!(own.number, Number::I64 | Number::U64) || own.number.element().is_integer();
    ensure!(is_whole, "{source}: it counts rows, so it must hold integers, not {}", own.number);
    batch[axis] = 1;
    let keeps_axis = own.shape.len() == batch.len();
    if !keeps_axis {
        batch.remove(axis);
    }
    let first = batch.len().checked_sub(own.shape.len());
    let mut strides = first
        .and_then(|first| strides_along(&own.shape, &own.strides(), &batch, first))
        .with_context(|| {
            format!(
                "{source}: its shape is {}, and one value for each system has {}",
                tuple(&own.shape),
                tuple(&batch)
            )
        })?;
    if !keeps_axis {
        strides.insert(axis, 0);
    }
    Ok(Placement { rows: 1, strides, ..Placement::default() })
}

/// As `u32`, in the file's order.
pub fn load_range(source: &Source, n: usize) -> Result<AnyArray<Cpu>> {
    let (cpu, header) = (&Cpu::new(), source.header());
    let mut rows = vec![0f64; header.len()];
    device::convert(
        &mut *device::load(cpu, source)?,
        source.element(),
        header.len(),
        &mut rows,
        ElementType::F64,
    )?;
    if let Some(at) = rows.iter().position(|&row| !(0.0..=n.min(u32::MAX as usize) as f64).contains(&row)) {
        bail!(
            "{source}: it holds {} at {}, and the systems have {n} rows",
            rows[at],
            tuple(&header.index_of(at))
        );
    }
    device::hold(cpu, rows.into_iter().map(|row| row as u32).collect())
}
