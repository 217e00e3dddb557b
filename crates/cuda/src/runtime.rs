//! What every operation needs from CUDA: devices, streams, memory, and kernels compiled on first use.
//!
//! The driver and NVRTC are loaded at run time, so the crate builds without CUDA and reports their absence as an error.

mod cache;
mod compiler;
mod device;
mod driver;
mod event;
mod graph;
mod kernel;
mod locate;
mod mailbox;
mod memory;
mod nvrtc;
mod properties;
mod stream;
mod sys;

pub use cache::cache_folder;
pub use compiler::{KernelSource, compile, compile_into, find_or_compile, nvrtc_version};
pub use device::Device;
pub use event::Event;
pub use kernel::{COMPILER_STACK_BYTES, Kernel, Start};
pub use locate::{nvrtc_path, search_python_packages};
pub(crate) use mailbox::Mailbox;
pub use memory::Allocation;
pub use properties::Properties;
pub use stream::{Queue, Stream};
