//! Every way from a caller's arrays to an answer in the caller's layout, timed and checked alike.

mod case;
mod gpu;
mod grid;
mod host;
mod interface;
mod planned;
mod route;
mod scenario;
mod timers;
mod trial;
mod width;

pub use case::{Case, Situation};
pub use gpu::GpuRoutes;
pub use grid::{Grid, Shape};
pub use interface::{Measured, Routes};
pub use planned::PlannedRoutes;
pub use route::Route;
pub use scenario::Scenario;
pub use timers::Cache;
pub use trial::{Trial, Tried};
pub use width::Width;
