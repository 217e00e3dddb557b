//! DLPack's description of an array, to and from ours.

use std::ptr;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLTensor};
use ordina_core::{KeyType, MAX_RANK};

use crate::layout::{Layout, PerAxis, Place, c_strides, key_of_kind};

/// The layout of `tensor`, or why it cannot be used, as a clause that starts with "it".
///
/// # Safety
///
/// `tensor` must have been filled in by its producer, and its owner must not have changed since.
pub unsafe fn layout(tensor: &DLTensor) -> Result<Layout, String> {
    let place = match tensor.device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Place::Cpu,
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Place::Gpu(tensor.device.device_id as usize),
        _ => return Err("it is neither on the CPU nor on an NVIDIA GPU".into()),
    };
    let (key, item_bytes) =
        (key_of(tensor.dtype), usize::from(tensor.dtype.bits) * usize::from(tensor.dtype.lanes) / 8);
    // Any rank that a library can have goes on to the job's check, which names the limit.
    if !(0..=(MAX_RANK * MAX_RANK) as i32).contains(&tensor.ndim) {
        return Err(format!("it claims {} axes", tensor.ndim));
    }
    if tensor.ndim > 0 && tensor.shape.is_null() {
        return Err("it has axes but no shape".into());
    }
    // SAFETY: the shape has a number for each axis, and so have the strides unless they are null.
    let per_axis = |first: *mut i64| (0..tensor.ndim as usize).map(move |axis| unsafe { *first.add(axis) });
    let shape =
        per_axis(tensor.shape).map(|len| usize::try_from(len).map_err(|_| format!("it has an axis of length {len}")));
    let shape: PerAxis<_> = shape.collect::<Result<_, _>>()?;
    let strides = if tensor.strides.is_null() {
        c_strides(&shape, item_bytes)
    } else {
        per_axis(tensor.strides).map(|stride| (stride as isize).saturating_mul(item_bytes as isize)).collect()
    };
    let address = tensor.data.cast::<u8>().wrapping_add(tensor.byte_offset as usize);
    Ok(Layout { address, shape, strides, item_bytes, key, place })
}

/// The key type that `dtype` is, if any.
pub fn key_of(DLDataType { code, bits, lanes }: DLDataType) -> Option<KeyType> {
    let bytes = usize::from(bits / 8);
    match code {
        _ if lanes != 1 || bits % 8 != 0 => None,
        DLDataTypeCode::BOOL => key_of_kind(b'b', bytes),
        DLDataTypeCode::UINT => key_of_kind(b'u', bytes),
        DLDataTypeCode::INT => key_of_kind(b'i', bytes),
        DLDataTypeCode::FLOAT => key_of_kind(b'f', bytes),
        DLDataTypeCode::BFLOAT if bits == 16 => Some(KeyType::Bf16),
        _ => None,
    }
}

/// The description of `shape`, to allocate by or to export. It borrows the shape.
pub fn describe(place: Place, shape: &mut [i64], dtype: DLDataType) -> DLTensor {
    let device = match place {
        Place::Cpu | Place::Traced => DLDevice { device_type: DLDeviceType::CPU, device_id: 0 },
        Place::Gpu(gpu) => DLDevice { device_type: DLDeviceType::CUDA, device_id: gpu as i32 },
    };
    let (ndim, shape) = (shape.len() as i32, shape.as_mut_ptr());
    DLTensor { data: ptr::null_mut(), device, ndim, dtype, shape, strides: ptr::null_mut(), byte_offset: 0 }
}
