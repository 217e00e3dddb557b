//! For front ends that learn at run time where their arrays are: it is the one crate that names several back ends.
//!
//! A front end reads each array's [`Layout`], has its [`Operation`] check a job on those, and gives that to the
//! [`Executor`] for the arrays' [`Place`].
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

pub mod dlpack;
mod executor;
pub mod gpu;
mod jobs;
pub mod layout;
pub mod operation;
pub mod threads;

pub use executor::{Executor, Groups, Streams};
pub use layout::{Layout, Place};
pub use operation::Operation;
pub use ordina_cpu::ask_for_huge_pages;
