//! Seeded selections and searches, for what the suite cannot arrange: tiny thresholds, rewritten inputs, and threads
//! that flush subnormals.
//!
//! The suite checks the real tuning against its oracles. So here the answer is what that gives, on one thread.

use ordina_core::{
    Error, ExtentArgument, IndexType, KeyType, OffsetsArgument, ParameterArgument, Result, Span, Strided,
};
use ordina_core::{KthArguments, KthOptions, QuantileArguments, QuantileIndices, QuantileMethod, QuantileOptions};
use ordina_core::{SearchArguments, SearchOptions, TopPArguments, TopkArguments, TopkOptions};
use ordina_suite::patterns::{Pattern, mix};

use super::array::Array;
use super::case::Draws;
use super::racing::Rewriter;
use super::{TINY, on_each_pool, real_leaves};
use crate::base::{InstructionSet, subnormals};
use crate::sort::Tuning;
use crate::{search, select};

/// These words follow each output, and must stay as they are.
const GUARD: [u64; 8] = [0x5555_5555_5555_5555; 8];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    TopK,
    Lengths,
    Segments,
    Kth,
    Quantile,
    TopP,
    Search,
}

#[derive(Debug)]
struct Case {
    seed: u64,
    kind: Kind,
    key: KeyType,
    shape: [usize; 2],
    /// The results for each row. For a top-p it is k.
    count: usize,
}

struct Inputs {
    keys: Array,
    /// The lengths, offsets, positions, q or p, or the values to search for.
    numbers: Vec<u64>,
}

/// The values, the indices, the upper indices and the fractions.
type Outputs = [Vec<u64>; 4];

impl Case {
    fn new(seed: u64) -> Self {
        use Kind::*;
        let mut draws = Draws(seed);
        let kind = [TopK, Lengths, Segments, Kth, Quantile, TopP, Search][draws.below(7)];
        let keys: Vec<_> = KeyType::ALL.into_iter().filter(|key| kind != TopP || key.is_float()).collect();
        let len = 1 + draws.up_to(30_000);
        let (rows, is_ranks) = (1 + draws.up_to(30_000 / len), matches!(kind, Kth | Quantile));
        let count = (1 + draws.up_to(if is_ranks { 12 } else { len })).min(len);
        Self { seed, kind, key: keys[draws.below(keys.len())], shape: [rows, len], count }
    }

    /// Each `salt` gives other contents in the same layout.
    fn inputs(&self, salt: u64) -> Inputs {
        let (&Self { kind, key, shape: [rows, len], count, .. }, mut draws) = (self, Draws(!self.seed));
        let shape = if kind == Kind::Segments { &[rows * len][..] } else { &self.shape };
        let mut keys = Array::new(shape, key.bytes(), (draws.below(3) == 0).then_some(&mut draws), true);
        let mut draws = Draws(self.seed ^ mix(salt));
        let pattern = *Pattern::ALL.get(draws.below(Pattern::ALL.len() + 3)).unwrap_or(&Pattern::Logits);
        keys.fill(|bytes| pattern.fill(key, draws.0, bytes));
        let mut numbers: Vec<_> = match kind {
            Kind::Segments => (0..=rows).map(|_| draws.below(rows * len + 1) as u64).collect(),
            Kind::Quantile | Kind::TopP => {
                (0..rows.max(count)).map(|_| (draws.below(41) as f64 / 40.0).to_bits()).collect()
            }
            Kind::Search => (0..rows * count).map(|at| pattern.draw(key, draws.0, at, rows * count)).collect(),
            _ => (0..rows.max(count)).map(|_| draws.below(len) as u64).collect(),
        };
        if kind == Kind::Segments {
            numbers.sort_unstable();
        }
        Inputs { keys, numbers }
    }

