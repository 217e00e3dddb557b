//! Running out of memory is an error that writes nothing, and the same call works once there is room.

use std::iter;

use cudarc::driver::result;
use ordina_cpu::InstructionSet;

use super::operations::{OPERATIONS, Operation, recipe};
use crate::backend::{POOLS, this_gpu};
use crate::harness::{LINUX, Need, Outcome, Suite, generator};
use crate::memory::{TIGHT_HEAP, with_room};
use crate::on_gpu::{OnGpu, raw_stream};
use crate::subject::{Gpu, Prepared, Subject};

const MESSAGE: &str = "out of memory";
/// Enough for a call's few small allocations, which cannot fail.
const MIN_ROOM: usize = 192 << 10;

pub fn register(suite: &mut Suite) {
    suite.isolated("cpu/reliability/running_out", LINUX, TIGHT_HEAP, on_the_cpu);
    suite.test("gpu/reliability/running_out", &[Need::Gpu, Need::Solitude], on_a_gpu);
}

/// For each operation, the first of its calls that `is_hungry`. One that allocates must have such a call.
fn hungry_calls(is_hungry: impl Fn(&Prepared<'_>) -> Outcome<bool>) -> Outcome<Vec<Box<dyn Subject>>> {
    let first = |operation: &Operation| {
        let random = &mut generator(operation.name);
        for call in (0..30).map(|_| (operation.draw)(&recipe(0), 400_000, random)) {
            if is_hungry(&call.prepare())? {
                return Ok(Some(call));
            }
        }
        if operation.allocates() { Err(format!("no call of {} needs memory", operation.name).into()) } else { Ok(None) }
    };
    OPERATIONS.iter().map(first).filter_map(Result::transpose).collect()
}

/// The room grows until the call works, so that each of its allocations in turn can be the one that fails.
fn on_the_cpu() -> Outcome {
    let starves = |prepared: &Prepared<'_>| {
        for room in iter::successors(Some(MIN_ROOM), |room| Some(room * 3 / 2)).take_while(|&room| room < 1 << 30) {
            let mut arrays = prepared.before.clone();
            let returned = with_room(room, || prepared.run(&mut arrays, InstructionSet::best(), None))?;
            if returned.is_ok() {
                return prepared.judge(returned, &arrays, "once there is room").map(|()| room > MIN_ROOM);
            }
            prepared.judge_failure(returned, &arrays, MESSAGE)?;
        }
        Err(format!("no room is enough for {:?}", prepared.subject).into())
    };
    // The pool's threads start outside the limit.
    POOLS[1].broadcast(|_| ());
    POOLS[1].install(|| hungry_calls(starves).map(drop))
}

fn on_a_gpu() -> Outcome {
    let (stream, device) = (raw_stream()?, this_gpu());
    let calls =
        hungry_calls(|prepared| Ok(prepared.subject.scratch_bytes(&prepared.planned(), Gpu::default_on(device))? > 0))?;
    let prepared: Vec<_> = calls.iter().map(|call| call.prepare()).collect();
    let pooled = OnGpu::pooled(&stream, &prepared)?;
    // Loading the kernels takes memory too, and that is not the failure under test.
    pooled.iter().try_for_each(|call| call.check().and_then(|()| call.refill(call.prepared)))?;

    let queue = stream.enter()?;
    result::ctx::synchronize()?;
    stream.device().trim()?;
    // SAFETY: a context is current, and the memory is never read.
    let from_the_driver = |power: u32| iter::from_fn(move || unsafe { result::malloc_sync(1 << power) }.ok());
    let hoard: Vec<_> = (21..36).rev().flat_map(from_the_driver).collect();
    // The pool still has gaps between the arrays.
    let from_the_pool = |power: u32| iter::repeat(1 << power).map_while(|bytes| queue.allocate(bytes).ok());
    let gaps: Vec<_> = (8..26).rev().flat_map(from_the_pool).collect();
    let returned: Vec<_> = pooled.iter().map(OnGpu::enqueue).collect();
    drop(gaps);
    // SAFETY: each address was allocated above, and is freed once.
    hoard.into_iter().try_for_each(|address| unsafe { result::free_sync(address) })?;

    pooled.iter().zip(returned).try_for_each(|(call, returned)| {
        call.prepared.judge_failure(returned, &call.download()?, MESSAGE)?;
        call.check()
    })
}
