//! Ordina's CUDA back end. [`Cuda`] runs jobs on a stream, by the plans that a [`Planner`] makes.
//!
//! Each folder uses only those before it: `runtime`, `launch`, `sort`, then `select`, `search`, `slices`, `unique`,
//! `partition` and `random`. The kernels are in `kernels/`, under the same names.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

pub mod advice;
mod backend;
mod launch;
pub mod partition;
mod planner;
mod query;
pub mod random;
pub mod runtime;
mod search;
mod select;
pub mod slices;
pub mod sort;
pub mod unique;

pub use backend::Cuda;
pub use launch::{KernelList, Observer, Tile};
pub use planner::Planner;
pub use query::max_scratch_bytes;
