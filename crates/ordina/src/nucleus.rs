//! The settings of a top-p.

use std::fmt;
use std::marker::PhantomData;

use ordina_core::{KeyType, Result};

use crate::array::{KeyArray, RawArray};
use crate::item::Described;
use crate::{Array, Host, Key};

/// How much of each row [`top_p`](crate::top_p) marks: a share `p` of the sum of its `k` largest weights, or of all.
///
/// Each is one number, or an array in memory `M` that has the weights' shape without its last axis. A GPU reads such an
/// array without waiting, so it clamps the entries that the CPU would refuse.
#[must_use]
pub struct Nucleus<'a, M = Host> {
    pub(crate) p: PerRow<'a>,
    pub(crate) k: Option<PerRow<'a>>,
    memory: PhantomData<M>,
}

pub(crate) enum PerRow<'a> {
    Same(f64),
    Each(KeyType, KeyArray<'a>),
}

impl<'a> PerRow<'a> {
    fn each<M, A: Array<M, Item: Key> + ?Sized>(array: &'a A) -> Self {
        Self::Each(A::Item::TYPE, KeyArray::new(array))
    }

    pub fn raw_array(&self) -> Result<Option<RawArray<'a>>> {
        if let Self::Each(_, array) = self { array.raw_array().map(Some) } else { Ok(None) }
    }
}

impl<'a, M> Nucleus<'a, M> {
    /// The same `p` for every row, from 0 to 1.
    pub fn new(p: f64) -> Self {
        Self { p: PerRow::Same(p), k: None, memory: PhantomData }
    }

    /// A `p` for each row.
    pub fn per_row(p: &'a (impl Array<M, Item: Key> + ?Sized)) -> Self {
        Self { p: PerRow::each(p), k: None, memory: PhantomData }
    }

    /// Lets only the `k` largest weights of each row take part. It is at least 1, and may be more than there are.
    pub fn k(self, k: usize) -> Self {
        Self { k: Some(PerRow::Same(k as f64)), ..self }
    }

    /// The same with an integer `k` for each row.
    pub fn k_per_row(self, k: &'a (impl Array<M, Item: Key> + ?Sized)) -> Self {
        Self { k: Some(PerRow::each(k)), ..self }
    }
}

impl<M> fmt::Debug for Nucleus<'_, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Nucleus").finish_non_exhaustive()
    }
}
