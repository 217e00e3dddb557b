//! The peers: lampshade's sorts of `u32` keys and values, and Ordina's CUDA back end.

use std::ptr;

use lampshade::{KeyValueSoaSorter, KeyValueSorter};
use ordina_core::{Backend, Span};
use ordina_cuda::Cuda;
use ordina_cuda::runtime::{Device, Stream};
use ordina_dispatch::{Layout, Operation};

use crate::Result;
use crate::gpu::{Gpu, median};

/// The time of the faster of its two forms that gives the right result: separate arrays in place, and interleaved pairs
/// into a second buffer.
pub fn lampshade(gpu: &Gpu, input: [&[u8]; 2], sorted: [&[u8]; 2]) -> Result<f64> {
    let (Gpu { device, queue }, len) = (gpu, (input[0].len() / 4).try_into()?);
    let ([keys, values], originals) = (&input.map(|array| gpu.upload(array)), input.map(|array| gpu.upload(array)));
    let mut apart = KeyValueSoaSorter::new(device, queue);
    apart.prepare_sort(keys, values, len)?;
    let apart_ms = median(|| {
        gpu.run(|encoder| {
            originals
                .iter()
                .zip([keys, values])
                .for_each(|(from, to)| encoder.copy_buffer_to_buffer(from, 0, to, 0, None));
            Ok(())
        })?;
        gpu.run(|encoder| Ok(apart.record_reserved_sort(encoder, keys, values, len)?))
    })?;

    let interleaved = |[keys, values]: [&[u8]; 2]| {
        Vec::from_iter(keys.as_chunks::<4>().0.iter().zip(values.as_chunks::<4>().0).map(|(key, value)| [*key, *value]))
    };
    let pairs = interleaved(input);
    let [from, to] = [(); 2].map(|()| gpu.upload(bytemuck::cast_slice(&pairs)));
    let mut together = KeyValueSorter::new_for_adapter(device, queue, &device.adapter_info());
    let together_ms = median(|| gpu.run(|encoder| Ok(together.record_sort(encoder, &from, &to, len)?)))?;
    let forms = [
        (apart_ms, gpu.holds(values, sorted[1])?),
        (together_ms, gpu.holds(&to, bytemuck::cast_slice(&interleaved(sorted)))?),
    ];
    let right = forms.into_iter().filter_map(|(ms, is_right)| is_right.then_some(ms));
    right.reduce(f64::min).ok_or_else(|| "lampshade's results are wrong".into())
}

/// The time for inputs and outputs with these layouts and contents, if there is a CUDA device.
pub fn cuda(operation: &Operation, layouts: [&[Option<&Layout>]; 2], arrays: &[Vec<u8>]) -> Result<Option<f64>> {
    let Ok(device) = Device::new(0) else { return Ok(None) };
    let stream = Stream::new(&device)?;
    let (queue, cuda) = (stream.enter()?, Cuda::new(&stream));
    let memory = arrays.iter().map(|bytes| queue.allocate(bytes.len())).collect::<ordina_core::Result<Vec<_>>>()?;
    for (memory, bytes) in memory.iter().zip(arrays) {
        // SAFETY: the memory has just been allocated with that size.
        unsafe { queue.upload(memory.address(), bytes) }?;
    }
    let pointer = |address: u64| ptr::without_provenance_mut(address as usize);
    let mut addresses = memory.iter().map(|memory| pointer(memory.address()));
    let mut moved = |layout: &Option<&Layout>| {
        Some(Layout { address: layout.and_then(|_| addresses.next())?, ..(*layout)?.clone() })
    };
    let layouts = layouts.map(|layouts| Vec::from_iter(layouts.iter().map(&mut moved)));
    let [inputs, outputs] = layouts.each_ref().map(|layouts| Vec::from_iter(layouts.iter().map(Option::as_ref)));
    operation.with_job(&inputs, &outputs, |job| {
        let len = cuda.scratch_bytes(job)?;
        let scratch = queue.allocate(len)?;
        median(|| {
            let start = queue.record()?;
            // SAFETY: the job's arrays and the scratch are separate allocations on this stream.
            unsafe { cuda.run(job, Some(Span { address: pointer(scratch.address()), len })) }?;
            Ok(queue.record()?.elapsed_since(&start)?.as_secs_f64() * 1e3)
        })
        .map(Some)
    })?
}
