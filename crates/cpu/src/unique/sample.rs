//! Guesses the number of distinct keys from how often those of a sample repeat. A wrong guess costs only time.

use ordina_core::Result;

use super::hash::{HashTable, Stop, hash};
use crate::base::{BLOCK, InstructionSet, blocks};
use crate::slices::packing::Packing;
use crate::slices::table::{Picks, Table};

/// This many keys may occur three times by chance, though all are equally common.
const CHANCE_TRIPLES: f64 = 3.0;

/// One row from each stretch, at a place that follows no period of the input. If each key has eight rows, about 30
/// pairs of them are equal.
pub(crate) fn sampled_rows(len: usize) -> impl ExactSizeIterator<Item = u64> {
    let step = (len.isqrt() / 3).max(1);
    let jitter = move |at: usize| (u64::from(hash(hash(at as u64).into())) * step as u64) >> u32::BITS;
    (0..len / step).map(move |at| (at * step) as u64 + jitter(at))
}

/// The distinct keys to expect in `share_len` of the table's rows. If the sample's keys collide, it is all of them.
///
/// # Safety
/// The table is valid and has a row, and `packing` is for all its rows.
pub(super) unsafe fn estimate(
    isa: InstructionSet,
    table: &Table,
    packing: &Packing,
    share_len: usize,
) -> Result<usize> {
    let mut sampled = sampled_rows(table.len);
    let (len, [mut rows, mut keys]) = (sampled.len(), [[0; BLOCK]; 2]);
    let hashed = HashTable::new(len / 2, len, true).and_then(|mut hashed| {
        for block in blocks(0..len) {
            rows.iter_mut().zip(&mut sampled).for_each(|(to, row)| *to = row);
            // SAFETY: the picks are a block of sampled rows, each of which is below the table's length.
            let keys = unsafe { packing.pack(table, Picks::listed(&rows[..block.len()]), &mut keys) };
            hashed.add(isa, keys, 0, &mut [0; BLOCK])?;
        }
        Ok(hashed)
    });
    match hashed {
        Ok(mut hashed) => {
            let rare = [1, 2, 3].map(|times| hashed.counts().filter(|&count| count == times).count() as f64);
            Ok(hashed.len + unseen(rare, (share_len as f64 / len as f64 - 1.0).max(0.0)) as usize)
        }
        Err(Stop::GaveUp) => Ok(share_len),
        Err(Stop::Failed(error)) => Err(error),
    }
}

/// The new keys in `more` further samples, from how many were seen once, twice and three times in the first.
///
/// It takes the keys' frequencies to follow a gamma distribution. Then `(k + 1) f(k + 1) / f(k)` is linear in `k`, with
/// no slope if all keys are equally common, and a slope near 1 under Zipf's law.
fn unseen([once, twice, thrice]: [f64; 3], more: f64) -> f64 {
    let pairing = (2.0 * twice + 1.0) / (once + 1.0);
    let slope = (3.0 * (thrice - CHANCE_TRIPLES) / (twice + 1.0) - pairing).clamp(1e-6, 1.0);
    // After `t` more samples, each brings `once * (1 + slope * t)^(-pairing / slope)` new keys. This is the integral.
    let (growth, power) = ((slope * more).ln_1p(), 1.0 - pairing / slope);
    once / slope * if power == 0.0 { growth } else { (power * growth).exp_m1() / power }
}
