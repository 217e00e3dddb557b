//! The one entry point behind the sorts of `include/ordina.hpp`. It keeps CUB's conventions, so that the header has only
//! to name the types.

use std::ffi::{c_int, c_void};
use std::ptr;

use dlpark::ffi::{DLDataType, DLDevice, DLDeviceType, DLTensor};
use ordina_core::{Error, Result};
use ordina_dispatch::Operation;

use crate::call::Execution;
use crate::status::{Status, report};
use crate::tensor::{Flag, Tensor, WithSize, sized};

/// An array of `ordina::detail::Sort`, with its sorted copy or, for the starts of segments, their ends. It is absent if
/// its type has no bits.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Pair {
    first: *mut c_void,
    second: *mut c_void,
    count: i64,
    code: u8,
    bits: u8,
}

/// `ordina::detail::Sort`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Sort {
    keys: Pair,
    values: Pair,
    segments: Pair,
    stream: *mut c_void,
    scratch: *mut u8,
    scratch_bytes: *mut usize,
    device: i32,
    begin_bit: i32,
    end_bit: i32,
    descending: Flag,
}

impl Pair {
    fn tensors(mut self, names: [&'static str; 2], device_id: i32) -> Result<[Option<Tensor>; 2]> {
        let (dtype, shape) = (
            DLDataType { code: dlpark::ffi::DLDataTypeCode(self.code), bits: self.bits, lanes: 1 },
            &raw mut self.count,
        );
        let tensor = |name, data| {
            let device = DLDevice { device_type: DLDeviceType::CUDA, device_id };
            let tensor = DLTensor { data, device, ndim: 1, dtype, shape, strides: ptr::null_mut(), byte_offset: 0 };
            // SAFETY: the shape has one number, for its one axis.
            (dtype.bits > 0).then(|| unsafe { Tensor::new(name, &tensor) }).transpose()
        };
        Ok([tensor(names[0], self.first)?, tensor(names[1], self.second)?])
    }
}

impl Sort {
    /// # Safety
    ///
    /// As for [`Execution::run`].
    unsafe fn run(&self, [begin, end]: [i32; 2], execution: Execution) -> Result<()> {
        let [keys, sorted_keys] = self.keys.tensors(["keys", "sorted keys"], self.device)?;
        let [values, sorted_values] = self.values.tensors(["values", "sorted values"], self.device)?;
        let [starts, ends] = self.segments.tensors(["offsets", "ends"], self.device)?;
        let (descending, bits) = (self.descending.get(), Some(begin as u32..end as u32));
        let operation = Operation::Sort { axis: Some(0), descending, bits, check: false };
        // SAFETY: this function has that one's contract.
        unsafe { execution.run(&operation, &mut [keys, values, starts, ends], &mut [sorted_keys, sorted_values]) }
    }

    /// Programs ask once and then sort by fewer bits, since CUB never needs more for those. It is not 0, so that the
    /// scratch is not null.
    fn scratch_bytes(&self) -> Result<usize> {
        // The method changes at one and at two bytes.
        let (begin, end) = (self.begin_bit, self.end_bit);
        let ends = [8, 16].map(|bits| begin.saturating_add(bits)).into_iter().filter(|&fewer| fewer < end);
        [end].into_iter().chain(ends).try_fold(1, |most, end| {
            let mut bytes = 0;
            // SAFETY: a query writes only its answer.
            unsafe { self.run([begin, end], Execution { scratch_query: &mut bytes, ..Execution::default() }) }?;
            Ok(most.max(bytes))
        })
    }
}

/// Returns a `cudaError_t`.
#[unsafe(no_mangle)]
unsafe extern "C" fn ordina_cub_sort(sort: *const WithSize<Sort>) -> c_int {
    let mut driver_error = 0;
    // SAFETY: the header has filled in the struct, with a reference as `scratch_bytes`, and with arrays and a stream that
    // its caller vouches for as it would to CUB.
    let status = report(|| unsafe {
        let sort @ Sort { stream, scratch, scratch_bytes, .. } = sized("sort", sort)?;
        let outcome = if scratch.is_null() {
            sort.scratch_bytes().map(|bytes| *scratch_bytes = bytes)
        } else {
            let execution = Execution { stream, scratch, scratch_bytes: *scratch_bytes, ..Execution::default() };
            sort.run([sort.begin_bit, sort.end_bit], execution)
        };
        outcome.inspect_err(|error| driver_error = if let Error::Cuda { code, .. } = error { *code } else { 0 })
    });
    // The driver and the runtime give a fault the same number.
    match status {
        Status::Ok => 0,
        Status::InvalidArgument | Status::InvalidType => 1,
        Status::OutOfMemory => 2,
        Status::NoDevice => 100,
        Status::NoKernel => 209,
        Status::Unsupported => 801,
        Status::Capturing => 900,
        Status::CudaError => driver_error as c_int,
        Status::InputChanged | Status::InternalError => 999,
    }
}
