//! A sort's borrowed arguments with their types erased, so that each back end is compiled once.

use ordina_core::{IndexType, KeyType, Payload, Result, SortArguments, SortJob, SortOptions};

use crate::array::Loan;
use crate::operand::Ends;
use crate::{ArrayMut, Index, Key, KeyOperand, Operand};

pub(crate) struct SortCall<'a> {
    key: KeyType,
    keys: Ends<'a>,
    cargo: Cargo<'a>,
    options: SortOptions,
}

/// A [`Payload`] that is still borrowed.
enum Cargo<'a> {
    None,
    Values(usize, Ends<'a>),
    Indices(IndexType, Loan<'a>),
}

impl<'a> SortCall<'a> {
    pub fn new<M, K: Key>(keys: &'a mut impl KeyOperand<M, Item = K>, options: SortOptions) -> Result<Self> {
        Ok(Self { key: K::TYPE, keys: keys.lend_ends()?, cargo: Cargo::None, options })
    }

    pub fn with_values<M, V>(self, values: &'a mut impl Operand<M, Item = V>) -> Result<Self> {
        Ok(Self { cargo: Cargo::Values(size_of::<V>(), values.lend_ends()?), ..self })
    }

    pub fn with_indices<M, I: Index>(self, indices: &'a mut (impl ArrayMut<M, Item = I> + ?Sized)) -> Result<Self> {
        Ok(Self { cargo: Cargo::Indices(I::TYPE, indices.lend_mut()?), ..self })
    }

    /// The job, whose addresses are good for as long as `self` lives.
    pub fn check(&self) -> Result<SortJob> {
        let payload = match &self.cargo {
            Cargo::None => Payload::None,
            Cargo::Values(bytes, ends) => {
                let output = ends.output_span().expect("an `Operand` has an output");
                Payload::Values { bytes: *bytes, input: ends.input.span, output }
            }
            Cargo::Indices(index, output) => Payload::Indices { index: *index, output: output.span },
        };
        let (keys, sorted_keys) = (self.keys.input.span, self.keys.output_span());
        SortArguments { key: self.key, keys, sorted_keys, payload, options: self.options }.check()
    }

    /// Each array, under the name that errors give it.
    pub fn loans(&self) -> impl Iterator<Item = (&'static str, &Loan<'a>)> + Clone {
        let (values, sorted_values, indices) = match &self.cargo {
            Cargo::None => (None, None, None),
            Cargo::Values(_, ends) => (Some(&ends.input), ends.separate_output(), None),
            Cargo::Indices(_, output) => (None, None, Some(output)),
        };
        let loans = [
            ("keys", Some(&self.keys.input)),
            ("sorted keys", self.keys.separate_output()),
            ("values", values),
            ("sorted values", sorted_values),
            ("indices", indices),
        ];
        loans.into_iter().filter_map(|(name, loan)| Some((name, loan?)))
    }
}
