//! The order rule of [`Order::image`], at each key's own width and without branches, so that loops over it vectorise.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use ordina_core::{KeyClass, Order};

use super::key_stats::KeyStats;

/// 2^64 over the golden ratio. Its multiples spread evenly in their top bits.
pub(crate) const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// The bits of a key, or of its image.
pub(crate) trait Bits:
    'static
    + Copy
    + Ord
    + Send
    + Sync
    + Into<u64>
    + Not<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    const ZERO: Self;
    const TOP: Self;
    const MAX: Self;

    /// The low bits of `wide`.
    fn truncate(wide: u64) -> Self;
    fn wrapping_add(self, other: Self) -> Self;
    fn wrapping_sub(self, other: Self) -> Self;
    /// Compares as two's-complement numbers, which is all that AVX2 can do in one instruction.
    fn signed_greater(self, other: Self) -> bool;

    /// All ones if `condition` holds, else zero.
    #[inline(always)]
    fn mask(condition: bool) -> Self {
        if condition { Self::MAX } else { Self::ZERO }
    }
}

macro_rules! impl_bits {
    ($($unsigned:ty: $signed:ty),*) => {$(
        impl Bits for $unsigned {
            const ZERO: Self = 0;
            const TOP: Self = 1 << (Self::BITS - 1);
            const MAX: Self = Self::MAX;

            #[inline(always)]
            fn truncate(wide: u64) -> Self {
                wide as Self
            }

            #[inline(always)]
            fn wrapping_add(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            #[inline(always)]
            fn wrapping_sub(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }

            #[inline(always)]
            fn signed_greater(self, other: Self) -> bool {
                self as $signed > other as $signed
            }
        }
    )*};
}
impl_bits!(u8: i8, u16: i16, u32: i32, u64: i64);

/// The images of zero and of NaN, each if some key that has it is not canonical, and so needs its own bits back.
pub(crate) type NonCanonical<B> = [Option<B>; 2];

/// Maps keys to the unsigned images that they sort by. Keys always travel as they are, and each pass maps them anew.
pub(crate) trait Codec: 'static + Copy + Send + Sync {
    type Bits: Bits;

    fn new(order: Order) -> Self;

    /// [`Order::image`], with the compared bits left where they are in the key.
    fn image(self, key: Self::Bits) -> Self::Bits;

    /// The *canonical* key of `image`: the one that is written for all keys that have it, such as `0.0` for `-0.0` too.
    fn key(self, image: Self::Bits) -> Self::Bits;

    /// Zero only if `key` is canonical, so that it can be rebuilt from its image.
    fn non_canonical_bits(self, key: Self::Bits) -> Self::Bits;

    /// The images of the non-canonical keys, given the OR of all keys' [`Self::non_canonical_bits`]. It is `None` if
    /// they may be more than two, as with a bit range.
    #[inline(always)]
    fn non_canonical_images(self, non_canonical: Self::Bits) -> Option<NonCanonical<Self::Bits>> {
        (non_canonical == Self::Bits::ZERO).then_some([None; 2])
    }

    /// Whether `key` has `image`, which is one of [`Self::non_canonical_images`].
    #[inline(always)]
    fn has_image(self, key: Self::Bits, image: Self::Bits) -> bool {
        self.image(key) == image
    }

    /// The bits of a float, whose OR over all keys tells [`Self::trimmed`] which low ones are always zero.
    #[inline(always)]
    fn used_bits(self, _key: Self::Bits) -> Self::Bits {
        Self::Bits::ZERO
    }

    /// A codec that orders the keys with `stats` alike, but whose images may vary in fewer bits, and their statistics.
    #[inline(always)]
    fn trimmed(self, stats: KeyStats<Self::Bits>) -> (Self, KeyStats<Self::Bits>) {
        (self, stats)
    }

    /// A cheaper codec that gives the same images to keys with `stats`, if there is one.
    #[inline(always)]
    fn as_integer(self, _extent: KeyStats<Self::Bits>) -> Option<Integer<Self::Bits>> {
        None
    }

    /// Whether all keys whose bits lie between `a` and `b` have distinct images, in the order of their bits or its
    /// reverse. Such keys can be compared without mapping them.
    #[inline(always)]
    fn is_monotone_between(self, a: Self::Bits, b: Self::Bits) -> bool {
        let (zero, one) = (Self::Bits::ZERO, Self::Bits::truncate(1));
        (self.non_canonical_bits(a)
            | self.non_canonical_bits(b)
            | self.non_canonical_bits(one)
            | (a ^ b) & Self::Bits::TOP)
            == zero
    }
}

/// Signed and unsigned integers. The other codecs apply it last, for the direction and the bit range.
#[derive(Clone, Copy)]
pub(crate) struct Integer<B> {
    flipped: B,
    compared: B,
}

impl<B: Bits> Codec for Integer<B> {
    type Bits = B;

    fn new(order: Order) -> Self {
        let compared = B::truncate(order.mask() << order.begin());
        let sign = B::TOP & B::mask(order.key().class() == KeyClass::Signed);
        Self { flipped: (sign ^ B::mask(order.descending())) & compared, compared }
    }

    #[inline(always)]
    fn image(self, key: B) -> B {
        (key & self.compared) ^ self.flipped
    }

    #[inline(always)]
    fn key(self, image: B) -> B {
        image ^ self.flipped
    }

