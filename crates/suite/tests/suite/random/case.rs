//! One call as plain data, and running it below the typed API.

use fastrand::Rng;
use half::{bf16, f16};
use ordina_core::{KeyType, LazyJob, RandpermJob, Result, Seed, ShuffleJob, Strided};
use ordina_cpu::random as cpu;
use ordina_cuda::random as gpu;
use ordina_cuda::runtime::{Device, KernelSource, Stream};
use ordina_suite::permutation::{Words, lazy};
use rayon::ThreadPool;

use crate::backend::{Uploaded, verdict};
use crate::case::Guarded;
use crate::harness::Outcome;
use crate::layout::{Layout, Placed};

#[derive(Clone, Copy, Debug)]
pub enum Work {
    Exact { key: KeyType, batch: Option<usize> },
    Lazy { key: KeyType, start: u64, count: usize },
    Shuffle { item_bytes: usize, is_in_place: bool },
}

#[derive(Clone, Debug)]
pub struct Case {
    pub work: Work,
    pub len: u64,
    pub seed: u64,
    pub has_seed_array: bool,
    /// Fewer than 32 force ties.
    pub word_bits: u32,
    /// Of a shuffle's input, and of the output.
    pub layouts: [Layout; 2],
    /// The items before each of those, or for a shuffle the bytes.
    pub skipped: usize,
    /// On a GPU, the bytes before the start of the caller's scratch, or `None` for the pool.
    pub scratch_skip: Option<usize>,
    /// The bytes on each side of an array that must not change.
    pub guard: usize,
}

enum Job {
    Exact(RandpermJob),
    Lazy(LazyJob),
    Shuffle(ShuffleJob),
}

const NAMES: [&str; 3] = ["input", "output", "seed"];

fn bytes_of(key: KeyType, number: u64) -> Vec<u8> {
    match key {
        KeyType::F16 => f16::from_f64(number as f64).to_le_bytes().into(),
        KeyType::Bf16 => bf16::from_f64(number as f64).to_le_bytes().into(),
        KeyType::F32 => (number as f32).to_le_bytes().into(),
        KeyType::F64 => (number as f64).to_le_bytes().into(),
        _ => number.to_le_bytes()[..key.bytes()].into(),
    }
}

impl Case {
    /// Draws the seed, the layouts and the alignment from `random`.
    pub fn new(work: Work, len: usize, random: &mut Rng) -> Self {
        let mut layout = || if random.bool() { Layout::Dense } else { Layout::ALL[random.usize(..Layout::ALL.len())] };
        Self {
            work,
            len: len as u64,
            layouts: [layout(), layout()],
            seed: random.u64(..),
            has_seed_array: random.bool(),
            word_bits: u32::BITS,
            skipped: [0, 0, 1, 4][random.usize(..4)],
            scratch_skip: [None, Some(0), Some(1)][random.usize(..3)],
            guard: 256,
        }
    }

    /// The input, which is empty unless a shuffle has one of its own, and the output.
    fn placed(&self) -> [Placed; 2] {
        let (shape, item_bytes) = match self.work {
            Work::Exact { key, batch } => (batch.into_iter().chain([self.len as usize]).collect(), key.bytes()),
            Work::Lazy { key, count, .. } => (vec![count], key.bytes()),
            Work::Shuffle { item_bytes, .. } => (vec![self.len as usize], item_bytes),
        };
        let (has_input, random) =
            (matches!(self.work, Work::Shuffle { is_in_place: false, .. }), &mut Rng::with_seed(0));
        [0, 1].map(|array| {
            let strides = self.layouts[array].strides(&shape, item_bytes, array == 1, random);
            Placed { shape: shape.clone(), strides, item_bytes: if array == 1 || has_input { item_bytes } else { 0 } }
        })
    }

    /// The arrays of [`NAMES`] before the call, and after it.
    fn arrays(&self) -> [[Guarded; 3]; 2] {
        let ([input, output], len, seed) = (self.placed(), self.len, self.seed);
        let skipped = self.skipped * if let Work::Shuffle { .. } = self.work { 1 } else { output.item_bytes };
        let mut before = [(input.bytes(), skipped), (output.bytes(), skipped), (size_of::<u64>(), 0)]
            .map(|(bytes, skipped)| Guarded::noise(bytes, self.guard, skipped, bytes as u64));
        before[2].inside_mut().copy_from_slice(&seed.to_le_bytes());

        let (mut after, words) = (before.clone(), Words::exact(len, seed, self.word_bits));
        let mut places = output.positions(None).into_iter();
        let mut put = |item: &[u8]| {
            after[1].inside_mut()[places.next().expect("there is a place for each")..][..item.len()]
                .copy_from_slice(item)
        };
        match self.work {
            Work::Exact { key, batch } => (0..batch.unwrap_or(1) as u64)
                .flat_map(|row| words.permutation(row))
                .for_each(|number| put(&bytes_of(key, number))),
            Work::Lazy { key, start, count } => {
                (start..start + count as u64).map(lazy(len, seed)).for_each(|number| put(&bytes_of(key, number)))
            }
            Work::Shuffle { item_bytes, is_in_place } => {
                let (items, places) =
                    (&before[usize::from(is_in_place)], [input, output][usize::from(is_in_place)].positions(None));
                words.permutation(0).iter().for_each(|&at| put(&items.inside()[places[at as usize]..][..item_bytes]))
            }
        }
        [before, after]
    }

