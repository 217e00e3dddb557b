//! Selections with their types erased, and the checks on their arguments.

use crate::{
    AxisArguments, IndexType, KeyType, Payload, Result, Rows, RowsJob, SortShape, Strided, TopkOptions, topk_sort,
};

/// Which items of each row a selection takes, by their places in the row's stable sort.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// The first k, in order.
    TopK(usize),
}

/// A top-k as its caller gave it. The outputs have the keys' shape, with `k` along the axis.
#[derive(Clone, Copy, Debug)]
pub struct TopkArguments<'a> {
    /// The type of the keys.
    pub key: KeyType,
    /// The keys, each aligned to its size.
    pub keys: Strided<'a>,
    /// How many to take from each line.
    pub k: usize,
    /// Receives them.
    pub sorted_keys: Strided<'a>,
    /// Receives their positions along the axis.
    pub indices: Strided<'a>,
    /// The type of those.
    pub index: IndexType,
    /// Which end to take, and the axis.
    pub options: TopkOptions,
}

/// A selection whose arguments have passed every check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SelectJob {
    /// What it takes.
    pub selection: Selection,
    /// Its arrays, as the sort that has the same result: it writes the first `kept` keys of each row, and their
    /// indices. A back end runs that where it has no quicker method.
    pub sort: RowsJob,
}

impl TopkArguments<'_> {
    /// Checks the arguments, without touching the memory that they point to.
    pub fn check(self) -> Result<SelectJob> {
        let Self { key, keys, k, index, .. } = self;
        let (payload, options) = (Payload::Indices { index, output: self.indices }, topk_sort(self.options));
        let sort = AxisArguments { key, keys, sorted_keys: Some(self.sorted_keys), payload, options };
        sort.check_top_k(Some(k)).map(SelectJob::top_k)
    }
}

impl SelectJob {
    /// A top-k of dense arrays at made-up addresses, to plan with. `shape` has indices, and `k` is not 0.
    pub fn planned_top_k(shape: SortShape, rows: usize, k: usize) -> Self {
        let dense = |item_bytes, len| Rows::dense(std::ptr::null_mut(), item_bytes, rows, len);
        let key_bytes = shape.order.key().bytes();
        let [sorted_keys, sorted_payload] = [key_bytes, shape.payload.bytes()].map(|bytes| Some(dense(bytes, k)));
        let keys = dense(key_bytes, shape.len);
        Self::top_k(RowsJob { shape, rows, kept: k, keys, sorted_keys, values: None, sorted_payload })
    }

    /// The top-k that `sort` writes.
    pub fn top_k(sort: RowsJob) -> Self {
        Self { selection: Selection::TopK(sort.kept), sort }
    }
}
