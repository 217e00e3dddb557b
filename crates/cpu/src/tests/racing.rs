//! Calls whose input is rewritten while they run. They may give any values or an error, but must stay in their arrays,
//! which debug builds and AddressSanitizer check.
//!
//! A real thread seldom strikes between two particular reads. So the input is also rewritten from inside the call,
//! at a seeded choice of the places where a vector loop starts.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use ordina_core::{
    Error, IndexType, Interval, KeyType, PartitionArguments, Parts, RawPredicate, Seed, ShuffleJob, Strided,
};
use ordina_suite::patterns::mix;

use super::slices::{Input, Request, span};
use super::{TINY, on_each_pool};
use crate::slices::Setup;
use crate::unique::Method;
use crate::{InstructionSet, random};

thread_local!(static REWRITER: RefCell<Option<Arc<Rewriter>>> = const { RefCell::new(None) });

/// Lets the rewriter of this thread's call, if it has one, take a turn.
pub fn between_reads() {
    REWRITER.with_borrow(|rewriter| rewriter.iter().for_each(|rewriter| rewriter.take_turn()));
}

/// Switches stretches of an array between its first contents and others.
pub struct Rewriter {
    seed: u64,
    /// The exposed address of the words.
    address: usize,
    contents: [Vec<u64>; 2],
    turns: AtomicU64,
}

impl Rewriter {
    /// The words must outlive [`Self::during`].
    pub fn new(seed: u64, words: &mut [u64], others: Vec<u64>) -> Self {
        assert_eq!(words.len(), others.len());
        let contents = [words.to_vec(), others];
        Self { seed: mix(seed), address: words.as_mut_ptr().expose_provenance(), contents, turns: AtomicU64::new(0) }
    }

    /// Runs `call`, which uses the current pool, while the words change.
    pub fn during<R>(self, call: impl FnOnce() -> R) -> R {
        let (this, is_done) = (Arc::new(self), AtomicBool::new(false));
        rayon::broadcast(|_| REWRITER.set(Some(this.clone())));
        let result = std::thread::scope(|scope| {
            if this.seed.is_multiple_of(8) {
                scope.spawn(|| {
                    (0..1000).take_while(|_| !is_done.load(Relaxed)).for_each(|turn| this.rewrite(mix(turn)))
                });
            }
            (call(), is_done.store(true, Relaxed)).0
        });
        rayon::broadcast(|_| REWRITER.set(None));
        result
    }

    /// Early rewrites make a call fail soon, so some seeds wait for its later steps. They thin out as it goes on.
    fn take_turn(&self) {
        let turn = self.turns.fetch_add(1, Relaxed);
        let draw = mix(self.seed ^ turn);
        if draw.is_multiple_of((1 << ((self.seed >> 8) % 10)) + turn / 8) {
            self.rewrite(mix(draw));
        }
    }

    /// Rewrites all the words, or a stretch of any magnitude.
    fn rewrite(&self, draw: u64) {
        let contents = &self.contents[draw as usize % 2];
        let len = contents.len().div_ceil(1 << ((draw >> 8) % 16).saturating_sub(7));
        let start = (draw >> 16) as usize % (contents.len() - len + 1);
        for (at, &word) in contents.iter().enumerate().skip(start).take(len) {
            // SAFETY: the words are alive and this many. The race with their readers is what is being tested.
            unsafe { std::ptr::with_exposed_provenance_mut::<u64>(self.address).add(at).write_volatile(word) };
        }
    }
}

pub fn unique_and_lexsort() {
    let setup = Setup { isa: InstructionSet::best(), tuning: |_, _| TINY, max_narrow: 1200 };
    on_each_pool(150, |seed| {
        let mut input = if mix(!seed) >> 8 & 1 == 1 { Input::nested(seed) } else { Input::in_range(seed) };
        let (request, first) = (Request::drawn(seed), input.items.clone());
        let others: Vec<_> = match seed % 3 {
            0 => first.iter().rev().copied().collect(),
            1 => vec![first[0]; first.len()],
            _ => (0..first.len() as u64).map(mix).collect(),
        };
        let rewriter = |input: &mut Input, salt: u64| {
            input.items.clone_from(&first);
            Rewriter::new(seed * 8 + salt, &mut input.items, others.clone())
        };
        for (salt, forced) in (0..).zip(Method::ALL.map(Some).into_iter().chain([None])) {
            match rewriter(&mut input, salt).during(|| input.unique(setup, request, forced, usize::MAX)) {
                Ok(found) => found.check_ranges(request, input.len),
                Err(error) => assert!(matches!(error, Error::InputChanged { .. }), "{error}"),
            }
        }
        match rewriter(&mut input, 4).during(|| input.lexsort(setup, usize::MAX)) {
            Ok(mut indices) => {
                indices.sort_unstable();
                assert!(indices.into_iter().eq(0..input.len as i64), "seed {seed}");
            }
            Err(error) => assert!(matches!(error, Error::InputChanged { .. }), "{error}"),
        }
    });
}

pub fn partition_and_shuffle() {
    on_each_pool(20, |seed| {
        let (isa, len) = (InstructionSet::best(), 1 + mix(seed) as usize % (300_000 >> (seed % 8)));
        let mut items: Vec<_> = (0..len as u64).map(|at| mix(seed << 32 | at)).collect();
        let (mut values, mut indices, mut counts) = (vec![0u64; len], vec![-1i64; len], [0i64; 3]);
        let rewriter = |items: &mut [u64]| Rewriter::new(seed, items, vec![0; len]);
        // The mask is the low byte of each item.
        let view = Strided { address: items.as_mut_ptr().cast(), shape: &[len], strides: &[8] };
        let arguments = PartitionArguments {
            items: view,
            item_bytes: 8,
            key: Some(KeyType::U64),
            tests: [
                RawPredicate::Within(Interval { least: 0, span: u64::MAX / 3, is_inverted: false }),
                RawPredicate::Mask(view),
            ],
            parts: Parts::Joined { values: span(&mut values), indices: Some(span(&mut indices)) },
            counts: span(&mut counts),
            index: IndexType::I64,
        };
        // SAFETY: the arrays are alive, and nothing else uses the outputs.
        rewriter(&mut items).during(|| unsafe { crate::partition::run(&arguments.check()?, isa) }).unwrap();
        indices.sort_unstable();
        assert!(counts.iter().sum::<i64>() == len as i64 && indices.into_iter().eq(0..len as i64), "seed {seed}");

        let job = ShuffleJob::new(view, view, 8, Seed::Value(seed)).unwrap();
        for (_, tuning) in random::Tuning::variants(isa) {
            // SAFETY: the array is alive.
            rewriter(&mut items).during(|| unsafe { random::shuffle(&job, &tuning) }).unwrap();
        }
    });
}
