//! What Ordina's back ends share: key types, the order rule, options, errors and argument checks.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

mod error;
mod key;
mod options;
mod order;
mod sort;
mod span;

pub use error::{Error, Result};
pub use key::{IndexType, KeyClass, KeyType};
pub use options::SortOptions;
pub use order::Order;
pub use sort::{Payload, PayloadType, SortArguments, SortJob, SortShape};
pub use span::Span;
