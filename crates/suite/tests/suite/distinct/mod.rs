//! `unique`, `unique_consecutive` and `lexsort`, which all compare the rows of a table.

mod call;
mod graphs;
mod known;
mod large;
mod lexsorts;
mod table;
mod unique_case;
mod uniques;

use crate::harness::Suite;

pub fn register(suite: &mut Suite) {
    uniques::register(suite);
    lexsorts::register(suite);
    graphs::register(suite);
    known::register(suite);
    large::register(suite);
}
