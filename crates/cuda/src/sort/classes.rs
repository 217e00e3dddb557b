//! Classes of lengths that share a plan, so that the scratch for a length can be made to serve all shorter ones.

use crate::launch::scratch::MAX_BYTES;

/// Lengths that agree in this many leading bits share a plan.
const CLASS_BITS: u32 = 4;

fn class_step(len: usize) -> usize {
    1 << (len.max(1).ilog2() + 1).saturating_sub(CLASS_BITS)
}

/// The length that a plan's tables are made for: `len`, rounded up by at most an eighth.
///
/// Tables do not grow steadily with the length, since tiles grow too. With a plan for each class of lengths, there
/// are few enough to find the largest.
pub fn planned_len(len: usize) -> usize {
    len.next_multiple_of(class_step(len))
}

/// The longest length up to `len` that ends a class.
pub fn class_end_below(len: usize) -> usize {
    len - len % class_step(len)
}

/// The lengths below `len` that end a class. Within one, the scratch only grows.
pub fn peak_lengths(len: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(1), |&end| Some(planned_len(end + 1))).take_while(move |&end| end < len.min(MAX_BYTES))
}
