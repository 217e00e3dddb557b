//! Sorts along an axis with their types erased, and the checks on their arguments.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::span::{ByteRange, check_overlaps};
use crate::{Error, KeyType, Payload, PayloadType, Result, Rows, SortJob, SortOptions, SortShape, Strided};

/// A number for each axis. Few arrays have more than four.
pub(crate) type Axes = SmallVec<[usize; 4]>;

/// A sort along an axis as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct AxisArguments<'a> {
    /// The type of the keys.
    pub key: KeyType,
    /// The keys, each aligned to its size.
    pub keys: Strided<'a>,
    /// Receives the sorted keys, unless they are declined. It may be `keys` itself.
    pub sorted_keys: Option<Strided<'a>>,
    /// What travels with the keys. Values have the keys' shape, and indices count along the axis.
    pub payload: Payload<Strided<'a>>,
    /// How keys compare, and the axis.
    pub options: SortOptions,
}

/// Rows to sort one by one, whose arguments have passed every check.
///
/// Each array has `rows` rows: an input's of `shape.len` items, and an output's of `kept`. No two items of an output
/// share memory, and an output either equals its own input or overlaps no other array. A top-k has both outputs, and
/// its payload is indices.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RowsJob {
    /// The sort of one row.
    pub shape: SortShape,
    /// The number of rows. It is 0 if there are no items to write.
    pub rows: usize,
    /// How many of each sorted row's first items are written. Only a top-k leaves some out.
    pub kept: usize,
    /// The keys in input order.
    pub keys: Rows,
    /// The sorted keys, unless they are declined.
    pub sorted_keys: Option<Rows>,
    /// The values in input order, if the payload is values.
    pub values: Option<Rows>,
    /// The sorted values or the indices, if there is a payload.
    pub sorted_payload: Option<Rows>,
}

impl SortJob {
    /// The same sort, as that of one row.
    pub fn as_row(&self) -> RowsJob {
        let (shape, rows) = (self.shape, usize::from(self.shape.len > 0));
        let row = |address: *const u8, item_bytes| Rows::dense(address.cast_mut(), item_bytes, rows, shape.len);
        let (key_bytes, payload_bytes) = (shape.order.key().bytes(), shape.payload.bytes());
        RowsJob {
            shape,
            rows,
            kept: shape.len,
            keys: row(self.keys, key_bytes),
            sorted_keys: shape.returns_keys.then(|| row(self.sorted_keys, key_bytes)),
            values: matches!(shape.payload, PayloadType::Values(_)).then(|| row(self.values, payload_bytes)),
            sorted_payload: (shape.payload != PayloadType::None).then(|| row(self.sorted_payload, payload_bytes)),
        }
    }
}

impl RowsJob {
    /// A sort of dense arrays at made-up addresses, to plan with. It keeps the first `kept` items of each row.
    pub fn planned(shape: SortShape, rows: usize, kept: usize) -> Self {
        let dense = |item_bytes, len| Rows::dense(std::ptr::null_mut(), item_bytes, rows, len);
        let (key_bytes, payload_bytes) = (shape.order.key().bytes(), shape.payload.bytes());
        Self {
            shape,
            rows,
            kept,
            keys: dense(key_bytes, shape.len),
            sorted_keys: shape.returns_keys.then(|| dense(key_bytes, kept)),
            values: matches!(shape.payload, PayloadType::Values(_)).then(|| dense(payload_bytes, shape.len)),
            sorted_payload: (shape.payload != PayloadType::None).then(|| dense(payload_bytes, kept)),
        }
    }

    /// Whether it leaves out the end of each sorted row.
    pub fn is_top_k(&self) -> bool {
        self.kept < self.shape.len
    }

    /// The arrays that the job has.
    pub fn arrays(&self) -> impl Iterator<Item = &Rows> + Clone {
        [Some(&self.keys), self.sorted_keys.as_ref(), self.values.as_ref(), self.sorted_payload.as_ref()]
            .into_iter()
            .flatten()
    }

    /// The flat sort of as many items as all the rows have.
    pub fn whole(&self) -> SortShape {
        self.shape.times(self.rows)
    }

    /// Whether the job would write nothing.
    pub fn is_idle(&self) -> bool {
        self.rows == 0 || (self.sorted_keys.is_none() && self.sorted_payload.is_none())
    }

    /// The flat sort of one row, if that is whole and contiguous in every array.
    #[inline]
    pub fn flat(&self, row: usize) -> Option<SortJob> {
        let address = |rows: &Option<Rows>| rows.as_ref().map_or(std::ptr::null_mut(), |rows| rows.row(row));
        (!self.is_top_k() && self.arrays().all(Rows::has_contiguous_rows)).then(|| SortJob {
            shape: self.shape,
            keys: self.keys.row(row),
            sorted_keys: address(&self.sorted_keys),
            values: address(&self.values),
            sorted_payload: address(&self.sorted_payload),
        })
    }
}

