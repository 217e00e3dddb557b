//! Top-k, kth, the quantiles and top-p. Each needs the item at one position of a sorted row, or at a few.
//!
//! | modules | job |
//! |---|---|
//! | `row`, `sift` | read a row as words, and count or keep them by two bounds |
//! | `find` | the engine: narrow those bounds down to one item |
//! | `cut` | find that item in the row, or all that go before it |
//! | `ordered` | read a row off if it is in order already |
//! | `plan` | share out the rows, and lay out the scratch |
//! | `top_k`, `top_p`, `ranks` | the operations, and their choice of method |
//! | `short` | rank many short rows at once |
//! | `results` | write what kth and the quantiles have found |

mod cut;
mod find;
mod ordered;
mod plan;
mod ranks;
mod results;
mod row;
mod short;
mod sift;
mod top_k;
mod top_p;

use ordina_core::{Result, SelectJob, Selection, error};

use crate::base::InstructionSet;
use crate::sort::Tuning;

/// Only a broadcast has more keys than this. A top-k of it may need so little scratch that nothing else would refuse it,
/// and would then run for days or years.
const MAX_KEYS: u64 = 1 << 48;

/// `tuning` takes the sizes of a key and of its payload.
///
/// # Safety
/// As for [`ordina_core::Backend::run`].
pub(crate) unsafe fn run(job: &SelectJob, isa: InstructionSet, tuning: &dyn Fn(usize, usize) -> Tuning) -> Result<()> {
    if job.keys_len() as u64 > MAX_KEYS {
        return Err(error::too_long("keys", job.keys_len()));
    }
    let tuning = |payload_bytes| tuning(job.order.key().bytes(), payload_bytes);
    // SAFETY: each of these has the same contract.
    unsafe {
        match &job.selection {
            Selection::TopK(top) => top_k::run(job, top, isa, &tuning),
            Selection::Ranks(ranks) => ranks::run(job, ranks, isa, tuning(ranks::payload(ranks).bytes())),
            Selection::TopP(top) => top_p::run(job, top, isa, tuning(0)),
        }
    }
}
