//! Sorting on NVIDIA GPUs, with the names and results of the CPU's functions.
//!
//! ```no_run
//! use ordina::cuda::{self, Buffer, Device, Stream};
//!
//! let stream = Stream::new(&Device::new(0)?)?;
//! let mut keys = Buffer::from_slice(&stream, &[3.0f32, 1.0, 2.0])?;
//! cuda::sort(&stream, &mut keys, ordina::SortOptions::new())?;
//! assert_eq!(keys.to_vec()?, [1.0, 2.0, 3.0]);
//! # Ok::<(), ordina::Error>(())
//! ```
//!
//! # Streams
//!
//! A call enqueues its work on the stream that it is given, and returns without waiting, except to compile or load a
//! kernel on its first use, or to check the offsets of segments. It leaves the current context as it found it.
//!
//! Every array has a stream too. If that is another one, the call runs after the work that it holds, and its later
//! work runs after the call.
//!
//! # Graphs
//!
//! A call can be captured into a CUDA graph and replayed on new data. Under capture, an array's stream is left alone
//! unless it is being captured too, so order each replay against it yourself. The graph keeps the memory of each
//! [`Buffer`] that it uses, even if that is dropped. Other libraries' arrays and raw views must outlive its last
//! replay.

mod buffer;
#[cfg(feature = "cudarc-019")]
mod cudarc;
mod device;
mod launch;
mod lexsort;
mod owner;
mod partition;
mod random;
mod scratch;
mod select;
mod sorts;
mod unique;

pub use buffer::{Buffer, View, ViewMut};
pub use device::{Device, Stream};
pub use launch::Launch;
pub use lexsort::lexsort;
pub(crate) use owner::{GpuUse, Owner};
pub use partition::{partition3, partition3_apart, partition3_with_indices};
pub use random::{Seed, lazy_randperm, randperm, shuffle};
pub use scratch::ScratchQuery;
pub use select::{kth, median, quantile, searchsorted, top_p};
pub use select::{segmented_topk, segmented_topk_unchecked, topk, topk_with_lengths};
pub use sorts::{argsort, sort, sort_pairs, sort_with_indices};
pub use sorts::{segmented_argsort, segmented_argsort_unchecked, segmented_sort, segmented_sort_unchecked};
pub use unique::{UniqueOutputs, unique, unique_consecutive};

/// Marks arrays in a GPU's memory, as [`Host`](crate::Host) marks those in the host's.
#[derive(Debug)]
pub enum Gpu {}
