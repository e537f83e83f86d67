//! What goes wrong around the library: each fault gives a typed error or a fallback, and leaves the caller's data
//! and the library usable.
//!
//! Tests that capture a stream are `exclusive`: synchronizing the context on any thread would fail the capture.
#![cfg(all(feature = "cuda", target_os = "linux"))]

mod cache;
mod capacity;
mod cards;
mod child;
mod compiled;
mod copies;
mod drops;
mod factors;
mod fixture;
mod graphs;
mod libraries;
mod memory;
mod mocks;
mod polling;
mod results;
mod sharing;
mod shipping;
mod streams;
mod versions;
