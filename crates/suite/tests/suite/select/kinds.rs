//! The kinds of selection, and a random call of each on given keys.

use fastrand::Rng;
use ordina_core::{IndexType, KeyType};

use super::case::Case;
use super::keys::Keys;
use super::parameter::{FLOATS, INTEGERS, Parameter, any_share};
use super::ranks::{Kth, METHODS, Quantiles, any_position};
use super::top_p::TopP;
use super::topk::{Extent, TopK};
use super::{Types, any_k, pick};
use crate::layout::Layout;
use crate::sorts::batch::Offsets;

/// The first four are top-k.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Sorted,
    Unsorted,
    Lengths,
    Segments,
    Kth,
    Quantile,
    TopP,
}

/// A shape of up to three axes and about `most` items at most, and an axis that is likely to be long.
pub fn any_shape(most: usize, random: &mut Rng) -> (Vec<usize>, usize) {
    let (len, mut shape) = (any_k(most, random), Vec::new());
    for _ in 0..random.usize(..3) {
        shape.push(random.usize(1..=(most / len / shape.iter().product::<usize>()).clamp(2, 70)));
    }
    let axis = random.usize(..=shape.len());
    shape.insert(axis, len);
    (shape, axis)
}

/// Of segments with these lengths, after `first` items that are in none.
pub fn offsets(first: usize, lengths: &[usize], random: &mut Rng) -> Offsets {
    let mut values = vec![first as i64];
    lengths.iter().for_each(|&len| values.push(values[values.len() - 1] + len as i64));
    let index = pick(&[IndexType::I32, IndexType::U32, IndexType::I64], random);
    Offsets { values, index, stride: 1, checked: random.bool() }
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Sorted, Self::Unsorted, Self::Lengths, Self::Segments, Self::Kth, Self::Quantile, Self::TopP];

    pub fn name(self) -> &'static str {
        ["topk", "topk_unsorted", "topk_lengths", "topk_segments", "kth", "quantile", "top_p"][self as usize]
    }

    pub fn is_top_k(self) -> bool {
        !matches!(self, Self::Kth | Self::Quantile | Self::TopP)
    }

    /// The nearest types that it takes.
    pub fn types(self, (key, index): Types) -> Types {
        match self {
            Self::TopP if key.is_float() => (key, IndexType::I64),
            Self::TopP => (FLOATS[3 - key.bytes().ilog2() as usize], IndexType::I64),
            Self::Quantile => (key, IndexType::I64),
            _ => (key, index),
        }
    }

    /// A size for [`Self::on`], in lines of `len` items.
    pub fn any_size(self, len: usize, random: &mut Rng) -> usize {
        match self {
            Self::Kth | Self::Quantile => pick(&[1, 1, 1, 1, 2, 3, 4, 5, any_k(len.min(400), random)], random),
            Self::TopP if random.bool() => 0,
            _ if random.u8(..8) == 0 => random.usize(..=len),
            _ => any_k(len, random).min(len),
        }
    }

    /// On `rows` dense rows, or segments of about that length.
    pub fn dense(self, types: Types, [rows, len, size]: [usize; 3], random: &mut Rng) -> Case {
        self.on(Keys::new(self.types(types), &[rows, len], random), size, |_| Layout::Dense, random)
    }

    /// On keys of this shape, mostly along `axis`, with everything else left to chance.
    pub fn any(self, types: Types, shape: &[usize], axis: usize, random: &mut Rng) -> Case {
        let rank = shape.len() as isize;
        let mut axes = vec![axis as isize - if random.bool() { rank } else { 0 }];
        if self == Self::Quantile {
            axes.extend((0..rank).filter(|&other| other != axis as isize && random.u8(..3) == 0));
            random.shuffle(&mut axes);
        }
        let axes = if self == Self::TopP { Some(vec![-1]) } else { (random.u8(..8) > 0).then_some(axes) };
        let layout = if random.u8(..3) == 0 { |_: &mut Rng| Layout::Dense } else { Layout::any };
        let keys = Keys::new(self.types(types), shape, random).along(axes).laid_out(layout(random), random);
        let size = self.any_size(keys.len(), random);
        self.on(keys, size, layout, random)
    }

    /// `size` is k or the number of positions. A top-p has no k if it is 0. `layout` is for the other arrays.
    pub fn on(self, keys: Keys, size: usize, layout: fn(&mut Rng) -> Layout, random: &mut Rng) -> Case {
        let (len, outer) = (keys.len(), keys.outer_shape());
        let array = |kinds: &[KeyType], shape: &[usize], random: &mut Rng| {
            let kind = if random.bool() { pick(&kinds[..2], random) } else { pick(kinds, random) };
            Parameter::array(kind, shape, layout(random), random)
        };
        // Known to the host, in an array that has one for each row, or in an array without axes.
        let per_row = |kinds: &[KeyType], known: f64, random: &mut Rng| match random.u8(..8) {
            0..4 => Parameter::Known(vec![known]),
            4 => array(kinds, &[], random),
            _ => array(kinds, &outer, random),
        };
        let list = |kinds: &[KeyType], entry: &dyn Fn(&mut Rng) -> f64, random: &mut Rng| match random.u8(..8) {
            0 if size.is_multiple_of(2) => array(kinds, &[2, size / 2], random),
            0..3 => array(kinds, &[size], random),
            _ => Parameter::Known((0..size).map(|_| entry(random)).collect()),
        };
        let topk = |keys: Keys, extent, is_sorted, random: &mut Rng| {
            let call = TopK::new(&keys, extent, size, is_sorted, [(); 2].map(|()| layout(random)), random);
            Case::new(keys, call)
        };
        match self {
            Self::Sorted | Self::Unsorted => topk(keys, Extent::Whole, self == Self::Sorted, random),
            Self::Lengths => {
                let lengths = array(&INTEGERS, if random.u8(..12) == 0 { &[] } else { &outer }, random);
                topk(keys, Extent::Lengths(lengths), random.bool(), random)
            }
            Self::Segments => {
                let (flat, mut offsets) = cut_up(&keys, random);
                offsets.stride = if layout(random) == Layout::Dense { 1 } else { pick(&[1, 2, -1], random) };
                topk(flat.laid_out(layout(random), random), Extent::segments(offsets), random.bool(), random)
            }
            Self::Kth if len == 0 => Case::new(keys, Kth { descending: false, positions: Parameter::Known(vec![]) }),
            Self::Kth => {
                let positions = list(&INTEGERS, &|random| any_position(len, random), random);
                Case::new(keys, Kth { descending: random.bool(), positions })
            }
            Self::Quantile => {
                let method = if random.bool() { METHODS[0] } else { pick(&METHODS, random) };
                let may_keep_type = keys.key.is_float() || (method.picks() && len > 0);
                let value = if may_keep_type && random.u8(..4) > 0 { keys.key } else { KeyType::F64 };
                let q = (size != 1 || random.bool()).then(|| list(&FLOATS, &any_share, random));
                let (ignores_nan, outputs) = (random.bool(), pick(&[1, 1, 2, 4], random));
                Case::new(keys, Quantiles { method, ignores_nan, value, outputs, q })
            }
            Self::TopP => {
                let p = per_row(&FLOATS, any_share(random), random);
                let k = (size > 0).then(|| per_row(&INTEGERS, size as f64, random));
                Case::new(keys, TopP { p, k })
            }
        }
    }
}

/// The same number of keys on one axis, with a segment for each line. Their ends are moved a little, or a long way.
fn cut_up(keys: &Keys, random: &mut Rng) -> (Keys, Offsets) {
    let (rows, len) = (keys.rows(), keys.len());
    let reach = pick(&[0, 1, len / 2, 3 * len], random) as i64;
    let mut offsets = offsets(0, &vec![len; rows], random);
    offsets.values.iter_mut().for_each(|end| *end = (*end + random.i64(-reach..=reach)).clamp(0, (rows * len) as i64));
    offsets.values.sort_unstable();
    (Keys::new((keys.key, keys.index), &[rows * len], random), offsets)
}