    #[inline(always)]
    fn non_canonical_bits(self, key: B) -> B {
        key & !self.compared
    }
}

/// Floats of any format.
#[derive(Clone, Copy)]
pub(crate) struct Float<B> {
    infinity: B,
    /// The bits outside the order's range.
    ignored: B,
    rest: Integer<B>,
}

impl<B: Bits> Float<B> {
    #[inline(always)]
    fn is_nan(self, key: B) -> bool {
        (key & !B::TOP).signed_greater(self.infinity)
    }

    #[inline(always)]
    fn ascending(self, key: B) -> B {
        ((key | B::TOP) ^ B::mask(key > B::TOP)) | B::mask(self.is_nan(key))
    }
}

impl<B: Bits> Codec for Float<B> {
    type Bits = B;

    fn new(order: Order) -> Self {
        let KeyClass::Float { infinity } = order.key().class() else { unreachable!("the key is a float") };
        let rest = Integer::<B>::new(order);
        Self { infinity: B::truncate(infinity), ignored: !rest.compared, rest }
    }

    #[inline(always)]
    fn image(self, key: B) -> B {
        self.rest.image(self.ascending(key))
    }

    #[inline(always)]
    fn key(self, image: B) -> B {
        let ascending = self.rest.key(image);
        ascending ^ (B::TOP | B::mask(ascending < B::TOP) & self.rest.compared)
    }

    #[inline(always)]
    fn non_canonical_bits(self, key: B) -> B {
        B::mask(self.is_nan(key)) & !B::TOP | B::mask(key == B::TOP) & B::TOP | self.ignored
    }

    /// A zero's image drops its sign, and a NaN's all its other bits.
    #[inline(always)]
    fn non_canonical_images(self, non_canonical: B) -> Option<NonCanonical<B>> {
        let image = |key, bits| (non_canonical & bits != B::ZERO).then(|| self.image(key));
        (self.ignored == B::ZERO).then(|| [image(B::ZERO, B::TOP), image(B::MAX, !B::TOP)])
    }

    #[inline(always)]
    fn has_image(self, key: B, image: B) -> bool {
        if image == self.image(B::ZERO) { key & !B::TOP == B::ZERO } else { self.is_nan(key) }
    }

    #[inline(always)]
    fn used_bits(self, key: B) -> B {
        key
    }

    /// Round floats end in zeros, which are ones in the images of the negative. Those bits need not be compared. On Ice
    /// Lake, that takes a fifth off an argsort of 1,000 whole numbers of both signs.
    #[inline(always)]
    fn trimmed(self, stats: KeyStats<B>) -> (Self, KeyStats<B>) {
        if self.ignored != B::ZERO {
            return (self, stats);
        }
        let compared = B::MAX << (stats.used | B::TOP).into().trailing_zeros();
        (Self { rest: Integer { flipped: self.rest.flipped & compared, compared }, ..self }, stats.masked(compared))
    }

    /// Canonical floats of one sign map to their images by one XOR. On Ice Lake, that takes an eighth off 1,000 f64.
    #[inline(always)]
    fn as_integer(self, stats: KeyStats<B>) -> Option<Integer<B>> {
        let has_one_sign = (stats.min ^ stats.max) < B::TOP;
        let flipped = stats.min ^ self.key(stats.min);
        (has_one_sign && stats.is_canonical()).then_some(Integer { flipped, compared: B::MAX })
    }
}

/// Bytes, of which all but zero are true.
#[derive(Clone, Copy)]
pub(crate) struct Bool(Integer<u8>);

impl Codec for Bool {
    type Bits = u8;

    fn new(order: Order) -> Self {
        Self(Integer::new(order))
    }

    #[inline(always)]
    fn image(self, key: u8) -> u8 {
        self.0.image(key.min(1))
    }

    #[inline(always)]
    fn key(self, image: u8) -> u8 {
        self.0.key(image)
    }

    #[inline(always)]
    fn non_canonical_bits(self, key: u8) -> u8 {
        self.0.non_canonical_bits(key)
    }
}

/// Evaluates `$body` with `$name` as the type whose pattern `$kind` matches.
macro_rules! with_type {
    ($kind:expr, $name:ident, $body:expr, $($pattern:pat => $type:ty),*) => {
        match $kind {
            $($pattern => {
                type $name = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_type;

/// Evaluates `$body` with `$bits` as the unsigned type of `$width` bytes.
macro_rules! with_bits {
    ($width:expr, $bits:ident => $body:expr) => {
        $crate::base::with_type!($width, $bits, $body, 1 => u8, 2 => u16, 4 => u32, _ => u64)
    };
}
pub(crate) use with_bits;

/// Evaluates `$body` with `$codec` as the [`Codec`] of the key type `$key`.
macro_rules! with_codec {
    ($key:expr, $codec:ident => $body:expr) => {{
        use ordina_core::KeyClass;
        use $crate::base::{Bool, Float, Integer};
        $crate::base::with_type!(($key.class(), $key.bytes()), $codec, $body,
            (KeyClass::Bool, _) => Bool,
            (KeyClass::Float { .. }, 2) => Float<u16>,
            (KeyClass::Float { .. }, 4) => Float<u32>,
            (KeyClass::Float { .. }, _) => Float<u64>,
            (_, 1) => Integer<u8>,
            (_, 2) => Integer<u16>,
            (_, 4) => Integer<u32>,
            _ => Integer<u64>)
    }};
}
pub(crate) use with_codec;
