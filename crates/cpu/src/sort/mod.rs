//! A stable most-significant-digit radix sort.
//!
//! | modules | job |
//! |---|---|
//! | `tuning`, `plan`, `sorter`, `engine` | choose sizes, allocate, erase the key type, and recurse |
//! | `pass`, `blocks`, `distribute`, `digit`, `records` | split a bucket in one radix pass |
//! | `leaf`, `network`, `mend` | finish a short bucket |
//! | `presorted`, `merge` | keys that are in order already, or in reverse order, wholly or at one end |
//! | `few`, `heavy` | keys with a few values, or one very common one |
//! | `repeats`, `histogram` | keys alone that can be counted, in a hash table or over their range |
//! | `halves` | keys alone that are dense enough for 16-bit words |
//! | `quicksort`, `split`, `whole` | keys alone that are cut at pivots, and that are far apart |
//! | `non_canonical` | give zeros and NaNs their own bits back, where keys were rebuilt |
//! | `batch`, `short` | share out rows and segments, and rank the shortest |

pub(crate) mod batch;
mod blocks;
mod digit;
mod distribute;
mod engine;
mod few;
mod halves;
mod heavy;
mod histogram;
mod leaf;
mod mend;
mod merge;
pub(crate) mod network;
mod non_canonical;
mod pass;
mod plan;
mod presorted;
mod quicksort;
mod records;
mod repeats;
mod short;
mod sorter;
mod split;
mod tuning;
mod whole;

pub(crate) use self::digit::sample_position;
pub(crate) use self::pass::{scatter, zeroed};
pub(crate) use self::plan::{plan_team, run, widths};
pub(crate) use self::short::{LANES, MAX_SHORT, ShortRows, rank_lanes};
pub(crate) use self::sorter::{Piece, Sorter, with_sorter};
pub(crate) use self::tuning::{COUNTED_KEYS, Tuning};

pub(crate) fn tuning(shape: &ordina_core::SortShape) -> Tuning {
    let (key_bytes, payload_bytes) = widths(shape);
    Tuning::new(key_bytes, payload_bytes)
}
