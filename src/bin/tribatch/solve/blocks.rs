//! How diagonals of blocks lie against `b`.

use anyhow::{Context, Result, bail, ensure};

use super::shapes::{Fit, Reading, fit_along};
use crate::console::tuple;
use crate::npy::{Header, Source};

/// `b` is (..., n, m). Each diagonal ends in (m, m), and its other axes broadcast as those of plain diagonals do.
pub fn fit_blocks(arrays: &[Source], rhs: &Source, Reading { axis, periodic, .. }: Reading) -> Result<Fit> {
    let b = rhs.header();
    let [_, .., block] = b.shape[..] else {
        bail!("{rhs}: its shape is {}, and with --block it must be (..., n, m)", tuple(&b.shape));
    };
    let axis = b.axis(axis.unwrap_or(-2)).with_context(|| rhs.to_string())?;
    ensure!(
        axis + 1 < b.shape.len(),
        "{rhs}: with --block its last axis lies within a block, so --axis cannot name it"
    );
    let without_last = |header: &Header, axes: usize| Header {
        shape: header.shape[..header.shape.len() - axes].to_vec(),
        ..header.clone()
    };
    let mut grids = Vec::new();
    for array in arrays {
        // A number could stand for a full block, or for a multiple of the identity.
        ensure!(
            array.header().shape.ends_with(&[block; 2]),
            "{array}: its shape is {}, and beside the shape {} of `b` it must end in a whole block, {}",
            tuple(&array.header().shape),
            tuple(&b.shape),
            tuple(&[block; 2])
        );
        grids.push(without_last(array.header(), 2));
    }

    let fit = fit_along(arrays, &Vec::from_iter(&grids), &without_last(b, 1), axis, periodic);
    let mut fit = fit.context("leaving out the axes that lie within a block")?;
    for (placement, header) in fit.diagonals.iter_mut().zip(arrays.iter().map(Source::header)) {
        placement.block_strides = header.strides().split_off(header.shape.len() - 2);
        let entries = if header.fortran_order { 1 } else { block * block };
        placement.strides.iter_mut().for_each(|stride| *stride *= entries);
    }
    Ok(fit)
}
