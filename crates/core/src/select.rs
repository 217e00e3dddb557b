//! Selections with their types erased, and the checks on their arguments. A selection finds what a stable sort would
//! put at some positions of each row, without sorting the rest.

mod parameter;
mod quantile;
mod ranks;
mod top_k;
mod top_p;

pub use parameter::{Domain, Parameter, ParameterArgument};
pub use quantile::{Neighbours, Quantile, QuantileMethod, interpolate};
pub use ranks::{KthArguments, QuantileArguments, QuantileIndices, Ranks, quantile_rows};
pub use top_k::{Extent, ExtentArgument, TopK, TopkArguments};
pub use top_p::{FixedPoint, TopP, TopPArguments};

use crate::{Order, Rows};

/// A selection whose arguments have passed every check. No output overlaps another array.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SelectJob {
    /// How keys compare. It is always on the whole key.
    pub order: Order,
    /// The keys. Segments are parts of their only row.
    pub keys: Rows,
    /// The number of rows or segments. It is 0 if there is nothing to write.
    pub rows: usize,
    /// The length of a row of `keys`. It may be 0 for a quantile or for segments.
    pub len: usize,
    /// What it takes from each row, and where that goes.
    pub selection: Selection,
}

/// What a selection takes from each row.
#[derive(Clone, Debug)]
pub enum Selection {
    /// The first k items.
    TopK(TopK),
    /// The items at some positions, or the quantiles between them.
    Ranks(Ranks),
    /// The first items, up to a share of their sum.
    TopP(TopP),
}

impl SelectJob {
    /// The number of keys in all.
    pub fn keys_len(&self) -> usize {
        match &self.selection {
            Selection::TopK(TopK { extent: Extent::Segments(_), .. }) => self.len,
            _ => self.rows * self.len,
        }
    }

    /// The number of items in its longest array.
    pub fn items(&self) -> usize {
        let per_row = match &self.selection {
            Selection::TopK(top) => top.k.max(1),
            Selection::Ranks(ranks) => ranks.count,
            Selection::TopP(_) => 0,
        };
        self.keys_len().max(self.rows * per_row)
    }
}
