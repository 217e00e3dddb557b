//! Stable sorting on NVIDIA GPUs and CPUs, with the same answer on every device.
//!
//! The functions here sort host memory, in the caller's rayon pool. [`cuda`] has the same ones for GPU memory.
//!
//! ```
//! use ordina::SortOptions;
//!
//! let mut scores = vec![0.5f32, 2.0, -1.0];
//! let mut players = vec![10u32, 11, 12];
//! ordina::sort_pairs(&mut scores, &mut players, SortOptions::new().descending(true))?;
//! assert_eq!(players, [11, 10, 12]);
//! # Ok::<(), ordina::Error>(())
//! ```
//!
//! Arrays with several axes are sorted along any one of them: see [`Strided`]. [`segmented_sort`] sorts ragged rows,
//! [`lexsort()`] sorts by several keys, [`topk`] keeps the best few, [`unique()`] finds distinct items or rows,
//! [`partition3`] splits any items into three parts, and [`randperm`] and [`shuffle`] put them in a random order.
//! [`kth`], [`median`], [`quantile`] and [`top_p`] select without sorting, and [`searchsorted`] looks values up.
//!
//! # The order
//!
//! Every sort is stable, descending ones too. Floats order as `-inf < … < -0.0 = +0.0 < … < +inf < NaN`, all NaNs
//! tie, and outputs keep the input's bits.
//!
//! # Features
//!
//! - `cuda` (default): the module [`cuda`]. Without it, the crate depends on nothing of CUDA's.
//! - `wgpu-30`: the module `wgpu`, for any GPU through wgpu 30.
//! - `half-2`: `f16` and `bf16` from half 2 as keys.
//! - `ndarray-017`: arrays and views from ndarray 0.17.
//! - `cudarc-019`: streams and arrays from cudarc 0.19. It implies `cuda`.
//! - `default-cuda-version` (default): chooses one of cudarc's `cuda-*` features. Switch it off only to choose another
//!   on a cudarc dependency of your own.

// What the CPU's functions and the GPU's share has parts that only the GPU's use.
#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

mod array;
mod base;
#[cfg(feature = "cuda")]
pub mod cuda;
mod item;
mod lexsort;
#[cfg(feature = "ndarray-017")]
mod ndarray;
mod nucleus;
mod operand;
mod partition;
mod predicate;
mod random;
mod seed;
mod select;
mod select_call;
mod sort_call;
mod sorts;
mod strided;
mod unique;
mod unique_call;
#[cfg(feature = "wgpu-30")]
pub mod wgpu;

pub use array::{Array, ArrayMut, Contiguous, ContiguousMut, Host};
pub use item::{Index, Key, Zeroable};
pub use lexsort::{LexKey, lexsort};
pub use nucleus::Nucleus;
pub use operand::{KeyOperand, Operand, OptionalOperand};
pub use ordina_core::{Comparison, Error, ErrorKind, Result, SortOptions, TopkOptions, UniqueOptions};
pub use ordina_core::{KthOptions, QuantileMethod, QuantileOptions, SearchOptions};
pub use partition::{partition3, partition3_apart, partition3_with_indices};
pub use predicate::Predicate;
pub use random::{lazy_randperm, randperm, shuffle};
pub use seed::Seed;
pub use select::{kth, median, quantile, searchsorted, segmented_topk, top_p, topk, topk_with_lengths};
pub use sorts::{argsort, segmented_argsort, segmented_sort, sort, sort_pairs, sort_with_indices};
pub use strided::{Strided, StridedMut};
pub use unique::{Unique, UniqueExtras, unique, unique_consecutive};
pub use unique_call::UniqueOutputs;