    fn job(&self, addresses: [*mut u8; 3]) -> Result<Job> {
        let placed = self.placed();
        let [input, output] = [0, 1].map(|array| {
            let address = addresses[array].wrapping_add(placed[array].origin());
            Strided { address, shape: &placed[array].shape, strides: &placed[array].strides }
        });
        let array = Strided { address: addresses[2], shape: &[], strides: &[] };
        let seed = if self.has_seed_array { Seed::In(array) } else { Seed::Value(self.seed) };
        Ok(match self.work {
            Work::Exact { key, .. } => Job::Exact(RandpermJob::new(output, key, seed)?),
            Work::Lazy { key, start, count } => {
                Job::Lazy(LazyJob::new(self.len, start..start + count as u64, output, key, seed)?)
            }
            Work::Shuffle { item_bytes, is_in_place } => {
                Job::Shuffle(ShuffleJob::new(if is_in_place { output } else { input }, output, item_bytes, seed)?)
            }
        })
    }

    /// Compares every byte of every array with the oracle's, guards included.
    fn judge(&self, found: &[Guarded], expected: &[Guarded], how: &str) -> Outcome {
        let item_bytes = self.placed()[1].item_bytes;
        let faults = (0..NAMES.len())
            .filter_map(|at| Some(format!("{}: {}", NAMES[at], found[at].difference(&expected[at], item_bytes)?)));
        verdict(faults.collect(), how)
    }

    pub fn check_on_cpu(&self, tuning: cpu::Tuning, pools: &[ThreadPool]) -> Outcome {
        let ([before, expected], tuning) = (self.arrays(), tuning.with_word_bits(self.word_bits));
        pools.iter().try_for_each(|pool| {
            let mut arrays = before.clone();
            // SAFETY: the arrays were made for this case, and nothing else uses them.
            pool.install(|| unsafe {
                match self.job(arrays.each_mut().map(|array| array.inside_mut().as_mut_ptr()))? {
                    Job::Exact(job) => cpu::randperm(&job, &tuning)?,
                    Job::Lazy(job) => cpu::lazy_randperm(&job, &tuning),
                    Job::Shuffle(job) => cpu::shuffle(&job, &tuning)?,
                }
                Ok::<_, ordina::Error>(())
            })?;
            self.judge(&arrays, &expected, &format!("on {} threads", pool.current_num_threads()))
        })
    }

    pub fn check_on_gpu(&self, tuning: gpu::Tuning) -> Outcome {
        let ([before, expected], tuning) = (self.arrays(), tuning.with_word_bits(self.word_bits));
        let stream = Stream::new(&Device::new(0)?)?;
        let queue = stream.enter()?;
        let arrays = before.into_iter().map(|array| Uploaded::new(&queue, array)).collect::<Outcome<Vec<_>>>()?;
        let job = self.job([0, 1, 2].map(|array| arrays[array].span().address))?;
        let bytes = match &job {
            Job::Exact(job) => gpu::randperm_scratch_bytes(job, &tuning)?,
            Job::Lazy(_) => 0,
            Job::Shuffle(job) => gpu::shuffle_scratch_bytes(job, &tuning)?,
        };
        let garbage = self.scratch_skip.map(|skipped| Guarded::noise(bytes, self.guard, skipped, self.seed));
        let scratch = garbage.map(|garbage| Uploaded::new(&queue, garbage)).transpose()?;
        let span = scratch.as_ref().map(Uploaded::span);
        // SAFETY: the arrays and the scratch are separate allocations on this stream, made for this job.
        unsafe {
            match &job {
                Job::Exact(job) => gpu::randperm(&stream, job, &tuning, span),
                Job::Lazy(job) => gpu::lazy_randperm(&stream, job, &tuning),
                Job::Shuffle(job) => gpu::shuffle(&stream, job, &tuning, span),
            }
        }?;
        scratch.iter().try_for_each(|scratch| scratch.check_guards(&queue))?;
        let found = arrays.iter().map(|array| array.read(&queue)).collect::<Outcome<Vec<_>>>()?;
        self.judge(&found, &expected, "on the GPU")
    }

    /// The kernels that it launches.
    pub fn kernels(&self, tuning: &gpu::Tuning) -> Result<Vec<KernelSource>> {
        match self.job([1usize, 2, 3].map(|array| std::ptr::without_provenance_mut(array << 48)))? {
            Job::Exact(job) => gpu::randperm_kernels(&job, tuning),
            Job::Lazy(job) => Ok(gpu::lazy_kernels(&job, tuning)),
            Job::Shuffle(job) => gpu::shuffle_kernels(&job, tuning),
        }
    }
}
