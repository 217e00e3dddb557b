//! Selections, which take a few items from each row without sorting the rest. `kernels/select/selector.cuh` explains
//! the engine that they share.
//!
//! A `batch` of rows goes through three steps. `input` brings the rows and the parameters into a form that kernels can
//! read. `top_k`, `segments`, `ranks` or `top_p` then launches kernels from `short`, `team`, `shortlist` and `strips`,
//! which it chose by the shape alone. Last, `output` sorts and delivers a top-k's results.

mod argument;
mod batch;
mod call;
mod input;
mod output;
pub(crate) mod query;
mod ranks;
mod segments;
mod short;
mod shortlist;
mod strips;
mod team;
mod top_k;
mod top_p;

use ordina_core::{Offsets, PayloadType, Result, SelectJob, Selection as Job, SortOptions, SortShape};

use self::batch::Batches;
use self::call::Shape;
use crate::launch::scratch::Carver;
use crate::launch::{self, Launcher};
use crate::sort::survey::Survey;
use crate::sort::{Tuning, rows};

/// How a selection is made, and the addresses of its scratch.
#[allow(clippy::large_enum_variant, reason = "a call has one, and a box would cost a short one an allocation")]
pub(crate) enum Plan<'a> {
    /// There is nothing to write. There may be offsets to check, and then the scratch for that.
    Empty(Option<(&'a Offsets, u64)>),
    /// A top-k that a sort makes sooner.
    Sort(rows::Plan),
    /// Many ranks, from sorted rows.
    Pick(ranks::Pick<'a>),
    Select(Batches<'a>),
}

/// The sort of all of a job's keys, which its tuning is made for.
pub(crate) fn whole(job: &SelectJob) -> SortShape {
    let payload = if let Job::TopK(top) = &job.selection { PayloadType::Indices(top.index) } else { PayloadType::None };
    let row = SortShape::new(1, job.order.key(), payload, true, SortOptions::new());
    row.expect("any index holds one position").times(job.keys_len())
}

impl<'a> Plan<'a> {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &'a SelectJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        let carver = &mut Carver::new(job.items(), job.keys.item_bytes, scratch)?;
        let shape = Shape::of(job, tuning);
        let plan = match (&job.selection, job.as_sort()) {
            _ if job.rows == 0 => Self::Empty(
                batch::offsets(job)
                    .filter(|offsets| offsets.are_checked)
                    .map(|offsets| (offsets, Survey::take(carver))),
            ),
            (_, Some(sort)) if top_k::prefers_sort(&shape, tuning) => {
                Self::Sort(rows::Plan::new(&sort, tuning, carver))
            }
            (Job::Ranks(ranks), _) if ranks::prefers_sort(&shape) => {
                Self::Pick(ranks::Pick::new(job, ranks, shape, tuning, carver))
            }
            _ => Self::Select(Batches::new(job, shape, tuning, carver)),
        };
        Ok((plan, carver.bytes()))
    }
}

impl launch::Plan for Plan<'_> {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        // SAFETY: each of these has the trait's contract.
        unsafe {
            match self {
                Self::Empty(check) => {
                    check.map_or(Ok(()), |(offsets, survey)| Survey::check(launcher, offsets, survey))
                }
                Self::Sort(plan) => plan.enqueue(launcher),
                Self::Pick(plan) => plan.enqueue(launcher),
                Self::Select(plan) => {
                    // Many selections take only a few microseconds, of which the launch is a good part.
                    launcher.start_early();
                    plan.enqueue(launcher)
                }
            }
        }
    }
}
