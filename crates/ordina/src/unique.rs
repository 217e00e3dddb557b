//! `unique` and `unique_consecutive` on host memory.

use std::marker::PhantomData;

use ordina_core::{Backend, Span, UniqueArguments, UniqueLists, error};
use ordina_cpu::Cpu;

use crate::{Array, Index, Key, Result, UniqueOptions};

/// Which lists [`unique()`] computes besides the values, and their type `I`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct UniqueExtras<I = i64> {
    pub(crate) index: bool,
    pub(crate) inverse: bool,
    pub(crate) counts: bool,
    index_type: PhantomData<I>,
}

impl UniqueExtras {
    /// None of them. Those that are added are `i64`.
    pub const fn new() -> Self {
        Self { index: false, inverse: false, counts: false, index_type: PhantomData }
    }
}

impl<I: Index> UniqueExtras<I> {
    /// Adds [`Unique::index`].
    pub const fn index(self) -> Self {
        Self { index: true, ..self }
    }

    /// Adds [`Unique::inverse`].
    pub const fn inverse(self) -> Self {
        Self { inverse: true, ..self }
    }

    /// Adds [`Unique::counts`].
    pub const fn counts(self) -> Self {
        Self { counts: true, ..self }
    }

    /// Gives them all the type `J`.
    pub const fn index_type<J: Index>(self) -> UniqueExtras<J> {
        UniqueExtras { index: self.index, inverse: self.inverse, counts: self.counts, index_type: PhantomData }
    }
}

/// The results of [`unique()`] or [`unique_consecutive`]. A list is `None` unless [`UniqueExtras`] asked for it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unique<K, I = i64> {
    /// The input at `index`, bit for bit. With an axis, it is a row-major array of the input's shape, but with
    /// `length` along that axis.
    pub values: Vec<K>,
    /// Where each result first occurs: along the axis, or else among all the items in row-major order.
    pub index: Option<Vec<I>>,
    /// Which result each item or slice of the input is, in the same order.
    pub inverse: Option<Vec<I>>,
    /// How often each result occurs.
    pub counts: Option<Vec<I>>,
    /// The number of results.
    pub length: usize,
}

/// Finds the distinct items or, if `options` names an axis, the distinct slices along it.
///
/// They ascend unless `options` asks for the order of their first appearance. The two zeros are equal, and by default
/// so are all NaNs.
///
/// ```
/// use ordina::{UniqueExtras, UniqueOptions};
///
/// let found = ordina::unique(&[7, 3, 7, 9, 3], UniqueExtras::new().counts(), UniqueOptions::new())?;
/// assert_eq!(found.values, [3, 7, 9]);
/// assert_eq!(found.counts.unwrap(), [2, 2, 1]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If there is no such axis, the lists are `i32` and there are more than 2^31 - 1 items or slices, or memory runs out.
pub fn unique<K: Key, I: Index>(
    items: &(impl Array<Item = K> + ?Sized),
    extras: UniqueExtras<I>,
    options: UniqueOptions,
) -> Result<Unique<K, I>> {
    run(items, extras, options, false)
}

/// Does [`unique()`], but merges only equal neighbours. The results keep their order, and the index is where each run
/// starts.
///
/// ```
/// use ordina::{UniqueExtras, UniqueOptions};
///
/// let runs = ordina::unique_consecutive(b"aabccca", UniqueExtras::new().counts(), UniqueOptions::new())?;
/// assert_eq!(runs.values, b"abca");
/// assert_eq!(runs.counts.unwrap(), [2, 1, 3, 1]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// As for [`unique()`].
pub fn unique_consecutive<K: Key, I: Index>(
    items: &(impl Array<Item = K> + ?Sized),
    extras: UniqueExtras<I>,
    options: UniqueOptions,
) -> Result<Unique<K, I>> {
    run(items, extras, options, true)
}

fn run<K: Key, I: Index>(
    items: &(impl Array<Item = K> + ?Sized),
    extras: UniqueExtras<I>,
    options: UniqueOptions,
    is_consecutive: bool,
) -> Result<Unique<K, I>> {
    let raw = items.raw_array()?;
    let (key, items, index, wants_index, wants_counts) = (K::TYPE, raw.strided(), I::TYPE, extras.index, extras.counts);
    let job = UniqueArguments { key, items, options, is_consecutive, index, wants_index, wants_counts, inverse: None }
        .check()?;
    let list = |is_wanted: bool, len| is_wanted.then(|| Room::<I>::new(len)).transpose();
    let mut inverse = list(extras.inverse, job.len)?;
    let job = job.with_inverse(inverse.as_mut().map(Room::span))?;
    // SAFETY: the items are borrowed from the host until this returns, and the inverse is new memory of their length.
    let (groups, length) = unsafe { Cpu::default().find_groups(&job, None) }?;

    let mut values = Room::<K>::new(length * job.width)?;
    let (mut index, mut counts) = (list(extras.index, length)?, list(extras.counts, length)?);
    let lists = job.check_lists(UniqueLists {
        size: length,
        values: values.span(),
        index: index.as_mut().map(Room::span),
        counts: counts.as_mut().map(Room::span),
        length: None,
        fill: None,
    })?;
    // SAFETY: each list is new memory for exactly the results, so they fill it. Values are copies of valid items.
    unsafe {
        Cpu::default().write_groups(groups, &lists)?;
        let [index, inverse, counts] = [index, inverse, counts].map(|list| list.map(|list| list.filled()));
        Ok(Unique { values: values.filled(), index, inverse, counts, length })
    }
}

/// A vector whose items are yet to be written.
struct Room<T> {
    items: Vec<T>,
    len: usize,
}

impl<T> Room<T> {
    fn new(len: usize) -> Result<Self> {
        let mut items = Vec::new();
        items.try_reserve_exact(len).map_err(|_| error::out_of_memory(len * size_of::<T>()))?;
        Ok(Self { items, len })
    }

    fn span(&mut self) -> Span {
        Span { address: self.items.as_mut_ptr().cast(), len: self.len }
    }

    /// # Safety
    ///
    /// Every item must have been written.
    unsafe fn filled(mut self) -> Vec<T> {
        // SAFETY: `new` reserved this many, and the caller has had them all written.
        unsafe { self.items.set_len(self.len) };
        self.items
    }
}
