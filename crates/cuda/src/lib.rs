//! Ordina's CUDA back end: a small runtime, and a module per operation.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

pub mod lexsort;
mod order;
pub mod partition;
pub mod random;
mod repack;
pub mod runtime;
mod scratch;
pub mod sort;
mod source;
pub mod unique;
