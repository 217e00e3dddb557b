//! Tests that need the engine's internals. The shared suite covers it through its interface.

mod array;
mod case;
mod crew;
mod memory;
mod racing;
mod select;
mod slices;

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use ordina_core::{Backend, Job, KeyType, Payload, SortArguments, SortOptions, Span};
use ordina_suite::patterns::mix;

use self::case::{Case, Form};
pub(crate) use self::racing::between_reads;
use crate::base::{Buffer, InstructionSet};
use crate::sort::{Tuning, network, plan_team};

/// Sizes so small that a few thousand items reach every method, several levels deep and in parallel.
const TINY: Tuning = Tuning {
    max_ranked_row: 2,
    max_short: 3,
    max_joint_row: 5,
    max_unchecked_row: 3,
    joint_leaf: 64,
    plain_leaf: 14,
    block: 50,
    max_leaf: 80,
    min_merged: 40,
    max_pivoted_together: 500,
    pivoted_part: 250,
    max_bad_pivots: 1,
    leaf: 16,
    half_bin: 2,
    bucket: 100,
    cached: 300,
    min_block_bytes: 64,
    grain: 70,
    min_bins: 8,
    min_part_bins: 8,
    cached_bins: 12,
    max_bins: 16,
    even_bins: 16,
    avoids_scatter: true,
    max_counted: 3000,
    select_bytes: 0,
    select_leaf: 9,
};

/// Sizes at which buckets of a few thousand keys are sorted by their halves.
const SMALL: Tuning = Tuning {
    max_leaf: 1024,
    half_bin: 12,
    pivoted_part: 3000,
    cached_bins: 100,
    bucket: 1500,
    cached: 8000,
    grain: 8000,
    max_bins: 200,
    even_bins: 200,
    ..TINY
};

/// The real methods for short rows, in blocks and tasks so small that a few thousand items have many.
fn real_leaves() -> Tuning {
    Tuning { block: 600, grain: 1000, ..Tuning::new(4, 4) }
}

type Family = fn(&Checker);

/// Sorts that together reach every method.
const FAMILIES: [(&str, Family); 15] = [
    ("tiny_thresholds", |checker| checker.cases(Form::Flat, Some(TINY), 1500, 10_000)),
    ("real_thresholds", |checker| checker.cases(Form::Flat, None, 300, 130_000)),
    ("halves", |checker| checker.cases(Form::Alone, Some(SMALL), 60, 100_000)),
    ("pivots", far_keys_are_split_at_pivots),
    ("blocks", |checker| checker.cases(Form::Alone, Some(Tuning { grain: 2000, ..TINY }), 120, 40_000)),
    ("merges", long_runs_are_merged),
    ("clusters", |checker| checker.each(None, 1, |seed| Case::new(seed, Form::Flat, 10).of_clusters())),
    ("repeats", repeated_floats_keep_their_bits),
    ("rows", |checker| checker.cases(Form::Rows, Some(TINY), 700, 10_000)),
    ("short_rows", |checker| checker.cases(Form::Rows, Some(real_leaves()), 700, 20_000)),
    ("ordered_rows", |checker| checker.each(None, 100, |seed| Case::new(seed, Form::Rows, 5000).of_ordered_rows())),
    ("segments", |checker| checker.cases(Form::Segments, Some(TINY), 300, 10_000)),
    ("short_segments", |checker| checker.cases(Form::Segments, Some(real_leaves()), 200, 20_000)),
    ("topk", |checker| checker.each(Some(real_leaves()), 100, |seed| Case::topk(seed, 40_000))),
    ("topk_in_little_memory", |checker| checker.each(Some(TINY), 100, |seed| Case::topk(seed, 60_000))),
];

/// The variable that is set in the child process of [`sorts_if_no_thread_starts`].
const NO_THREADS: &str = "ORDINA_TEST_NO_THREADS";

