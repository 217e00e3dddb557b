//! Top-k of rows, of their first items, or of segments.

use super::{Domain, Parameter, ParameterArgument, SelectJob, Selection};
use crate::rows::{Operand, outer_axes};
use crate::{
    Error, IndexType, KeyType, Offsets, OffsetsArgument, Order, PayloadType, Result, Rows, RowsJob, SortShape,
};
use crate::{Strided, TopkOptions, resolve_axis};

/// A top-k as its caller gave it. The outputs have the keys' shape, with `k` along the axis. For segments they have a
/// row of `k` for each.
#[derive(Clone, Copy, Debug)]
pub struct TopkArguments<'a> {
    /// The type of the keys.
    pub key: KeyType,
    /// The keys, each aligned to its size.
    pub keys: Strided<'a>,
    /// Which of them take part.
    pub extent: ExtentArgument<'a>,
    /// How many to take from each line.
    pub k: usize,
    /// The bits of the key that pads a line which has fewer.
    pub fill: u64,
    /// Receives them.
    pub values: Strided<'a>,
    /// Receives their positions along the axis.
    pub indices: Strided<'a>,
    /// The type of those.
    pub index: IndexType,
    /// Which end to take, the axis, and the order of the results.
    pub options: TopkOptions,
}

/// An [`Extent`] as its caller gave it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum ExtentArgument<'a> {
    Whole,
    Lengths(KeyType, Strided<'a>),
    Segments(OffsetsArgument<'a>),
}

/// Which keys each row of a top-k's results is taken from.
#[derive(Clone, Debug)]
pub enum Extent {
    /// A whole row.
    Whole,
    /// The first items of a row. Each length is clamped to the row's.
    Lengths(Parameter),
    /// A segment. Indices point into the whole array.
    Segments(Offsets),
}

/// The first `k` items of each sorted row.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TopK {
    /// It is at most the length of a row, except for segments.
    pub k: usize,
    /// Whether they are written in sorted order, rather than in input order.
    pub is_sorted: bool,
    /// Which keys take part.
    pub extent: Extent,
    /// A row with fewer than `k` ends in keys with these bits, and in indices with every bit set.
    pub fill: u64,
    /// A row of `k` keys for each of the job's.
    pub values: Rows,
    /// The same for their indices.
    pub indices: Rows,
    /// The type of those.
    pub index: IndexType,
}

impl TopkArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SelectJob> {
        let Self { key, k, fill, index, options: TopkOptions { sort, is_sorted }, .. } = self;
        let operands = [
            Operand::input("keys", self.keys, key.bytes()),
            Operand::output("sorted keys", self.values, key.bytes()),
            Operand::output("indices", self.indices, index.bytes()),
        ];
        let [keys, values, indices] = operands;
        let (shape, items) = (self.keys.shape, self.keys.len("keys", key.bytes())?);
        let named_axis = sort.axis.map(|axis| resolve_axis(axis, shape.len())).transpose()?;
        let axis = named_axis.filter(|_| !shape.is_empty());
        let len = axis.map_or(items, |axis| shape[axis]);
        index.check_len(len)?;

        let mut arrays = Vec::with_capacity(4);
        arrays.push(keys.check(shape)?);
        let outer_axes = |axis: Option<usize>| axis.map(|axis| outer_axes(operands.iter(), axis)).unwrap_or_default();
        let (extent, output_shape) = if let ExtentArgument::Segments(offsets) = self.extent {
            self.keys.only_len("keys")?;
            let offsets = offsets.check(len, &mut arrays)?;
            let output_shape = vec![offsets.segments, k];
            (Some(Extent::Segments(offsets)), output_shape)
        } else if k > len {
            return Err(Error::TopkCount { k, len });
        } else if axis.is_some() || (named_axis.is_some() && k == 1) {
            (None, Vec::from_iter((0..shape.len()).map(|own| if Some(own) == axis { k } else { shape[own] })))
        } else {
            (None, vec![k])
        };
        let outputs = [values.check(&output_shape)?, indices.check(&output_shape)?];
        let (rows, outer, output_axis) = match &extent {
            Some(Extent::Segments(offsets)) => (offsets.segments, [0][..].into(), Some(1)),
            _ => (items / len.max(1), outer_axes(axis), axis),
        };
        let key_outer = if extent.is_some() { &[] } else { &outer[..] };
        let extent = match self.extent {
            ExtentArgument::Lengths(kind, lengths) => {
                let lengths = ParameterArgument::Array(kind, lengths);
                Extent::Lengths(lengths.per_row(Domain::LENGTHS, shape, &outer, &mut arrays)?)
            }
            _ => extent.unwrap_or(Extent::Whole),
        };
        // A plain top-k of everything is a sort, which may be in place.
        let is_sort = k == len && is_sorted && matches!(extent, Extent::Whole);
        if is_sort && keys.rows(axis, key_outer) == values.rows(output_axis, &outer) {
            arrays.clear();
        }
        outputs.into_iter().try_for_each(|output| output.join(&mut arrays))?;

        let (keys, rows) = (keys.rows(axis, key_outer), if k == 0 { 0 } else { rows });
        let [values, indices] = [values, indices].map(|output| output.rows(output_axis, &outer));
        let selection = Selection::TopK(TopK { k, is_sorted, extent, fill, values, indices, index });
        Ok(SelectJob { order: Order::new(key, sort)?, keys, rows, len, selection })
    }
}

impl SelectJob {
    /// If it is a sorted top-k of whole rows: the sort that has the same result, by writing only the first k of each.
    /// A back end runs that where it has no quicker method.
    pub fn as_sort(&self) -> Option<RowsJob> {
        let Selection::TopK(top @ TopK { is_sorted: true, extent: Extent::Whole, .. }) = &self.selection else {
            return None;
        };
        let Self { order, rows, len, .. } = *self;
        Some(RowsJob {
            shape: SortShape { len, order, payload: PayloadType::Indices(top.index), returns_keys: true },
            rows,
            kept: top.k,
            keys: self.keys.clone(),
            sorted_keys: Some(top.values.clone()),
            values: None,
            sorted_payload: Some(top.indices.clone()),
        })
    }
}
