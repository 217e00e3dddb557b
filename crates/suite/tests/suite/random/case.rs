//! One permutation or shuffle as plain data.

use fastrand::Rng;
use half::{bf16, f16};
use ordina_core::{KeyType, LazyJob, RandpermJob, Result, Seed, ShuffleJob, Span, Strided};
use ordina_cpu::unique::Method;
use ordina_cpu::{InstructionSet, random as cpu};
use ordina_cuda::runtime::{KernelSource, Stream};
use ordina_cuda::{Planner, random as cuda};
use ordina_suite::permutation::{Words, lazy};

use crate::guarded::{GUARD, Guarded, Margins, Slot};
use crate::harness::Outcome;
use crate::layout::{Layout, Placed};
use crate::subject::{Gpu, Prepared, Subject, named};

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
    /// The name of the CPU's tuning.
    pub on_cpu: &'static str,
}

enum Job {
    Exact(RandpermJob),
    Lazy(LazyJob),
    Shuffle(ShuffleJob),
}

impl Job {
    fn checked(&self) -> ordina_core::Job<'_> {
        match self {
            Self::Exact(job) => ordina_core::Job::Randperm(job),
            Self::Lazy(job) => ordina_core::Job::LazyRandperm(job),
            Self::Shuffle(job) => ordina_core::Job::Shuffle(job),
        }
    }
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
            guard: GUARD,
            on_cpu: "default",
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

    fn job(&self, arrays: &[Span]) -> Result<Job> {
        let placed = self.placed();
        let [input, output] = [0, 1].map(|array| {
            let address = arrays[array].address.wrapping_add(placed[array].origin());
            Strided { address, shape: &placed[array].shape, strides: &placed[array].strides }
        });
        let array = Strided { address: arrays[2].address, shape: &[], strides: &[] };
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

    fn tuning(&self, gpu: Gpu) -> cuda::Tuning {
        gpu.tuning(cuda::Tuning::variants).with_word_bits(self.word_bits)
    }
}

impl Subject for Case {
    fn word_bits(&self) -> u32 {
        self.word_bits
    }

    fn margins(&self) -> Margins {
        Margins { guard: self.guard, skipped: self.skipped, scratch_skip: self.scratch_skip }
    }

    fn prepare(&self) -> Prepared<'_> {
        let ([before, after], item_bytes) = (self.arrays(), self.placed()[1].item_bytes);
        Prepared::from_slots(self, Slot::zip(NAMES.map(|name| (name, item_bytes)), before, after))
    }

    unsafe fn run(&self, arrays: &[Span], set: InstructionSet, _: Option<Method>) -> Outcome<String> {
        let tuning = named(self.on_cpu, cpu::Tuning::variants(set)).with_word_bits(self.word_bits);
        // SAFETY: the job names only `arrays`, which the harness allocated for this case.
        unsafe {
            match self.job(arrays)? {
                Job::Exact(job) => cpu::randperm(&job, &tuning)?,
                Job::Lazy(job) => cpu::lazy_randperm(&job, &tuning),
                Job::Shuffle(job) => cpu::shuffle(&job, &tuning)?,
            }
        }
        Ok(String::new())
    }

    unsafe fn enqueue(&self, arrays: &[Span], stream: &Stream, gpu: Gpu, scratch: Option<Span>) -> Outcome<String> {
        // SAFETY: the job is made of the caller's arrays, and the tuning suits any.
        unsafe {
            crate::subject::enqueue(self.job(arrays)?.checked(), stream, &Planner::Random(self.tuning(gpu)), scratch)
        }
    }

    fn with_job(&self, arrays: &[Span], then: &mut dyn FnMut(ordina_core::Job<'_>) -> Result<()>) -> Result<()> {
        then(self.job(arrays)?.checked())
    }

    fn scratch_bytes(&self, arrays: &[Span], gpu: Gpu) -> Result<usize> {
        Planner::Random(self.tuning(gpu)).scratch_bytes(self.job(arrays)?.checked())
    }

    fn kernels(&self, arrays: &[Span], gpu: Gpu) -> Result<Vec<KernelSource>> {
        Planner::Random(self.tuning(gpu)).kernels(self.job(arrays)?.checked())
    }
}
