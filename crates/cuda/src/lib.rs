//! Ordina's CUDA back end: a small runtime, and a module per operation.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

pub mod runtime;
pub mod sort;
