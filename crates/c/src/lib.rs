//! libtribatch, the C interface. The comments of public items become those of `include/tribatch.h`; see `header/`.

#![expect(non_camel_case_types, non_snake_case, reason = "public items have their C names")]

mod arguments;
mod arithmetic;
mod boundary;
mod constants;
mod cuda;
mod gtsv;
mod handles;
mod overlap;
mod plan;
mod problem;
mod ranks;
mod solver;
