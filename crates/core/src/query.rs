//! A call described before any of its arrays exists, so that a back end can say how much scratch it may need.

use crate::{IndexType, KeyType, PayloadType, SortOptions, TopkOptions, UniqueOptions};

/// A call's operation, types and shape.
#[derive(Clone, Debug)]
pub struct Query {
    /// The operation, with its types and options.
    pub operation: Operation,
    /// The shape of the input, or of a permutation's output.
    pub shape: Box<[usize]>,
    /// Whether the arrays may have any strides. Otherwise they are dense and row-major.
    pub is_strided: bool,
}

/// The fields are those of each operation's arguments.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Operation {
    Sort(SortQuery),
    Segments {
        sort: SortQuery,
        segments: usize,
    },
    TopK {
        key: KeyType,
        index: IndexType,
        k: usize,
        options: TopkOptions,
        extent: ExtentQuery,
    },
    /// `kth` or a quantile, along these axes or all.
    Ranks {
        key: KeyType,
        count: usize,
        axes: Option<Box<[isize]>>,
    },
    TopP {
        key: KeyType,
    },
    Search {
        key: KeyType,
        values: usize,
    },
    Partition {
        item_bytes: usize,
    },
    Unique(UniqueQuery),
    Lexsort {
        keys: Vec<KeyType>,
        index: IndexType,
    },
    Randperm,
    Shuffle {
        item_bytes: usize,
    },
}

/// Which keys take part in a top-k.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum ExtentQuery {
    Whole,
    Lengths,
    Segments(usize),
}

/// The types and options of a sort.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct SortQuery {
    pub key: KeyType,
    pub payload: PayloadType,
    pub returns_keys: bool,
    pub options: SortOptions,
}

/// The types and options of a unique, and the results that are wanted of it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct UniqueQuery {
    pub key: KeyType,
    pub index: IndexType,
    pub options: UniqueOptions,
    pub is_consecutive: bool,
    pub wants_index: bool,
    pub wants_inverse: bool,
    pub wants_counts: bool,
}
