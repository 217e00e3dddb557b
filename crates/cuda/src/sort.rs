//! The flat sort. The host chooses a method from the types and the length, lays out its scratch and enqueues its
//! kernels. It never reads a result: whatever depends on the data is decided on the device.

pub(crate) mod call;
mod classes;
mod counting;
mod geometry;
mod merge;
pub(crate) mod nested;
mod network;
mod radix;
mod rank_sort;
pub(crate) mod repack;
mod resident;
pub mod rows;
mod sample_sort;
pub mod segments;
mod shared_memory;
pub(crate) mod survey;
pub(crate) mod tuning;

use call::{Call, Lines};
use ordina_core::{Result, SortShape};
pub use tuning::Tuning;

use crate::launch::scratch::Carver;

/// The ways to sort.
#[derive(Clone, Copy)]
enum Method {
    /// A comparison of every key with every other, for short inputs.
    Rank,
    /// Sorted runs and one merge, for inputs of middling length.
    Merge,
    /// A sample sort, which makes one trip through memory per level and one more to finish.
    Sample,
    /// One or two radix passes, for keys with few bits.
    Radix,
    /// A count of each bit pattern, for narrow keys alone.
    Counting,
}

impl Method {
    fn choose(shape: &SortShape, tuning: &Tuning) -> Self {
        if shape.len <= tuning.rank_sort_up_to {
            Self::Rank
        } else if shape.order.bits() > radix::DIGIT_BITS && merge::suits(shape.len, 1, tuning) {
            Self::Merge
        } else if counting::suits(shape, tuning) {
            Self::Counting
        } else if radix::suits(shape) {
            Self::Radix
        } else {
            Self::Sample
        }
    }

    fn plan(self, shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Plan {
        match self {
            Self::Rank => Plan::Rank(rank_sort::Plan::new(shape, tuning, carver)),
            Self::Merge => Plan::Merge(merge::Plan::new(shape, shape.len, carver)),
            Self::Sample => Plan::Sample(sample_sort::Plan::for_rows(shape, 1, tuning, carver)),
            Self::Radix => Plan::Radix(radix::Plan::new(shape, tuning, carver)),
            Self::Counting => Plan::Counting(counting::Plan::new(shape, tuning, carver)),
        }
    }

    fn scratch_bytes(self, shape: &SortShape, tuning: &Tuning) -> Result<usize> {
        let mut carver = Carver::for_sort(shape, 0)?;
        self.plan(shape, tuning, &mut carver);
        Ok(carver.bytes())
    }

    /// For the shortest sorts an allocation would be a good part of the time, and most of them need none.
    fn needs_scratch(self, is_in_place: bool) -> bool {
        is_in_place || !matches!(self, Self::Rank)
    }
}

/// A method with its scratch laid out.
enum Plan {
    Rank(rank_sort::Plan),
    Merge(merge::Plan),
    Sample(sample_sort::Plan),
    Radix(radix::Plan),
    Counting(counting::Plan),
}

impl Plan {
    /// # Safety
    ///
    /// The plan must be for the call's shape, and its scratch and the call's arrays the caller's.
    unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: each method's plan has the contract of this one.
        unsafe {
            match self {
                Self::Rank(plan) => plan.enqueue(call),
                Self::Merge(plan) => plan.enqueue(call, Lines::rows(1, call.shape.len)),
                Self::Sample(plan) => plan.enqueue_rows(call, 1),
                Self::Radix(plan) => plan.enqueue(call),
                Self::Counting(plan) => plan.enqueue(call),
            }
        }
    }
}

/// The scratch that a sort of `shape` needs. It is enough for every shorter one too.
pub fn max_scratch_bytes(shape: &SortShape, tuning: &Tuning) -> Result<usize> {
    most_up_to(shape, |shape| Method::choose(shape, tuning).scratch_bytes(shape, tuning))
}

/// The most scratch that `bytes` gives for `shape` or a shorter one.
fn most_up_to(shape: &SortShape, bytes: impl Fn(&SortShape) -> Result<usize>) -> Result<usize> {
    let mut shorter = *shape;
    classes::peak_lengths(shape.len).chain([shape.len]).try_fold(0, |most, len| {
        shorter.len = len;
        Ok(most.max(bytes(&shorter)?))
    })
}

/// The lengths after which a sort of these types launches other kernels, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let merged = if shape.order.bits() > radix::DIGIT_BITS { tuning.merge_up_to } else { 0 };
    let shortest = tuning.rank_sort_up_to.max(merged);
    let mut lengths = vec![tuning.rank_sort_up_to];
    if radix::suits(shape) {
        lengths.extend([shortest, tuning.counting_after.max(shortest)]);
    } else {
        lengths.extend(sample_sort::thresholds(shortest, tuning));
    }
    lengths.dedup();
    lengths
}
