//! The flat sort with its types erased, and the checks on its arguments.

use crate::span::{ByteRange, check_overlaps};
use crate::{Error, IndexType, KeyType, Order, Result, SortOptions, Span, resolve_axis};

/// What travels with the keys.
#[derive(Clone, Copy, Debug)]
pub enum Payload<Array = Span> {
    /// Nothing: the keys are sorted alone.
    None,
    /// Opaque items, which need no alignment.
    Values {
        /// The size of one item.
        bytes: usize,
        /// The items in input order.
        input: Array,
        /// Receives the items in sorted order. It may be `input` itself.
        output: Array,
    },
    /// Each key's position in the input.
    Indices {
        /// The type of `output`'s items.
        index: IndexType,
        /// Receives the positions in sorted order.
        output: Array,
    },
}

impl<Array> Payload<Array> {
    /// The payload without its addresses.
    pub fn erased(&self) -> PayloadType {
        match *self {
            Self::None => PayloadType::None,
            Self::Values { bytes, .. } => PayloadType::Values(bytes),
            Self::Indices { index, .. } => PayloadType::Indices(index),
        }
    }
}

/// A [`Payload`] without its addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PayloadType {
    /// The keys are sorted alone.
    None,
    /// Opaque items of this many bytes.
    Values(usize),
    /// Generated indices.
    Indices(IndexType),
}

impl PayloadType {
    /// The size of one value or index.
    pub const fn bytes(self) -> usize {
        match self {
            Self::None => 0,
            Self::Values(bytes) => bytes,
            Self::Indices(index) => index.bytes(),
        }
    }
}

/// A flat sort as its caller gave it.
#[derive(Clone, Copy, Debug)]
pub struct SortArguments {
    /// The type of the keys.
    pub key: KeyType,
    /// The keys in input order, aligned to their size.
    pub keys: Span,
    /// Receives the keys in sorted order, unless they are declined. It may be `keys` itself.
    pub sorted_keys: Option<Span>,
    /// What travels with the keys.
    pub payload: Payload,
    /// How keys compare.
    pub options: SortOptions,
}

/// All that a back end needs to plan a sort and size its scratch: everything but the addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SortShape {
    /// The number of keys.
    pub len: usize,
    /// How keys compare.
    pub order: Order,
    /// What travels with the keys.
    pub payload: PayloadType,
    /// Whether the caller takes the sorted keys.
    pub returns_keys: bool,
}

impl SortShape {
    /// Checks the bit range, the size of the values, and that the index type can hold every position.
    pub fn new(
        len: usize,
        key: KeyType,
        payload: PayloadType,
        returns_keys: bool,
        options: SortOptions,
    ) -> Result<Self> {
        let order = Order::new(key, options)?;
        match payload {
            PayloadType::Values(bytes) if !matches!(bytes, 1 | 2 | 4 | 8 | 16) => {
                return Err(Error::ValueSize { bytes });
            }
            PayloadType::Indices(index) => index.check_len(len)?,
            _ => {}
        }
        Ok(Self { len, order, payload, returns_keys })
    }

    /// The flat sort of as many items as `rows` of these have.
    pub fn times(self, rows: usize) -> Self {
        Self { len: rows * self.len, ..self }
    }
}

/// A flat sort whose arguments have passed every check.
///
/// Each array has `shape.len` items. An output is either exactly its own input or overlaps no other array.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SortJob {
    /// Everything but the addresses.
    pub shape: SortShape,
    /// The keys in input order.
    pub keys: *const u8,
    /// The sorted keys, or null if they are declined.
    pub sorted_keys: *mut u8,
    /// The values in input order, or null unless the payload is values.
    pub values: *const u8,
    /// The sorted values or the indices, or null if there is no payload.
    pub sorted_payload: *mut u8,
}

impl SortArguments {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SortJob> {
        self.options.axis.map(|axis| resolve_axis(axis, 1)).transpose()?;
        let (values, sorted_payload) = match self.payload {
            Payload::None => (None, None),
            Payload::Values { input, output, .. } => (Some(input), Some(output)),
            Payload::Indices { output, .. } => (None, Some(output)),
        };
        let payload = self.payload.erased();
        let shape = SortShape::new(self.keys.len, self.key, payload, self.sorted_keys.is_some(), self.options)?;
        self.check_memory()?;
        let address = |span: Option<Span>| span.map_or(std::ptr::null_mut(), |span| span.address);
        Ok(SortJob {
            shape,
            keys: self.keys.address,
            sorted_keys: address(self.sorted_keys),
            values: address(values),
            sorted_payload: address(sorted_payload),
        })
    }

    fn check_memory(&self) -> Result<()> {
        let aligned = |name, span, bytes| ByteRange::new(name, span, self.keys.len, bytes, bytes);
        let opaque = |name, span, bytes| ByteRange::new(name, span, self.keys.len, bytes, 1);
        let keys = Some(aligned("keys", self.keys, self.key.bytes())?);
        let sorted_keys = self.sorted_keys.map(|span| aligned("sorted keys", span, self.key.bytes())).transpose()?;
        let (values, sorted_payload) = match self.payload {
            Payload::None => (None, None),
            Payload::Values { bytes, input, output } => {
                (Some(opaque("values", input, bytes)?), Some(opaque("sorted values", output, bytes)?))
            }
            Payload::Indices { index, output } => (None, Some(aligned("indices", output, index.bytes())?)),
        };
        let is_same = |input: Option<ByteRange>, output| input.zip(output).is_some_and(|(a, b)| a.starts_with(b));
        let in_place = [is_same(keys, sorted_keys), is_same(values, sorted_payload)];
        check_overlaps([keys, sorted_keys, values, sorted_payload], in_place)
    }
}
