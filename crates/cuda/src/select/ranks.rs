//! `kth` and the quantiles. The same methods find where a large top-k or top-p's k cuts a row.

use std::ptr::without_provenance_mut;

use ordina_core::{IndexType, PayloadType, Result, Rows, RowsJob, SelectJob, SortOptions, SortShape};

use super::argument::{Selection, Source};
use super::call::{Call, Shape};
use super::input::Numbers;
use super::short;
use super::shortlist::Reader;
use super::team::Teams;
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Launcher, Plan as _, Tile};
use crate::sort::{Tuning, rows};

static RANKS: Entry<Teams> = entry!("select/ranks.cu", "select_ranks");
static PICK: Entry<Picking> = entry!("select/pick.cu", "select_pick");

/// A selection takes about a fifth of a sort's time.
const MAX_SELECTED: usize = 4;

mirrored! {
    struct Picking {
        selection: Selection,
        origins: u64,
    }
}

pub enum Method {
    Network,
    Teams(Reader),
}

impl Method {
    pub fn new(shape: &Shape, tuning: &Tuning, carver: &mut Carver) -> Self {
        if short::takes(shape) { Self::Network } else { Self::cutting(shape, tuning, carver) }
    }

    /// A method that can write bounds.
    pub fn cutting(shape: &Shape, tuning: &Tuning, carver: &mut Carver) -> Self {
        Self::Teams(Reader::new(shape, tuning, carver))
    }

    /// # Safety
    ///
    /// The selection's arrays and the scratch are the caller's. The call has the planned shape.
    pub unsafe fn enqueue(&self, call: &Call<'_>, selection: &Selection) -> Result<()> {
        // SAFETY: the method was chosen for such rows.
        unsafe {
            match self {
                Self::Network => short::enqueue_network(call, selection, call.shape.len),
                Self::Teams(reader) => reader.enqueue(call, selection, &RANKS, []),
            }
        }
    }
}

pub fn prefers_sort(shape: &Shape) -> bool {
    shape.count > MAX_SELECTED && !short::takes(shape)
}

/// Sorts the rows in scratch, and picks from those.
pub struct Pick<'a> {
    shape: Shape,
    tuning: Tuning,
    picking: Picking,
    targets: Numbers<'a>,
    sort: rows::Plan,
}

/// That of the sort of one row.
pub fn sort_shape(shape: &Shape, has_indices: bool) -> SortShape {
    let index = if shape.position_bytes == 4 { IndexType::U32 } else { IndexType::I64 };
    let payload = if has_indices { PayloadType::Indices(index) } else { PayloadType::None };
    let options = SortOptions::new().descending(shape.order.descending());
    SortShape::new(shape.len, shape.key(), payload, true, options).expect("a position holds every index")
}

impl<'a> Pick<'a> {
    pub fn new(
        job: &SelectJob,
        ranks: &'a ordina_core::Ranks,
        shape: Shape,
        tuning: &Tuning,
        carver: &mut Carver,
    ) -> Self {
        let targets = Numbers::new(Some(&ranks.targets), ranks.count, false, carver);
        let mut sort = RowsJob::planned(sort_shape(&shape, !ranks.indices.is_null()), job.rows, job.len);
        sort.keys = job.keys.clone();
        let [keys, origins] = [&mut sort.sorted_keys, &mut sort.sorted_payload].map(|output| {
            output.as_mut().map_or(0, |Rows { address, item_bytes, .. }| {
                *address = without_provenance_mut(carver.take(job.rows * job.len * *item_bytes) as usize);
                address.addr() as u64
            })
        });
        let source = Source::dense(keys, job.keys.item_bytes, job.len);
        let selection = Selection { source, targets: targets.parameter, ..Selection::new(job) };
        let sort = rows::Plan::new(&sort, &Tuning::new(&tuning.device, &sort.whole()), carver);
        Self { shape, tuning: *tuning, picking: Picking { selection, origins }, targets, sort }
    }

    /// # Safety
    ///
    /// The job's arrays and the scratch are the caller's.
    pub unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let (call, tile) = (Call { launcher, tuning: &self.tuning, shape: self.shape }, Tile::new(128, 1, 8));
        // SAFETY: the sort writes only scratch, and each thread then writes one result.
        unsafe {
            self.sort.enqueue(launcher)?;
            self.targets.enqueue(launcher)?;
            launcher.launch(&call.kernel(&PICK, tile), self.shape.selections().div_ceil(tile.threads), &self.picking)
        }
    }
}
