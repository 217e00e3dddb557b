//! For front ends that learn at run time where their arrays are: it is the one crate that names several back ends.
//!
//! A front end reads each array's [`Layout`], has `ordina_core` check a job, and gives that to the [`Executor`] for the
//! arrays' [`Place`].
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

pub mod dlpack;
mod executor;
pub mod gpu;
pub mod layout;
mod threads;

pub use executor::{Executor, Groups, Streams};
pub use layout::{Layout, Place};
pub use threads::Threads;
