//! The flat sort, and sorts of rows and of segments.

pub mod batch;
pub mod case;
pub mod flat;
mod job;
mod known;
mod known_lines;
mod plans;
pub mod rows;
pub mod segments;
mod views;

use crate::harness::Suite;

pub fn register(suite: &mut Suite) {
    flat::register(suite);
    rows::register(suite);
    segments::register(suite);
    plans::register(suite);
    known::register(suite);
    known_lines::register(suite);
    views::register(suite);
}
