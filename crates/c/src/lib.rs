//! The entry points that have a C ABI. Each reads its caller's arrays as layouts, and runs an
//! [`Operation`](ordina_dispatch::Operation) on them.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate, or the headers in `include`.

mod api;
mod call;
mod cub;
mod status;
mod tensor;
pub mod xla;
