//! The types that can be sorted, and the types of the indices that a sort returns.

use crate::{Error, Result};

/// A type that can be sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum KeyType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
}

/// How a key's bits are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum KeyClass {
    /// Zero is false and every other byte is true.
    Bool,
    /// An unsigned integer.
    Unsigned,
    /// A two's-complement integer.
    Signed,
    /// A sign bit and a magnitude.
    Float {
        /// The bits of positive infinity. Every greater magnitude is a NaN.
        infinity: u64,
    },
}

impl KeyType {
    /// Every key type.
    pub const ALL: [Self; 13] = {
        use KeyType::*;
        [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, Bf16, F32, F64]
    };

    /// The size of one key.
    pub const fn bytes(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The width of one key.
    pub const fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Whether it has NaNs and two zeros.
    pub const fn is_float(self) -> bool {
        matches!(self.class(), KeyClass::Float { .. })
    }

    /// How a key's bits are to be read.
    pub const fn class(self) -> KeyClass {
        match self {
            Self::Bool => KeyClass::Bool,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => KeyClass::Unsigned,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => KeyClass::Signed,
            Self::F16 => KeyClass::Float { infinity: 0x7c00 },
            Self::Bf16 => KeyClass::Float { infinity: 0x7f80 },
            Self::F32 => KeyClass::Float { infinity: f32::INFINITY.to_bits() as u64 },
            Self::F64 => KeyClass::Float { infinity: f64::INFINITY.to_bits() },
        }
    }

    /// The name that NumPy, PyTorch, CuPy and JAX all give to this type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "uint8",
            Self::U16 => "uint16",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::F16 => "float16",
            Self::Bf16 => "bfloat16",
            Self::F32 => "float32",
            Self::F64 => "float64",
        }
    }

    /// The type that [`Self::name`] calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|key| key.name() == name)
    }
}

/// The type of the indices that a sort returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum IndexType {
    I32,
    U32,
    I64,
}

impl IndexType {
    /// The one whose items are keys of this type, if any.
    pub fn of(key: KeyType) -> Option<Self> {
        [Self::I64, Self::I32, Self::U32].into_iter().find(|index| index.key() == key)
    }

    /// The most items that 32-bit positions serve. A GPU's positions run past the end of an array by up to a tile.
    pub const MAX_U32_LEN: usize = u32::MAX as usize - u16::MAX as usize;

    /// Checks that it can index, and count, this many items.
    pub fn check_len(self, len: usize) -> Result<()> {
        let (max_len, name) = match self {
            Self::I32 => (i32::MAX as usize, "int32"),
            Self::U32 => (Self::MAX_U32_LEN, "uint32"),
            Self::I64 => return Ok(()),
        };
        if len > max_len { Err(Error::IndexOverflow { argument: "indices", index_type: name, len }) } else { Ok(()) }
    }

    /// The same type as a key.
    pub const fn key(self) -> KeyType {
        match self {
            Self::I32 => KeyType::I32,
            Self::U32 => KeyType::U32,
            Self::I64 => KeyType::I64,
        }
    }

    /// The size of one index.
    pub const fn bytes(self) -> usize {
        self.key().bytes()
    }
}
