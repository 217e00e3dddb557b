//! The three-way partition, which is one compaction.

use ordina_core::{Interval, KeyType, PartitionJob, Parts, RawPredicate, Result, error};

use crate::compact::compaction;
use crate::plan::{Arguments, Array, Kernel, Plan};

static PARTITION: [Kernel; 2] = compaction!("key", "partition");

/// What the shader calls each test's array, its kind, the ends of its interval and its flags.
const TESTS: [[&str; 5]; 2] = [
    ["first", "FIRST_IS_MASK", "first_least", "first_greatest", "first_flags"],
    ["second", "SECOND_IS_MASK", "second_least", "second_greatest", "second_flags"],
];

impl Plan<'_> {
    pub(crate) fn partition(&mut self, job: &PartitionJob<'_>) -> Result<()> {
        let (len, key, items) = (job.len, job.key.unwrap_or(KeyType::U8), job.items.in_pieces());
        let pieces = job.items.item_bytes / items.item_bytes;
        let mut arguments = Arguments::new().order(Interval::order(key)).constant("PIECES", pieces as u32);
        arguments = arguments.input("items", &self.given(&items, len * pieces)?);

        for ([array, is_mask, least, greatest, flags], test) in TESTS.into_iter().zip(&job.tests) {
            let (operand, images, (sides, is_inverted)) = match test {
                RawPredicate::Mask(mask) => (self.given(mask, len)?, 0..=0, Default::default()),
                RawPredicate::Within(within) => {
                    (Array::default(), within.least..=within.least + within.span, ([false; 3], within.is_inverted))
                }
                RawPredicate::Compare(comparison, bound) => {
                    (self.given(bound, 1)?, Interval::numbers(key), Interval::sides(*comparison))
                }
                _ => return Err(error::unsupported("a closure or an expression as a predicate on wgpu")),
            };
            let bits = sides.iter().rfold(0, |bits, &is_taken| bits << 1 | usize::from(is_taken)) << 1
                | usize::from(is_inverted);
            arguments = arguments.input(array, &operand).constant(is_mask, matches!(test, RawPredicate::Mask(_)));
            arguments =
                arguments.wide_param(least, *images.start()).wide_param(greatest, *images.end()).param(flags, bits);
        }

        let (parts, indices) = match job.parts {
            Parts::Joined { values, indices } => ([Some(values), None, None], indices),
            Parts::Separate(parts) => (parts.map(Some), None),
        };
        for (name, part) in ["firsts", "seconds", "rest"].into_iter().zip(parts) {
            arguments = arguments.output(name, &self.dense(part, items.item_bytes, len * pieces)?);
        }
        let (indices, counts) =
            (self.dense(indices, job.index.bytes(), len)?, self.dense(Some(job.counts), job.index.bytes(), 3)?);
        let arguments = arguments.output("indices", &indices).output("counts", &counts);
        self.compact(&PARTITION, [1, len], &Array::default(), arguments)
    }
}
