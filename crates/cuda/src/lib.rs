//! Ordina's CUDA back end: a small runtime, and a module per operation.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

mod backend;
pub mod lexsort;
mod order;
pub mod partition;
mod query;
pub mod random;
mod repack;
pub mod runtime;
mod scratch;
pub mod sort;
mod source;
pub mod unique;

pub use backend::Cuda;
pub use query::max_scratch_bytes;
