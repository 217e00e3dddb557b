//! One sort on its way to a stream, and the parts of a kernel's argument that every method has.

use ordina_core::{IndexType, Offsets, PayloadType, Result, Rows, RowsJob, SortShape};

use super::Tuning;
use super::shared_memory::{Phase, shared_bytes};
use crate::launch::argument::{Mirrored, mirrored};
use crate::launch::kernel::{address_bits, alignment};
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Kernel, Launcher, Tile};

mirrored! {
    #[derive(Default, PartialEq, Eq)]
    pub struct Columns {
        pub keys: u64,
        pub values: u64,
    }
}

impl Columns {
    /// Scratch for one copy of the keys and of what travels with them.
    pub fn take(shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Self {
        let keys = carver.take(shape.len * shape.order.key().bytes());
        Self { keys, values: carver.take(shape.len * tuning.payload_bytes(shape)) }
    }
}

mirrored! {
    #[derive(Default)]
    pub struct Lines {
        offsets: u64,
        ends: u64,
        offset_stride: i64,
        pub segments: u64,
        /// It is 0 for segments.
        pub row_len: u64,
        pub len: u64,
        offset_bytes: u32,
        is_unsigned: u32,
    }
}

impl Lines {
    pub fn rows(rows: usize, len: usize) -> Self {
        Self { row_len: len as u64, len: (rows * len) as u64, ..Self::default() }
    }

    pub fn segments(offsets: &Offsets) -> Self {
        Self {
            offsets: offsets.array.address.addr() as u64,
            ends: offsets.ends.unwrap_or(0) as u64,
            offset_stride: offsets.array.inner.even_stride(0).expect("offsets have one axis") as i64,
            segments: offsets.segments as u64,
            row_len: 0,
            len: offsets.len as u64,
            offset_bytes: offsets.kind.bytes() as u32,
            is_unsigned: (offsets.kind == IndexType::U32).into(),
        }
    }
}

/// A sort's launcher, its types and its arrays.
pub struct Call<'a> {
    pub launcher: &'a Launcher<'a>,
    pub shape: SortShape,
    pub tuning: &'a Tuning,
    pub input: Columns,
    /// Its keys are null if they were declined.
    pub result: Columns,
    /// The last items of each sorted row, which are not written.
    pub dropped: usize,
    /// The widest access that the caller's values allow.
    value_alignment: usize,
}

/// The address of a row's first item, or null if there is no such array.
fn address_of(array: Option<&Rows>, row: usize) -> u64 {
    array.map_or(0, |array| array.row(row).addr() as u64)
}

impl<'a> Call<'a> {
    /// For a sort whose values, if it has any, are aligned. The arrays are still to be set.
    pub fn new(launcher: &'a Launcher<'a>, shape: SortShape, tuning: &'a Tuning) -> Self {
        let (input, result, dropped) = Default::default();
        Self { launcher, shape, tuning, input, result, dropped, value_alignment: shape.payload.bytes() }
    }

    /// For `job`'s arrays, from their first row on.
    pub fn for_rows(launcher: &'a Launcher<'a>, job: &RowsJob, tuning: &'a Tuning) -> Self {
        let addresses = job.values.iter().chain(&job.sorted_payload).fold(0, |bits, array| bits | address_bits(array));
        let value_alignment = alignment(addresses, job.shape.payload.bytes().max(1));
        let mut call = Self { value_alignment, ..Self::new(launcher, job.shape, tuning) };
        call.start_at(job, 0);
        call
    }

    /// A kernel that moves no payload, and so is shared between payloads.
    pub fn on_keys<A>(&self, entry: &'static Entry<A>, tile: Tile) -> Kernel<A> {
        self.with_payload(entry.kernel(tile, self.shape.order.key()), PayloadType::None)
    }

    /// A kernel that moves keys and their payload.
    pub fn on_items<A>(&self, entry: &'static Entry<A>, tile: Tile) -> Kernel<A> {
        self.with_payload(entry.kernel(tile, self.shape.order.key()), self.shape.payload)
    }

    pub fn with_payload<A>(&self, kernel: Kernel<A>, payload: PayloadType) -> Kernel<A> {
        let (value_bytes, value_alignment, index_bytes) = match payload {
            PayloadType::None => (0, 0, 0),
            PayloadType::Values(bytes) => (bytes, self.value_alignment, 0),
            PayloadType::Indices(index) => (0, 0, index.bytes()),
        };
        kernel.with([
            ("POSITION_BYTES", self.tuning.position_bytes),
            ("VALUE_BYTES", value_bytes),
            ("VALUE_ALIGNMENT", value_alignment),
            ("INDEX_BYTES", index_bytes),
        ])
    }

    /// The dynamic shared memory of such a kernel.
    pub(super) fn shared_bytes(&self, phase: Phase, tile: Tile) -> usize {
        shared_bytes(phase, tile, &self.shape, self.tuning).dynamic
    }

    /// Makes `job`'s arrays the call's, from `row` on.
    pub fn start_at(&mut self, job: &RowsJob, row: usize) {
        let address = |array: &Option<Rows>| address_of(array.as_ref(), row);
        self.input = Columns { keys: address_of(Some(&job.keys), row), values: address(&job.values) };
        self.result = Columns { keys: address(&job.sorted_keys), values: address(&job.sorted_payload) };
        self.dropped = job.shape.len - job.kept;
    }

    /// The result's columns that are their own input. The others are null.
    pub fn columns_in_place(&self) -> Columns {
        let (input, result) = (self.input, self.result);
        let if_same = |input, result| if input == result { result } else { 0 };
        Columns { keys: if_same(input.keys, result.keys), values: if_same(input.values, result.values) }
    }

    /// Where a kernel that reads the input can write: the result, but `scratch` for a column that is sorted in place.
    pub fn result_avoiding_input(&self, scratch: Columns) -> Columns {
        let (in_place, result) = (self.columns_in_place(), self.result);
        Columns {
            keys: if in_place.keys == 0 { result.keys } else { scratch.keys },
            values: if in_place.values == 0 { result.values } else { scratch.values },
        }
    }

    /// # Safety
    ///
    /// As for [`Launcher::launch`].
    pub unsafe fn launch<A: Mirrored>(&self, kernel: &Kernel<A>, blocks: usize, argument: &A) -> Result<()> {
        // SAFETY: this function has the launcher's contract.
        unsafe { self.launcher.launch(kernel, blocks, argument) }
    }
}
