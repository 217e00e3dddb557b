//! Sorts along an axis. The lengths decide the method, and the arrays' layouts whether they are repacked for it.

use ordina_core::{Result, Rows, RowsJob, SortShape};

use super::call::{Call, Lines};
use super::repack::Repacking;
use super::{Method, Tuning, merge, network, radix, resident, sample_sort};
use crate::launch::scratch::Carver;
use crate::launch::{self, Launcher, Tile};

/// The ways to sort rows.
enum Approach {
    /// Each block sorts whole rows, in one trip through memory.
    Network,
    /// The same by the sample sort's finish, for longer rows.
    Finish(Tile),
    /// The same for 16-bit keys, by a cluster for each row.
    Resident,
    /// A few rows are sorted in runs and merged.
    Merge(merge::Plan),
    /// One sample sort takes a batch of this many rows.
    Batches(sample_sort::Plan, usize),
    /// Each row is a flat sort.
    OneByOne(super::Plan),
}

/// How a job is sorted, and the addresses of its scratch.
pub(crate) struct Plan {
    repacking: Repacking,
    tuning: Tuning,
    approach: Approach,
}

fn is_one_by_one(len: usize, rows: usize, tuning: &Tuning) -> bool {
    rows == 1 || len >= tuning.one_by_one_from
}

impl Approach {
    /// For rows that the network does not take.
    fn for_long_rows(row: &SortShape, rows: usize, is_in_place: bool, tuning: &Tuning, carver: &mut Carver) -> Self {
        if is_one_by_one(row.len, rows, tuning) {
            let (method, mut unused) = (Method::choose(row, tuning), carver.clone());
            let carver = if method.needs_scratch(is_in_place) { carver } else { &mut unused };
            return Self::OneByOne(method.plan(row, tuning, carver));
        }
        if merge::suits(row.len, rows, tuning) {
            return Self::Merge(merge::Plan::new(row, rows * row.len, carver));
        }
        let batch = rows.min(tuning.batch_len / row.len);
        Self::Batches(sample_sort::Plan::for_rows(row, batch, tuning, carver), batch)
    }
}

pub(crate) fn is_gapless(array: &Rows, len: usize) -> bool {
    array.outer.even_stride(0) == Some((len * array.item_bytes) as isize)
}

impl Plan {
    /// The plan at this address, and the size of its scratch.
    pub fn at(job: &RowsJob, tuning: &Tuning, scratch: u64) -> Result<(Self, usize)> {
        let carver = &mut Carver::for_sort(&job.whole(), scratch)?;
        Ok((Self::new(job, tuning, carver), carver.bytes()))
    }

    pub fn new(job: &RowsJob, tuning: &Tuning, carver: &mut Carver) -> Self {
        let (len, rows, kept) = (job.shape.len, job.rows, job.kept);
        // The network would leave a lone row to one block, where a flat sort uses the whole device.
        let is_flat = rows == 1 && job.arrays().all(Rows::has_contiguous_rows);
        let suits_network = len <= tuning.max_network_len() && !is_flat;
        let is_usable = |array: &Rows, items| {
            if suits_network {
                network::walks(job, array)
            } else {
                array.has_contiguous_rows() && (is_one_by_one(len, rows, tuning) || is_gapless(array, items))
            }
        };
        let repacking = Repacking::new(job, is_usable, carver);
        let (job, tuning) = (&repacking.job, tuning.for_rows(&repacking.job.shape, rows));
        let is_in_place = job.sorted_keys.as_ref() == Some(&job.keys)
            || job.values.as_ref().is_some_and(|values| job.sorted_payload.as_ref() == Some(values));
        let is_dense = |array: &Rows, len| array.has_contiguous_rows() && is_gapless(array, len);
        let are_dense = len * rows <= tuning.batch_len
            && [Some(&job.keys), job.values.as_ref()].into_iter().flatten().all(|input| is_dense(input, len))
            && [&job.sorted_keys, &job.sorted_payload].into_iter().flatten().all(|output| is_dense(output, kept));
        // A few long rows are merged sooner, by the whole device.
        let suits_finish =
            are_dense && (suits_network || !(is_one_by_one(len, rows, &tuning) || merge::suits(len, rows, &tuning)));
        // Zeros and NaNs are read again from the input while the result is written.
        let suits_resident = are_dense && !(is_in_place && job.shape.order.key().is_float());
        let mut approach = if let Some(tile) = tuning.row_finish(&job.shape).filter(|_| suits_finish) {
            Approach::Finish(tile)
        } else if suits_resident && resident::suits(&job.shape, &tuning) {
            Approach::Resident
        } else if suits_network {
            Approach::Network
        } else if rows == 1 && is_in_place && kept == len && radix::is_one_launch(&job.shape, &tuning) {
            // The rank sort would take a second launch in place, and 1.2× to 1.3× as long. This touches none of its
            // scratch.
            Approach::OneByOne(Method::Radix.plan(&job.shape, &tuning, &mut carver.clone()))
        } else {
            Approach::for_long_rows(&job.shape, rows, is_in_place, &tuning, carver)
        };
        match &mut approach {
            Approach::Batches(plan, batch) if kept < len => plan.allow_truncation(&job.shape, *batch, carver),
            Approach::OneByOne(super::Plan::Sample(plan)) if kept < len => plan.allow_truncation(&job.shape, 1, carver),
            _ => {}
        }
        Self { repacking, tuning, approach }
    }
}

