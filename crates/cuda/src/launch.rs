//! What every operation uses to get its kernels onto a stream: their descriptions and arguments, the launcher, scratch,
//! and the copies that make strided arrays dense.

pub(crate) mod argument;
pub(crate) mod kernel;
mod launcher;
pub mod order;
pub mod repack;
pub mod scratch;

pub use kernel::{Entry, Kernel, Tile};
pub use launcher::{KernelList, Launcher, Observer};
use ordina_core::Result;

/// How a job is to be done, with the addresses of its scratch.
pub trait Plan {
    /// Launches the job's kernels. It is called once to rehearse and once for real, so it changes nothing on the host.
    ///
    /// # Safety
    ///
    /// Unless the launcher is rehearsing, the job's arrays and the scratch at the plan's address are the caller's when
    /// the stream gets there.
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()>;
}
