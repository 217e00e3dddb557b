//! Sorting on any GPU, through wgpu, with the names and results of the CPU's functions.
//!
//! A call records one compute pass into your encoder, on your buffers. It never submits or waits, and if it fails it has
//! recorded nothing. A shader is compiled on its first use, and then kept in the [`Context`].
//!
//! ```
//! use ordina::SortOptions;
//! use ordina::wgpu::{Context, View};
//!
//! fn sort_depths(context: &Context, encoder: &mut wgpu::CommandEncoder, depths: &wgpu::Buffer) -> ordina::Result<()> {
//!     ordina::wgpu::sort(context.on(encoder), &mut View::<f32>::whole(depths), SortOptions::new())
//! }
//! ```

mod calls;
mod context;
mod view;

pub use calls::*;
pub use context::{Context, Launch};
pub(crate) use view::BufferUse;
pub use view::View;

/// Marks arrays in wgpu's buffers, as [`Host`](crate::Host) marks those in the host's memory.
#[derive(Debug)]
pub enum Wgpu {}

/// A `u64`, or an array that holds one.
pub type Seed<'a> = crate::Seed<'a, Wgpu>;

/// Where [`unique`] and [`unique_consecutive`] write.
pub type UniqueOutputs<'a, K, I> = crate::UniqueOutputs<'a, K, I, Wgpu>;
