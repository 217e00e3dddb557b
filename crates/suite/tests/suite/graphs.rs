//! Calls can be captured into a CUDA graph, and replayed on new data.

use std::sync::Arc;

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaGraph, CudaStream};
use fastrand::Rng;
use ordina::cuda::{self, Buffer, ScratchQuery, Stream};
use ordina::{Error, StridedMut};
use ordina_cuda::runtime;
use ordina_suite::patterns::Pattern;

use crate::api::{ASCENDING, draw, new_stream};
use crate::harness::{Need, Outcome, Suite};
use crate::on_gpu::OnGpu;
use crate::sorts::batch::{Batch, Lines};
use crate::sorts::rows::{ARGSORT, LENGTHS, PAIRS, dense};
use crate::sorts::segments::{offsets_of, pareto, segmented};
use crate::subject::Subject;

pub fn register(suite: &mut Suite) {
    let needs = [Need::Gpu, Need::Solitude];
    suite.test("gpu/graphs/replay_with_the_pool", &needs, || replay(false));
    suite.test("gpu/graphs/replay_with_scratch", &needs, || replay(true));
    suite.test("gpu/graphs/refusals_spare_the_capture", &needs, refusals_spare_the_capture);
    suite.test("gpu/graphs/keep_their_buffers", &needs, graphs_keep_their_buffers);
    suite.test("gpu/graphs/other_threads_sort_meanwhile", &needs, other_threads_sort_meanwhile);
    suite.test("gpu/rows/graphs/replay", &needs, replay_rows);
    suite.test("gpu/segments/graphs/replay", &needs, replay_segments);
    suite.test("gpu/segments/graphs/checking_is_refused", &needs, checking_is_refused);
}

/// Captures in the strictest mode, in which a forbidden call on any thread ruins the graph.
pub fn capture(stream: &Arc<CudaStream>, enqueue: impl FnOnce() -> Outcome) -> Outcome<CudaGraph> {
    stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    let enqueued = enqueue();
    let graph = stream.end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH);
    enqueued?;
    Ok(graph?.ok_or("nothing was captured")?)
}

/// No other test sorts these types, so their kernels are first loaded under capture.
fn replay(own_scratch: bool) -> Outcome {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let stream = Stream::try_from(&theirs)?;
    for len in [1_000, 100_000, 2_000_000] {
        let mut keys = Buffer::<i16>::zeros(&stream, len)?;
        // This array's stream stays outside the capture.
        let mut values = Buffer::<u32>::zeros(&new_stream()?, len)?;
        let bytes = ScratchQuery::sort_pairs::<i16, u32>(&[len], ASCENDING).bytes(&stream.device())?;
        let mut scratch = Buffer::zeros(&stream, bytes)?;
        let graph = capture(&theirs, || {
            let launch = if own_scratch { stream.with_scratch(&mut scratch) } else { (&stream).into() };
            Ok(cuda::sort_pairs(launch, &mut keys, &mut values, ASCENDING)?)
        })?;

        for (seed, pattern) in (0..).zip([Pattern::Uniform, Pattern::Constant, Pattern::Zipf, Pattern::SparseBits]) {
            let input: Vec<_> = draw(pattern, len, seed).into_iter().map(|key| key as i16).collect();
            let mut order: Vec<_> = (0..len as u32).collect();
            keys.copy_from_slice(&input)?;
            values.copy_from_slice(&order)?;
            graph.launch()?;
            stream.synchronize()?;
            order.sort_by_key(|&index| input[index as usize]);
            assert!(values.to_vec()? == order, "values of {len} {pattern:?} keys");
            assert!(
                keys.to_vec()?.iter().eq(order.iter().map(|&index| &input[index as usize])),
                "{len} {pattern:?} keys"
            );
        }
    }
    Ok(())
}

fn refusals_spare_the_capture() -> Outcome {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let (stream, outside) = (Stream::try_from(&theirs)?, new_stream()?);
    let mut keys = Buffer::from_slice(&stream, &[3u32, 1, 2])?;
    let mut refusals = Vec::new();
    let graph = capture(&theirs, || {
        refusals.extend([keys.to_vec().err(), stream.synchronize().err(), Buffer::from_slice(&stream, &[1]).err()]);
        refusals.push(Buffer::<bool>::zeros(&stream, 1).err());
        refusals.push(cuda::sort(&outside, &mut keys, ASCENDING).err());
        Ok(cuda::sort(&stream, &mut keys, ASCENDING)?)
    })?;
    assert!(refusals.iter().all(|error| matches!(error, Some(Error::Capturing { .. }))), "{refusals:?}");
    assert_eq!(keys.to_vec()?, [3, 1, 2]);
    graph.launch()?;
    assert_eq!(keys.to_vec()?, [1, 2, 3]);
    Ok(())
}

/// Otherwise a replay would write whichever buffer got a dropped one's memory, such as one of `bool`s.
fn graphs_keep_their_buffers() -> Outcome {
    const LEN: usize = 1 << 20;
    let theirs = CudaContext::new(0)?.new_stream()?;
    let stream = Stream::try_from(&theirs)?;
    let (input, mut output) = (Buffer::from_slice(&stream, &vec![7u8; LEN])?, Buffer::<u8>::zeros(&stream, LEN)?);
    let mut scratch = Buffer::zeros(&stream, ScratchQuery::sort::<u8>(&[LEN], ASCENDING).bytes(&stream.device())?)?;
    let graph = capture(&theirs, || {
        let (input, mut output) = (input.slice(..)?, StridedMut::new(&mut output, &[LEN])?);
        Ok(cuda::sort(stream.with_scratch(&mut scratch), (&input, &mut output), ASCENDING)?)
    })?;
    let addresses = [input.address(), output.address(), scratch.address()];
    drop((input, output, scratch));
    let new_flags = || (0..8).map(|_| Buffer::<bool>::zeros(&stream, LEN)).collect::<Result<Vec<_>, _>>();
    let flags = new_flags()?;
    assert!(!flags.iter().any(|flags| addresses.contains(&flags.address())));
    graph.launch()?;
    for flags in &flags {
        assert!(!flags.to_vec()?.contains(&true));
    }

    // Memory comes back once its graph is gone: together, these buffers are more than any GPU has.
    for _ in 0..100 {
        let mut keys = Buffer::<u8>::zeros(&stream, 4 << 30)?;
        let graph = capture(&theirs, || Ok(cuda::sort(&stream, &mut keys.slice_mut(..100)?, ASCENDING)?))?;
        drop(keys);
        graph.launch()?;
        stream.synchronize()?;
    }
    Ok(stream.device().trim()?)
}

