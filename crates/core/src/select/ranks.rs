//! `kth` and the quantiles, which take the items at a few positions of each sorted row.

use std::ptr::null_mut;

use super::{Domain, Parameter, ParameterArgument, Quantile, SelectJob, Selection};
use crate::options::Axes;
use crate::span::ByteRange;
use crate::{Error, IndexType, KeyType, KthOptions, Order, QuantileOptions, Result, SortOptions, Span, Strided};

/// A `kth` as its caller gave it. The outputs have an item for each position and row, laid out as [`Ranks`] says.
#[derive(Clone, Copy, Debug)]
pub struct KthArguments<'a> {
    /// The type of the keys.
    pub key: KeyType,
    /// The keys, each aligned to its size.
    pub keys: Strided<'a>,
    /// The positions in the sorted row, from 0.
    pub positions: ParameterArgument<'a>,
    /// Receives the keys at those.
    pub values: Span,
    /// Receives their positions in the input's row.
    pub indices: Span,
    /// The type of those.
    pub index: IndexType,
    /// The direction and the axis.
    pub options: KthOptions,
}

/// A quantile or a median as its caller gave it. The outputs are laid out as [`Ranks`] says.
#[derive(Clone, Copy, Debug)]
pub struct QuantileArguments<'a> {
    /// The type of the keys.
    pub key: KeyType,
    /// The keys, each aligned to its size.
    pub keys: Strided<'a>,
    /// The quantiles, or `None` for the median.
    pub q: Option<ParameterArgument<'a>>,
    /// Receives them.
    pub values: Span,
    /// The type of those: `F64`, or that of the keys if they are floats or the method picks an item.
    pub value: KeyType,
    /// Where each came from, for a gradient.
    pub indices: Option<QuantileIndices>,
    /// The axes, the method and the rule for NaNs.
    pub options: QuantileOptions<'a>,
}

/// The outputs that say which [`Neighbours`](super::Neighbours) each quantile has. In an empty row they are 0.
#[derive(Clone, Copy, Debug)]
pub struct QuantileIndices {
    /// Receives the position of the lower one in the input's row, as an `i64`.
    pub lower: Span,
    /// Receives the same of the upper one, and the fraction as an `f64`.
    pub upper_and_fractions: Option<[Span; 2]>,
}

/// The items at `count` positions of each sorted row, or the quantiles there.
///
/// Rows are in row-major order, and so are the items of a row that has several axes. Each output is contiguous and has
/// all the rows' results for the first position, then all for the next. One that is not wanted is null.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Ranks {
    /// The positions, or each quantile's q.
    pub targets: Parameter,
    /// Their number.
    pub count: usize,
    /// It is `None` for `kth`.
    pub quantile: Option<Quantile>,
    /// `kth` keeps a key's bits. A quantile is [`interpolate`](super::interpolate)d and goes through
    /// [`KeyType::from_f64`], unless it is an integer that keeps its type.
    pub values: *mut u8,
    /// The type of `values`.
    pub value: KeyType,
    /// The position in the input of each item, or of each quantile's lower neighbour.
    pub indices: *mut u8,
    /// Those of the upper neighbours. They come with `indices` and `fractions`.
    pub upper_indices: *mut u8,
    /// The type of both.
    pub index: IndexType,
    /// Each quantile's fraction, as an `f64`.
    pub fractions: *mut u8,
}

impl Ranks {
    /// Of `targets`, in rows of `len` items.
    pub fn domain(&self, len: usize) -> Domain {
        if self.quantile.is_some() { Domain::Q } else { Domain::positions(len) }
    }
}

impl KthArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SelectJob> {
        let Self { key, index, options: KthOptions(options), .. } = self;
        let arrays = &mut vec![self.keys.extent("keys", key.bytes(), key.bytes())?];
        let (keys, rows, len) = self.keys.reduced(key.bytes(), options.axis.map_or(Axes::All, Axes::One))?;
        index.check_len(len)?;
        let (targets, count) = self.positions.list(Domain::positions(len), arrays)?;
        let results = rows.saturating_mul(count);
        if len == 0 && count > 0 {
            Domain::positions(len).check(0.0)?;
        }
        let ranks = Ranks {
            targets,
            count,
            quantile: None,
            values: ByteRange::output("values", self.values, results, key.bytes(), arrays)?,
            value: key,
            indices: ByteRange::output("indices", self.indices, results, index.bytes(), arrays)?,
            upper_indices: null_mut(),
            index,
            fractions: null_mut(),
        };
        let (order, rows) = (Order::new(key, options)?, rows.min(results));
        Ok(SelectJob { order, keys, rows, len, selection: Selection::Ranks(ranks) })
    }
}

/// The rows that a quantile of `keys` is taken from, with their number and length.
pub fn quantile_rows(
    keys: Strided<'_>,
    key: KeyType,
    options: QuantileOptions<'_>,
) -> Result<(crate::Rows, usize, usize)> {
    keys.extent("keys", key.bytes(), key.bytes())?;
    keys.reduced(key.bytes(), options.axes)
}

impl QuantileArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SelectJob> {
        let Self { key, value, options: QuantileOptions { axes, method, ignores_nan }, .. } = self;
        let arrays = &mut vec![self.keys.extent("keys", key.bytes(), key.bytes())?];
        let (keys, rows, len) = self.keys.reduced(key.bytes(), axes)?;
        let (targets, count) = self.q.unwrap_or(ParameterArgument::Known(&[0.5])).list(Domain::Q, arrays)?;
        let results = rows.saturating_mul(count);
        if value != KeyType::F64 && !(value == key && (key.is_float() || method.picks())) {
            let rule = "f64, or the keys' own type if they are floats or the method picks an item";
            return Err(Error::ItemType { argument: "values", rule });
        } else if len == 0 && results > 0 && !value.is_float() {
            let rule = "a method that interpolates, since an empty line gives NaN, which no integer holds".into();
            return Err(Error::InvalidValue { argument: "method", value: format!("{method:?}").to_lowercase(), rule });
        }
        let mut output = |name, span: Option<Span>, bytes| {
            span.map_or(Ok(null_mut()), |span| ByteRange::output(name, span, results, bytes, arrays))
        };
        let (index, pair) = (IndexType::I64, self.indices.and_then(|indices| indices.upper_and_fractions));
        let ranks = Ranks {
            targets,
            count,
            quantile: Some(Quantile { method, is_mean: self.q.is_none(), ignores_nan }),
            values: output("values", Some(self.values), value.bytes())?,
            value,
            indices: output("indices", self.indices.map(|indices| indices.lower), index.bytes())?,
            upper_indices: output("upper indices", pair.map(|pair| pair[0]), index.bytes())?,
            index,
            fractions: output("fractions", pair.map(|pair| pair[1]), size_of::<f64>())?,
        };
        let (order, rows) = (Order::new(key, SortOptions::new())?, rows.min(results));
        Ok(SelectJob { order, keys, rows, len, selection: Selection::Ranks(ranks) })
    }
}
