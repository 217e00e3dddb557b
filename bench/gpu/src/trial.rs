//! One case on the device: its buffers, both sorts, the check that they agree, and their times.

use ordina_core::KeyType;
use ordina_cuda::runtime::{Allocation, Properties, Queue};
use ordina_cuda::sort::Tuning;
use ordina_suite::patterns::Pattern;

use crate::Result;
use crate::case::{Case, Split};
use crate::job::Job;
use crate::peer::{self, Call, Peer};

const WARM_UP_RUNS: usize = 2;

/// Keys and values on the device.
struct Columns([Allocation; 2]);

impl Columns {
    fn addresses(&self) -> [u64; 2] {
        [self.0[0].address(), self.0[1].address()]
    }
}

/// What lasts from one case to the next.
pub struct Bench<'a> {
    pub queue: Queue<'a>,
    pub peer: Peer,
    host_keys: Vec<u8>,
    /// Every case takes its values from the start of these random bytes.
    random: (Allocation, usize),
}

impl<'a> Bench<'a> {
    pub fn new(queue: Queue<'a>) -> Result<Self> {
        Ok(Self { random: (queue.allocate(0)?, 0), queue, peer: Peer::cub()?, host_keys: Vec::new() })
    }

    pub fn properties(&self) -> Properties {
        *self.queue.device().properties()
    }

    pub fn generate(&mut self, pattern: Pattern, key: KeyType, seed: u64, bytes: usize) -> Result<Allocation> {
        if self.host_keys.len() < bytes {
            self.host_keys = vec![0; bytes];
        }
        pattern.fill(key, seed, &mut self.host_keys[..bytes]);
        self.upload(&self.host_keys[..bytes])
    }

    fn upload<T: Copy>(&self, host: &[T]) -> Result<Allocation> {
        let memory = self.queue.allocate(size_of_val(host))?;
        // SAFETY: the allocation is new, and as long as the slice.
        unsafe { self.queue.upload(memory.address(), host) }?;
        Ok(memory)
    }

    /// The median time between events around `run`, on `len` items, each time from an idle GPU and after `prepare`.
    pub fn median(
        &self,
        len: usize,
        prepare: impl Fn() -> Result<()>,
        mut run: impl FnMut() -> Result<()>,
    ) -> Result<f64> {
        let runs = if len < 1 << 23 { 31 } else { 7 };
        let mut times = Vec::new();
        for _ in 0..WARM_UP_RUNS + runs {
            prepare()?;
            let start = self.queue.record()?;
            run()?;
            times.push(self.queue.record()?.elapsed_since(&start)?);
        }
        times[WARM_UP_RUNS..].sort();
        Ok(times[WARM_UP_RUNS + runs / 2].as_secs_f64() * 1e3)
    }

    /// Compares pairs of the benchmark's own arrays, each given with their size in bytes.
    pub fn are_equal(&self, pairs: impl Iterator<Item = (u64, u64, usize)>) -> Result<bool> {
        let (queue, compare) = (&self.queue, self.peer.mark_if_different()?);
        let (flag, mut differs) = (queue.allocate(4)?, [0u32]);
        // SAFETY: the flag is one word, and the arrays are only read.
        unsafe {
            queue.zero(flag.address(), 4)?;
            for (ours, theirs, bytes) in pairs {
                peer::check(compare(ours, theirs, bytes, flag.address(), queue.stream().as_raw()))?;
            }
            queue.download(&mut differs, flag.address())?;
        }
        Ok(differs == [0])
    }

    /// Makes the input, and times CUB on it.
    pub fn trial(&mut self, case: Case) -> Result<Trial<'_>> {
        let bytes = [case.key_column_bytes(), case.value_column_bytes()];
        if self.random.1 < bytes[1] && !case.has_indices {
            let rounded = bytes[1].next_multiple_of(8);
            self.random = (self.generate(Pattern::RandomBits, KeyType::U64, 2, rounded)?, rounded);
        }
        let keys = self.generate(case.pattern, case.key, 1, bytes[0])?;
        let columns =
            || Ok::<_, ordina_core::Error>(Columns([self.queue.allocate(bytes[0])?, self.queue.allocate(bytes[1])?]));
        let (expected, sorted) = (columns()?, columns()?);
        let period = if let Split::Rows(len) = case.split { len } else { case.len };
        let count = if case.has_indices { case.len } else { 0 };
        let indices = self.upload(&(0..period as i64).cycle().take(count).collect::<Vec<_>>())?;
        let input = [keys.address(), if case.has_indices { &indices } else { &self.random.0 }.address()];
        let offsets = case.offsets();
        let (offsets, _inputs) = ((self.upload(&offsets)?, offsets.len()), [keys, indices]);
        let mut trial =
            Trial { bench: self, case, bytes, _inputs, input, offsets, expected, sorted, peer_ms: 0.0, copy_ms: 0.0 };
        trial.copy_ms = trial.median(|| trial.copy(trial.sorted.addresses(), input))?;
        trial.peer_ms = trial.time_peer()?;
        Ok(trial)
    }
}

