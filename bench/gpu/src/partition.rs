//! The three-way partition into three outputs, beside CUB's.

use std::ptr;

use ordina_core::{Backend, Job};
use ordina_core::{Comparison, IndexType, Interval, KeyType, PartitionArguments, Parts, RawPredicate, Span, Strided};
use ordina_cuda::Cuda;

use crate::Result;
use crate::case::Case;
use crate::peer::{self, PartitionCall};
use crate::trial::Bench;

/// Times in milliseconds.
pub struct Outcome {
    pub ms: f64,
    pub peer_ms: f64,
    /// Ours into one output, which CUB does not offer.
    pub joined_ms: f64,
    pub copy_ms: f64,
    pub agrees: bool,
}

/// Splits the case's keys, which are unsigned, at a third and at two thirds of their type's range.
pub fn time(bench: &mut Bench<'_>, case: Case) -> Result<Outcome> {
    let (Case { key, len, .. }, bytes) = (case, case.key_column_bytes());
    let items = bench.generate(case.pattern, key, 1, bytes)?;
    let (bench, queue) = (&*bench, &bench.queue);
    let memory = [bytes; 6].into_iter().chain([24; 2]).map(|bytes| queue.allocate(bytes));
    let memory = memory.collect::<ordina_core::Result<Vec<_>>>()?;
    let addresses: Vec<_> = memory.iter().map(|memory| memory.address()).collect();
    let [ours, theirs] = [0, 3].map(|first| [0, 1, 2].map(|part| addresses[first + part]));
    let bounds = [1, 2].map(|thirds| (u64::MAX >> (64 - key.bits())) / 3 * thirds);

    let pointer = |address: u64| ptr::without_provenance_mut(address as usize);
    let span = |address, len| Span { address: pointer(address), len };
    let time_ours = |parts| {
        let job = PartitionArguments {
            items: Strided { address: pointer(items.address()), shape: &[len], strides: &[key.bytes() as isize] },
            item_bytes: key.bytes(),
            key: Some(key),
            tests: bounds.map(|bound| RawPredicate::Within(Interval::for_key(key, Comparison::Less, bound))),
            parts,
            counts: span(addresses[6], 3),
            index: IndexType::I32,
        }
        .check()?;
        let (cuda, job) = (Cuda::new(queue.stream()), Job::Partition(&job));
        let scratch_bytes = cuda.scratch_bytes(job)?;
        let scratch = queue.allocate(scratch_bytes)?;
        let scratch = Some(span(scratch.address(), scratch_bytes));
        // SAFETY: the job's arrays and the scratch are allocations on this stream.
        bench.median(len, || Ok(()), || Ok(unsafe { cuda.run(job, scratch) }?))
    };
    // SAFETY: both are allocations of this size.
    let copy_ms = bench.median(len, || Ok(()), || Ok(unsafe { queue.copy(ours[0], items.address(), bytes) }?))?;
    let joined_ms = time_ours(Parts::Joined { values: span(ours[0], len), indices: None })?;
    for &part in &addresses[..6] {
        // SAFETY: each part is an allocation of this size. Zeroed, the outputs can be compared whole.
        unsafe { queue.zero(part, bytes) }?;
    }
    let ms = time_ours(Parts::Separate(ours.map(|part| span(part, len))))?;
    let call = PartitionCall {
        scratch: 0,
        scratch_bytes: 0,
        items: items.address(),
        parts: theirs,
        counts: addresses[7],
        bounds,
        stream: queue.stream().as_raw(),
        len: len.try_into()?,
    };
    let peer_ms = time_peer(bench, key, call)?;
    let outputs = (0..3).map(|part| (ours[part], theirs[part], bytes));
    // CUB counts only the first two parts.
    let agrees = bench.are_equal(outputs.chain([(addresses[6], addresses[7], 2 * size_of::<i32>())]))?;
    Ok(Outcome { ms, peer_ms, joined_ms, copy_ms, agrees })
}

fn time_peer(bench: &Bench<'_>, key: KeyType, mut call: PartitionCall) -> Result<f64> {
    let partition = bench.peer.partition(key)?;
    // SAFETY: without scratch, it only fills in the size.
    peer::check(unsafe { partition(&mut call) })?;
    let scratch = bench.queue.allocate(call.scratch_bytes)?;
    call.scratch = scratch.address();
    // SAFETY: the arrays and the scratch are allocations on this stream.
    bench.median(call.len as usize, || Ok(()), || peer::check(unsafe { partition(&mut call) }))
}
