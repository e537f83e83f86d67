//! Reordering, checked on every device against a plain model.

mod capacity;
mod chain;
#[cfg(feature = "cuda")]
mod graphs;
mod layouts;
mod misuse;
mod model;
mod preprocessing;
mod range;
mod signals;
mod state;

/// Runs functions that are generic over the device as tests on the CPU and on the GPU.
macro_rules! on_every_device {
    ($($(#[$on_cpu:meta])? $test:ident),* $(,)?) => {
        mod cpu {
            $(#[test]
            $(#[$on_cpu])?
            fn $test() {
                super::$test(&tribatch::Cpu::new());
            })*
        }

        #[cfg(feature = "cuda")]
        mod gpu {
            $(#[test]
            #[ignore = "needs a GPU"]
            fn $test() {
                super::$test(&tribatch::Gpu::new(0).unwrap());
            })*
        }
    };
}
use on_every_device;
