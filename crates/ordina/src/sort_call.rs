//! A sort's borrowed arguments with their types erased, so that each back end is compiled once.

use ordina_core::{AxisArguments, IndexType, KeyType, Payload, Result, RowsJob, SegmentArguments, SegmentsJob};
use ordina_core::{OffsetsArgument, SortArguments, SortJob, SortOptions};

use crate::array::RawArray;
use crate::operand::InOut;
use crate::{Array, ArrayMut, Index, Key, KeyOperand, Operand, OptionalOperand};

/// The addresses in each of its jobs are good for as long as it lives.
pub(crate) struct SortCall<'a> {
    key: KeyType,
    keys: InOut<'a>,
    payload: BorrowedPayload<'a>,
    options: SortOptions,
}

/// A [`Payload`] that is still borrowed.
enum BorrowedPayload<'a> {
    None,
    Values(usize, InOut<'a>),
    Indices(IndexType, RawArray<'a>),
}

/// The borrowed offsets of segments.
pub(crate) struct Offsets<'a> {
    pub raw: RawArray<'a>,
    index: IndexType,
    are_checked: bool,
}

impl<'a> Offsets<'a> {
    pub fn checked<M, I: Index>(offsets: &'a (impl Array<M, Item = I> + ?Sized)) -> Result<Self> {
        Ok(Self { raw: offsets.raw_array()?, index: I::TYPE, are_checked: true })
    }

    pub fn unchecked<M, I: Index>(offsets: &'a impl Array<M, Item = I>) -> Result<Self> {
        Ok(Self { are_checked: false, ..Self::checked(offsets)? })
    }

    pub fn argument(&self) -> OffsetsArgument<'_> {
        OffsetsArgument { kind: self.index, array: self.raw.strided(), are_checked: self.are_checked }
    }
}

impl<'a> SortCall<'a> {
    pub fn new<M, K: Key>(keys: &'a mut impl KeyOperand<M, Item = K>, options: SortOptions) -> Result<Self> {
        Ok(Self { key: K::TYPE, keys: keys.in_out()?, payload: BorrowedPayload::None, options })
    }

    pub fn with_values<M, V>(self, values: &'a mut impl Operand<M, Item = V>) -> Result<Self> {
        Ok(Self { payload: BorrowedPayload::Values(size_of::<V>(), values.in_out()?), ..self })
    }

    pub fn with_any_values<M, Keys>(self, values: &'a mut impl OptionalOperand<Keys, M>) -> Result<Self> {
        Ok(Self {
            payload: values
                .raw_values()?
                .map_or(BorrowedPayload::None, |(bytes, in_out)| BorrowedPayload::Values(bytes, in_out)),
            ..self
        })
    }

    pub fn with_indices<M, I: Index>(self, indices: &'a mut (impl ArrayMut<M, Item = I> + ?Sized)) -> Result<Self> {
        Ok(Self { payload: BorrowedPayload::Indices(I::TYPE, indices.raw_array_mut()?), ..self })
    }

    /// Whether it sorts whole arrays with one axis and no gaps. Such a call is checked without allocating.
    pub fn is_flat(&self) -> bool {
        let is_flat =
            |in_out: &InOut<'_>| in_out.input.is_flat() && in_out.separate_output().is_none_or(RawArray::is_flat);
        is_flat(&self.keys)
            && match &self.payload {
                BorrowedPayload::None => true,
                BorrowedPayload::Values(_, in_out) => is_flat(in_out),
                BorrowedPayload::Indices(_, output) => output.is_flat(),
            }
    }

    /// The job of a call that [`Self::is_flat`].
    pub fn flat(&self) -> Result<SortJob> {
        let (keys, sorted_keys, payload) = self.describe(|raw| raw.span);
        SortArguments { key: self.key, keys, sorted_keys, payload, options: self.options }.check()
    }

    pub fn rows(&self) -> Result<RowsJob> {
        self.strided().check()
    }

    pub fn segments(&self, offsets: &Offsets<'_>) -> Result<SegmentsJob> {
        SegmentArguments { arrays: self.strided(), offsets: offsets.argument() }.check()
    }

    fn strided(&self) -> AxisArguments<'_> {
        let (keys, sorted_keys, payload) = self.describe(RawArray::strided);
        AxisArguments { key: self.key, keys, sorted_keys, payload, options: self.options }
    }

    /// The keys, the sorted keys and the payload.
    fn describe<'s, A>(&'s self, array: impl Fn(&'s RawArray<'a>) -> A) -> (A, Option<A>, Payload<A>) {
        let payload = match &self.payload {
            BorrowedPayload::None => Payload::None,
            BorrowedPayload::Values(bytes, in_out) => {
                let output = in_out.output().expect("an `Operand` has an output");
                Payload::Values { bytes: *bytes, input: array(&in_out.input), output: array(output) }
            }
            BorrowedPayload::Indices(index, output) => Payload::Indices { index: *index, output: array(output) },
        };
        (array(&self.keys.input), self.keys.output().map(&array), payload)
    }

    /// Each array, under the name that errors give it.
    pub fn arrays(&self) -> impl Iterator<Item = (&'static str, &RawArray<'a>)> + Clone {
        let (values, sorted_values, indices) = match &self.payload {
            BorrowedPayload::None => (None, None, None),
            BorrowedPayload::Values(_, in_out) => (Some(&in_out.input), in_out.separate_output(), None),
            BorrowedPayload::Indices(_, output) => (None, None, Some(output)),
        };
        let arrays = [
            ("keys", Some(&self.keys.input)),
            ("sorted keys", self.keys.separate_output()),
            ("values", values),
            ("sorted values", sorted_values),
            ("indices", indices),
        ];
        arrays.into_iter().filter_map(|(name, raw)| Some((name, raw?)))
    }
}
