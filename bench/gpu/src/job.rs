//! Our side of a case: a flat sort, a sort of rows or a segmented sort, behind one interface.

use std::ptr;

use ordina_core::{
    AxisArguments, Backend, IndexType, Payload, Result, RowsJob, SegmentArguments, SegmentsJob, SortOptions, SortShape,
    Span, Strided,
};
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::sort::Tuning;
use ordina_cuda::{Cuda, Observer, Planner};

use crate::case::{Case, Split};

/// A flat sort is one row.
pub enum Job {
    Rows(RowsJob),
    Segments(SegmentsJob),
}

fn pointer(address: u64) -> *mut u8 {
    ptr::without_provenance_mut(address as usize)
}

impl Job {
    /// Takes the addresses of keys and values, and that of the offsets with their number.
    pub fn new(case: &Case, input: [u64; 2], sorted: [u64; 2], offsets: (u64, usize)) -> Result<Self> {
        let lens: &[usize] = if let Split::Rows(len) = case.split { &[case.len / len, len] } else { &[case.len] };
        let strides = [case.key.bytes(), case.value_bytes]
            .map(|bytes| [lens[lens.len() - 1] * bytes, bytes].map(|stride| stride as isize));
        let [[keys, input], [sorted_keys, output]] = [input, sorted].map(|addresses| {
            let strides = |column: usize| &strides[column][2 - lens.len()..];
            [0, 1].map(|column| Strided { address: pointer(addresses[column]), shape: lens, strides: strides(column) })
        });
        let payload = match case.value_bytes {
            0 => Payload::None,
            _ if case.has_indices => Payload::Indices { index: IndexType::I64, output },
            bytes => Payload::Values { bytes, input, output },
        };
        let options = SortOptions::new().bits(0..case.end_bit);
        let arrays = AxisArguments { key: case.key, keys, sorted_keys: Some(sorted_keys), payload, options };
        if matches!(case.split, Split::None | Split::Rows(_)) {
            return arrays.check().map(Self::Rows);
        }
        let offsets = Strided { address: pointer(offsets.0), shape: &[offsets.1], strides: &[4] };
        let offsets =
            ordina_core::OffsetsArgument { kind: IndexType::I32, array: offsets, are_checked: case.checks_offsets };
        SegmentArguments { arrays, offsets }.check().map(Self::Segments)
    }

    pub fn whole(&self) -> SortShape {
        match self {
            Self::Rows(job) => job.whole(),
            Self::Segments(job) => job.arrays.whole(),
        }
    }

    fn checked(&self) -> ordina_core::Job<'_> {
        match self {
            Self::Rows(job) => ordina_core::Job::Rows(job),
            Self::Segments(job) => ordina_core::Job::Segments(job),
        }
    }

    pub fn kernels(&self, tuning: &Tuning) -> Vec<KernelSource> {
        Planner::Sort(*tuning).kernels(self.checked()).unwrap_or_default()
    }

    pub fn scratch_bytes(&self, tuning: &Tuning) -> Result<usize> {
        Planner::Sort(*tuning).scratch_bytes(self.checked())
    }

    /// # Safety
    ///
    /// The arrays, and `scratch` with its size, must be the caller's on this stream.
    pub unsafe fn sort(
        &self,
        stream: &Stream,
        tuning: Option<&Tuning>,
        scratch: (u64, usize),
        launched: Option<Observer<'_>>,
    ) -> Result<()> {
        let scratch = Some(Span { address: pointer(scratch.0), len: scratch.1 });
        // SAFETY: the caller owns the arrays and the scratch, and every tuning here is made for its job.
        unsafe {
            match tuning {
                None => Cuda::new(stream).run(self.checked(), scratch),
                Some(tuning) => {
                    Cuda::new(stream).planned_by(&Planner::Sort(*tuning), launched).run(self.checked(), scratch)
                }
            }
        }
    }
}
