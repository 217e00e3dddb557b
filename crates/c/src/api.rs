//! The functions of `include/ordina.h`, which documents them. Each module's structs are the header's, after their size.

mod partition;
mod random;
mod select;
mod sort;
mod unique;

use std::ffi::c_char;

use ordina_core::Result;
use ordina_dispatch::threads;

use crate::status::{Status, invalid, report};

#[unsafe(no_mangle)]
extern "C" fn ordina_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[unsafe(no_mangle)]
extern "C" fn ordina_set_num_threads(count: usize) -> Status {
    report(|| {
        let most = threads::max_count();
        (1..=most)
            .contains(&count)
            .then(|| threads::set_count(count))
            .ok_or_else(|| invalid("count", count, format!("from 1 to {most}")))
    })
}

#[unsafe(no_mangle)]
extern "C" fn ordina_get_num_threads() -> usize {
    threads::count()
}

/// `None` for `ORDINA_FLATTEN`.
fn axis_of(axis: i32) -> Option<isize> {
    (axis != i32::MIN).then_some(axis as isize)
}

/// What one of the header's constants stands for, given all of them from 0 on.
fn choice<T: Copy>(name: &'static str, value: i32, choices: &[T]) -> Result<T> {
    let chosen = usize::try_from(value).ok().and_then(|at| choices.get(at));
    chosen.copied().ok_or_else(|| invalid(name, value, "one of the constants in ordina.h"))
}
