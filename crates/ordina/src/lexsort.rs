//! `lexsort` on host memory, and its keys for both back ends.

use std::fmt;
use std::marker::PhantomData;

use ordina_core::{Backend, Job, KeyType, LexsortArguments, LexsortJob};
use ordina_cpu::Cpu;

use crate::array::{KeyArray, RawArray};
use crate::{Array, ContiguousMut, Host, Index, Key, Result};

/// One key of a [`lexsort()`]: an array with one axis, of any [`Key`] type, in memory of kind `M`, and its direction.
#[must_use]
pub struct LexKey<'a, M = Host> {
    items: KeyArray<'a>,
    key: KeyType,
    descending: bool,
    memory: PhantomData<fn(&M)>,
}

impl<'a, M> LexKey<'a, M> {
    /// An ascending key.
    pub fn new<K: Key>(items: &'a (impl Array<M, Item = K> + ?Sized)) -> Self {
        Self { items: KeyArray::new(items), key: K::TYPE, descending: false, memory: PhantomData }
    }

    /// Puts its greatest item first, and NaNs before that. Its ties are left to the other keys, as before.
    pub fn descending(self, descending: bool) -> Self {
        Self { descending, ..self }
    }
}

impl<M> fmt::Debug for LexKey<'_, M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("LexKey").field("descending", &self.descending).finish_non_exhaustive()
    }
}

/// Writes the positions that would sort by several keys. **The last key is the primary one,** as in NumPy.
///
/// Each earlier key orders what the later ones leave tied, and positions that tie on all of them keep their order.
///
/// ```
/// use ordina::LexKey;
///
/// let (teams, scores) = ([2u8, 1, 2, 1], [0.5f32, 0.1, 0.9, 0.7]);
/// let mut indices = [0i64; 4];
/// ordina::lexsort(&[LexKey::new(&scores).descending(true), LexKey::new(&teams)], &mut indices)?;
/// assert_eq!(indices, [3, 1, 2, 0]);
/// # Ok::<(), ordina::Error>(())
/// ```
///
/// # Errors
///
/// If there are no keys, one does not have one axis, the lengths differ, the indices are `i32` and there are more than
/// 2^31 - 1, or memory runs out. Nothing has been written then.
pub fn lexsort<I: Index>(keys: &[LexKey<'_>], indices: &mut (impl ContiguousMut<Item = I> + ?Sized)) -> Result<()> {
    let call = LexsortCall::new(keys, indices)?;
    // SAFETY: `call` borrows every array from the host, and the indices exclusively.
    unsafe { Cpu::default().run(Job::Lexsort(&call.job), None) }
}

/// A checked lexsort, and the arrays that keep its addresses good.
pub(crate) struct LexsortCall<'a> {
    pub job: LexsortJob,
    keys: Vec<RawArray<'a>>,
    indices: RawArray<'a>,
}

impl<'a> LexsortCall<'a> {
    pub fn new<M, I: Index>(
        keys: &'a [LexKey<'_, M>],
        indices: &'a mut (impl ContiguousMut<M, Item = I> + ?Sized),
    ) -> Result<Self> {
        let (arrays, indices) =
            (keys.iter().map(|key| key.items.raw_array()).collect::<Result<Vec<_>>>()?, indices.raw_array_mut()?);
        let erased = keys.iter().zip(&arrays).map(|(&LexKey { key, descending, .. }, raw)| ordina_core::LexKey {
            key,
            items: raw.strided(),
            descending,
        });
        let job =
            LexsortArguments { keys: &erased.collect::<Vec<_>>(), indices: indices.span, index: I::TYPE }.check()?;
        Ok(Self { job, keys: arrays, indices })
    }

    /// Each array, under the name that errors give it.
    pub fn arrays(&self) -> impl Iterator<Item = (&'static str, &RawArray<'a>)> + Clone {
        self.keys.iter().map(|key| ("keys", key)).chain([("indices", &self.indices)])
    }
}
