//! The public API on either back end, behind one interface on its own arrays.

use std::ops::Range;

use ordina::cuda::{self, Buffer, Gpu, Stream};
use ordina::{Array, ArrayMut, ContiguousMut, Host, Index, Key, KeyOperand, Operand, Result, SortOptions};

/// Registers a test that is generic over [`Machine`] once for each back end.
macro_rules! on_both_machines {
    ($suite:expr, $group:literal, $needs:expr, $($body:ident),*) => {$(
        let name = concat!($group, "/", stringify!($body));
        $suite.test(format!("cpu/{name}"), $needs, || $body(&$crate::machine::Cpu));
        let needs = [&$needs[..], &[Need::Gpu]].concat();
        $suite.test(format!("gpu/{name}"), &needs, || $body(&$crate::api::new_stream()?));
    )*};
}
pub(crate) use on_both_machines;

pub struct Cpu;

/// Writes the trait and both of its implementations from one list of the functions.
macro_rules! machines {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) = $function:ident($($passed:expr),*);)*) => {
        /// `M` is its kind of memory.
        pub trait Machine<M> {
            type Vector<T: Copy>: ContiguousMut<M, Item = T>;

            fn put<T: Copy>(&self, items: impl Into<Vec<T>>) -> Result<Self::Vector<T>>;
            fn get<T: Copy>(&self, vector: Self::Vector<T>) -> Result<Vec<T>>;
            $(fn $name(&self, $($argument: $kind),*) -> Result<()>;)*
        }

        const _: () = {
            type M = Host;

            impl Machine<M> for Cpu {
                type Vector<T: Copy> = Vec<T>;

                fn put<T: Copy>(&self, items: impl Into<Vec<T>>) -> Result<Vec<T>> {
                    Ok(items.into())
                }

                fn get<T: Copy>(&self, vector: Vec<T>) -> Result<Vec<T>> {
                    Ok(vector)
                }

                $(fn $name(&self, $($argument: $kind),*) -> Result<()> {
                    ordina::$function($($passed),*)
                })*
            }
        };

        const _: () = {
            type M = Gpu;

            impl Machine<M> for Stream {
                type Vector<T: Copy> = Buffer<T>;

                fn put<T: Copy>(&self, items: impl Into<Vec<T>>) -> Result<Buffer<T>> {
                    Buffer::from_slice(self, &items.into())
                }

                fn get<T: Copy>(&self, vector: Buffer<T>) -> Result<Vec<T>> {
                    vector.to_vec()
                }

                $(fn $name(&self, $($argument: $kind),*) -> Result<()> {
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
    fn randperm(output: &mut impl ArrayMut<M, Item: Key>, seed: u64) = randperm(output, seed);
    fn lazy_randperm(n: u64, positions: Range<u64>, output: &mut impl ArrayMut<M, Item: Key>, seed: u64)
        = lazy_randperm(n, positions, output, seed);
    fn shuffle(items: impl Operand<M, Item: Send + Sync>, seed: u64) = shuffle(items, seed);
}
