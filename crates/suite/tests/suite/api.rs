//! The public API on either back end, behind one interface on vectors.

use bytemuck::Zeroable;
use ordina::cuda::{self, Buffer, Device, Stream};
use ordina::{Index, Key, Result, SortOptions};
use ordina_core::KeyType;
use ordina_suite::patterns::Pattern;

use crate::harness::{Need, Outcome, Suite};

pub const ASCENDING: SortOptions = SortOptions::new();
pub const DESCENDING: SortOptions = SortOptions::new().descending(true);

pub enum Api {
    Cpu,
    Gpu(Stream),
}

/// Registers `body` once for each back end.
pub fn on_both(suite: &mut Suite, name: &str, needs: &[Need], body: fn(&Api) -> Outcome) {
    suite.test(format!("cpu/{name}"), needs, move || body(&Api::Cpu));
    suite.test(format!("gpu/{name}"), &[needs, &[Need::Gpu]].concat(), move || body(&Api::Gpu(new_stream()?)));
}

pub fn new_stream() -> Result<Stream> {
    Stream::new(&Device::new(0)?)
}

pub fn draw(pattern: Pattern, len: usize, seed: u64) -> Vec<u32> {
    let mut keys = vec![0; len];
    pattern.fill(KeyType::U32, seed, bytemuck::cast_slice_mut(&mut keys));
    keys
}

pub fn sorted(keys: &[u32]) -> Vec<u32> {
    let mut keys = keys.to_vec();
    keys.sort_unstable();
    keys
}

impl Api {
    pub fn sort<K: Key>(&self, mut keys: Vec<K>, options: SortOptions) -> Result<Vec<K>> {
        let Self::Gpu(stream) = self else {
            return ordina::sort(&mut keys, options).map(|()| keys);
        };
        let mut keys = Buffer::from_slice(stream, &keys)?;
        cuda::sort(stream, &mut keys, options)?;
        keys.to_vec()
    }

    /// `len` is the number of indices, which is a mistake unless it is the number of keys.
    pub fn argsort<K: Key, I: Index + Zeroable>(&self, keys: &[K], len: usize, options: SortOptions) -> Result<Vec<I>> {
        let Self::Gpu(stream) = self else {
            let mut indices = vec![I::zeroed(); len];
            return ordina::argsort(keys, &mut indices, options).map(|()| indices);
        };
        let mut indices = Buffer::zeros(stream, len)?;
        cuda::argsort(stream, &Buffer::from_slice(stream, keys)?, &mut indices, options)?;
        indices.to_vec()
    }

    /// Sorts into a separate output.
    pub fn sort_with_indices<K: Key + Zeroable>(&self, keys: &[K], options: SortOptions) -> Result<(Vec<K>, Vec<i64>)> {
        let Self::Gpu(stream) = self else {
            let (mut sorted, mut indices) = (vec![K::zeroed(); keys.len()], vec![0; keys.len()]);
            return ordina::sort_with_indices((keys, &mut sorted), &mut indices, options).map(|()| (sorted, indices));
        };
        let (mut sorted, mut indices) = (Buffer::zeros(stream, keys.len())?, Buffer::zeros(stream, keys.len())?);
        cuda::sort_with_indices(stream, (&Buffer::from_slice(stream, keys)?, &mut sorted), &mut indices, options)?;
        Ok((sorted.to_vec()?, indices.to_vec()?))
    }

    pub fn sort_pairs<K: Key, V: Copy>(
        &self,
        mut keys: Vec<K>,
        mut values: Vec<V>,
        options: SortOptions,
    ) -> Result<(Vec<K>, Vec<V>)> {
        let Self::Gpu(stream) = self else {
            return ordina::sort_pairs(&mut keys, &mut values, options).map(|()| (keys, values));
        };
        let (mut keys, mut values) = (Buffer::from_slice(stream, &keys)?, Buffer::from_slice(stream, &values)?);
        cuda::sort_pairs(stream, &mut keys, &mut values, options)?;
        Ok((keys.to_vec()?, values.to_vec()?))
    }

    /// Declines the keys, leaves out the first of each array, and sorts the other values into a separate output.
    pub fn order_tail<K: Key, V: Copy>(&self, keys: &[K], values: &[V]) -> Result<Vec<V>> {
        let Self::Gpu(stream) = self else {
            let mut output = values.to_vec();
            return ordina::sort_pairs(&keys[1..], (&values[1..], &mut output[1..]), ASCENDING).map(|()| output);
        };
        let (keys, mut output) = (Buffer::from_slice(stream, keys)?, Buffer::from_slice(stream, values)?);
        let values = Buffer::from_slice(stream, values)?;
        cuda::sort_pairs(stream, &keys.slice(1..)?, (&values.slice(1..)?, &mut output.slice_mut(1..)?), ASCENDING)?;
        output.to_vec()
    }
}
