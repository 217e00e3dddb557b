//! What every operation needs from CUDA: devices, streams, memory, and kernels compiled on first use.
//!
//! The driver and NVRTC are loaded at run time, so the crate builds without CUDA and reports their absence as an error.
//! Calls go through cudarc's raw layer: its safe one changes the current context and records events that break capture.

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
mod stream;

pub use compiler::{KernelSource, compile, compile_cached};
pub use device::{Device, Properties};
pub use event::Event;
pub use kernel::{Kernel, Start};
pub use locate::{nvrtc_path, search_python_packages};
pub(crate) use mailbox::Mailbox;
pub use memory::Allocation;
pub use stream::{Queue, Stream};
