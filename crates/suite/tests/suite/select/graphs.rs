//! Each call can be captured into a CUDA graph, and replayed on new keys, lengths, offsets, positions, q and p.

use fastrand::Rng;

use super::case::Case;
use super::cases::MAIN_TYPES;
use super::keys::Keys;
use super::kinds::{Kind, offsets};
use super::search;
use super::topk::{Extent, TopK};
use crate::graphs::replay_each;
use crate::harness::{Need, Outcome, Suite};
use crate::layout::Layout;
use crate::sorts::batch::Offsets;
use crate::sorts::segments::pareto;

const SHAPES: [[usize; 2]; 4] = [[300, 23], [30, 3_001], [5, 40_003], [1, 600_001]];

pub fn register(suite: &mut Suite) {
    let needs = [Need::Gpu, Need::Solitude];
    for kind in Kind::ALL.into_iter().filter(|&kind| kind != Kind::Segments) {
        suite.test(format!("gpu/select/graphs/{}", kind.name()), &needs, move || {
            SHAPES.into_iter().try_for_each(|[rows, len]| {
                replay(|_, random| kind.dense(MAIN_TYPES[0], [rows, len, kind.any_size(len, random).max(1)], random))
            })
        });
    }
    suite.test("gpu/select/graphs/topk_segments", &needs, || [16, 300].into_iter().try_for_each(segments));
    suite.test("gpu/search/graphs", &needs, || {
        SHAPES
            .into_iter()
            .try_for_each(|[rows, len]| replay(|_, random| search::dense(MAIN_TYPES[0], [rows, len, len], random)))
    });
}

/// Captures what `draw` makes, with the pool and with its own scratch, and replays it with other seeds. Each round's
/// generator is the same, so the layouts and the host's numbers are too.
fn replay(draw: impl Fn(usize, &mut Rng) -> Case) -> Outcome {
    [(1, None), (2, Some(0))].into_iter().try_for_each(|(seed, scratch_skip)| {
        let case = |round: usize| {
            let mut case = draw(round, &mut Rng::with_seed(seed));
            (case.keys.seed, case.keys.margins.scratch_skip) = (round as u64, scratch_skip);
            case.keys.fills.rotate_left(5 * round);
            case
        };
        replay_each("default", &[0, 1, 2].map(case))
    })
}

/// The lengths change so much that each replay needs other methods than the last.
fn segments(k: usize) -> Outcome {
    const LEN: usize = 200_000;
    replay(|round, random| {
        let mut lengths = pareto(1_000, [300, 5_000, 0][round], &mut Rng::with_seed(round as u64));
        lengths[7] = [9, 3_001, 190_001][round];
        let mut offsets = Offsets { checked: false, ..offsets(round, &lengths, random) };
        offsets.values.iter_mut().for_each(|offset| *offset = (*offset).min(LEN as i64));
        let keys = Keys::new(MAIN_TYPES[0], &[LEN], random);
        let call = TopK::new(&keys, Extent::segments(offsets), k, random.bool(), [Layout::Dense; 2], random);
        Case::new(keys, call)
    })
}
