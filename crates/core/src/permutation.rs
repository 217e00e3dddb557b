//! Random permutations with their types erased, and the checks on their arguments. `docs/random.md` defines them.

use std::ops::Range;

use crate::span::ByteRange;
use crate::{Error, KeyClass, KeyType, Result, Strided};

/// Where a permutation's seed is.
#[derive(Clone, Copy, Debug)]
pub enum Seed<Array = *const u64> {
    /// The host knows it.
    Value(u64),
    /// It is the only item of an array, which is read when the job runs.
    In(Array),
}

impl Seed<Strided<'_>> {
    fn check(self, extents: &mut Vec<ByteRange>) -> Result<Seed> {
        const BYTES: usize = size_of::<u64>();
        match self {
            Self::Value(value) => Ok(Seed::Value(value)),
            Self::In(array) => {
                extents.push(array.extent("seed", BYTES, BYTES)?);
                match array.len("seed", BYTES)? {
                    1 => Ok(Seed::In(array.address.cast_const().cast())),
                    len => Err(Error::LengthMismatch { argument: "seed", len, expected: 1 }),
                }
            }
        }
    }
}

impl KeyType {
    /// Checks that it holds each of the numbers below `len` exactly.
    pub fn check_holds(self, len: u64) -> Result<()> {
        let largest = match self.class() {
            KeyClass::Bool => 1,
            KeyClass::Unsigned => u64::MAX >> (u64::BITS - self.bits()),
            KeyClass::Signed => u64::MAX >> (u64::BITS - self.bits() + 1),
            KeyClass::Float { infinity } => 2 << infinity.trailing_zeros(),
        };
        if len.saturating_sub(1) <= largest { Ok(()) } else { Err(Error::NarrowType { len, longest: largest + 1 }) }
    }

    /// The bits of the key that is `number`, which it must hold. `kernels/random/numbers.cuh` does the same on a GPU.
    #[inline(always)]
    pub fn bits_of(self, number: u64) -> u64 {
        let single = || u64::from((number as i32 as f32).to_bits());
        match self {
            Self::F64 => (number as i64 as f64).to_bits(),
            Self::F32 => single(),
            Self::Bf16 => single() >> 16,
            // It has 13 bits less of fraction, and its exponent's bias is less by 112.
            Self::F16 => (single() >> 13).saturating_sub(112 << 10),
            _ => number,
        }
    }
}

/// Rows of numbers to be written, which overlap nothing.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    /// The address of the first.
    pub address: *mut u8,
    /// The distance from row to row, in bytes.
    pub row_stride: isize,
    /// The distance along a row.
    pub stride: isize,
    /// Their type, which holds each of them.
    pub key: KeyType,
}

impl Numbers {
    /// One row with no gaps, of an unsigned type that holds the numbers below `len`.
    pub fn positions(address: *mut u8, len: usize) -> Self {
        let key = if KeyType::U32.check_holds(len as u64).is_ok() { KeyType::U32 } else { KeyType::U64 };
        Self { address, row_stride: 0, stride: key.bytes() as isize, key }
    }

    /// `output` has one axis or two, and takes numbers below `len`.
    fn check(output: Strided<'_>, key: KeyType, len: u64, extents: &mut Vec<ByteRange>) -> Result<Self> {
        key.check_holds(len)?;
        output.extent("output", key.bytes(), key.bytes())?.join(extents)?;
        output.check_writable("output", key.bytes())?;
        let stride = |from_last: usize, otherwise| {
            let dim = output.shape.len().checked_sub(from_last).map(|axis| output.dim(axis));
            dim.filter(|dim| dim.len > 1).map_or(otherwise, |dim| dim.stride)
        };
        Ok(Self { address: output.address, row_stride: stride(2, 0), stride: stride(1, key.bytes() as isize), key })
    }
}

/// A `randperm` whose arguments have passed every check.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RandpermJob {
    /// The number of permutations.
    pub rows: usize,
    /// The length of each.
    pub len: usize,
    /// Decides them.
    pub seed: Seed,
    /// Receives them.
    pub output: Numbers,
}

