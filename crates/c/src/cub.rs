//! The one entry point behind the sorts of `include/ordina.hpp`. It keeps CUB's conventions, so that the header has only
//! to name the types.

use std::ffi::{c_int, c_void};
use std::slice;

use dlpark::ffi::{DLDataType, DLDataTypeCode};
use ordina_core::{AxisArguments, Error, IndexType, Job, KeyType, OffsetsArgument, Payload, Result, SegmentArguments};
use ordina_core::{SortArguments, SortOptions, Span, Strided, error};
use ordina_dispatch::{Layout, Place, dlpack, gpu};

use crate::call::Execution;
use crate::status::{Status, invalid, report};
use crate::tensor::{Flag, WithSize, sized};

/// An array of `ordina::detail::Sort`, with its sorted copy or, for the starts of segments, their ends. It is absent if
/// its type has no bits.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Pair {
    addresses: [*mut u8; 2],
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
    fn key(self) -> Option<KeyType> {
        dlpack::key_of(DLDataType { code: DLDataTypeCode(self.code), bits: self.bits, lanes: 1 })
    }

    fn item_bytes(self) -> usize {
        usize::from(self.bits / 8)
    }

    /// If it is `number` among the pairs of a query, its arrays get made-up addresses.
    fn spans(self, names: [&'static str; 2], number: Option<usize>) -> Result<[Span; 2]> {
        let len =
            usize::try_from(self.count).map_err(|_| invalid(names[0], format!("{} long", self.count), "at least 0"))?;
        let addresses =
            number.map_or(self.addresses, |number| [0, 1].map(|at| Layout::made_up_address(2 * number + at)));
        match addresses.iter().position(|address| address.is_null() && len > 0 && self.bits > 0) {
            Some(at) => Err(invalid(names[at], "NULL", "the address of its items")),
            None => Ok(addresses.map(|address| Span { address, len })),
        }
    }
}

const NAMES: [[&str; 2]; 3] = [["keys", "sorted keys"], ["values", "sorted values"], ["offsets", "ends"]];

impl Sort {
    fn pairs(&self) -> [Pair; 3] {
        [self.keys, self.values, self.segments]
    }

    fn spans(&self, is_query: bool) -> Result<[[Span; 2]; 3]> {
        let [keys, values, segments] = [0, 1, 2].map(|at| self.pairs()[at].spans(NAMES[at], is_query.then_some(at)));
        Ok([keys?, values?, segments?])
    }

    /// A short sort takes so few microseconds that a call does not go through tensors and layouts.
    fn with_job<T>(&self, spans: &[[Span; 2]; 3], end_bit: i32, then: impl FnOnce(Job<'_>) -> Result<T>) -> Result<T> {
        let [[keys, sorted_keys], [input, output], [starts, ends]] = *spans;
        let key = self.keys.key().ok_or_else(|| error::item_type("keys", "bools, integers or floats"))?;
        let options = SortOptions::new().descending(self.descending.get()).bits(self.begin_bit as u32..end_bit as u32);
        let bytes = self.values.item_bytes();
        if self.segments.bits == 0 {
            let payload = if bytes == 0 { Payload::None } else { Payload::Values { bytes, input, output } };
            return then(Job::Sort(
                &SortArguments { key, keys, sorted_keys: Some(sorted_keys), payload, options }.check()?,
            ));
        }
        let strides = self.pairs().map(|pair| pair.item_bytes() as isize);
        let strided = |span: Span, pair: usize| Strided {
            address: span.address,
            shape: slice::from_ref(&spans[pair][0].len),
            strides: &strides[pair..=pair],
        };
        let payload = if bytes == 0 {
            Payload::None
        } else {
            Payload::Values { bytes, input: strided(input, 1), output: strided(output, 1) }
        };
        let arrays =
            AxisArguments { key, keys: strided(keys, 0), sorted_keys: Some(strided(sorted_keys, 0)), payload, options };
        let kind =
            self.segments.key().and_then(IndexType::of).ok_or_else(|| error::item_type("offsets", "integers"))?;
        let offsets = OffsetsArgument { kind, array: strided(starts, 2), are_checked: false };
        then(Job::Segments(&SegmentArguments { arrays, offsets }.check_with_ends(ends.address)?))
    }

    /// Programs ask once and then sort by fewer bits, since CUB never needs more for those. It is not 0, so that the scratch
    /// is not null.
    fn scratch_bytes(&self) -> Result<usize> {
        // The method changes at one and at two bytes.
        let ends =
            [8, 16].map(|bits| self.begin_bit.saturating_add(bits)).into_iter().filter(|&end| end < self.end_bit);
        let spans = self.spans(true)?;
        [self.end_bit].into_iter().chain(ends).try_fold(1, |most, end| {
            self.with_job(&spans, end, |job| Ok(gpu::reusable_scratch_bytes(self.device as usize, job)?.max(most)))
        })
    }

    /// # Safety
    ///
    /// The arrays and the scratch are memory of the device, and the stream is of its primary context.
    unsafe fn run(&self, scratch: Span) -> Result<()> {
        let spans = self.spans(false)?;
        self.with_job(&spans, self.end_bit, |job| {
            for ((pair, spans), names) in self.pairs().into_iter().zip(&spans).zip(NAMES) {
                (0..2).try_for_each(|side| spans[side].check_apart(names[side], pair.item_bytes(), scratch))?;
            }
            let execution = Execution { stream: self.stream, ..Execution::default() };
            // SAFETY: the job is made of the caller's arrays, which the scratch does not overlap.
            unsafe { execution.run_job(Place::Gpu(self.device as usize), job, Some(scratch)) }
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
        let sort @ Sort { scratch, scratch_bytes, .. } = sized("sort", sort)?;
        let outcome = if scratch.is_null() {
            sort.scratch_bytes().map(|bytes| *scratch_bytes = bytes)
        } else {
            sort.run(Span { address: scratch, len: *scratch_bytes })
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