/// Runs each test on each instruction set, and reports those that this CPU lacks as ignored.
pub fn run() -> ExitCode {
    if std::env::var_os(NO_THREADS).is_some() {
        sort_without_threads();
        return ExitCode::SUCCESS;
    }
    type RawPredicate = fn(InstructionSet);
    let networks: [(&str, RawPredicate); 2] =
        [("network", network_sorts_every_length), ("narrow_runs", network_sorts_runs_of_narrow_words)];
    let trial = |name: String, test: Box<dyn FnOnce() + Send>| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    };
    let mut trials = vec![
        trial("worker_memory".into(), Box::new(worker_memory_is_bounded)),
        trial("batch_memory".into(), Box::new(memory::scratch_is_limited_and_comes_first)),
        trial("topk_memory".into(), Box::new(memory::topk_scratch_follows_k)),
        trial("select_memory".into(), Box::new(memory::selections_take_a_tenth)),
        trial("select/flushing".into(), Box::new(select::flushing_changes_nothing)),
        trial("racing/unique_and_lexsort".into(), Box::new(racing::unique_and_lexsort)),
        trial("racing/partition_and_shuffle".into(), Box::new(racing::partition_and_shuffle)),
        trial("slices/nested_ties".into(), Box::new(|| slices::nested_ties_on_many_threads(InstructionSet::best()))),
        trial("slices/hash_tables_give_up".into(), Box::new(slices::hash_tables_give_up)),
        trial("slices/sparse_keys".into(), Box::new(slices::sparse_keys_are_ranked)),
        trial("slices/any_length".into(), Box::new(slices::tables_take_any_length)),
        trial("slices/failed_allocations".into(), Box::new(slices::failed_allocations_write_nothing)),
        trial("no_threads".into(), Box::new(sorts_if_no_thread_starts)),
        trial("crew/sorts".into(), Box::new(crew::sorts_agree)),
        trial("crew/nesting".into(), Box::new(crew::nested_teams_get_every_thread)),
        trial("crew/panic".into(), Box::new(crew::a_helpers_panic_reaches_the_leader)),
    ];
    for (isa_name, isa) in InstructionSet::all() {
        let mut add = |name: String, test: Box<dyn FnOnce(InstructionSet) + Send>| {
            let test = Box::new(move || test(isa.expect("this CPU lacks the instruction set")));
            trials.push(trial(name, test).with_ignored_flag(isa.is_none()));
        };
        networks.into_iter().for_each(|(name, test)| add(format!("{isa_name}/{name}"), Box::new(test)));
        add(format!("{isa_name}/select"), Box::new(select::tunings_agree));
        add(format!("racing/{isa_name}/select"), Box::new(select::racing));
        for (name, family) in FAMILIES {
            add(format!("{isa_name}/{name}"), Box::new(move |isa| family(&Checker { isa, is_racing: false })));
            add(format!("racing/{isa_name}/{name}"), Box::new(move |isa| family(&Checker { isa, is_racing: true })));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn worker_memory_is_bounded() {
    for (key_bytes, payload_bytes) in [(1, 0), (1, 1), (2, 0), (4, 0), (4, 8), (8, 16)] {
        let item_bytes = key_bytes + payload_bytes;
        for len in (0..usize::BITS.min(44) - 6).map(|power| 1usize << power) {
            for threads in [1, 2, 16, 1000] {
                for max_len in [len, len.div_ceil(threads), len.isqrt()] {
                    let tuning = Tuning::new(key_bytes, payload_bytes);
                    let (workers, layout) = plan_team(len, max_len, (key_bytes, payload_bytes), threads, &tuning);
                    let case = format!("{len} items in sorts of {max_len}, {threads} threads");
                    assert!(workers * layout.bytes <= (14 << 20) + len * item_bytes / 10, "{case}");
                    assert!(workers >= threads.min(16), "{case}");
                }
            }
        }
    }
}

fn network_sorts_every_length(isa: InstructionSet) {
    for len in (1..=700).chain((701..=8192).step_by(97)).chain([8192, 12_001, 16_384]) {
        let room = network::room(len);
        let scratch = Buffer::new(2 * room, size_of::<u32>()).unwrap();
        // SAFETY: the scratch has room for both buffers.
        let buffers = unsafe { scratch.column.room::<u32>(2 * room) };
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

fn network_sorts_runs_of_narrow_words(isa: InstructionSet) {
    for count in [16, 31, 32, 33, 47, 64] {
        for len in (1..=70).chain([127, 200]) {
            let pitch = if len < network::MAX_LANES { len } else { len + count % 5 };
            let room = network::room(count * pitch).next_multiple_of(2 * network::MAX_LANES);
            let scratch = Buffer::new(3 * room, size_of::<u16>()).unwrap();
            // SAFETY: the scratch has room for the three buffers.
            let buffers = unsafe { scratch.column.room::<u16>(3 * room) };
            let [words, spare, sorted] =
                buffers.get_disjoint_mut([0..room, room..2 * room, 2 * room..3 * room]).unwrap();
            let word = |at: usize| mix((len << 20 | at) as u64) as u16;
            words.iter_mut().enumerate().for_each(|(at, slot)| _ = slot.write(word(at)));
            let mut expected: Vec<u16> = (0..count * len).map(|at| word(at / len * pitch + at % len)).collect();
            expected.chunks_mut(len).for_each(<[u16]>::sort);
            let runs = network::Runs { count, len, pitch };
            // SAFETY: all the words have just been written.
            let found = unsafe { network::sort_runs(isa, words, runs, spare, sorted, network::Prefetcher::default()) };
            assert!(found == expected, "{count} runs of {len}");
        }
    }
}

fn repeated_floats_keep_their_bits(checker: &Checker) {
    // Threads share only a count that is longer than two of the largest tables.
    checker.each(Some(SMALL), 3, |seed| Case::new(seed, Form::Alone, 250_000).of_repeated_floats());
    checker.each(Some(real_leaves()), 50, |seed| Case::new(seed, Form::Rows, 20_000).of_repeated_floats());
}

fn far_keys_are_split_at_pivots(checker: &Checker) {
    // With the smaller grain, threads share the sides.
    for (max_bad_pivots, grain) in [(0, 1500), (1, 1500), (3, 1500), (1, 200), (3, 200)] {
        let tuning = Tuning { max_pivoted_together: 3000, pivoted_part: 1500, grain, max_bad_pivots, ..TINY };
        let tuning = Tuning { avoids_scatter: max_bad_pivots != 1, ..tuning };
        checker.each(Some(tuning), 60, |seed| Case::new(seed, Form::Alone, 6000).of_far_keys());
    }
}

fn long_runs_are_merged(checker: &Checker) {
    checker.each(Some(TINY), 300, |seed| Case::new(seed, Form::Flat, 10_000).of_runs());
    checker.each(None, 20, |seed| Case::new(seed, Form::Flat, 300_000).of_runs());
}

/// Compares sorts with the oracle, or else rewrites their inputs while they run.
struct Checker {
    isa: InstructionSet,
    is_racing: bool,
}

impl Checker {
    fn cases(&self, form: Form, tuning: Option<Tuning>, count: u64, max_len: usize) {
        self.each(tuning, count, |seed| Case::new(seed, form, max_len));
    }

    /// Checks `count` cases on each of several pools.
    fn each(&self, tuning: Option<Tuning>, count: u64, case: impl Fn(u64) -> Case + Sync) {
        let check = if self.is_racing { Case::check_racing } else { Case::check };
        on_each_pool(count, |seed| check(&case(seed), self.isa, tuning));
    }
}

/// Runs `check` with `count` seeds on each of several pools.
fn on_each_pool(count: u64, check: impl Fn(u64) + Sync) {
    for (round, threads) in (0..).zip([1, 2, 5]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| (round * count..(round + 1) * count).for_each(&check));
    }
}

/// Runs [`sort_without_threads`] in a process whose threads ask for more stack than any machine has.
fn sorts_if_no_thread_starts() {
    let mut child = Command::new(std::env::current_exe().unwrap());
    assert!(child.env(NO_THREADS, "1").env("RUST_MIN_STACK", (usize::MAX / 4).to_string()).status().unwrap().success());
}

fn sort_without_threads() {
    assert!(std::thread::Builder::new().spawn(|| ()).is_err());
    let mut keys: Vec<u64> = (0..2 * Tuning::new(8, 0).min_parallel() as u64).map(mix).collect();
    let span = Span { address: keys.as_mut_ptr().cast(), len: keys.len() };
    let (key, payload, options) = (KeyType::U64, Payload::None, SortOptions::new());
    let job = SortArguments { key, keys: span, sorted_keys: Some(span), payload, options }.check().unwrap();
    // SAFETY: the keys are alive, and nothing else uses them.
    unsafe { crate::Cpu::default().run(Job::Sort(&job), None) }.unwrap();
    assert!(keys.is_sorted());
}
