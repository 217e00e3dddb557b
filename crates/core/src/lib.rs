//! What Ordina's back ends share: key types, the order rule, options, errors, argument checks,
//! and the [`Backend`] trait.
//!
//! This crate is internal and may change in any release. Use the `ordina` crate.

#[cfg(target_endian = "big")]
compile_error!("Ordina needs a little-endian target: it narrows and widens numbers in place, as GPUs do");

mod backend;
pub mod error;
mod float;
mod key;
mod lexsort;
mod options;
mod order;
mod partition;
mod permutation;
mod philox;
mod predicate;
mod query;
mod rows;
mod search;
mod segments;
mod select;
mod sort;
mod span;
mod strided;
mod unique;

pub use backend::{Backend, Job};
pub use error::{Error, ErrorKind, Result};
pub use key::{IndexType, KeyClass, KeyType};
pub use lexsort::{Column, LexKey, LexsortArguments, LexsortJob};
pub use options::{KthOptions, QuantileOptions, SearchOptions, SortOptions, TopkOptions, UniqueOptions};
pub use options::{kth_axes, quantile_axes, topk_parts};
pub use order::Order;
pub use partition::{PartitionArguments, PartitionJob, Parts};
pub use permutation::{LazyJob, Line, Numbers, RandpermJob, Seed, ShuffleJob};
pub use philox::{Philox, Purpose};
pub use predicate::{Closure, Comparison, Expression, Interval, MAX_BOUND_BYTES, RawPredicate, bit_mask};
pub use query::{ExtentQuery, Operation, Query, SortQuery, UniqueQuery};
pub use rows::{AxisArguments, RowsJob, resolve_axis};
pub use search::{SearchArguments, SearchJob};
pub use segments::{Offsets, OffsetsArgument, SegmentArguments, SegmentsJob};
pub use select::{Domain, Parameter, ParameterArgument, SelectJob, Selection};
pub use select::{Extent, ExtentArgument, FixedPoint, TopK, TopP, TopPArguments, TopkArguments};
pub use select::{
    KthArguments, Neighbours, Quantile, QuantileArguments, QuantileIndices, QuantileMethod, Ranks, interpolate,
    quantile_rows,
};
pub use sort::{Payload, PayloadType, SortArguments, SortJob, SortShape};
pub use span::Span;
pub use strided::{Dim, Dims, MAX_RANK, Rows, Strided};
pub use unique::{Grouping, UniqueArguments, UniqueJob, UniqueLists};
