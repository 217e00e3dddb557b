//! Ordina's wgpu back end. [`Wgpu`] records jobs into a command encoder.
//!
//! A job first becomes a [`Plan`], which is plain data, so every error comes before anything is recorded. Each module uses
//! only those before it: `plan`, `sort` and `compact`, then the other operations. The shaders are in `shaders/`, under the
//! same names.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

mod backend;
mod compact;
mod context;
mod partition;
mod plan;
mod random;
mod search;
mod select;
mod slices;
mod sort;
mod tuning;
mod unique;

pub use backend::Wgpu;
pub use context::Context;
pub use plan::{Plan, Region, Shader};
pub use tuning::Tuning;
