//! The seed of a permutation on a GPU.

use std::fmt;

use ordina_core::Strided;

use crate::array::RawArray;
use crate::{Array, Result};

/// The seed of a permutation on a GPU: made from a `u64`, or by [`Self::on_device`].
#[must_use]
pub struct Seed<'a, M>(ordina_core::Seed<&'a dyn Array<M, Item = u64>>);

impl<M> Clone for Seed<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Seed<'_, M> {}

impl<'a, M> Seed<'a, M> {
    /// The only item of `array`. It is read when the GPU gets there, so a graph's replays can differ.
    pub fn on_device(array: &'a impl Array<M, Item = u64>) -> Self {
        Self(ordina_core::Seed::In(array))
    }
}

impl<M> From<u64> for Seed<'_, M> {
    fn from(seed: u64) -> Self {
        Self(ordina_core::Seed::Value(seed))
    }
}

impl<M> fmt::Debug for Seed<'_, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ordina_core::Seed::Value(seed) => write!(formatter, "Seed({seed})"),
            ordina_core::Seed::In(_) => formatter.write_str("Seed(on the device)"),
        }
    }
}

/// A seed whose array, if it has one, is borrowed for a call.
pub(crate) struct BorrowedSeed<'a>(ordina_core::Seed<RawArray<'a>>);

impl<'a> BorrowedSeed<'a> {
    pub fn new<M>(seed: Seed<'a, M>) -> Result<Self> {
        Ok(Self(match seed.0 {
            ordina_core::Seed::Value(seed) => ordina_core::Seed::Value(seed),
            ordina_core::Seed::In(array) => ordina_core::Seed::In(array.raw_array()?),
        }))
    }

    pub fn strided(&self) -> ordina_core::Seed<Strided<'_>> {
        match &self.0 {
            ordina_core::Seed::Value(seed) => ordina_core::Seed::Value(*seed),
            ordina_core::Seed::In(raw) => ordina_core::Seed::In(raw.strided()),
        }
    }

    pub fn raw(&self) -> Option<(&'static str, &RawArray<'a>)> {
        if let ordina_core::Seed::In(raw) = &self.0 { Some(("seed", raw)) } else { None }
    }
}
