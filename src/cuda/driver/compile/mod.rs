//! From kernel sources to images that the driver loads.

mod cache;
mod image;
pub(crate) mod mirror;
mod nvrtc;
mod shipped;
mod source;

use rayon::prelude::*;

use crate::Result;
pub(crate) use cache::cache_folder;
pub(super) use image::Image;
pub(super) use shipped::KernelFolder;
pub(crate) use source::{Family, Source, Target};

/// The loadable image of each source, from the shipped folder, a cache or NVRTC.
pub(super) fn images(
    sources: &[&Source],
    target: Target,
    shipped: Option<&KernelFolder>,
) -> Result<Vec<Image>> {
    let image = |source: &&Source| match shipped {
        Some(folder) => folder.get_or_compile(source, target),
        None => cache::get_or_compile(source, target),
    };
    sources.par_iter().map(image).collect()
}

/// Compiles each source for the oldest architecture and for Hopper, past every cache. Needs NVRTC but no GPU.
#[cfg(test)]
pub(crate) fn assert_compiles(sources_for: impl Fn(&super::Limits) -> Vec<Source>) {
    for limits in [super::Limits::T4, super::Limits::H100] {
        let sources: std::collections::HashSet<_> = sources_for(&limits).into_iter().collect();
        assert!(!sources.is_empty());
        let target = Target::native(limits.architecture);
        sources.par_iter().for_each(|source| match nvrtc::compile(source, target) {
            Ok(_) => assert!(
                source.family.all_files().any(|(_, text)| text.contains(&format!(" {}(", source.entry())))
            ),
            Err(error) => panic!("sm_{}: {error}\n{}", limits.architecture, source.config),
        });
    }
}
