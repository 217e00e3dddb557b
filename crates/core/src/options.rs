//! The options that both back ends share.

use std::ops::Range;

use crate::QuantileMethod;

/// How a sort compares keys, and along which axis. The default is ascending, on the whole key, along the last axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct SortOptions {
    pub(crate) descending: bool,
    pub(crate) bits: Option<(u32, u32)>,
    pub(crate) axis: Option<isize>,
}

impl Default for SortOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl SortOptions {
    /// Ascending, on the whole key, along the last axis.
    pub const fn new() -> Self {
        Self { descending: false, bits: None, axis: Some(-1) }
    }

    /// Sorts each line along this axis on its own. Negative axes count from the last, which is -1.
    pub const fn axis(mut self, axis: isize) -> Self {
        self.axis = Some(axis);
        self
    }

    /// Sorts all the items as one line, taken in row-major order. The outputs then have one axis.
    pub const fn flatten(mut self) -> Self {
        self.axis = None;
        self
    }

    /// Puts the greatest key first. The sort stays stable: NaNs lead, and ties keep their input order.
    pub const fn descending(mut self, descending: bool) -> Self {
        self.descending = descending;
        self
    }

    /// Compares only these bits of each key's order-preserving unsigned image, where bit 0 is the lowest.
    ///
    /// The image of an unsigned key is the key. A signed key has its top bit flipped. A positive float has its top
    /// bit flipped and a negative float all its bits, with -0.0 taken as +0.0 and a NaN as all ones. A bool is 0 or 1,
    /// and 8 bits wide.
    ///
    /// The sort fails unless `start <= end <= width`. An empty range keeps the input order.
    pub const fn bits(mut self, bits: Range<u32>) -> Self {
        self.bits = Some((bits.start, bits.end));
        self
    }
}

/// Which keys `topk` takes, and along which axis. The default is the largest, along the last axis, in sorted order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct TopkOptions {
    pub(crate) sort: SortOptions,
    pub(crate) is_sorted: bool,
}

impl Default for TopkOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl TopkOptions {
    /// The largest, along the last axis, in sorted order.
    pub const fn new() -> Self {
        Self { sort: SortOptions::new().descending(true), is_sorted: true }
    }

    /// Takes keys from each line along this axis on its own. Negative axes count from the last, which is -1.
    pub const fn axis(self, axis: isize) -> Self {
        Self { sort: self.sort.axis(axis), ..self }
    }

    /// Takes them from all the items as one line, in row-major order. The outputs then have one axis.
    pub const fn flatten(self) -> Self {
        Self { sort: self.sort.flatten(), ..self }
    }

    /// If false, takes the smallest keys. A NaN is larger than any number.
    pub const fn largest(self, largest: bool) -> Self {
        Self { sort: self.sort.descending(largest), ..self }
    }

    /// If false, the same keys are written in input order, which is quicker.
    pub const fn sorted(self, sorted: bool) -> Self {
        Self { is_sorted: sorted, ..self }
    }
}

/// The sort whose first items the top-k are, and whether they are written in its order.
pub const fn topk_parts(options: TopkOptions) -> (SortOptions, bool) {
    (options.sort, options.is_sorted)
}

/// The sort whose items `kth` takes. The default is ascending, along the last axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct KthOptions(pub(crate) SortOptions);

/// The axes of a `kth`, or `None` for all.
pub fn kth_axes(options: KthOptions) -> Option<Box<[isize]>> {
    options.0.axis.map(|axis| [axis].into())
}

/// The axes of a quantile, or `None` for all.
pub fn quantile_axes(options: QuantileOptions<'_>) -> Option<Box<[isize]>> {
    (options.axes != Axes::All).then(|| options.axes.listed().into())
}

impl KthOptions {
    /// Ascending, along the last axis.
    pub const fn new() -> Self {
        Self(SortOptions::new())
    }

    /// Takes keys from each line along this axis on its own. Negative axes count from the last, which is -1.
    pub const fn axis(self, axis: isize) -> Self {
        Self(self.0.axis(axis))
    }

    /// Takes them from all the items as one line, in row-major order.
    pub const fn flatten(self) -> Self {
        Self(self.0.flatten())
    }

    /// Counts positions from the greatest key. NaNs lead, and ties keep their input order.
    pub const fn descending(self, descending: bool) -> Self {
        Self(self.0.descending(descending))
    }
}

/// The axes that one line runs along.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Axes<'a> {
    #[default]
    All,
    One(isize),
    Several(&'a [isize]),
}

impl Axes<'_> {
    pub fn listed(&self) -> &[isize] {
        match self {
            Self::All => &[],
            Self::One(axis) => std::slice::from_ref(axis),
            Self::Several(axes) => axes,
        }
    }
}

/// What `quantile` and `median` are taken over, and how. The default is all the items, interpolated linearly, with
/// NaN as the result if there is one among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct QuantileOptions<'a> {
    pub(crate) axes: Axes<'a>,
    pub(crate) method: QuantileMethod,
    pub(crate) ignores_nan: bool,
}

impl<'a> QuantileOptions<'a> {
    /// All the items, interpolated linearly, with NaNs kept.
    pub const fn new() -> Self {
        Self { axes: Axes::All, method: QuantileMethod::Linear, ignores_nan: false }
    }

    /// Takes each line along this axis on its own. Negative axes count from the last, which is -1.
    pub const fn axis(self, axis: isize) -> Self {
        Self { axes: Axes::One(axis), ..self }
    }

    /// Takes the items along all these axes as one line.
    pub const fn axes(self, axes: &'a [isize]) -> Self {
        Self { axes: Axes::Several(axes), ..self }
    }

    /// What to return between two items.
    pub const fn method(self, method: QuantileMethod) -> Self {
        Self { method, ..self }
    }

    /// If true, NaNs are left out, and only a line with nothing else gives NaN.
    pub const fn ignore_nan(self, ignore_nan: bool) -> Self {
        Self { ignores_nan: ignore_nan, ..self }
    }
}

/// Where `searchsorted` puts a value. The default is before the keys that equal it, among ascending keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct SearchOptions {
    pub(crate) is_right: bool,
    pub(crate) descending: bool,
}

impl SearchOptions {
    /// Before equal keys, among ascending ones.
    pub const fn new() -> Self {
        Self { is_right: false, descending: false }
    }

    /// If true, a value goes after the keys that equal it.
    pub const fn right(self, right: bool) -> Self {
        Self { is_right: right, ..self }
    }

    /// If true, the keys are in descending order, with NaNs first.
    pub const fn descending(self, descending: bool) -> Self {
        Self { descending, ..self }
    }
}

/// What `unique` compares, and the order of its results. The default is single items, ascending, with all NaNs equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct UniqueOptions {
    pub(crate) axis: Option<isize>,
    pub(crate) equal_nan: bool,
    pub(crate) sorted: bool,
}

impl Default for UniqueOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl UniqueOptions {
    /// Single items, ascending, with all NaNs equal.
    pub const fn new() -> Self {
        Self { axis: None, equal_nan: true, sorted: true }
    }

    /// Compares the whole slices along this axis, each in row-major order. Negative axes count from the last.
    pub const fn axis(mut self, axis: isize) -> Self {
        self.axis = Some(axis);
        self
    }

    /// If false, each NaN, and each slice that holds one, is a result of its own.
    pub const fn equal_nan(mut self, equal_nan: bool) -> Self {
        self.equal_nan = equal_nan;
        self
    }

    /// If false, the results are in the order of their first appearance. `unique_consecutive` ignores it.
    pub const fn sorted(mut self, sorted: bool) -> Self {
        self.sorted = sorted;
        self
    }
}
