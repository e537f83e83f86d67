//! From kernel sources to images that the driver loads.

mod cache;
pub(crate) mod mirror;
mod nvrtc;
mod source;

use std::sync::Arc;

use rayon::prelude::*;

use crate::Result;
pub(crate) use cache::cache_folder;
pub(crate) use source::{Family, Source, Target};

/// The loadable image of each source, from a cache or from NVRTC.
pub(super) fn images(sources: &[&Source], target: Target) -> Result<Vec<Arc<[u8]>>> {
    let image = |source: &&Source| cache::get_or_insert(source, target, || nvrtc::compile(source, target));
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
