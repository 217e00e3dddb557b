//! The order rule: one map from a key's bits to an unsigned number, which every back end sorts by.

use crate::{Error, KeyClass, KeyType, Result, SortOptions};

/// A key type with a checked bit range and a direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    key: KeyType,
    descending: bool,
    begin: u32,
    end: u32,
}

impl Order {
    /// Checks `options` against the width of `key`.
    pub fn new(key: KeyType, options: SortOptions) -> Result<Self> {
        let width = key.bits();
        let (begin, end) = options.bits.unwrap_or((0, width));
        if begin > end || end > width {
            return Err(Error::BitRange { begin, end, width });
        }
        // A bool's image has one bit that can vary. An empty range starts at 0, so that shifting by it is defined.
        let end = if key == KeyType::Bool { end.min(1) } else { end };
        let (begin, end) = if begin >= end { (0, 0) } else { (begin, end) };
        Ok(Self { key, descending: options.descending, begin, end })
    }

    /// The type of the keys.
    pub const fn key(self) -> KeyType {
        self.key
    }

    /// Whether the greatest key comes first.
    pub const fn descending(self) -> bool {
        self.descending
    }

    /// The lowest bit that is compared. It is less than the key's width.
    pub const fn begin(self) -> u32 {
        self.begin
    }

    /// How many bits are compared. With none, every key ties.
    pub const fn bits(self) -> u32 {
        self.end - self.begin
    }

    /// The greatest value that [`Self::image`] can take.
    pub const fn mask(self) -> u64 {
        low_bits(self.bits())
    }

    /// The number that the key with bits `raw` sorts by, ascending. It has [`Self::bits`] bits.
    #[inline]
    pub const fn image(self, raw: u64) -> u64 {
        let top = 1 << (self.key.bits() - 1);
        let ascending = match self.key.class() {
            KeyClass::Bool => (raw != 0) as u64,
            KeyClass::Unsigned => raw,
            KeyClass::Signed => raw ^ top,
            KeyClass::Float { infinity } if raw & (top - 1) > infinity => u64::MAX,
            // -0.0 equals `top`, so it takes the last arm and ties with +0.0.
            KeyClass::Float { .. } if raw > top => !raw,
            KeyClass::Float { .. } => raw | top,
        };
        let directed = if self.descending { !ascending } else { ascending };
        (directed >> self.begin) & self.mask()
    }
}

const fn low_bits(count: u32) -> u64 {
    if count == 0 { 0 } else { u64::MAX >> (64 - count) }
}