pub struct Trial<'a> {
    bench: &'a Bench<'a>,
    pub case: Case,
    bytes: [usize; 2],
    _inputs: [Allocation; 2],
    input: [u64; 2],
    /// With their number.
    offsets: (Allocation, usize),
    /// CUB's result.
    expected: Columns,
    sorted: Columns,
    pub peer_ms: f64,
    /// One trip through memory.
    pub copy_ms: f64,
}

/// How our sort did.
pub struct Outcome {
    pub ms: f64,
    pub agrees: bool,
    /// Each kernel's time in one more run. The events between them add to it.
    pub kernels: Vec<(&'static str, f64)>,
    pub scratch_bytes: usize,
}

impl Trial<'_> {
    pub fn default_tuning(&self) -> Result<Tuning> {
        Ok(Tuning::new(&self.bench.properties(), &self.job()?.whole()))
    }

    pub fn job(&self) -> Result<Job> {
        Ok(Job::new(&self.case, self.source(), self.sorted.addresses(), (self.offsets.0.address(), self.offsets.1))?)
    }

    /// As in a program, the time includes checking the arguments, and choosing the tuning unless one is forced.
    pub fn time_ours(&self, forced: Option<&Tuning>) -> Result<Outcome> {
        let (queue, job, default) = (&self.bench.queue, self.job()?, self.default_tuning()?);
        let tuning = forced.unwrap_or(&default);
        let scratch_bytes = job.scratch_bytes(tuning)?;
        let memory = queue.allocate(scratch_bytes)?;
        let scratch = (memory.address(), scratch_bytes);
        // SAFETY: the trial owns the job's arrays and the scratch, all on this stream.
        let ms = self.median(|| Ok(unsafe { self.job()?.sort(queue.stream(), forced, scratch, None) }?))?;

        // Overwriting the result shows a sort that writes too little.
        self.copy(self.sorted.addresses(), self.input)?;
        let events = std::cell::RefCell::new(vec![("", queue.record()?)]);
        let record = |name| queue.record().map(|event| events.borrow_mut().push((name, event)));
        // SAFETY: the job's arrays and the scratch are this trial's own allocations.
        unsafe { job.sort(queue.stream(), Some(tuning), scratch, Some(&record)) }?;
        let events = events.into_inner();
        let kernels =
            events.windows(2).map(|pair| Ok((pair[1].0, pair[1].1.elapsed_since(&pair[0].1)?.as_secs_f64() * 1e3)));
        Ok(Outcome { ms, kernels: kernels.collect::<Result<_>>()?, agrees: self.agrees()?, scratch_bytes })
    }

    fn source(&self) -> [u64; 2] {
        if self.case.in_place { self.sorted.addresses() } else { self.input }
    }

    fn time_peer(&self) -> Result<f64> {
        let (queue, sort) = (&self.bench.queue, self.bench.peer.sort(&self.case)?);
        let ([keys, values], [sorted_keys, sorted_values]) = (self.source(), self.expected.addresses());
        let mut call = Call {
            scratch: 0,
            scratch_bytes: 0,
            keys,
            sorted_keys,
            values,
            sorted_values,
            offsets: self.offsets.0.address(),
            segments: (self.offsets.1 - 1).try_into()?,
            stream: queue.stream().as_raw(),
            len: self.case.len.try_into()?,
            begin_bit: 0,
            end_bit: self.case.end_bit as i32,
            double_buffer: self.case.in_place.into(),
            result_in_input: 0,
        };
        // SAFETY: without scratch, it only fills in the size.
        peer::check(unsafe { sort(&mut call) })?;
        let scratch = queue.allocate(call.scratch_bytes)?;
        call.scratch = scratch.address();
        // SAFETY: the trial owns the arrays and the scratch, all on this stream.
        let ms = self.median(|| peer::check(unsafe { sort(&mut call) }))?;
        if call.result_in_input != 0 {
            self.copy(self.expected.addresses(), self.source())?;
        }
        Ok(ms)
    }

    /// The median time of `run`, each from an unsorted input.
    fn median(&self, run: impl FnMut() -> Result<()>) -> Result<f64> {
        let restore = || {
            if self.case.in_place {
                self.copy(self.source(), self.input)?;
                self.bench.queue.stream().synchronize()?;
            }
            Ok(())
        };
        self.bench.median(self.case.len, restore, run)
    }

    fn copy(&self, to: [u64; 2], from: [u64; 2]) -> Result<()> {
        for column in 0..2 {
            // SAFETY: both are distinct columns of this trial.
            unsafe { self.bench.queue.copy(to[column], from[column], self.bytes[column]) }?;
        }
        Ok(())
    }

    fn agrees(&self) -> Result<bool> {
        let (ours, theirs) = (self.sorted.addresses(), self.expected.addresses());
        self.bench.are_equal((0..2).map(|column| (ours[column], theirs[column], self.bytes[column])))
    }
}
