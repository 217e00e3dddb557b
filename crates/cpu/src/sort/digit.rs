//! Monotone maps from a key's image to its bin.
//!
//! A digit is not a field of bits but a linear function of the image over the range that the keys occupy, so constant
//! bits cost nothing and any number of bins can be had.

use std::mem::MaybeUninit;

use super::engine::Engine;
use super::split::Splitter;
use crate::base::{Bits, Codec, GOLDEN_RATIO, KeyStats, map_into, vectorized};

/// A sample has one key in this many, between the two bounds below. Sorting it then costs about 1% of a pass.
const SAMPLE_SPACING: usize = 256;
const MIN_SAMPLE: usize = 24;
const MAX_SAMPLE: usize = 1024;

/// This many keys are looked at before each pass, for signs of skew.
pub(crate) const PROBES: usize = 16;

/// A monotone map from images to `0..bins`.
#[derive(Clone, Copy)]
pub(crate) struct Digit<B> {
    pub bins: usize,
    shape: Shape<B>,
    /// An image that many keys have. It gets a bin of its own, which then needs no sorting, and so does what follows it
    /// in its old bin. On Ice Lake, that takes a tenth off an argsort of i64 of which a third are zero.
    heavy: Option<B>,
}

#[derive(Clone, Copy)]
enum Shape<B> {
    /// One bin for each image, up to the `last`.
    Exact { stats: KeyStats<B>, last: u16 },
    /// Equal slices of a range that holds every image.
    Linear { stats: KeyStats<B>, shift: u32, scale: u16, last: u16 },
    /// Equal slices of a sample's range, less its widest gap. Images outside join the nearest bin.
    ///
    /// The gap matters most for floats of both signs, where it is nearly all of the range.
    Sampled { stats: KeyStats<B>, coarse: u32, gap_start: u32, gap_len: u32, shift: u32, scale: u16 },
}

impl<B: Bits> Digit<B> {
    /// One bin for each image, of which there are at most 2^16.
    pub fn exact(stats: KeyStats<B>) -> Self {
        Self { bins: stats.span() as usize + 1, shape: Shape::Exact { stats, last: stats.span() as u16 }, heavy: None }
    }

    /// At most `bins` bins over `stats`, whose span is at least that.
    pub fn linear(stats: KeyStats<B>, bins: usize) -> Self {
        let shift = stats.shift_to_fit(u16::BITS);
        let scale = scale(stats.offset(stats.max, shift) as u32, bins);
        Self { bins, shape: Shape::Linear { stats, shift, scale, last: bins as u16 - 1 }, heavy: None }
    }

    /// At most `bins` bins that suit `sample`.
    pub fn sampled(sample: &Sample<B>, bins: usize) -> Self {
        let stats = sample.stats;
        let coarse = stats.shift_to_fit(u32::BITS);
        let offset = |image| stats.offset(image, coarse) as u32;
        let gaps = sample.images().windows(2).map(|pair| (offset(pair[1]) - offset(pair[0]), offset(pair[0])));
        let (widest, gap_start) = gaps.max().unwrap_or_default();
        // What stays of the gap keeps its two sides in different bins.
        let rest = offset(stats.max) - widest;
        let gap_len = widest.saturating_sub(rest / (bins as u32 / 2) + 1);
        let span = offset(stats.max) - gap_len;
        let shift = (u32::BITS - span.leading_zeros()).saturating_sub(u16::BITS);
        let scale = scale(span >> shift, bins);
        Self { bins, shape: Shape::Sampled { stats, coarse, gap_start, gap_len, shift, scale }, heavy: None }
    }
}

/// The 16-bit fraction that maps `0..=max` into `0..bins`.
fn scale(max: u32, bins: usize) -> u16 {
    (((bins as u32) << 16) / (max + 1)).min(u16::MAX.into()) as u16
}

#[inline(always)]
fn scaled(offset: u16, scale: u16) -> u16 {
    ((u32::from(offset) * u32::from(scale)) >> 16) as u16
}

/// A position in the `index`-th stretch of `stride` items. It varies, so that periodic input shows all its phases.
#[inline]
pub(crate) fn sample_position(index: usize, stride: usize) -> usize {
    let fraction = (index as u64).wrapping_mul(GOLDEN_RATIO);
    index * stride + ((u128::from(fraction) * stride as u128) >> u64::BITS) as usize
}

