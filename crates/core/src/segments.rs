//! Segments and segmented sorts with their types erased, and the checks on their arguments.

use crate::span::ByteRange;
use crate::{AxisArguments, Error, IndexType, Payload, Result, Rows, RowsJob, Strided};

/// The offsets of segments as their caller gave them.
#[derive(Clone, Copy, Debug)]
pub struct OffsetsArgument<'a> {
    /// Their type.
    pub kind: IndexType,
    /// Where each segment starts, then where the last one ends.
    pub array: Strided<'a>,
    /// Whether a GPU call waits for them to be checked. The CPU always checks them.
    pub are_checked: bool,
}

/// Offsets that have passed every check but that on their values.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Offsets {
    /// The number of segments, which is one less than that of the offsets.
    pub segments: usize,
    /// Their type.
    pub kind: IndexType,
    /// One row, which overlaps no output.
    pub array: Rows,
    /// The address of the segments' ends, if they have their own. They are laid out as `array` is, which then has only
    /// the starts.
    pub ends: Option<usize>,
    /// The length of the array that they point into.
    pub len: usize,
    /// Whether a GPU call waits for them to be checked.
    pub are_checked: bool,
}

impl OffsetsArgument<'_> {
    /// For an array of `len` items. They join `inputs`.
    pub(crate) fn check(self, len: usize, inputs: &mut Vec<ByteRange>) -> Result<Offsets> {
        let Self { kind, array, are_checked } = self;
        let segments = array.only_len("offsets")?.checked_sub(1).ok_or(Error::NoOffsets {})?;
        inputs.push(array.extent("offsets", kind.bytes(), kind.bytes())?);
        Ok(Offsets { segments, kind, array: array.flattened(kind.bytes()), ends: None, len, are_checked })
    }
}

impl Offsets {
    /// The error for offset number `index`, which is `offset` and is out of order or out of range.
    pub fn bad_offset(&self, index: usize, offset: i64) -> Error {
        Error::Offset { index, offset, len: self.len }
    }
}

/// A segmented sort as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct SegmentArguments<'a> {
    /// The arrays, which have one axis. Indices point into the whole array.
    pub arrays: AxisArguments<'a>,
    /// The segments.
    pub offsets: OffsetsArgument<'a>,
}

/// A segmented sort whose arguments have passed every check but that on the values of its offsets.
///
/// Items before the first offset and after the last stay where they are, in the outputs too. If the segments have their
/// own ends, the outputs are not written outside them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SegmentsJob {
    /// The whole arrays, as one row, or none if they are empty.
    pub arrays: RowsJob,
    /// The segments.
    pub offsets: Offsets,
}

impl SegmentArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SegmentsJob> {
        let (len, mut inputs) = (self.arrays.keys.only_len("keys")?, Vec::new());
        self.with_offsets(self.offsets.check(len, &mut inputs)?, inputs)
    }

    /// The same for CUB's segments, whose starts are the offsets. They may leave gaps and come in any order, and one
    /// that does not end after its start is empty. Their values are never checked.
    pub fn check_with_ends(self, ends: *mut u8) -> Result<SegmentsJob> {
        let (OffsetsArgument { kind, array, .. }, bytes) = (self.offsets, self.offsets.kind.bytes());
        let (len, segments) = (self.arrays.keys.only_len("keys")?, array.only_len("offsets")?);
        let ends = Strided { address: ends, ..array };
        let inputs = vec![array.extent("offsets", bytes, bytes)?, ends.extent("ends", bytes, bytes)?];
        let (array, ends) = (array.flattened(bytes), Some(ends.address.addr()));
        let job = self.with_offsets(Offsets { segments, kind, array, ends, len, are_checked: false }, inputs)?;
        // A dense stand-in would be copied out whole, with its gaps.
        let is_dense = job.arrays.arrays().all(Rows::has_contiguous_rows);
        if is_dense { Ok(job) } else { Err(Error::Unsupported { what: "a strided array whose segments have ends" }) }
    }

    fn with_offsets(self, offsets: Offsets, mut inputs: Vec<ByteRange>) -> Result<SegmentsJob> {
        let arrays = self.arrays.check()?;
        let sorted_payload = match self.arrays.payload {
            Payload::None => None,
            Payload::Values { bytes, output, .. } => Some(("sorted values", output, bytes)),
            Payload::Indices { index, output } => Some(("indices", output, index.bytes())),
        };
        let sorted_keys = self.arrays.sorted_keys.map(|array| ("sorted keys", array, self.arrays.key.bytes()));
        for (output, array, bytes) in sorted_keys.into_iter().chain(sorted_payload) {
            array.extent(output, bytes, 1)?.join(&mut inputs)?;
        }
        Ok(SegmentsJob { arrays, offsets })
    }
}