    fn run(&self, inputs: &mut Inputs, isa: InstructionSet, tuning: Option<Tuning>) -> (Result<()>, Outputs) {
        let (&Self { kind, key, shape: [rows, len], count, seed }, index) = (self, IndexType::I64);
        let (results, flag) =
            (rows * if kind == Kind::TopP { len } else { count }, |bit: u32| mix(seed) >> bit & 1 == 1);
        let mut outputs = [(); 4].map(|()| [&vec![0; results][..], &GUARD].concat());
        // Narrow results end where their output does.
        let value = if kind == Kind::Quantile && !key.is_float() { KeyType::F64 } else { key };
        let value_bytes = if kind == Kind::TopP { 1 } else { value.bytes() };
        let [mut values, indices, upper, fractions] =
            outputs.each_mut().map(|words| Span { address: words.as_mut_ptr().cast(), len: results });
        values.address = values.address.wrapping_add(results * (8 - value_bytes));

        let (keys, address) = (inputs.keys.view(), inputs.numbers.as_mut_ptr().cast());
        let (shape, lists) = ([rows, count], [[rows], [rows + 1], [count]]);
        let [per_row, offsets, list] = lists.each_ref().map(|shape| Strided { address, shape, strides: &[8] });
        let strides = [value_bytes, 8].map(|bytes| [count * bytes, bytes].map(|stride| stride as isize));
        let topk =
            |extent| {
                let [values, indices] = [(values, &strides[0]), (indices, &strides[1])]
                    .map(|(span, strides)| Strided { address: span.address, shape: &shape, strides });
                let options = TopkOptions::new().largest(flag(0)).sorted(flag(1));
                TopkArguments { key, keys, extent, k: count, fill: 1, values, indices, index, options }.check()
            };
        let tuning = |key_bytes, payload_bytes| tuning.unwrap_or(Tuning::new(key_bytes, payload_bytes));
        let job = match kind {
            Kind::TopK => topk(ExtentArgument::Whole),
            Kind::Lengths => topk(ExtentArgument::Lengths(KeyType::I64, per_row)),
            Kind::Segments => {
                topk(ExtentArgument::Segments(OffsetsArgument { kind: index, array: offsets, are_checked: true }))
            }
            Kind::Kth => {
                let (positions, options) =
                    (ParameterArgument::Array(KeyType::I64, list), KthOptions::new().descending(flag(0)));
                KthArguments { key, keys, positions, values, indices, index, options }.check()
            }
            Kind::Quantile => {
                let method = if flag(0) { QuantileMethod::Linear } else { QuantileMethod::Higher };
                let (q, options) = (Some(ParameterArgument::Array(KeyType::F64, list)), QuantileOptions::new().axis(1));
                let indices = flag(1)
                    .then_some(QuantileIndices { lower: indices, upper_and_fractions: Some([upper, fractions]) });
                QuantileArguments {
                    key,
                    keys,
                    q,
                    values,
                    value,
                    indices,
                    options: options.method(method).ignore_nan(flag(2)),
                }
                .check()
            }
            Kind::TopP => {
                let (p, k) = (ParameterArgument::Array(KeyType::F64, per_row), [count as f64]);
                TopPArguments {
                    key,
                    weights: keys,
                    p,
                    k: flag(0).then_some(ParameterArgument::Known(&k)),
                    mask: values,
                }
                .check()
            }
            Kind::Search => {
                let (values, options) =
                    (Strided { address, shape: &shape, strides: &strides[1] }, SearchOptions::new().right(flag(0)));
                let job = SearchArguments { key, keys, values, indices, index, options }.check().unwrap();
                // SAFETY: the arrays are alive, and nothing else uses the outputs.
                return (unsafe { search::run(&job, isa, tuning(key.bytes(), 0)) }, outputs);
            }
        };
        // SAFETY: the arrays are alive, and nothing else uses the outputs.
        (unsafe { select::run(&job.unwrap(), isa, &tuning) }, outputs)
    }

    fn tuning(&self) -> Option<Tuning> {
        [Some(TINY), Some(TINY), Some(Tuning { select_bytes: 0, ..real_leaves() }), None][mix(!self.seed) as usize % 4]
    }
}

/// The smallest tuning has so little room that bounds often keep too much, and its passes are shared among threads.
pub fn tunings_agree(isa: InstructionSet) {
    let alone = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    on_each_pool(1000, |seed| {
        let case = Case::new(seed);
        let mut inputs = case.inputs(0);
        let expected = alone.install(|| case.run(&mut inputs, InstructionSet::best(), None));
        assert!(expected.0.is_ok() && case.run(&mut inputs, isa, case.tuning()) == expected, "{case:?}");
    });
}

/// A call that succeeds must have written indices that point to items, or that are padding.
pub fn racing(isa: InstructionSet) {
    on_each_pool(1000, |seed| {
        let case = Case::new(seed);
        let (mut inputs, others, [rows, len]) = (case.inputs(0), case.inputs(1), case.shape);
        let rewriter = match seed % 5 {
            0 => Rewriter::new(seed, &mut inputs.numbers, others.numbers),
            1 => Rewriter::new(seed, &mut inputs.numbers, (0..others.numbers.len() as u64).map(mix).collect()),
            _ => Rewriter::new(seed, &mut inputs.keys.words, others.keys.words),
        };
        let (result, outputs) = rewriter.during(|| case.run(&mut inputs, isa, case.tuning()));
        assert!(outputs.iter().all(|output| output.ends_with(&GUARD)), "{case:?}");
        let allowed = match case.kind {
            Kind::Lengths => -1..len as i64,
            Kind::Segments => -1..(rows * len) as i64,
            Kind::Search => 0..len as i64 + 1,
            _ => 0..len as i64,
        };
        let mut indices = outputs[1..3].iter().flat_map(|output| &output[..output.len() - GUARD.len()]);
        match result {
            Ok(()) => assert!(indices.all(|&index| allowed.contains(&(index as i64))), "{case:?}"),
            Err(Error::InputChanged { .. } | Error::Offset { .. } | Error::InvalidValue { .. }) => {}
            Err(error) => panic!("{error} in {case:?}"),
        }
    });
}

/// Keys that are all subnormal give the same results on threads that flush them, and those keep their mode.
pub fn flushing_changes_nothing() {
    on_each_pool(60, |seed| {
        let kind = if seed % 4 == 0 { Kind::TopP } else { Kind::Quantile };
        let case = Case::new(seed);
        let key = [KeyType::F32, KeyType::F64, KeyType::Bf16][seed as usize % 3];
        let case = Case { kind, key, count: case.count.min(1 + seed as usize % 7), ..case };
        let mut inputs = case.inputs(0);
        let exponents = match key {
            KeyType::F32 => 0x7f80_0000_7f80_0000,
            KeyType::F64 => f64::INFINITY.to_bits(),
            _ => 0x7f80_7f80_7f80_7f80,
        };
        inputs.keys.words.iter_mut().for_each(|word| *word = mix(*word) & !exponents);
        let expected = case.run(&mut inputs, InstructionSet::best(), case.tuning());
        let toggle = || {
            rayon::broadcast(|_| {
                subnormals::set_mode(subnormals::mode() ^ subnormals::FLUSHING);
                subnormals::mode() & subnormals::FLUSHING
            })
        };
        toggle();
        let found = case.run(&mut inputs, InstructionSet::best(), case.tuning());
        assert!(toggle().into_iter().all(|flushing| flushing == 0), "{case:?}");
        assert!(expected.0.is_ok() && found == expected, "{case:?}");
    });
}