impl launch::Plan for Plan {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let job = &self.repacking.job;
        let call = &mut Call::for_rows(launcher, job, &self.tuning);
        // SAFETY: each approach has had the arrays repacked to a layout that it can use, and one batch or row ends
        // before the next takes over the scratch.
        unsafe {
            self.repacking.around(launcher, || match &self.approach {
                Approach::Network => network::enqueue_rows(call, job),
                Approach::Finish(tile) => sample_sort::enqueue_finish(call, *tile, job.rows),
                Approach::Resident => resident::enqueue(call, job.rows),
                Approach::Merge(plan) => plan.enqueue(call, Lines::rows(job.rows, job.shape.len)),
                Approach::Batches(plan, batch) => (0..job.rows).step_by(*batch).try_for_each(|first| {
                    call.start_at(job, first);
                    plan.enqueue_rows(call, (job.rows - first).min(*batch))
                }),
                Approach::OneByOne(plan) => (0..job.rows).try_for_each(|row| {
                    call.start_at(job, row);
                    plan.enqueue(call)
                }),
            })
        }
    }
}

/// Enough scratch for any job with `count` rows of `shape`. Unless `is_strided`, every array must be dense and sorted
/// along its last axis.
pub fn max_scratch_bytes(shape: &SortShape, count: usize, is_strided: bool, tuning: &Tuning) -> Result<usize> {
    let mut whole = *shape;
    whole.len = shape.len.saturating_mul(count);
    let carver = &mut Carver::for_sort(&whole, 0)?;
    if is_strided {
        Repacking::take_max(&whole, carver);
    }
    if whole.len > 0 && (count == 1 || shape.len > tuning.max_network_len()) {
        Approach::for_long_rows(shape, count, true, &tuning.for_rows(shape, count), carver);
    }
    Ok(carver.bytes())
}

/// The lengths after which rows of these types take another path, ascending.
pub fn thresholds(shape: &SortShape, tuning: &Tuning) -> Vec<usize> {
    let mut lengths = sample_sort::thresholds(tuning.max_network_len(), tuning);
    lengths.retain(|&len| len + 1 < tuning.one_by_one_from);
    lengths.push(tuning.one_by_one_from - 1);
    let mut row = *shape;
    let mut is_finished = |len| {
        row.len = len;
        tuning.row_finish(&row).is_some()
    };
    lengths.extend(tuning.row_finishes.map(Tile::capacity).into_iter().filter(|&len| is_finished(len)));
    lengths.extend(Some(tuning.min_finished_row_len() - 1).filter(|&len| is_finished(len + 1)));
    let resident = [1, tuning.max_resident_blocks].map(|blocks| blocks * tuning.resident.capacity());
    lengths.extend(resident.into_iter().filter(|&len| {
        row.len = len;
        resident::suits(&row, tuning)
    }));
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}
