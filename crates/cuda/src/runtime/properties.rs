//! The limits of a GPU that tuning depends on.

use std::ffi::c_int;

use ordina_core::Result;

use super::driver::answer;
use super::sys;

/// What tuning depends on. A device reports its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Properties {
    /// The compute capability, such as 90 for sm_90.
    pub architecture: u32,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The most threads that a multiprocessor runs at once.
    pub threads_per_multiprocessor: u32,
    /// The most blocks that it runs at once.
    pub blocks_per_multiprocessor: u32,
    /// The most shared memory that a block can have by opting in.
    pub shared_bytes_per_block: usize,
    /// The shared memory that the blocks on one multiprocessor divide.
    pub shared_bytes_per_multiprocessor: usize,
}

impl Properties {
    /// NVIDIA's published limits, to compile ahead of time and to test with where there is no such device to ask. The
    /// multiprocessors are those of one product.
    pub const PUBLISHED: [Self; 13] = [
        Self::of(75, 40, 1024, 16, 64),
        Self::of(80, 108, 2048, 32, 164),
        Self::of(86, 82, 1536, 16, 100),
        Self::of(87, 16, 1536, 16, 164),
        Self::of(88, 12, 1536, 16, 100),
        Self::of(89, 128, 1536, 24, 100),
        Self::of(90, 132, 2048, 32, 228),
        Self::of(100, 148, 2048, 32, 228),
        Self::of(103, 148, 2048, 32, 228),
        Self::of(107, 148, 1024, 16, 228),
        Self::of(110, 20, 1536, 24, 228),
        Self::of(120, 170, 1536, 24, 100),
        Self::of(121, 48, 1536, 24, 100),
    ];

    const fn of(architecture: u32, multiprocessors: u32, threads: u32, blocks: u32, shared_kib: usize) -> Self {
        let reserved_kib = if architecture >= 80 { 1 } else { 0 };
        Self {
            architecture,
            multiprocessors,
            threads_per_multiprocessor: threads,
            blocks_per_multiprocessor: blocks,
            shared_bytes_per_block: (shared_kib - reserved_kib) << 10,
            shared_bytes_per_multiprocessor: shared_kib << 10,
        }
    }

    /// The entry of [`Self::PUBLISHED`] for this architecture.
    pub const fn published(architecture: u32) -> Option<Self> {
        let mut rest = Self::PUBLISHED.as_slice();
        while let [first, others @ ..] = rest {
            if first.architecture == architecture {
                return Some(*first);
            }
            rest = others;
        }
        None
    }

    /// This device, held to the instructions and the limits of the oldest that is supported.
    pub fn as_turing(&self) -> Self {
        Self { multiprocessors: self.multiprocessors, ..Self::PUBLISHED[0] }
    }

    pub(super) fn read(device: c_int) -> Result<Self> {
        let read = |attribute| {
            // SAFETY: it writes one integer, and checks the device's number.
            let value = answer("read the GPU's properties", |value| unsafe {
                sys::cuDeviceGetAttribute(value, attribute, device)
            });
            value.map(|value| value as u32)
        };
        Ok(Self {
            architecture: 10 * read(sys::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + read(sys::DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            multiprocessors: read(sys::DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: read(sys::DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            blocks_per_multiprocessor: read(sys::DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            shared_bytes_per_block: read(sys::DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            shared_bytes_per_multiprocessor: read(sys::DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)? as usize,
        })
    }
}
