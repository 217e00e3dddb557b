//! A GPU, with what the whole process shares on it: the primary context, the memory pool and the loaded kernels.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_int};
use std::fmt;
use std::sync::{Mutex, PoisonError};

use ordina_core::{Error, Result, error};

use super::driver::{self, CurrentContext, answer};
use super::kernel::LoadedKernels;
use super::memory::Pool;
use super::{Properties, sys};

const OLDEST_ARCHITECTURE: u32 = 75;

/// A GPU on its primary context. Once opened, it stays open for the life of the process.
#[derive(Clone)]
pub struct Device(&'static Shared);

struct Shared {
    ordinal: usize,
    name: String,
    properties: Properties,
    context: sys::Handle,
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
        // SAFETY: this attribute is an `int`, and the driver refuses an address that it does not know.
        let ordinal = answer("find the GPU of an address", |ordinal| unsafe {
            sys::cuPointerGetAttribute(ordinal, sys::POINTER_ATTRIBUTE_DEVICE_ORDINAL, address)
        })?;
        Self::new(ordinal as usize)
    }

    /// Waits for the work of every stream, other libraries' too.
    pub fn synchronize(&self) -> Result<()> {
        let _context = self.enter()?;
        // SAFETY: a context is current.
        unsafe { sys::cuCtxSynchronize() }.or_failed_to("wait for the GPU")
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
        // SAFETY: it writes one integer.
        let device = answer("find the GPU", |device| unsafe { sys::cuDeviceGet(device, ordinal as c_int) })?;
        let mut name = [0u8; 256];
        // SAFETY: it writes no more than it is told that there is room for.
        unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int, device) }
            .or_failed_to("read the GPU's name")?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let properties = Properties::read(device)?;
        if properties.architecture < OLDEST_ARCHITECTURE {
            return Err(error::unsupported_device(name, properties.architecture));
        }
        // SAFETY: `device` came from the driver.
        let context = answer("open the GPU's primary context", |context| unsafe {
            sys::cuDevicePrimaryCtxRetain(context, device)
        })?;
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