/// The axis that `axis` names in an array of `rank` axes. An array without axes is taken to have one.
pub fn resolve_axis(axis: isize, rank: usize) -> Result<usize> {
    let axes = rank.max(1) as isize;
    if (-axes..axes).contains(&axis) { Ok(axis.rem_euclid(axes) as usize) } else { Err(Error::Axis { axis, rank }) }
}

/// One argument, with what the checks need to know of it.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    name: &'static str,
    array: Strided<'a>,
    item_bytes: usize,
    alignment: usize,
    is_output: bool,
}

impl<'a> Operand<'a> {
    /// An input whose items are aligned to their size.
    pub fn input(name: &'static str, array: Strided<'a>, item_bytes: usize) -> Self {
        Self { name, array, item_bytes, alignment: item_bytes, is_output: false }
    }

    pub fn output(name: &'static str, array: Strided<'a>, item_bytes: usize) -> Self {
        Self { is_output: true, ..Self::input(name, array, item_bytes) }
    }

    pub fn check(&self, expected: &[usize]) -> Result<ByteRange> {
        let Self { name: argument, array, item_bytes, .. } = *self;
        array.check_shape(argument, expected)?;
        let extent = array.extent(argument, item_bytes, self.alignment)?;
        if self.is_output {
            array.check_writable(argument, item_bytes)?;
        }
        Ok(extent)
    }

    pub fn rows(&self, axis: Option<usize>, outer_axes: &[usize]) -> Rows {
        let Self { array, item_bytes, .. } = *self;
        if array.shape.contains(&0) {
            return Rows::dense(array.address, item_bytes, 0, 0);
        }
        let inner = axis.map_or_else(|| array.dims().collect(), |axis| [array.dim(axis)].into_iter().collect());
        Rows {
            address: array.address,
            item_bytes,
            outer: outer_axes.iter().map(|&axis| array.dim(axis)).collect(),
            inner,
        }
    }
}

impl AxisArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<RowsJob> {
        let (lens, items) = (self.keys.shape, self.keys.len("keys", self.key.bytes())?);
        let named_axis = self.options.axis.map(|axis| resolve_axis(axis, lens.len())).transpose()?;
        let axis = named_axis.filter(|_| !lens.is_empty());
        let len = axis.map_or(items, |axis| lens[axis]);
        let shape = SortShape::new(len, self.key, self.payload.erased(), self.sorted_keys.is_some(), self.options)?;

        let operands = self.operands();
        let output_lens = if named_axis.is_some() { lens } else { &[len] };
        let rows = items / len.max(1);
        let mut extents = [None; 4];
        for (extent, operand) in extents.iter_mut().zip(&operands) {
            let check = |operand: Operand| operand.check(if operand.is_output { output_lens } else { lens });
            *extent = operand.map(check).transpose()?;
        }
        let outer_axes = axis.map_or_else(Axes::new, |axis| outer_axes(operands.iter().flatten(), axis));
        let [keys, sorted_keys, values, sorted_payload] =
            operands.map(|operand| Some(operand?.rows(axis, &outer_axes)));
        check_overlaps(extents, [keys == sorted_keys, values == sorted_payload])?;
        let keys = keys.expect("there are always keys");
        Ok(RowsJob { shape, rows, kept: len, keys, sorted_keys, values, sorted_payload })
    }

    /// The keys, the sorted keys, the values and the sorted payload.
    fn operands(&self) -> [Option<Operand<'_>>; 4] {
        let unaligned = |operand| Some(Operand { alignment: 1, ..operand });
        let key_bytes = self.key.bytes();
        let (values, sorted_payload) = match self.payload {
            Payload::None => (None, None),
            Payload::Values { bytes, input, output } => (
                unaligned(Operand::input("values", input, bytes)),
                unaligned(Operand::output("sorted values", output, bytes)),
            ),
            Payload::Indices { index, output } => (None, Some(Operand::output("indices", output, index.bytes()))),
        };
        let sorted_keys = self.sorted_keys.map(|array| Operand::output("sorted keys", array, key_bytes));
        [Some(Operand::input("keys", self.keys, key_bytes)), sorted_keys, values, sorted_payload]
    }
}

/// The other axes, in an order that makes consecutive rows neighbours in the array that needs it most: the first whose
/// rows are not contiguous, since it can only be read or written well several rows at a time.
pub(crate) fn outer_axes<'a>(mut operands: impl Iterator<Item = &'a Operand<'a>> + Clone, axis: usize) -> Axes {
    let keys = operands.clone().next().expect("there are always keys");
    let leader = operands.find(|operand| operand.array.strides[axis] != operand.item_bytes as isize).unwrap_or(keys);
    let mut axes: Axes = (0..leader.array.shape.len()).filter(|&other| other != axis).collect();
    axes.sort_by_key(|&other| Reverse(leader.array.strides[other].unsigned_abs()));
    axes
}
