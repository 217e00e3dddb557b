//! The one error type.

/// The result of an Ordina call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Argument, compile and allocation errors come before any output is written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// Two arrays that must have one length do not.
    #[error("`{argument}` has {len} items, but {expected} are needed")]
    LengthMismatch { argument: &'static str, len: usize, expected: usize },

    /// The bit range is reversed or reaches past the key.
    #[error("`bits` is {begin}..{end}, but it needs start <= end <= {width}, the width of the key")]
    BitRange { begin: u32, end: u32, width: u32 },

    /// The values have a size that Ordina does not move.
    #[error("`values` has items of {bytes} bytes, but they must have 1, 2, 4, 8 or 16")]
    ValueSize { bytes: usize },

    /// 32-bit indices were asked for an array that is too long for them.
    #[error("`indices` is int32, which cannot index {len} items; use int64")]
    IndexOverflow { len: usize },

    /// An output shares memory with another array, and is not exactly its own input.
    #[error("`{output}` overlaps `{other}`; an output may only be exactly its own input")]
    Overlap { output: &'static str, other: &'static str },

    /// An array does not start at a multiple of its alignment.
    #[error("`{argument}` starts at {address:#x}, which is not a multiple of {alignment}")]
    Misaligned { argument: &'static str, address: usize, alignment: usize },

    /// An array is longer than the address space.
    #[error("`{argument}` has {len} items, more than memory can hold")]
    TooLong { argument: &'static str, len: usize },

    /// Memory could not be allocated, on the host or on the device.
    #[error("out of memory: could not allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
}
