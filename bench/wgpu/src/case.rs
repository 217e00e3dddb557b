//! What is timed.

use ordina_core::{Comparison, Interval, KeyType};
use ordina_dispatch::Operation;
use ordina_dispatch::operation::{Grouping, Test};
use ordina_suite::patterns::Pattern;

/// An array's type and shape.
pub type Array = Option<(KeyType, Vec<usize>)>;

pub struct Case {
    pub operation: Operation,
    /// Of the first input. The others are random bits.
    pub pattern: Pattern,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
}

/// The scoreboard.
pub const ROWS: [&str; 11] = [
    "pairs,16",
    "pairs,20",
    "pairs,24",
    "pairs,26",
    "wide,26",
    "splats,24",
    "rows,26",
    "unique,26",
    "randperm,24",
    "topk,25",
    "partition,26",
];

impl Case {
    /// From a kind of work, the logarithm of its items, and perhaps another pattern than its own.
    pub fn parse(text: &str) -> Option<Self> {
        use KeyType::*;
        let mut fields = text.split(',');
        let (kind, len) = (fields.next()?, 1usize.checked_shl(fields.next()?.parse().ok()?)?);
        let (flat, rows) = (|key| Some((key, vec![len])), |key, row_len, kept| Some((key, vec![len / row_len, kept])));
        let sort = |bits| Operation::Sort { axis: Some(-1), descending: false, bits, check: false };
        let pairs = |key| vec![flat(key), flat(U32)];
        let (operation, pattern, inputs, outputs) = match kind {
            "pairs" => (sort(None), Pattern::Uniform, pairs(U32), pairs(U32)),
            "wide" => (sort(None), Pattern::Uniform, pairs(U64), pairs(U64)),
            "splats" => (sort(Some(0..45)), Pattern::Splats, pairs(U64), pairs(U64)),
            "rows" => {
                (sort(None), Pattern::Normal, vec![rows(F32, 256, 256)], vec![rows(F32, 256, 256), rows(I64, 256, 256)])
            }
            "unique" => {
                let grouping = Grouping { axis: None, consecutive: false, equal_nan: true, sorted: true };
                let (size, list) = (len.min(1 << 20), Some((I64, vec![len.min(1 << 20)])));
                let outputs = vec![list.clone(), None, flat(I64), list, Some((I64, vec![]))];
                (Operation::Unique { grouping, size, fill: 0 }, Pattern::Below(1 << 20), vec![flat(I64)], outputs)
            }
            "randperm" => (Operation::Randperm { seed: 1 }, Pattern::Uniform, vec![], vec![flat(I64)]),
            "topk" => {
                let operation =
                    Operation::Topk { k: 50, axis: Some(-1), largest: true, sorted: true, fill: 0, check: false };
                let row_len = len.min(1 << 17);
                (
                    operation,
                    Pattern::Normal,
                    vec![rows(F32, row_len, row_len)],
                    vec![rows(F32, row_len, 50), rows(I64, row_len, 50)],
                )
            }
            "partition" => {
                let tests = [1, 2].map(|thirds| {
                    Test::Within(Interval::for_key(U32, Comparison::Less, u64::from(u32::MAX / 3 * thirds)))
                });
                (
                    Operation::Partition { tests },
                    Pattern::Uniform,
                    vec![flat(U32)],
                    vec![flat(U32), Some((I32, vec![3]))],
                )
            }
            _ => return None,
        };
        let named = |name: &str| Pattern::ALL.into_iter().find(|pattern| format!("{pattern:?}") == name);
        Some(Self { operation, pattern: fields.next().map_or(Some(pattern), named)?, inputs, outputs })
    }
}
