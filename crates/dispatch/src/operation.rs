//! An operation apart from its arrays. It is plain data, so a compiler can keep it and bring other arrays on each run.

use std::ops::Range;

use ordina_core::{Comparison, Interval, QuantileMethod, UniqueOptions};
use serde::{Deserialize, Serialize};

use crate::layout::PerAxis;

/// Numbers that the host knows. They stand for an input that is absent.
pub type Known = Option<PerAxis<f64>>;

/// Each variant lists its inputs and then its outputs, of which those in brackets may be absent. The types and the
/// sizes of the outputs say the rest, such as the type of the indices. An `axis` of `None` flattens.
#[derive(Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are the arguments of the same names in the manual")]
pub enum Operation {
    /// Keys, (values), (offsets), (ends) → (sorted keys), (sorted values, or without values the indices). Ends are laid
    /// out as the offsets are.
    Sort { axis: Option<isize>, descending: bool, bits: Option<Range<u32>>, check: bool },
    /// Keys, (lengths), (offsets) → values, indices. `fill` has the bits of a key.
    Topk { k: usize, axis: Option<isize>, largest: bool, sorted: bool, fill: u64, check: bool },
    /// Weights, (p), (k) → mask.
    TopP { p: Known, k: Known },
    /// Keys, (k) → values, indices.
    Kth { k: Known, axis: Option<isize>, descending: bool },
    /// Keys, (q) → values, (lower indices), (upper indices and fractions). Without any q it is the median.
    Quantile { q: Known, axes: Option<PerAxis<isize>>, method: QuantileMethod, ignore_nan: bool },
    /// Sorted keys, values → indices.
    Searchsorted { right: bool, descending: bool },
    /// Each key, or one array with a row for each → indices. It has one direction for each key, or one for all.
    Lexsort { descending: Vec<bool> },
    /// Items, (the first test's array), (the second's) → values, counts, (indices).
    Partition { tests: [Test; 2] },
    /// Items → values, (index), (inverse), (counts), (length).
    Unique { grouping: Grouping, size: usize, fill: u64 },
    /// (Seed) → output.
    Randperm { seed: u64 },
    /// (Seed) → output.
    LazyRandperm { n: u64, positions: Range<u64>, seed: u64 },
    /// (Seed), items → shuffled items.
    Shuffle { seed: u64 },
}

/// A predicate of a partition.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Test {
    /// Its array is a mask.
    Mask,
    /// Its array is the bound.
    Compare(Comparison),
    /// It needs no array.
    Within(Interval),
}

/// What a unique takes as equal, and the order of its results.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are the arguments of the same names in the manual")]
pub struct Grouping {
    pub axis: Option<isize>,
    pub consecutive: bool,
    pub equal_nan: bool,
    pub sorted: bool,
}

impl Grouping {
    /// The same as a job's arguments take it, but for `consecutive`.
    pub fn options(self) -> UniqueOptions {
        let options = UniqueOptions::new().equal_nan(self.equal_nan).sorted(self.sorted);
        self.axis.map_or(options, |axis| options.axis(axis))
    }
}
