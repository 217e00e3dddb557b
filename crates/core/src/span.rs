//! Contiguous arrays with their type erased.

use std::ops::Range;

use crate::{Error, Result};

/// A contiguous array in host or device memory. It owns nothing, and its item size comes from the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    /// The address of the first item.
    pub address: *mut u8,
    /// The number of items.
    pub len: usize,
}

impl Span {
    /// Checks that it shares no bytes with the caller's scratch.
    pub fn check_apart(self, argument: &'static str, item_bytes: usize, scratch: Span) -> Result<()> {
        ByteRange::new(argument, self, self.len, item_bytes, 1)?.check_apart(scratch)
    }
}

/// One argument's bytes, for the checks that compare arguments with each other.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ByteRange {
    pub name: &'static str,
    start: usize,
    end: usize,
}

impl ByteRange {
    /// Checks that `span` has `len` items, is aligned, and fits the address space.
    pub fn new(name: &'static str, span: Span, len: usize, item_bytes: usize, alignment: usize) -> Result<Self> {
        if span.len != len {
            return Err(Error::LengthMismatch { argument: name, len: span.len, expected: len });
        }
        let start = span.address.addr();
        if len > 0 && !start.is_multiple_of(alignment) {
            return Err(Error::Misaligned { argument: name, address: start, alignment });
        }
        let bytes = len.checked_mul(item_bytes).filter(|&bytes| isize::try_from(bytes).is_ok());
        let end = bytes.and_then(|bytes| start.checked_add(bytes)).ok_or(Error::TooLong { argument: name, len })?;
        Ok(Self { name, start, end })
    }

    /// Checks an output of aligned items, which joins `others`. Returns its address.
    pub fn output(name: &'static str, span: Span, len: usize, bytes: usize, others: &mut Vec<Self>) -> Result<*mut u8> {
        Self::new(name, span, len, bytes, bytes)?.join(others).map(|()| span.address)
    }

    /// Adds an output to the arrays that it must not overlap.
    pub fn join(self, others: &mut Vec<Self>) -> Result<()> {
        if let Some(other) = others.iter().find(|other| other.overlaps(self)) {
            return Err(Error::Overlap { output: self.name, other: other.name });
        }
        others.push(self);
        Ok(())
    }

    pub fn of_bytes(name: &'static str, bytes: Range<usize>) -> Self {
        Self { name, start: bytes.start, end: bytes.end }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn check_apart(self, scratch: Span) -> Result<()> {
        let scratch = Self::new("scratch", scratch, scratch.len, 1, 1)?;
        let is_apart = self.start == self.end || !self.overlaps(scratch);
        if is_apart { Ok(()) } else { Err(Error::Overlap { output: scratch.name, other: self.name }) }
    }

    pub fn starts_with(self, other: Self) -> bool {
        self.start == other.start
    }
}

/// Checks that no output overlaps another array, but for the keys or the values being sorted in place.
pub(crate) fn check_overlaps(
    extents: [Option<ByteRange>; 4],
    [keys_in_place, values_in_place]: [bool; 2],
) -> Result<()> {
    let [keys, sorted_keys, values, sorted_payload] = extents;
    let pairs = [
        (sorted_keys, keys.filter(|_| !keys_in_place)),
        (sorted_payload, values.filter(|_| !values_in_place)),
        (sorted_keys, values),
        (sorted_payload, keys),
        (sorted_payload, sorted_keys),
    ];
    match pairs.into_iter().filter_map(|(output, other)| output.zip(other)).find(|(a, b)| a.overlaps(*b)) {
        Some((output, other)) => Err(Error::Overlap { output: output.name, other: other.name }),
        None => Ok(()),
    }
}