/// A capture in global mode restricts every thread, though the other's stream and arrays have nothing to do with it.
fn other_threads_sort_meanwhile() -> Outcome {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let (stream, outside) = (Stream::try_from(&theirs)?, new_stream()?);
    let mut captured = Buffer::from_slice(&stream, &[3u32, 1, 2])?;
    let mut meanwhile = Buffer::from_slice(&outside, &[6u32, 4, 5])?;
    let graph = capture(&theirs, || {
        let sort_outside = || cuda::sort(&outside, &mut meanwhile, ASCENDING);
        std::thread::scope(|scope| scope.spawn(sort_outside).join().expect("the sort does not panic"))?;
        Ok(cuda::sort(&stream, &mut captured, ASCENDING)?)
    })?;
    graph.launch()?;
    assert_eq!((captured.to_vec()?, meanwhile.to_vec()?), (vec![1, 2, 3], vec![4, 5, 6]));
    Ok(())
}

/// A stream that cudarc captures, and the same one for the back end.
pub fn shared_stream() -> Outcome<(Arc<CudaStream>, runtime::Stream)> {
    let theirs = CudaContext::new(0)?.new_stream()?;
    // SAFETY: the stream is on the first GPU's primary context, and callers keep both for as long as they use either.
    let ours = unsafe { runtime::Stream::from_raw(&runtime::Device::new(0)?, theirs.cu_stream().cast()) };
    Ok((theirs, ours))
}

/// Captures the first of `calls`, which differ only in their data, and replays it on each.
pub fn replay_each(variant: &'static str, calls: &[impl Subject]) -> Outcome {
    let ((theirs, stream), first) = (shared_stream()?, calls[0].prepare());
    let captured = OnGpu::new(&stream, &first, variant)?;
    let graph = capture(&theirs, || captured.enqueue().map(drop))?;
    for (round, call) in calls.iter().enumerate() {
        let prepared = call.prepare();
        captured.refill(&prepared)?;
        graph.launch()?;
        prepared.judge(Ok(String::new()), &captured.download()?, &format!("in replay {round}, of {call:?}"))?;
    }
    Ok(())
}

/// Captures `batch` with the pool and with its own scratch, and replays it on each `change` of its data.
fn replay_batch(mut batch: Batch, mut change: impl FnMut(&mut Batch, usize)) -> Outcome {
    [None, Some(0)].into_iter().try_for_each(|scratch_skip| {
        batch.case.scratch_skip = scratch_skip;
        let mut batches = vec![batch.clone()];
        for round in 0..3 {
            change(&mut batch, round);
            batches.push(batch.clone());
        }
        replay_each("default", &batches)
    })
}

fn replay_rows() -> Outcome {
    let random = &mut Rng::with_seed(0);
    let mut batches = Vec::from(LENGTHS.map(|len| dense(ARGSORT, 3 + 9_000 / len, len, random)));
    batches.extend(LENGTHS.map(|len| Batch::new(PAIRS, &[len, 2], Lines::Axis(0), random)));
    batches.into_iter().try_for_each(|batch| replay_batch(batch, |batch, _| batch.patterns.rotate_left(3)))
}

/// The lengths change so much that each replay needs other methods than the last.
fn replay_segments() -> Outcome {
    const COUNT: usize = 2_000;
    const LEN: usize = 200_000;
    let random = &mut Rng::with_seed(0);
    let mut batch = segmented(PAIRS, &[LEN / COUNT; COUNT], [0, 0], random);
    offsets_of(&mut batch).checked = false;
    replay_batch(batch, |batch, round| {
        let mut lengths = pareto(COUNT, [5_000, 20, 0][round], random);
        lengths[7] = [3_001, 90_001, 9][round];
        let mut values = offsets_of(&mut segmented(PAIRS, &lengths, [round, 0], random)).values.clone();
        values.iter_mut().for_each(|offset| *offset = (*offset).min(LEN as i64));
        offsets_of(batch).values = values;
        batch.patterns.rotate_left(3);
    })
}

fn checking_is_refused() -> Outcome {
    let (theirs, stream) = shared_stream()?;
    let mut batch = segmented(PAIRS, &LENGTHS, [1, 1], &mut Rng::with_seed(0));
    offsets_of(&mut batch).checked = true;
    let prepared = batch.prepare();
    let call = OnGpu::new(&stream, &prepared, "default")?;
    let mut returned = Ok(String::new());
    let graph = capture(&theirs, || {
        returned = call.enqueue();
        Ok(())
    })?;
    let mut nodes = 0;
    // SAFETY: the graph is alive, and with no array given the driver only counts.
    unsafe { cudarc::driver::sys::cuGraphGetNodes(graph.cu_graph(), std::ptr::null_mut(), &mut nodes) }.result()?;
    assert_eq!(nodes, 0);
    prepared.judge_failure(returned, &call.download()?, "while the stream is being captured")
}
