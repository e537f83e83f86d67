//! What the examples share.

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The first GPU, if there is one that can run kernels.
#[cfg(feature = "cuda")]
pub fn gpu() -> Option<tribatch::Gpu> {
    let gpu = tribatch::Gpu::new(0).and_then(|gpu| tribatch::cuda::Library::Nvrtc.find().map(|_| gpu));
    gpu.inspect_err(|error| eprintln!("using the CPU: {error}")).ok()
}

/// Prints the largest of some errors, and fails if it is too large or is NaN.
pub fn check(what: &str, errors: impl IntoIterator<Item = f64>, allowed: f64) -> Result<()> {
    let largest = errors.into_iter().map(f64::abs).max_by(f64::total_cmp).ok_or("nothing was compared")?;
    println!("{what}: off by at most {largest:.1e}");
    if largest <= allowed { Ok(()) } else { Err(format!("{what}: more than {allowed:e} off").into()) }
}
