//! Tests that need the engine's internals. The shared suite covers it through its interface.

use std::mem::MaybeUninit;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use ordina_core::{IndexType, KeyType, Payload, PayloadType, SortArguments, SortOptions, Span};
use ordina_suite::patterns::{Pattern, mix};

use crate::scratch::Scratch;
use crate::tuning::Tuning;
use crate::{InstructionSet, network, plan};

/// Sizes so small that a few thousand items reach every method, several levels deep and in parallel.
const TINY: Tuning =
    Tuning { max_leaf: 80, leaf: 16, bucket: 100, cached: 300, grain: 70, min_bins: 8, max_bins: 16, even_bins: 16 };

/// Runs each test on each instruction set, and reports those that this CPU lacks as ignored.
pub fn run() -> ExitCode {
    type Test = fn(InstructionSet);
    let tests: [(&str, Test); 3] = [
        ("network", network_sorts_every_length),
        ("tiny_thresholds", |isa| check_cases(isa, Some(TINY), 2000, 10_000)),
        ("real_thresholds", |isa| check_cases(isa, None, 400, 130_000)),
    ];
    let trial = |name: String, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut trials = vec![trial("worker_memory".into(), Box::new(worker_memory_is_bounded))];
    for (isa_name, isa) in InstructionSet::all() {
        for (name, test) in tests {
            let test = Box::new(move || test(isa.expect("this CPU lacks the instruction set")));
            trials.push(trial(format!("{isa_name}/{name}"), test).with_ignored_flag(isa.is_none()));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn worker_memory_is_bounded() {
    for (key_bytes, payload_bytes) in [(1, 0), (1, 1), (2, 0), (4, 0), (4, 8), (8, 16)] {
        let item_bytes = key_bytes + payload_bytes;
        for len in (0..usize::BITS.min(44) - 6).map(|power| 1 << power) {
            for threads in [1, 2, 16, 1000] {
                let (workers, layout) =
                    plan::plan_team(len, key_bytes, payload_bytes, threads, &Tuning::new(item_bytes));
                assert!(workers * layout.bytes <= (14 << 20) + len * item_bytes / 10, "{len} items, {threads} threads");
                assert!(workers >= threads.min(16), "{len} items, {threads} threads");
            }
        }
    }
}

fn network_sorts_every_length(isa: InstructionSet) {
    for len in (1..=700).chain((701..=8192).step_by(97)).chain([8192]) {
        let room = network::room(len);
        let scratch = Scratch::new(8 * room).unwrap();
        // SAFETY: the scratch has room for both buffers.
        let buffers = unsafe { std::slice::from_raw_parts_mut(scratch.at(0).cast::<MaybeUninit<u32>>(), 2 * room) };
        let (words, sorted) = buffers.split_at_mut(room);
        for mask in [u32::MAX, 1, 0x8000_0001] {
            let mut expected: Vec<u32> = (0..len).map(|at| mix((len << 20 | at) as u64) as u32 & mask).collect();
            words.iter_mut().zip(&expected).for_each(|(slot, &word)| _ = slot.write(word));
            expected.sort();
            // SAFETY: `len` words have just been written.
            assert!(unsafe { network::sort(isa, words, len, sorted) } == expected, "{len} words, mask {mask:#x}");
        }
    }
}

/// One sort, with everything about it drawn from a seed.
#[derive(Debug)]
struct Case {
    seed: u64,
    key: KeyType,
    len: usize,
    source: Source,
    options: SortOptions,
    payload: PayloadType,
    returns_keys: bool,
    in_place: [bool; 2],
}

#[derive(Clone, Copy, Debug)]
enum Source {
    Pattern(Pattern),
    /// Every magnitude is equally likely, so each level of bins and of mending peels off only a few keys.
    Magnitudes,
    /// One key nearly everywhere, so a sample sees nothing else.
    Outliers,
    /// A few keys, and many near the end, after counting them has long seemed to work.
    LateVariety,
}

impl Case {
    fn new(seed: u64, max_len: usize) -> Self {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = mix(state);
            (state % bound as u64) as usize
        };
        let key = KeyType::ALL[below(KeyType::ALL.len())];
        let hostile = [Source::Magnitudes, Source::Outliers, Source::LateVariety];
        let sources: Vec<_> = Pattern::ALL.map(Source::Pattern).into_iter().chain(hostile).collect();
        let mut options = SortOptions::new().descending(below(3) == 0);
        if below(5) == 0 {
            let ends = [(); 2].map(|()| below(key.bits() as usize + 1) as u32);
            options = options.bits(ends[0].min(ends[1])..ends[0].max(ends[1]));
        }
        let payload = match below(3) {
            0 => PayloadType::None,
            1 => PayloadType::Values(1 << below(5)),
            _ => PayloadType::Indices([IndexType::I32, IndexType::I64][below(2)]),
        };
        Self {
            seed,
            key,
            len: below(max_len) >> (2 * below(4)),
            source: sources[below(sources.len())],
            options,
            payload,
            returns_keys: payload == PayloadType::None || below(3) > 0,
            in_place: [below(2) == 0, below(2) == 0],
        }
    }

    fn fill(&self, keys: &mut [u8]) {
        let draw = |at: usize, random: u64| match self.source {
            Source::Magnitudes => mix(random) >> (random % 64),
            Source::Outliers if !random.is_multiple_of(200) => mix(self.seed),
            Source::LateVariety if at + 30 < self.len => mix(random % 3),
            _ => random,
        };
        if let Source::Pattern(pattern) = self.source {
            return pattern.fill(self.key, self.seed, keys);
        }
        for (at, key) in keys.chunks_exact_mut(self.key.bytes()).enumerate() {
            key.copy_from_slice(&draw(at, mix(self.seed << 32 | at as u64)).to_le_bytes()[..key.len()]);
        }
    }

    fn check(&self, isa: InstructionSet, tuning: Option<Tuning>) {
        let (len, key_bytes) = (self.len, self.key.bytes());
        let payload_bytes = match self.payload {
            PayloadType::None => 0,
            PayloadType::Values(bytes) => bytes,
            PayloadType::Indices(index) => index.bytes(),
        };
        let [mut keys, mut sorted_keys] = [(); 2].map(|()| Array::new(len, key_bytes));
        let [mut values, mut sorted_payload] = [(); 2].map(|()| Array::new(len, payload_bytes));
        self.fill(keys.bytes());
        Pattern::RandomBits.fill(KeyType::U8, !self.seed, values.bytes());
        let (input_keys, input_values) = (keys.bytes().to_vec(), values.bytes().to_vec());

        let (key_span, value_span) = (keys.span(), values.span());
        let key_output = if self.in_place[0] { key_span } else { sorted_keys.span() };
        let is_payload_in_place = self.in_place[1] && matches!(self.payload, PayloadType::Values(_));
        let output = if is_payload_in_place { value_span } else { sorted_payload.span() };
        let payload = match self.payload {
            PayloadType::None => Payload::None,
            PayloadType::Values(bytes) => Payload::Values { bytes, input: value_span, output },
            PayloadType::Indices(index) => Payload::Indices { index, output },
        };
        let sorted = self.returns_keys.then_some(key_output);
        let arguments =
            SortArguments { key: self.key, keys: key_span, sorted_keys: sorted, payload, options: self.options };
        let job = arguments.check().unwrap();
        // SAFETY: the arrays are alive, and nothing else uses them.
        unsafe { plan::run(&job, isa, tuning.unwrap_or(crate::tuning(&job.shape))) }.unwrap();

        let item = |bytes: &[u8], width: usize, at: usize| bytes[at * width..][..width].to_vec();
        let mut positions: Vec<usize> = (0..len).collect();
        positions.sort_by_cached_key(|&at| {
            let raw =
                input_keys[at * key_bytes..][..key_bytes].iter().rfold(0, |raw, &byte| raw << 8 | u64::from(byte));
            job.shape.order.image(raw)
        });
        let expected_keys: Vec<u8> = positions.iter().flat_map(|&at| item(&input_keys, key_bytes, at)).collect();
        let expected_payload: Vec<u8> = match self.payload {
            PayloadType::Values(bytes) => positions.iter().flat_map(|&at| item(&input_values, bytes, at)).collect(),
            _ => positions.iter().flat_map(|&at| item(&(at as u64).to_le_bytes(), payload_bytes, 0)).collect(),
        };
        let overwrites_keys = self.returns_keys && self.in_place[0];
        assert!(keys.bytes() == if overwrites_keys { &expected_keys } else { &input_keys }, "keys of {self:?}");
        assert!(!self.returns_keys || overwrites_keys || sorted_keys.bytes() == expected_keys, "output of {self:?}");
        assert!(values.bytes() == if is_payload_in_place { &expected_payload } else { &input_values }, "{self:?}");
        assert!(is_payload_in_place || sorted_payload.bytes() == expected_payload, "payload of {self:?}");
    }
}

/// Items that are aligned for any key.
struct Array {
    words: Vec<u64>,
    len: usize,
    width: usize,
}

impl Array {
    fn new(len: usize, width: usize) -> Self {
        Self { words: vec![u64::MAX / 3; (len * width).div_ceil(8)], len, width }
    }

    fn span(&mut self) -> Span {
        Span { address: self.words.as_mut_ptr().cast(), len: self.len }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the words cover these bytes.
        unsafe { std::slice::from_raw_parts_mut(self.span().address, self.len * self.width) }
    }
}

fn check_cases(isa: InstructionSet, tuning: Option<Tuning>, count: u64, max_len: usize) {
    for (round, threads) in (0..).zip([1, 2, 5]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| {
            (round * count..(round + 1) * count).for_each(|seed| Case::new(seed, max_len).check(isa, tuning))
        });
    }
}
