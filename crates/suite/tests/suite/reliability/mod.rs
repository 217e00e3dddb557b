//! Every operation at once: on random cases, from many threads, many times over, and short of memory.

mod absurd;
mod differential;
pub mod draws;
mod each_kernel;
mod leaks;
pub mod operations;
mod starvation;
mod threads;

use crate::harness::Suite;

pub fn register(suite: &mut Suite) {
    differential::register(suite);
    each_kernel::register(suite);
    threads::register(suite);
    leaks::register(suite);
    starvation::register(suite);
    absurd::register(suite);
}
