//! Top-k, kth, the quantiles, top-p and searchsorted.
//!
//! A `case` is some `keys` and a call on them: `topk`, `ranks`, `top_p` or `search`. Each call has its own plain
//! oracle. `kinds` draws them, and `cases` lists those that the back ends must pass.

mod case;
mod cases;
mod graphs;
mod keys;
pub mod kinds;
mod known;
mod parameter;
pub mod plans;
mod ranks;
mod refusals;
pub mod search;
mod top_p;
mod topk;

use fastrand::Rng;
use ordina_core::{IndexType, KeyType, PayloadType};

use crate::harness::Suite;

type Types = (KeyType, IndexType);

pub fn register(suite: &mut Suite) {
    cases::register(suite);
    search::register(suite);
    graphs::register(suite);
    known::register(suite);
    refusals::register(suite);
    plans::register(suite);
}

/// A k of any magnitude.
pub fn any_k(len: usize, random: &mut Rng) -> usize {
    (len as f64).powf(random.f64()).round() as usize
}

fn pick<T: Copy>(choices: &[T], random: &mut Rng) -> T {
    choices[random.usize(..choices.len())]
}

fn label((key, index): Types) -> String {
    crate::sorts::case::label((key, PayloadType::Indices(index)))
}
