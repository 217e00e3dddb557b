//! A GPU, with what the whole process shares on it: the primary context, the memory pool and the loaded kernels.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{result, sys};
use ordina_core::{Error, Result, error};

use super::driver::{self, Attempt, CurrentContext};
use super::kernel::LoadedKernels;
use super::memory::Pool;

const OLDEST_ARCHITECTURE: u32 = 75;

/// What tuning depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Properties {
    /// The compute capability, such as 90 for sm_90.
    pub architecture: u32,
    /// The number of multiprocessors.
    pub multiprocessors: u32,
    /// The most shared memory that a block can have by opting in.
    pub shared_bytes_per_block: usize,
    /// The shared memory that the blocks on one multiprocessor divide.
    pub shared_bytes_per_multiprocessor: usize,
}

impl Properties {
    /// This device, held to the instructions and the shared memory of the oldest that is supported.
    pub(crate) fn as_turing(&self) -> Self {
        Self { architecture: 75, shared_bytes_per_block: 64 << 10, shared_bytes_per_multiprocessor: 64 << 10, ..*self }
    }

    fn read(device: sys::CUdevice) -> Result<Self> {
        let read = |attribute| {
            // SAFETY: the driver checks the device's number.
            let value = unsafe { result::device::get_attribute(device, attribute) };
            value.map(|value| value as u32).or_failed_to("read the GPU's properties")
        };
        Ok(Self {
            architecture: 10 * read(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                + read(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            multiprocessors: read(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            shared_bytes_per_block: read(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize,
            shared_bytes_per_multiprocessor: read(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)?
                as usize,
        })
    }
}

/// A GPU on its primary context. Once opened, it stays open for the life of the process.
#[derive(Clone)]
pub struct Device(&'static Shared);

struct Shared {
    ordinal: usize,
    name: String,
    properties: Properties,
    context: sys::CUcontext,
    /// A GPU without pools still sorts with the caller's memory, so this error waits for the first allocation.
    pool: Result<Pool>,
    kernels: LoadedKernels,
}

// SAFETY: the driver lets any thread use a context or a pool, and the other fields are `Sync`.
unsafe impl Sync for Shared {}

impl Device {
    /// Opens the GPU with this number, or returns the instance that is already open.
    pub fn new(ordinal: usize) -> Result<Self> {
        static OPEN: Mutex<BTreeMap<usize, Device>> = Mutex::new(BTreeMap::new());
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.get(&ordinal) {
            return Ok(device.clone());
        }
        let device = Self(Box::leak(Box::new(Shared::open(ordinal)?)));
        open.insert(ordinal, device.clone());
        Ok(device)
    }

    /// The GPU whose memory has `address`.
    pub fn of_address(address: u64) -> Result<Self> {
        driver::device_count()?;
        let (mut ordinal, attribute) = (0i32, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
        // SAFETY: this attribute is an `int`, and the driver refuses an address that it does not know.
        let found = unsafe { sys::cuPointerGetAttribute((&raw mut ordinal).cast(), attribute, address) };
        found.result().or_failed_to("find the GPU of an address")?;
        Self::new(ordinal as usize)
    }

    /// Waits for the work of every stream, other libraries' too.
    pub fn synchronize(&self) -> Result<()> {
        let _context = self.enter()?;
        result::ctx::synchronize().or_failed_to("wait for the GPU")
    }

    /// The number that the driver knows this GPU by.
    pub fn ordinal(&self) -> usize {
        self.0.ordinal
    }

    /// The product name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What tuning depends on.
    pub fn properties(&self) -> &Properties {
        &self.0.properties
    }

    /// Hands the pool's idle memory back to the driver. Memory is idle once a wait has seen its last use end.
    pub fn trim(&self) -> Result<()> {
        let _context = self.enter()?;
        self.pool()?.trim()
    }

    #[inline]
    pub(super) fn enter(&self) -> Result<CurrentContext> {
        // SAFETY: the context is never released.
        unsafe { CurrentContext::set(self.0.context) }
    }

    pub(super) fn pool(&self) -> Result<&Pool> {
        self.0.pool.as_ref().map_err(Error::clone)
    }

    pub(super) fn kernels(&self) -> &LoadedKernels {
        &self.0.kernels
    }
}

impl Shared {
    fn open(ordinal: usize) -> Result<Self> {
        let count = driver::device_count()?;
        if ordinal >= count {
            return Err(error::no_device(ordinal, count));
        }
        let device = result::device::get(ordinal as i32).or_failed_to("find the GPU")?;
        let name = result::device::get_name(device).or_failed_to("read the GPU's name")?;
        let properties = Properties::read(device)?;
        if properties.architecture < OLDEST_ARCHITECTURE {
            return Err(error::unsupported_device(name, properties.architecture));
        }
        // SAFETY: `device` came from the driver.
        let context = unsafe { result::primary_ctx::retain(device) }.or_failed_to("open the GPU's primary context")?;
        // SAFETY: the context is never released.
        let _context = unsafe { CurrentContext::set(context) }?;
        let pool = driver::despite_capture(|| Pool::new(device));
        Ok(Self { ordinal, name, properties, context, pool, kernels: LoadedKernels::default() })
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.ordinal() == other.ordinal()
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Device").field("ordinal", &self.ordinal()).field("name", &self.name()).finish()
    }
}