impl RandpermJob {
    /// Checks a call that fills `output`, which has one axis, or a row for each permutation.
    pub fn new(output: Strided<'_>, key: KeyType, seed: Seed<Strided<'_>>) -> Result<Self> {
        let (rows, len) = match *output.shape {
            [len] => (1, len),
            [rows, len] => (rows, len),
            _ => return Err(Error::Rank { argument: "output", rank: output.shape.len(), least: 1, most: 2 }),
        };
        let mut extents = Vec::new();
        let seed = seed.check(&mut extents)?;
        Ok(Self { rows, len, seed, output: Numbers::check(output, key, len as u64, &mut extents)? })
    }
}

/// A `lazy_randperm` whose arguments have passed every check.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LazyJob {
    /// The length of the whole permutation, which is below 2^63.
    pub len: u64,
    /// The first position that is wanted.
    pub start: u64,
    /// How many are.
    pub count: usize,
    /// Decides the permutation.
    pub seed: Seed,
    /// One row.
    pub output: Numbers,
}

impl LazyJob {
    /// The number of `positions`, which must be among those of a permutation of `len`.
    pub fn count(len: u64, positions: &Range<u64>) -> Result<usize> {
        let Range { start, end } = *positions;
        let is_within = start <= end && end <= len && i64::try_from(len).is_ok();
        if is_within { Ok((end - start) as usize) } else { Err(Error::Positions { start, end, len }) }
    }

    /// Checks a call that writes these positions to `output`.
    pub fn new(
        len: u64,
        positions: Range<u64>,
        output: Strided<'_>,
        key: KeyType,
        seed: Seed<Strided<'_>>,
    ) -> Result<Self> {
        let (count, mut extents) = (Self::count(len, &positions)?, Vec::new());
        output.check_shape("output", &[count])?;
        let seed = seed.check(&mut extents)?;
        Ok(Self { len, start: positions.start, count, seed, output: Numbers::check(output, key, len, &mut extents)? })
    }

    /// The cipher works on `high * 2^low_bits + low`, where `high` is below `highs`. Returns `(low_bits, highs)`.
    pub fn halves(&self) -> (u32, u32) {
        const MIN_BITS: u32 = 4;
        let low_bits = (u64::BITS - self.len.saturating_sub(1).leading_zeros()).div_ceil(2).max(MIN_BITS);
        (low_bits, (self.len.div_ceil(1 << low_bits) as u32).max(1 << MIN_BITS))
    }
}

/// Items along one axis, at any alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// The address of the first.
    pub address: *mut u8,
    /// The distance between them, in bytes.
    pub stride: isize,
}

/// A shuffle whose arguments have passed every check.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ShuffleJob {
    /// The number of items.
    pub len: usize,
    /// The size of each, which is not zero.
    pub item_bytes: usize,
    /// Decides their order.
    pub seed: Seed,
    /// The input.
    pub items: Line,
    /// The output, which is either `items` or overlaps nothing.
    pub shuffled: Line,
}

impl ShuffleJob {
    /// Checks a call on arrays with one axis.
    pub fn new(items: Strided<'_>, shuffled: Strided<'_>, item_bytes: usize, seed: Seed<Strided<'_>>) -> Result<Self> {
        if item_bytes == 0 {
            return Err(Error::ItemSize { argument: "items", bytes: item_bytes });
        }
        let len = items.only_len("items")?;
        shuffled.check_shape("shuffled items", &[len])?;
        let (read, written) =
            (items.extent("items", item_bytes, 1)?, shuffled.extent("shuffled items", item_bytes, 1)?);
        let [input, output] = [items, shuffled]
            .map(|array| Line { address: array.address, stride: if len > 1 { array.strides[0] } else { 0 } });
        let mut extents = Vec::new();
        let seed = seed.check(&mut extents)?;
        extents.extend((input != output).then_some(read));
        written.join(&mut extents)?;
        shuffled.check_writable("shuffled items", item_bytes)?;
        Ok(Self { len, item_bytes, seed, items: input, shuffled: output })
    }

    /// The job that writes its order to `address`, as [`Numbers::positions`].
    pub fn order(&self, address: *mut u8) -> RandpermJob {
        RandpermJob { rows: 1, len: self.len, seed: self.seed, output: Numbers::positions(address, self.len) }
    }
}
