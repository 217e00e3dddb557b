//! Top-p, and the fixed-point sums that make it the same everywhere. CUDA's `select/weights.cuh` restates those.

use super::{Domain, Parameter, ParameterArgument, SelectJob, Selection};
use crate::options::Axes;
use crate::span::ByteRange;
use crate::{Error, KeyClass, KeyType, Order, Result, SortOptions, Span, Strided};

/// A top-p as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct TopPArguments<'a> {
    /// The type of the weights, which are floats.
    pub key: KeyType,
    /// The weights, with a row along the last axis.
    pub weights: Strided<'a>,
    /// The share of each row's sum to reach.
    pub p: ParameterArgument<'a>,
    /// How many of each row's largest weights take part, if not all.
    pub k: Option<ParameterArgument<'a>>,
    /// Receives a bool for each weight, in row-major order.
    pub mask: Span,
}

/// Marks the shortest non-empty prefix of each sorted row that reaches [`FixedPoint::goal`].
///
/// The order is descending, of each key's [`FixedPoint::weight`]. Only the first `k` take part, and if `p` is 1 they
/// are all marked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TopP {
    /// One for each row, in [`Domain::P`].
    pub p: Parameter,
    /// One for each row, in [`Domain::CUT`].
    pub k: Option<Parameter>,
    /// A byte for each key, row after row.
    pub mask: *mut u8,
}

impl TopPArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SelectJob> {
        let Self { key, weights, .. } = self;
        if !key.is_float() {
            return Err(Error::ItemType { argument: "weights", rule: "floats" });
        }
        let arrays = &mut vec![weights.extent("weights", key.bytes(), key.bytes())?];
        let (keys, rows, len) = weights.reduced(key.bytes(), Axes::One(-1))?;
        let outer_axes = Vec::from_iter(0..weights.shape.len().saturating_sub(1));
        let p = self.p.per_row(Domain::P, weights.shape, &outer_axes, arrays)?;
        let k = self.k.map(|k| k.per_row(Domain::CUT, weights.shape, &outer_axes, arrays)).transpose()?;
        let mask = ByteRange::output("mask", self.mask, rows * len, 1, arrays)?;
        let order = Order::new(key, SortOptions::new().descending(true))?;
        Ok(SelectJob { order, keys, rows: rows.min(rows * len), len, selection: Selection::TopP(TopP { p, k, mask }) })
    }
}

/// Turns the weights of one row into whole numbers of a unit, whose sums are exact and so the same in any order.
///
/// If the largest weight is from 2^e up to 2^(e + 1), the unit is 2^(e - 42). In a row of more than 2^20 items it
/// doubles with each doubling of the length, so that no sum reaches 2^63. Each weight is rounded down.
#[derive(Clone, Copy, Debug)]
pub struct FixedPoint {
    mantissa_bits: u32,
    infinity: u64,
    /// A significand is shifted left by this plus its exponent.
    shift: i32,
}

impl FixedPoint {
    /// The bits of a float as a weight: zero if it is negative or NaN. Greater weights have greater bits.
    #[inline]
    pub const fn weight(key: KeyType, bits: u64) -> u64 {
        match key.class() {
            KeyClass::Float { infinity } if bits <= infinity => bits,
            _ => 0,
        }
    }

    /// For a row of `len` floats whose largest weight has these bits.
    pub fn new(key: KeyType, largest: u64, len: usize) -> Self {
        let KeyClass::Float { infinity } = key.class() else {
            unreachable!("the job has checked that they are floats")
        };
        let scale = Self { mantissa_bits: infinity.trailing_zeros(), infinity, shift: 0 };
        let (significand, exponent) = scale.split(largest);
        let unit_bits = 62 - len.next_power_of_two().ilog2().max(20) as i32;
        Self { shift: unit_bits - (significand | 1).ilog2() as i32 - exponent, ..scale }
    }

    /// An infinity gets an exponent that leaves nothing of any finite weight beside it.
    #[inline]
    fn split(self, weight: u64) -> (u64, i32) {
        let exponent = (weight >> self.mantissa_bits).max(1);
        let significand = weight - ((exponent - 1) << self.mantissa_bits);
        (significand, exponent as i32 + if weight == self.infinity { 128 } else { 0 })
    }

    /// The units in a weight that is no more than the largest.
    #[inline]
    pub fn units(self, weight: u64) -> u64 {
        let (significand, exponent) = self.split(weight);
        let shift = exponent + self.shift;
        significand << shift.clamp(0, 63) >> (-shift).clamp(0, 63)
    }

    /// The units that the marked weights must reach. The product is rounded as a float is, so 0.9 of ten equal weights
    /// is nine of them.
    #[inline]
    pub fn goal(p: f64, total: u64) -> u64 {
        ((p * total as f64).ceil() as u64).min(total)
    }
}
