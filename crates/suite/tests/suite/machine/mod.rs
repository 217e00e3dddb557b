//! The public API on either back end, behind one interface on its own arrays.

mod counted;
mod vectors;

use std::ops::Range;

use ordina::cuda::{self, Gpu, Stream};
use ordina::{Array, ArrayMut, ContiguousMut, Host, Index, Key, KeyOperand, LexKey, Operand, Result};
use ordina::{KthOptions, Nucleus, QuantileOptions, SearchOptions, SortOptions, TopkOptions};

use self::counted::Counted;
pub use self::counted::Request;
pub use self::vectors::{Item, Vectors};

/// Registers a test that is generic over [`Machine`] once for each back end.
macro_rules! on_both_machines {
    ($suite:expr, $group:literal, $needs:expr, $($body:ident),*) => {$(
        let name = concat!($group, "/", stringify!($body));
        $suite.test(format!("cpu/{name}"), $needs, || $body(&$crate::machine::Cpu));
        let needs = [&$needs[..], &[$crate::harness::Need::Gpu]].concat();
        $suite.test(format!("gpu/{name}"), &needs, || $body(&$crate::api::new_stream()?));
    )*};
}
pub(crate) use on_both_machines;

pub struct Cpu;

/// Writes the trait and both of its implementations from one list of the functions.
macro_rules! machines {
    ($(fn $name:ident$(<$key:ident>)?($($argument:ident: $kind:ty),*) = $function:ident($($passed:expr),*);)*) => {
        #[expect(clippy::too_many_arguments, reason = "they are those of the public functions")]
        pub trait Machine<M>: Counted<M> {
            $(fn $name$(<$key: Key>)?(&self, $($argument: $kind),*) -> Result<()>;)*
        }

        const _: () = {
            type M = Host;

            impl Machine<M> for Cpu {
                $(fn $name$(<$key: Key>)?(&self, $($argument: $kind),*) -> Result<()> {
                    ordina::$function($($passed),*)
                })*
            }
        };

        const _: () = {
            type M = Gpu;

            impl Machine<M> for Stream {
                $(fn $name$(<$key: Key>)?(&self, $($argument: $kind),*) -> Result<()> {
                    cuda::$function(self, $($passed),*)
                })*
            }
        };
    };
}

machines! {
    fn sort(keys: impl Operand<M, Item: Key>, options: SortOptions) = sort(keys, options);
    fn argsort(keys: &impl Array<M, Item: Key>, indices: &mut impl ArrayMut<M, Item: Index>, options: SortOptions)
        = argsort(keys, indices, options);
    fn sort_with_indices(
        keys: impl Operand<M, Item: Key>, indices: &mut impl ArrayMut<M, Item: Index>, options: SortOptions
    ) = sort_with_indices(keys, indices, options);
    fn sort_pairs(keys: impl KeyOperand<M, Item: Key>, values: impl Operand<M>, options: SortOptions)
        = sort_pairs(keys, values, options);
    fn segmented_sort(keys: impl Operand<M, Item: Key>, offsets: &impl Array<M, Item: Index>, options: SortOptions)
        = segmented_sort(keys, offsets, (), options);
    fn segmented_sort_pairs(
        keys: impl KeyOperand<M, Item: Key>,
        offsets: &impl Array<M, Item: Index>,
        values: impl Operand<M>,
        options: SortOptions
    ) = segmented_sort(keys, offsets, values, options);
    fn segmented_argsort(
        keys: &impl Array<M, Item: Key>,
        offsets: &impl Array<M, Item: Index>,
        indices: &mut impl ArrayMut<M, Item: Index>,
        options: SortOptions
    ) = segmented_argsort(keys, offsets, indices, options);
    fn topk<K>(
        keys: &impl Array<M, Item = K>,
        k: usize,
        sorted_keys: &mut impl ArrayMut<M, Item = K>,
        indices: &mut impl ArrayMut<M, Item: Index>,
        options: TopkOptions
    ) = topk(keys, k, sorted_keys, indices, options);
    fn topk_with_lengths<K>(
        keys: &impl Array<M, Item = K>,
        lengths: &impl Array<M, Item: Index>,
        k: usize,
        fill: K,
        sorted_keys: &mut impl ArrayMut<M, Item = K>,
        indices: &mut impl ArrayMut<M, Item: Index>,
        options: TopkOptions
    ) = topk_with_lengths(keys, lengths, k, fill, sorted_keys, indices, options);
    fn segmented_topk<K>(
        keys: &impl Array<M, Item = K>,
        offsets: &impl Array<M, Item: Index>,
        k: usize,
        fill: K,
        sorted_keys: &mut impl ArrayMut<M, Item = K>,
        indices: &mut impl ArrayMut<M, Item: Index>,
        options: TopkOptions
    ) = segmented_topk(keys, offsets, k, fill, sorted_keys, indices, options);
    fn top_p(
        weights: &impl Array<M, Item: Key>, nucleus: &Nucleus<'_, M>, mask: &mut impl ContiguousMut<M, Item = bool>
    ) = top_p(weights, nucleus, mask);
    fn kth<K>(
        keys: &impl Array<M, Item = K>,
        positions: &[usize],
        values: &mut impl ContiguousMut<M, Item = K>,
        indices: &mut impl ContiguousMut<M, Item: Index>,
        options: KthOptions
    ) = kth(keys, positions, values, indices, options);
    fn quantile(
        keys: &impl Array<M, Item: Key>,
        q: &[f64],
        values: &mut impl ContiguousMut<M, Item: Key>,
        options: QuantileOptions<'_>
    ) = quantile(keys, q, values, options);
    fn median(
        keys: &impl Array<M, Item: Key>, values: &mut impl ContiguousMut<M, Item: Key>, options: QuantileOptions<'_>
    ) = median(keys, values, options);
    fn searchsorted<K>(
        keys: &impl Array<M, Item = K>,
        values: &impl Array<M, Item = K>,
        indices: &mut impl ContiguousMut<M, Item: Index>,
        options: SearchOptions
    ) = searchsorted(keys, values, indices, options);
    fn lexsort(keys: &[LexKey<'_, M>], indices: &mut impl ContiguousMut<M, Item: Index>) = lexsort(keys, indices);
    fn randperm(output: &mut impl ArrayMut<M, Item: Key>, seed: u64) = randperm(output, seed);
    fn lazy_randperm(n: u64, positions: Range<u64>, output: &mut impl ArrayMut<M, Item: Key>, seed: u64)
        = lazy_randperm(n, positions, output, seed);
    fn shuffle(items: impl Operand<M, Item: Send + Sync>, seed: u64) = shuffle(items, seed);
}
