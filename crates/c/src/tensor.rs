//! Reading what a C caller points to: tensors, structs that carry their size, lists and single items.
//!
//! A pointer that may be null arrives as an `Option` of a reference. That the others are valid is the C caller's
//! promise, which is the one fact that this crate's `unsafe` blocks share.

use std::ffi::c_void;
use std::{ptr, slice};

use dlpark::ffi::{DLDataType, DLTensor};
use ordina_core::{KeyType, Result, error};
use ordina_dispatch::{Layout, dlpack};

use crate::status::invalid;

/// A `const DLTensor *`. Only C can make one that is not null, so it is null or valid for the call.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct TensorPointer(*const DLTensor);

/// A tensor of a call, with its name in the header.
pub struct Tensor {
    pub name: &'static str,
    pub layout: Layout,
    pub has_data: bool,
    dtype: DLDataType,
}

impl TensorPointer {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn optional(self, name: &'static str) -> Result<Option<Tensor>> {
        // SAFETY: it is null or a tensor that the caller has filled in.
        unsafe { self.0.as_ref().map(|tensor| Tensor::new(name, tensor)).transpose() }
    }

    /// It is `Some`, so that it can stand beside the optional ones.
    pub fn required(self, name: &'static str) -> Result<Option<Tensor>> {
        self.optional(name)?.map(Some).ok_or_else(|| invalid(name, "NULL", "a tensor"))
    }
}

impl Tensor {
    /// # Safety
    ///
    /// Its shape and its strides are null, or have a number for each axis.
    pub unsafe fn new(name: &'static str, tensor: &DLTensor) -> Result<Self> {
        // SAFETY: this function has the same contract.
        let layout = unsafe { dlpack::layout(tensor) }
            .map_err(|reason| invalid(name, format!("refused because {reason}"), "a DLTensor on the CPU or on CUDA"))?;
        let DLDataType { bits, lanes, .. } = tensor.dtype;
        if layout.item_bytes == 0 || layout.item_bytes * 8 != usize::from(bits) * usize::from(lanes) {
            return Err(error::item_type(name, "a whole number of bytes"));
        }
        Ok(Self { name, layout, has_data: !tensor.data.is_null(), dtype: tensor.dtype })
    }
}

/// Checks that each of the `others` that is present has the dtype of `first`, which `rule` says.
pub fn same_dtype(first: &Option<Tensor>, others: &[&Option<Tensor>], rule: &'static str) -> Result<()> {
    let differs = |other: &&Tensor| first.as_ref().is_some_and(|first| first.dtype != other.dtype);
    others.iter().copied().flatten().find(differs).map_or(Ok(()), |other| Err(error::item_type(other.name, rule)))
}

/// Checks that `tensor`, if it is present, has one of these types.
pub fn one_of(tensor: &Option<Tensor>, types: &[KeyType], rule: &'static str) -> Result<()> {
    let is_other = |tensor: &&Tensor| tensor.layout.key.is_none_or(|key| !types.contains(&key));
    tensor.as_ref().filter(is_other).map_or(Ok(()), |tensor| Err(error::item_type(tensor.name, rule)))
}

/// A struct whose first field is its size. Without one, every field is zero.
///
/// # Safety
///
/// `given` is null, or has as many bytes as it says. `T` is the struct without that field, and any bits are a valid one.
pub unsafe fn sized<T: Copy + Default>(name: &'static str, given: *const WithSize<T>) -> Result<T> {
    if given.is_null() {
        return Ok(T::default());
    }
    // SAFETY: even a struct from another release starts with its size, and the rest is read only if that is ours.
    unsafe {
        match (given.cast::<usize>().read(), size_of::<WithSize<T>>()) {
            (size, known) if size == known => Ok((*given).fields),
            (size, known) => Err(invalid(
                name,
                format!("of size {size}"),
                format!("of size {known}, its sizeof in this release's ordina.h"),
            )),
        }
    }
}

/// One of the header's structs. Each field that a later release adds must make it larger, or go into a new struct.
#[repr(C)]
pub struct WithSize<T> {
    size: usize,
    fields: T,
}

/// A C `bool`, which may hold any byte.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Flag(u8);

impl Flag {
    pub fn get(self) -> bool {
        self.0 != 0
    }
}

/// # Safety
///
/// `first` is null, or has `count` items for as long as the result is used.
pub unsafe fn list<'a, T>(name: &'static str, first: *const T, count: usize) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(invalid(name, "NULL", format!("a list of {count}"))),
        _ if count > isize::MAX as usize / size_of::<T>() => Err(error::too_long(name, count)),
        // SAFETY: it has that many items, whose size fits an `isize`.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

/// The bits of one key of the type of `keys`, or 0 if there is none.
///
/// # Safety
///
/// `item` is null, or points to such a key.
pub unsafe fn key_bits(item: *const c_void, keys: &Option<Tensor>) -> u64 {
    let mut bits = [0; size_of::<u64>()];
    if let Some(key) = keys.as_ref().and_then(|keys| keys.layout.key).filter(|_| !item.is_null()) {
        // SAFETY: the item has that many bytes, and `bits` has room for the widest key.
        unsafe { ptr::copy_nonoverlapping(item.cast(), bits.as_mut_ptr(), key.bytes()) };
    }
    u64::from_le_bytes(bits)
}
