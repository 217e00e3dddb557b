//! The Rust types of keys and indices.

use ordina_core::{IndexType, KeyType};

/// Keeps other crates from implementing [`Key`] and [`Index`], whose claims the back ends trust.
pub trait Described<As> {
    #[doc(hidden)]
    const TYPE: As;
}

/// A type that can be sorted: `bool`, `u8` to `u64`, `i8` to `i64`, `f32` or `f64`, or with the feature `half-2`,
/// `f16` or `bf16`. It is sealed.
pub trait Key: Copy + Described<KeyType> {}

/// A type of indices: `i64`, or `i32` for arrays of at most 2^31 - 1 items. It is sealed.
pub trait Index: Copy + Described<IndexType> {}

macro_rules! describe {
    ($role:ident as $erased:ident: $($rust:ty => $variant:ident),*) => {$(
        impl Described<$erased> for $rust {
            const TYPE: $erased = $erased::$variant;
        }
        impl $role for $rust {}
    )*};
}

describe!(Key as KeyType: bool => Bool, u8 => U8, u16 => U16, u32 => U32, u64 => U64);
describe!(Key as KeyType: i8 => I8, i16 => I16, i32 => I32, i64 => I64, f32 => F32, f64 => F64);
#[cfg(feature = "half-2")]
describe!(Key as KeyType: half::f16 => F16, half::bf16 => Bf16);
describe!(Index as IndexType: i32 => I32, i64 => I64);
