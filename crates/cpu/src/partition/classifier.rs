//! Applying a predicate to a chunk, which gives a bit for each item.

use std::ops::Range;

use ordina_core::{Closure, Interval, KeyType, RawPredicate, Result, Rows, error};

use crate::base::{
    Bits, Classes, Codec, Column, InstructionSet, WORD, bit_mask, read_ahead, vectorized, with_bits, with_codec,
};

/// A mask is the test that its own bools are true.
const TRUE: Interval = Interval { least: 1, span: 0, is_inverted: false };

pub(super) enum Classifier<'a> {
    /// On the keys of a mask if there is one, and otherwise on the items.
    Within {
        interval: Interval,
        key: KeyType,
        mask: Option<Column>,
        isa: InstructionSet,
    },
    Closure(Closure<'a>),
}

impl<'a> Classifier<'a> {
    /// # Safety
    /// The test's array, if it has one, is valid and contiguous. `key` is the job's.
    pub unsafe fn new(test: &RawPredicate<'a, Rows>, key: Option<KeyType>, isa: InstructionSet) -> Result<Self> {
        let key = || key.expect("the job's check lets only keys be compared");
        Ok(match *test {
            RawPredicate::Within(interval) => Self::Within { interval, key: key(), mask: None, isa },
            RawPredicate::Compare(comparison, ref bound) => {
                // SAFETY: the job's check makes the bound one aligned key.
                let bits = with_bits!(key().bytes(), T => Into::<u64>::into(unsafe { *bound.address.cast::<T>() }));
                Self::Within { interval: Interval::for_key(key(), comparison, bits), key: key(), mask: None, isa }
            }
            RawPredicate::Mask(ref mask) => {
                Self::Within { interval: TRUE, key: KeyType::Bool, mask: Some(Column::first_of(mask)), isa }
            }
            RawPredicate::Closure(closure) => Self::Closure(closure),
            RawPredicate::Expression(..) => {
                return Err(error::unsupported("a C++ expression as a predicate on the CPU"));
            }
        })
    }

    /// Sets word `which` of each of `classes` to the items of `range` that pass.
    ///
    /// # Safety
    /// `items`, and the mask if there is one, have this range.
    pub unsafe fn apply(&self, items: Column, range: Range<usize>, classes: &mut [Classes], which: usize) {
        match *self {
            Self::Within { interval, key, mask, isa } => with_codec!(key, C => {
                // SAFETY: the mask or the items have `range`, and the codec has their width.
                let keys = unsafe { mask.unwrap_or(items).skip(range.start).slice(range.len()) };
                mark_within(C::new(Interval::order(key)), keys, interval, classes, which, isa)
            }),
            Self::Closure(Closure(test)) => {
                for (start, words) in range.clone().step_by(WORD).zip(classes) {
                    let count = WORD.min(range.end - start);
                    words[which] = test(items.skip(start).ptr(count * items.width()), count);
                }
            }
        }
    }
}

fn mark_within<C: Codec>(
    codec: C,
    keys: &[C::Bits],
    interval: Interval,
    classes: &mut [Classes],
    which: usize,
    isa: InstructionSet,
) {
    // With the top bits flipped, one signed comparison makes the unsigned one.
    let [least, span] = [interval.least, interval.span].map(|bound| C::Bits::truncate(bound) ^ C::Bits::TOP);
    let inversion = if interval.is_inverted { 0 } else { u64::MAX };
    let (words, rest) = keys.as_chunks::<WORD>();
    vectorized!(isa, {
        let is_outside = |key| codec.image(key).wrapping_sub(least).signed_greater(span);
        for (keys, classes) in words.iter().zip(&mut *classes) {
            read_ahead(keys);
            classes[which] = bit_mask(WORD, |at| is_outside(keys[at])) ^ inversion;
        }
        if !rest.is_empty() {
            let passing = bit_mask(rest.len(), |at| is_outside(rest[at])) ^ inversion;
            classes[words.len()][which] = passing & !(u64::MAX << rest.len());
        }
    });
}
