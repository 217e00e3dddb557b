//! Top-k of rows, of their first items, or of segments: the choice of a method. Figures are nanoseconds for each f32 on
//! Ice Lake.
//!
//! | module | method |
//! |---|---|
//! | `filter`, with `bound`, `candidates` and `rank` | one read keeps the few items that pass a bound |
//! | `searched` | the engine finds the k-th item, and a second read copies all up to it |
//! | `ranked` | many short rows are ranked at once |
//! | `sorted` | whole rows are sorted |

mod bound;
mod candidates;
mod filter;
mod rank;
mod ranked;
mod searched;
mod sorted;

use std::mem::MaybeUninit;

use ordina_core::{Extent, Result, SelectJob, TopK};

use super::find::is_ordered;
use super::short;
use crate::base::{Images, InstructionSet, Line, with_word};
use crate::sort::Tuning;
use crate::sort::batch::Offsets;

/// Scratch stays within a tenth of the input while k is at most one in this many.
const SMALL_K: usize = 100;

/// Rows up to this length are sorted sooner than filtered if they are in order already.
const MAX_PROBED_ROW: usize = 2048;

/// From this many rows on, short ones share the lanes of a sort.
const MANY_ROWS: usize = 16;

enum Method {
    Filter,
    Search,
    Rank,
    Sort,
}

/// # Safety
/// As for [`ordina_core::Backend::run`].
pub(super) unsafe fn run(job: &SelectJob, top: &TopK, isa: InstructionSet, tuning: Tuning) -> Result<()> {
    let images = Images::new(job.order, isa);
    // SAFETY: the job's arrays outlive this call, and each method gets a job that it was chosen for.
    unsafe {
        let segments = if let Extent::Segments(it) = &top.extent { Some(Offsets::checked(it, &tuning)?) } else { None };
        let method = match top.extent {
            _ if job.rows == 0 => return Ok(()),
            Extent::Whole => choose(job, top, looks_ordered(job, images)),
            Extent::Lengths(_) if short::suits(job, short::MAX_LEN) => Method::Rank,
            _ => Method::Search,
        };
        match method {
            Method::Filter => filter::run(job, top, isa, tuning),
            Method::Search => searched::run(job, top, segments.as_ref(), images, &tuning),
            Method::Rank => ranked::run(job, top, None, images, &tuning),
            Method::Sort => sorted::run(job, top, isa, tuning),
        }
    }
}

/// The quickest method for whole rows.
fn choose(job: &SelectJob, top: &TopK, is_ordered: bool) -> Method {
    let (len, k, key_bytes) = (job.len, top.k, job.order.key().bytes());
    // The top 50 of rows of 131,072 take 0.4 filtered and 5.7 sorted. Past these limits a search is quicker.
    let max_filtered = match len {
        ..64 => 0,
        64..192 => len / 48,
        _ if len <= MAX_PROBED_ROW && job.rows < MANY_ROWS && top.is_sorted => len / 8,
        // The bound for such a k takes long to rank.
        _ if len <= MAX_PROBED_ROW && (33..=48).contains(&k) => len / 24,
        _ if !top.is_sorted && job.keys.has_contiguous_rows() => len / 24,
        192..768 => len / 16,
        _ if key_bytes == 8 => len / 8,
        _ => len / 12,
    };
    // The top 2 of rows of 16 take 1.7 ranked and 2.4 sorted. Each further result costs more in the first.
    let max_ranked = match (top.is_sorted, len) {
        (false, ..=12) => len,
        (_, 7..) if is_ordered && k <= 4 => 0,
        (true, _) => 4,
        (false, _) => 8,
    };
    // The top 128 of rows of 1,024 take 2.2 searched and 2.7 sorted, and the top 682 take 4.1 and 2.8.
    let max_searched = match len {
        _ if !top.is_sorted => len,
        ..=512 if is_ordered => 0,
        ..=256 => 0,
        257..=768 => len / 10,
        769..=2048 => len / 6,
        // Narrow keys sort sooner, and a very long row is sorted in new pages.
        _ => len / 16 * [4, 5, 8, 8][key_bytes.ilog2() as usize] + if len > 1 << 20 { len / 4 } else { 0 },
    };
    match k {
        // That may be a sort in place, or a plain copy.
        _ if k == len => Method::Sort,
        _ if k <= max_filtered && !is_ordered => Method::Filter,
        _ if k <= max_ranked && short::suits(job, if key_bytes == 4 || !top.is_sorted { 24 } else { 12 }) => {
            Method::Rank
        }
        _ if job.rows < MANY_ROWS && (!top.is_sorted || (len <= 128 && k <= 48)) => Method::Search,
        _ if k > max_searched || (!top.is_sorted && sorted::suits_input_order(len, k)) => Method::Sort,
        _ => Method::Search,
    }
}

/// Whether the rows are many and short, and the first, the middle and the last are each in order or in reverse order.
///
/// # Safety
/// The job's keys are valid.
unsafe fn looks_ordered(job: &SelectJob, images: Images) -> bool {
    /// This many keys are enough to tell that most rows are not.
    const PROBE: usize = 16;
    let &SelectJob { rows, len, .. } = job;
    let is_in_order = |row| {
        // SAFETY: the job has this row.
        let line = unsafe { Line::of(&job.keys, row, len) };
        with_word!(job.order.key().bytes(), W => {
            let mut words = [const { MaybeUninit::<W>::uninit() }; MAX_PROBED_ROW];
            let mut holds = |len: usize| is_ordered(images.isa, line.images(images, 0, &mut words[..len]));
            holds(len.min(PROBE)) && holds(len)
        })
    };
    rows >= MANY_ROWS && len <= MAX_PROBED_ROW && [0, rows / 2, rows - 1].into_iter().all(is_in_order)
}
