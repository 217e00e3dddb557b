//! The Rust types of keys and indices.

use ordina_core::{IndexType, KeyType};

/// Keeps other crates from implementing [`Key`] and [`Index`], whose claims the back ends trust.
pub trait Described<As> {
    #[doc(hidden)]
    const TYPE: As;
}

/// A type that can be sorted: `bool`, `u8` to `u64`, `i8` to `i64`, `f32` or `f64`, or with the feature `half-2`,
/// `f16` or `bf16`. It is sealed.
pub trait Key: Zeroable + Send + Sync + 'static + Described<KeyType> {}

/// A type of indices and offsets: `i64` or `usize`, `i32` for up to 2^31 - 1 items, or `u32` for up to 2^32 - 2^16. It
/// is sealed.
pub trait Index: Zeroable + Default + Send + Sync + 'static + Described<IndexType> {}

/// A type that [`Buffer::zeros`](crate::cuda::Buffer::zeros) can make: a number, `bool`, `char`, or an array of them.
///
/// # Safety
///
/// An item whose bytes are all zero must be valid.
pub unsafe trait Zeroable: Copy {}

/// The bits of a key or an index, as the back ends take them.
pub(crate) fn bits<As, K: Described<As>>(key: K) -> u64 {
    // SAFETY: the types that are described are numbers or `bool`, which have no padding.
    let bytes = unsafe { std::slice::from_raw_parts((&raw const key).cast::<u8>(), size_of::<K>()) };
    let mut bits = [0; size_of::<u64>()];
    bits[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(bits)
}

macro_rules! zeroable {
    ($($rust:ty),*) => {$(
        // SAFETY: zero bytes are the number zero, `false` or the null character.
        unsafe impl Zeroable for $rust {}
    )*};
}

zeroable!(bool, char, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
#[cfg(feature = "half-2")]
zeroable!(half::f16, half::bf16);

// SAFETY: an array is nothing but its items.
unsafe impl<T: Zeroable, const N: usize> Zeroable for [T; N] {}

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
describe!(Index as IndexType: i32 => I32, u32 => U32, i64 => I64);
#[cfg(target_pointer_width = "64")]
describe!(Index as IndexType: usize => I64);
#[cfg(target_pointer_width = "32")]
describe!(Index as IndexType: usize => U32);
