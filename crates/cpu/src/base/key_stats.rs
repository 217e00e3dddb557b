//! What one read tells about a run of keys: the range of their images, and which bits vary.

use super::key::{Bits, Codec};

/// A summary of some keys' images.
#[derive(Clone, Copy)]
pub(crate) struct KeyStats<B> {
    pub min: B,
    pub max: B,
    /// The bits in which images differ.
    varying: B,
    /// The OR of the keys' [`Codec::non_canonical_bits`].
    pub non_canonical: B,
    /// The OR of the keys' [`Codec::used_bits`].
    pub used: B,
}

/// A run of bits that is the same in every image.
#[derive(Clone, Copy)]
pub(crate) struct Hole<B> {
    below: B,
    len: u32,
}

impl<B: Bits> Hole<B> {
    /// Drops the run from `image`, which keeps the images' order.
    #[inline(always)]
    pub fn close(self, image: B) -> B {
        (image >> self.len) & !self.below | image & self.below
    }
}

impl<B: Bits> KeyStats<B> {
    /// Summarises `keys`, comparing their bits with `reference`, the image of any one of them.
    #[inline(always)]
    pub fn of<C: Codec<Bits = B>>(codec: C, keys: &[B], reference: B) -> Self {
        let mut stats =
            Self { min: reference, max: reference, varying: B::ZERO, non_canonical: B::ZERO, used: B::ZERO };
        for &key in keys {
            let image = codec.image(key);
            let (non_canonical, used) = (codec.non_canonical_bits(key), codec.used_bits(key));
            stats = stats.merge(Self { min: image, max: image, varying: image ^ reference, non_canonical, used });
        }
        stats
    }

    /// The summary of both sets of keys, which were compared with the same reference.
    #[inline(always)]
    pub fn merge(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            varying: self.varying | other.varying,
            non_canonical: self.non_canonical | other.non_canonical,
            used: self.used | other.used,
        }
    }

    /// The statistics of the images once all but their `top` bits are cleared.
    pub fn masked(self, top: B) -> Self {
        Self { min: self.min & top, max: self.max & top, varying: self.varying & top, ..self }
    }

    /// The summary of one canonical key.
    pub fn only(image: B) -> Self {
        Self { min: image, max: image, varying: B::ZERO, non_canonical: B::ZERO, used: B::MAX }
    }

    /// [`Self::merge`] for summaries whose references may differ.
    pub fn join(self, other: Self) -> Self {
        self.merge(Self { varying: other.varying | (self.min ^ other.min), ..other })
    }

    pub fn widened(self) -> KeyStats<u64> {
        let [min, max, varying, non_canonical] = [self.min, self.max, self.varying, self.non_canonical].map(B::into);
        KeyStats { min, max, varying, non_canonical, used: self.used.into() }
    }

    /// Whether all keys tie.
    pub fn is_constant(self) -> bool {
        self.min == self.max
    }

    /// Whether every key can be rebuilt from its image.
    pub fn is_canonical(self) -> bool {
        self.non_canonical == B::ZERO
    }

    /// How many low bits are the same in all images. It is less than their width.
    pub fn shift(self) -> u32 {
        (self.varying | B::TOP).into().trailing_zeros()
    }

    /// The greatest [`Self::offset`] at [`Self::shift`].
    pub fn span(self) -> u64 {
        self.offset(self.max, self.shift())
    }

    /// The distance of `image` from the least, without its low `shift` bits.
    #[inline(always)]
    pub fn offset(self, image: B, shift: u32) -> u64 {
        (image.wrapping_sub(self.min) >> shift).into()
    }

    /// The image at `offset`.
    #[inline(always)]
    pub fn image(self, offset: u32, shift: u32) -> B {
        self.min.wrapping_add(B::truncate(offset.into()) << shift)
    }

    /// If offsets need more than `bits` bits: the lowest run of constant bits between varying ones, and the statistics
    /// of the images once it is closed. Keys packed from two fields, such as the ends of an edge, have such a hole. On
    /// Ice Lake, 1.5 million edges take 7.1 ns each with it closed, and 9.6 without.
    pub fn fitted(self, bits: u32) -> (Self, Hole<B>) {
        let varying = self.varying.into();
        let start = self.shift() + (varying >> self.shift()).trailing_ones();
        let above = varying.checked_shr(start).unwrap_or(0);
        if above == 0 || self.span() >> bits == 0 {
            return (self, Hole { below: B::ZERO, len: 0 });
        }
        let hole = Hole { below: !(B::MAX << start), len: above.trailing_zeros() };
        let [min, max, varying] = [self.min, self.max, self.varying].map(|bits| hole.close(bits));
        (Self { min, max, varying, ..self }, hole)
    }

    /// The least shift at which every offset fits `bits` bits, and is no less than [`Self::shift`].
    pub fn shift_to_fit(self, bits: u32) -> u32 {
        self.shift() + (u64::BITS - self.span().leading_zeros()).saturating_sub(bits)
    }
}
