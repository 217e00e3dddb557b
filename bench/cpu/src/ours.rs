//! Calls to Ordina's CPU back end.

use ordina_core::{Backend, IndexType, Job, Payload, SortArguments, SortOptions, Span};

use crate::peers::Key;

pub fn span<T>(items: &mut [T]) -> Span {
    Span { address: items.as_mut_ptr().cast(), len: items.len() }
}

fn run<K: Key>(keys: Span, sorted_keys: Option<Span>, payload: Payload) {
    let arguments = SortArguments { key: K::TYPE, keys, sorted_keys, payload, options: SortOptions::new() };
    let job = arguments.check().expect("the arguments are valid");
    // SAFETY: the callers below make every span from a slice that they borrow exclusively.
    unsafe { ordina_cpu::Cpu::default().run(Job::Sort(&job), None) }.expect("there is memory for the scratch");
}

/// Sorts in place. `values` is empty for keys alone.
pub fn sort_in_place<K: Key>(keys: &mut [K], values: &mut [u32]) {
    let (keys, values) = (span(keys), span(values));
    let payload =
        if values.len == 0 { Payload::None } else { Payload::Values { bytes: 4, input: values, output: values } };
    run::<K>(keys, Some(keys), payload);
}

/// Returns the sorted keys in a new array, as `numpy.sort` does.
pub fn sorted<K: Key>(keys: &mut [K]) -> Vec<K> {
    let mut sorted = new_array(keys.len());
    run::<K>(span(keys), Some(span(&mut sorted)), Payload::None);
    sorted
}

/// Returns the positions in a new array, as `numpy.argsort` does.
pub fn argsort<K: Key>(keys: &mut [K]) -> Vec<i64> {
    let mut indices = new_array(keys.len());
    run::<K>(span(keys), None, Payload::Indices { index: IndexType::I64, output: span(&mut indices) });
    indices
}

/// Untouched memory that asks for huge pages, which is how NumPy allocates a large array.
pub fn new_array<T: bytemuck::Pod>(len: usize) -> Vec<T> {
    let mut items = vec![T::zeroed(); len];
    #[cfg(target_os = "linux")]
    {
        const PAGE: usize = 4096;
        let start = items.as_mut_ptr().map_addr(|address| address.next_multiple_of(PAGE));
        // SAFETY: the range is within the array, and the advice does not change its contents.
        unsafe { libc::madvise(start.cast(), size_of_val(&*items).saturating_sub(PAGE), libc::MADV_HUGEPAGE) };
    }
    items
}
