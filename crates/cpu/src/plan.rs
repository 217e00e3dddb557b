//! The decisions that do not depend on the data: how many workers a job gets, and where its items travel.

use ordina_core::{KeyClass, PayloadType, Result, SortJob, SortShape};

use crate::engine::{Bucket, Engine};
use crate::isa::InstructionSet;
use crate::items::{Column, Items};
use crate::key::{Bool, Codec, Float, Integer};
use crate::scratch::{Regions, Scratch};
use crate::team::{Team, WorkerLayout};
use crate::tuning::Tuning;

/// All workers' memory together stays within this many bytes and a tenth of the items. The rest of the 16 MiB that a
/// sort may add to one copy goes on aligning the scratch to huge pages.
const WORKER_BYTES: usize = 13 << 20;

/// Few buckets have more than one in this many of the items, so no room is kept in the cache for those.
const LARGE_BUCKET_SHARE: usize = 16;

/// The sizes of a key and of its payload.
pub(crate) fn widths(shape: &SortShape) -> (usize, usize) {
    let payload = match shape.payload {
        PayloadType::None => 0,
        PayloadType::Values(bytes) => bytes,
        PayloadType::Indices(index) => index.bytes(),
    };
    (shape.order.key().bytes(), payload)
}

/// The number of workers, and the memory of each.
pub(crate) fn plan_team(
    len: usize,
    key_bytes: usize,
    payload_bytes: usize,
    threads: usize,
    tuning: &Tuning,
) -> (usize, WorkerLayout) {
    let layout = |cached| WorkerLayout::new(len, cached, key_bytes, payload_bytes, tuning);
    if threads == 1 && len <= tuning.cached {
        return (1, layout(len));
    }
    let item_bytes = key_bytes + payload_bytes;
    let (budget, least) = (WORKER_BYTES + len / 10 * item_bytes, layout(0).bytes);
    let workers = threads.min(budget / least);
    let affordable = (budget / workers - least) / (item_bytes + size_of::<u16>());
    (workers, layout(tuning.cached.min(affordable).min(len / LARGE_BUCKET_SHARE)))
}

/// Runs `job` with the engine for its key type.
///
/// # Safety
/// As for [`crate::sort`].
pub(crate) unsafe fn run(job: &SortJob, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let order = job.shape.order;
    macro_rules! run_as {
        ($codec:ty) => {
            Engine { codec: <$codec>::new(order), isa, tuning }.run(job)
        };
    }
    // SAFETY: the caller's obligation, and each codec has its key's width.
    unsafe {
        match (order.key().class(), order.key().bytes()) {
            (KeyClass::Bool, _) => run_as!(Bool),
            (KeyClass::Float { .. }, 2) => run_as!(Float<u16>),
            (KeyClass::Float { .. }, 4) => run_as!(Float<u32>),
            (KeyClass::Float { .. }, _) => run_as!(Float<u64>),
            (_, 1) => run_as!(Integer<u8>),
            (_, 2) => run_as!(Integer<u16>),
            (_, 4) => run_as!(Integer<u32>),
            _ => run_as!(Integer<u64>),
        }
    }
}

impl<C: Codec> Engine<C> {
    /// # Safety
    /// As for [`crate::sort`], and the codec has the width of the job's keys.
    unsafe fn run(self, job: &SortJob) -> Result<()> {
        let (SortShape { len, returns_keys, .. }, tuning) = (job.shape, &self.tuning);
        let (key_bytes, payload_bytes) = widths(&job.shape);
        if len == 0 || (!returns_keys && payload_bytes == 0) {
            return Ok(());
        }
        let items =
            |keys, payload| Items { keys: Column::new(keys, key_bytes), payload: Column::new(payload, payload_bytes) };
        let (from, to) = (items(job.keys, job.values), items(job.sorted_keys, job.sorted_payload));
        // Asking for the number of threads starts the global pool, which a short sort can do without.
        let threads = if tuning.workers(len) > 1 { rayon::current_num_threads().min(tuning.workers(len)) } else { 1 };
        let scanners = Team::without_memory(threads.min(tuning.scanners(len * (key_bytes + payload_bytes))));
        // SAFETY: the job's checks make each output its own input or disjoint from every array.
        if unsafe { self.sort_if_ordered(scanners, from, to, len) } {
            return Ok(());
        }

        let (workers, layout) = plan_team(len, key_bytes, payload_bytes, threads, tuning);
        let mut regions = Regions::default();
        let team = regions.add(workers, layout.bytes);
        let spare_keys = regions.add(len, key_bytes);
        let spare_payload = regions.add(len, payload_bytes);
        let declined_keys = regions.add(if returns_keys { 0 } else { len }, key_bytes);
        let scratch = Scratch::new(regions.bytes)?;

        let spare = items(scratch.at(spare_keys), scratch.at(spare_payload));
        let output = if returns_keys { to } else { items(scratch.at(declined_keys), job.sorted_payload) };
        // A large sort partitions straight into its output where it can, so that most of its scratch is never touched.
        let next = if len > tuning.cached { output.unless(from, spare) } else { spare };
        let all = Bucket { len, from, next, after: output.unless(next, spare), to, may_sample: true, is_local: false };
        let (tuning, chunks) = if workers > 1 { tuning.shared(len, len / workers) } else { (*tuning, 1) };
        // SAFETY: as above, and the scratch was sized for the team and the spare columns.
        unsafe {
            Self { tuning, ..self }.sort_bucket(Team::new(scratch.at(team), &layout, workers).with_chunks(chunks), all)
        };
        Ok(())
    }
}
