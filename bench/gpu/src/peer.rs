//! CUB, loaded from the library that `build-peer` makes.

use std::ffi::{c_int, c_void};

use libloading::Library;
use ordina_core::KeyType;

use crate::Result;
use crate::case::{Case, Split};

/// Mirrors `Call` in `cub_peer.cu`. Pointers are device addresses.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Call {
    pub scratch: u64,
    pub scratch_bytes: usize,
    pub keys: u64,
    pub sorted_keys: u64,
    pub values: u64,
    pub sorted_values: u64,
    pub offsets: u64,
    pub stream: *mut c_void,
    pub segments: c_int,
    pub len: c_int,
    pub begin_bit: c_int,
    pub end_bit: c_int,
    pub double_buffer: c_int,
    pub result_in_input: c_int,
}

/// Mirrors `PartitionCall` in `cub_peer.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PartitionCall {
    pub scratch: u64,
    pub scratch_bytes: usize,
    pub items: u64,
    pub parts: [u64; 3],
    pub counts: u64,
    pub bounds: [u64; 2],
    pub stream: *mut c_void,
    pub len: c_int,
}

pub type Partition = unsafe extern "C" fn(&mut PartitionCall) -> c_int;
pub type Sort = unsafe extern "C" fn(&mut Call) -> c_int;
pub type MarkIfDifferent = unsafe extern "C" fn(u64, u64, usize, u64, *mut c_void) -> c_int;

pub struct Peer(Library);

impl Peer {
    /// Loads `libcub_peer.so` from beside this program.
    pub fn cub() -> Result<Self> {
        Self::load("libcub_peer.so", "bench/gpu/build-peer")
    }

    /// The same calls, compiled against `ordina.hpp`.
    pub fn header() -> Result<Self> {
        Self::load("libheader_peer.so", "scripts/pack c")
    }

    fn load(name: &str, maker: &str) -> Result<Self> {
        let path = std::env::current_exe()?.with_file_name(name);
        // SAFETY: its initialisers only register its kernels.
        let library = unsafe { Library::new(&path) };
        Ok(Self(library.map_err(|error| format!("{}: {error}; make it with {maker}", path.display()))?))
    }

    pub fn sort(&self, case: &Case) -> Result<Sort> {
        let kind = if case.split == Split::None { "sort" } else { "segmented" };
        // SAFETY: every function of such a name has this signature.
        unsafe { self.function(&format!("cub_{kind}_{:?}_{}", case.key, case.value_bytes)) }
    }

    pub fn partition(&self, key: KeyType) -> Result<Partition> {
        // SAFETY: every function of such a name has this signature.
        unsafe { self.function(&format!("cub_partition_{key:?}")) }
    }

    /// # Safety
    ///
    /// `F` must be the function's type.
    unsafe fn function<F: Copy>(&self, name: &str) -> Result<F> {
        let name = name.to_lowercase();
        // SAFETY: `F` is the symbol's type, and the library is never unloaded while `self` lives.
        Ok(*unsafe { self.0.get(&name) }.map_err(|_| format!("cub_peer.cu has no {name}"))?)
    }

    pub fn mark_if_different(&self) -> Result<MarkIfDifferent> {
        // SAFETY: it has this signature.
        Ok(*unsafe { self.0.get("mark_if_different") }?)
    }
}

pub fn check(status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(format!("CUB failed with CUDA error {status}").into()) }
}