/// The sorted images of some keys from all over an array.
pub(crate) struct Sample<B> {
    images: [B; MAX_SAMPLE],
    len: usize,
    pub stats: KeyStats<B>,
}

impl<B: Bits> Sample<B> {
    pub fn new<C: Codec<Bits = B>>(codec: C, keys: &[B]) -> Self {
        let len = (keys.len() / SAMPLE_SPACING).clamp(MIN_SAMPLE, MAX_SAMPLE).min(keys.len());
        let stride = keys.len() / len;
        let mut images = [B::ZERO; MAX_SAMPLE];
        let picked = &mut images[..len];
        for (index, key) in picked.iter_mut().enumerate() {
            *key = keys[sample_position(index, stride)];
        }
        let stats = KeyStats::of(codec, picked, codec.image(picked[0]));
        picked.iter_mut().for_each(|key| *key = codec.image(*key));
        picked.sort_unstable();
        Self { images, len, stats }
    }

    fn images(&self) -> &[B] {
        &self.images[..self.len]
    }
}

impl<C: Codec> Engine<C> {
    /// A few of `keys`, from all over, in order.
    pub fn probe(self, keys: &[C::Bits]) -> [C::Bits; PROBES] {
        let mut probes = std::array::from_fn(|index| keys[sample_position(index, keys.len() / PROBES)]);
        probes.sort_unstable_by_key(|&key| self.codec.image(key));
        probes
    }

    /// The digit that `with_bins` makes, refined by what a few of the keys show.
    pub fn refine(
        self,
        keys: &[C::Bits],
        is_alone: bool,
        with_bins: impl Fn(usize) -> Digit<C::Bits>,
    ) -> Digit<C::Bits> {
        let probes = self.probe(keys);
        let bins = match keys.len() {
            len if is_alone && len > self.tuning.cached / 2 && self.tuning.avoids_scatter => {
                self.tuning.part_bins(len, Splitter::<C::Bits>::new(self.isa).is_some())
            }
            len => self.tuning.bins(len),
        };
        let mut digit = with_bins(bins);
        let mut buffer = [MaybeUninit::uninit(); PROBES];
        let collisions = self.digits(&digit, &probes, &mut buffer).windows(2).filter(|pair| pair[0] == pair[1]).count();
        // Skewed keys need more bins to split their crowded range, and can afford them since most stay nearly empty.
        if collisions >= PROBES / 4 {
            digit = with_bins((4 * bins).min(self.tuning.max_bins));
        }
        let images = probes.map(|key| self.codec.image(key));
        let heavy = images.windows(PROBES / 4).find(|run| run[0] == run[run.len() - 1]).map(|run| run[0]);
        Digit { bins: digit.bins + if heavy.is_some() { 2 } else { 0 }, heavy, ..digit }
    }

    /// Writes the bin of each key. It is below `digit.bins`, even for a key that has left the range since that was
    /// measured.
    pub fn digits<'a>(self, digit: &Digit<C::Bits>, keys: &[C::Bits], to: &'a mut [MaybeUninit<u16>]) -> &'a [u16] {
        let (codec, &Digit { shape, heavy, .. }) = (self.codec, digit);
        vectorized!(self.isa, {
            let digits = match shape {
                Shape::Exact { stats, last } => {
                    let shift = stats.shift();
                    map_into(keys, to, |key, _| (stats.offset(codec.image(key), shift) as u16).min(last))
                }
                Shape::Linear { stats, shift, scale, last } => {
                    map_into(keys, to, |key, _| scaled(stats.offset(codec.image(key), shift) as u16, scale).min(last))
                }
                Shape::Sampled { stats, coarse, gap_start, gap_len, shift, scale } => map_into(keys, to, |key, _| {
                    let offset = stats.offset(codec.image(key).max(stats.min).min(stats.max), coarse) as u32;
                    let closed = offset.min(gap_start).max(offset.saturating_sub(gap_len));
                    scaled((closed >> shift) as u16, scale)
                }),
            };
            if let Some(heavy) = heavy {
                for (digit, &key) in digits.iter_mut().zip(keys) {
                    let image = codec.image(key);
                    *digit += u16::from(image >= heavy) + u16::from(image > heavy);
                }
            }
            &*digits
        })
    }
}
