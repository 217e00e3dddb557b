//! `randperm`, `lazy_randperm` and `shuffle`.

mod case;
mod cases;
mod known;
mod large;
mod statistics;

use crate::harness::Suite;

pub fn register(suite: &mut Suite) {
    cases::register(suite);
    known::register(suite);
    large::register(suite);
    statistics::register(suite);
}
