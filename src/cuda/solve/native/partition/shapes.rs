//! Which kernel shapes suit a problem, best first.

#[cfg(test)]
mod tests;

use super::candidates::candidates;
use super::channels::bundled;
use super::estimate::tiles_us;
use super::recipe::{Answers, Recipe};
use super::tile_shape::TileShape;
use super::tiling::{Alignment, Tiling};
use crate::cuda::driver::Limits;
use crate::cuda::solve::native::pivot::pivoting_us;
use crate::cuda::solve::native::traits::pivots_all;
use crate::problem::Spec;
use crate::strategy::KernelShape;
use crate::{Error, Result, Strategy};

/// The native strategies that apply, each with its estimated microseconds, best first.
pub(crate) fn ranked(spec: &Spec, limits: &Limits) -> Vec<(Strategy, f64)> {
    if pivots_all(spec) {
        return vec![(Strategy::NATIVE, pivoting_us(spec, limits))];
    }
    let fits = |&(shape, _): &(KernelShape, f64)| likely_recipe(spec, shape, Answers::Own, limits).is_ok();
    let shapes = by_estimate(spec, Answers::Own, limits).into_iter().filter(fits);
    shapes.map(|(shape, time)| (Strategy::native(shape), time)).collect()
}

/// The recipe of the shape that the caller named, if any.
pub fn named_or_best(
    spec: &Spec,
    shape: Option<KernelShape>,
    answers: Answers,
    limits: &Limits,
) -> Result<Recipe> {
    shape.map_or_else(|| best(spec, answers, limits), |shape| Recipe::new(spec, shape, answers, limits))
}

/// The recipe of the best shape that fits.
pub fn best(spec: &Spec, answers: Answers, limits: &Limits) -> Result<Recipe> {
    let mut failure = Error::unsupported(Strategy::NATIVE, "it has more tiles than a grid can hold");
    for (shape, _) in by_estimate(spec, answers, limits) {
        match likely_recipe(spec, shape, answers, limits) {
            Ok(recipe) => return Ok(recipe),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

/// A tile that outgrows even an H100 when it is unaligned is larger than any that the estimate was fitted on.
fn likely_recipe(spec: &Spec, shape: KernelShape, answers: Answers, limits: &Limits) -> Result<Recipe> {
    let recipe = Recipe::new(spec, shape, answers, limits)?;
    let has_most_room = limits.shared_bytes_per_block >= Limits::H100.shared_bytes_per_block;
    if has_most_room && recipe.stages_less_when_unaligned() {
        return Err(Error::unsupported(Strategy::native(shape), "its tiles are too large to estimate"));
    }
    Ok(recipe)
}

fn by_estimate(spec: &Spec, answers: Answers, limits: &Limits) -> Vec<(KernelShape, f64)> {
    let spec = &bundled(spec);
    let arrays = answers.arrays(spec);
    let tiles = candidates(spec, &arrays, limits)
        .into_iter()
        .filter_map(|shape| TileShape::new(spec, shape, limits).ok());
    let time = |tile: &TileShape| {
        tiles_us(spec, tile, &Tiling::new(spec, tile, &arrays, Alignment::Vector, limits), limits)
    };
    let mut shapes: Vec<_> = tiles.map(|tile| (tile.shape, time(&tile))).collect();
    shapes.sort_by(|a, b| a.1.total_cmp(&b.1));
    shapes
}
