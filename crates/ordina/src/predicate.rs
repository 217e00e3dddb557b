//! The tests that a partition applies to its items.

use std::fmt;
use std::marker::PhantomData;

use ordina_core::{Closure, Comparison, Expression, Interval, KeyType, RawPredicate, Result};

use crate::array::{KeyArray, RawArray};
#[cfg(feature = "cuda")]
use crate::cuda::Gpu;
use crate::item::bits;
use crate::{Array, Host, Key};

/// Decides which items of type `T`, in memory of kind `M`, go to a part of a [`partition3`](crate::partition3).
///
/// A new bound or a new mask never compiles a kernel.
#[must_use]
pub struct Predicate<'a, T, M = Host> {
    kind: Kind<'a>,
    /// The type of the items, if they are compared.
    key: Option<KeyType>,
    types: PhantomData<fn(&T, &M)>,
}

enum Kind<'a> {
    Within(Interval),
    Compare(Comparison, KeyArray<'a>),
    Mask(KeyArray<'a>),
    Closure(Box<dyn Fn(*const u8, usize) -> u64 + Send + Sync + 'a>),
    Expression(Expression, Box<dyn Send + Sync + 'a>),
}

impl<'a, T: Key, M> Predicate<'a, T, M> {
    /// Passes the items that compare with `bound` in this way, as Rust's operators would say.
    pub fn compare(comparison: Comparison, bound: T) -> Self {
        Self::new(Kind::Within(Interval::for_key(T::TYPE, comparison, bits::<KeyType, _>(bound))), Some(T::TYPE))
    }

    /// The same with the only item of an array. A GPU reads it when the partition runs, so a graph's replays can
    /// differ.
    pub fn compare_with(comparison: Comparison, bound: &'a (impl Array<M, Item = T> + ?Sized)) -> Self {
        Self::new(Kind::Compare(comparison, KeyArray::new(bound)), Some(T::TYPE))
    }
}

impl<'a, T: Copy, M> Predicate<'a, T, M> {
    /// Passes the items whose place in `mask`, which has their shape, is true.
    pub fn mask(mask: &'a (impl Array<M, Item = bool> + ?Sized)) -> Self {
        Self::new(Kind::Mask(KeyArray::new(mask)), None)
    }

    fn new(kind: Kind<'a>, key: Option<KeyType>) -> Self {
        Self { kind, key, types: PhantomData }
    }

    pub(crate) fn key(&self) -> Option<KeyType> {
        self.key
    }

    /// The test, with its array borrowed for a call.
    pub(crate) fn raw_array(&self) -> Result<RawPredicate<'_, RawArray<'_>>> {
        Ok(match &self.kind {
            Kind::Within(interval) => RawPredicate::Within(*interval),
            Kind::Compare(comparison, bound) => RawPredicate::Compare(*comparison, bound.raw_array()?),
            Kind::Mask(mask) => RawPredicate::Mask(mask.raw_array()?),
            Kind::Closure(test) => RawPredicate::Closure(Closure(test)),
            Kind::Expression(expression, bound) => RawPredicate::Expression(expression, (&raw const **bound).cast()),
        })
    }
}

impl<'a, T: Copy + Sync> Predicate<'a, T, Host> {
    /// Passes the items for which `test` is true. It is called once for every item, on any thread and in any order.
    ///
    /// If it panics, so does the partition, whose outputs then hold some mix of their old items and the input's.
    pub fn closure(test: impl Fn(&T) -> bool + Send + Sync + 'a) -> Self {
        let test_word = move |items: *const u8, count| {
            // SAFETY: a partition passes only its own items, which have type `T`. A copy of them may be unaligned.
            ordina_core::bit_mask(count, |at| test(&unsafe { items.cast::<T>().add(at).read_unaligned() }))
        };
        Self::new(Kind::Closure(Box::new(test_word)), None)
    }
}

#[cfg(feature = "cuda")]
impl<'a, T: Copy> Predicate<'a, T, Gpu> {
    /// Passes the items for which `text`, a CUDA C++ expression of `item` and `bound`, is true.
    ///
    /// The two types are C++ too, and may define a struct. The bound is a kernel argument of 1 to 64 bytes, so only a
    /// new text or type compiles a kernel. If that fails, the partition returns
    /// [`Error::Compile`](crate::Error::Compile) with the compiler's message.
    ///
    /// ```no_run
    /// use ordina::{Predicate, cuda::Gpu};
    ///
    /// // SAFETY: three floats in both languages, and the expression only computes.
    /// let is_near: Predicate<[f32; 3], Gpu> = unsafe {
    ///     Predicate::expression("struct { float x, y, z; }", "norm3df(item.x, item.y, item.z) < bound", "float", 2.5f32)
    /// };
    /// ```
    ///
    /// # Safety
    ///
    /// The C++ types must have the layouts of `T` and `B`, of which only the sizes are checked, and every item
    /// must be aligned for its C++ type. The expression must be sound on every item, write no memory, and give the
    /// same answer each time that it meets an item.
    pub unsafe fn expression<B: Copy + Send + Sync + 'a>(
        item_type: &str,
        text: &str,
        bound_type: &str,
        bound: B,
    ) -> Self {
        const { assert!(size_of::<B>() > 0 && size_of::<B>() <= ordina_core::MAX_BOUND_BYTES, "a bound has 1 to 64 bytes") };
        let (item_type, bound_type) = (item_type.into(), bound_type.into());
        let expression = Expression { item_type, bound_type, bound_bytes: size_of::<B>(), text: text.into() };
        Self::new(Kind::Expression(expression, Box::new(bound)), None)
    }
}

impl<T, M> fmt::Debug for Predicate<'_, T, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Predicate").finish_non_exhaustive()
    }
}
