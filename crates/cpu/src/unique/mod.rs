//! `unique` and `unique_consecutive`, in two steps: [`find`] the distinct slices, then [`Found::write`] their lists.

use std::cmp::Ordering;

use ordina_core::{Error, Grouping, IndexType, LexsortJob, Order, Result, SortOptions, UniqueJob, UniqueLists};

use crate::isa::InstructionSet;

/// How equal slices are found. The result is the same by each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// A table with a slot for each key in their range.
    Direct,
    /// Hash tables.
    Hash,
    /// A sort, after which equal keys are neighbours.
    Sort,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 3] = [Self::Direct, Self::Hash, Self::Sort];
}

/// The distinct slices of a job.
pub struct Found {
    job: UniqueJob,
    /// Each result's first slice, and its count.
    groups: Vec<[usize; 2]>,
}

// SAFETY: the job's addresses are used only by `write`, whose caller vouches for them.
unsafe impl Send for Found {}

fn room<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(len).map_err(|_| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })?;
    Ok(list)
}

unsafe fn read(address: *const u8, bytes: usize) -> u64 {
    let mut bits = [0; 8];
    // SAFETY: the caller's obligation.
    unsafe { address.copy_to_nonoverlapping(bits.as_mut_ptr(), bytes) };
    u64::from_le_bytes(bits)
}

unsafe fn put(list: *mut u8, at: usize, bytes: usize, bits: u64) {
    // SAFETY: the caller's obligation.
    unsafe { list.add(at * bytes).copy_from_nonoverlapping(bits.to_le_bytes().as_ptr(), bytes) };
}

unsafe fn item(job: &UniqueJob, slice: usize, column: usize) -> u64 {
    // SAFETY: the caller's obligation.
    unsafe { read(job.slices.row(slice).offset(job.slices.inner.offset(column)), job.key.bytes()) }
}

/// Finds the distinct slices, on the caller's rayon pool. It makes every allocation before it writes anything.
///
/// # Safety
/// The job's arrays are in host memory. Until the result is written or dropped they stay valid, nothing writes the
/// items, and nothing else uses the inverse.
pub unsafe fn find(job: &UniqueJob, _isa: InstructionSet, _forced: Option<Method>) -> Result<Found> {
    let order = Order::new(job.key, SortOptions::new())?;
    // SAFETY: the caller's obligation.
    let images = |slice| (0..job.width).map(move |column| order.image(unsafe { item(job, slice, column) }));
    let (mut places, mut groups) = (room::<usize>(job.len)?, room::<[usize; 2]>(job.len)?);
    let mut firsts = room::<usize>(job.len)?;
    places.extend(0..job.len);
    if job.grouping != Grouping::Consecutive {
        places.sort_unstable_by(|&a, &b| images(a).cmp(images(b)).then(a.cmp(&b)));
    }
    let is_apart = |slice| !job.equal_nan && images(slice).any(|image| image == order.mask());
    firsts.resize(job.len, 0);
    for run in places.chunk_by(|&a, &b| images(a).eq(images(b)) && !is_apart(a)) {
        groups.push([run[0], run.len()]);
        run.iter().for_each(|&slice| firsts[slice] = run[0]);
    }
    if job.grouping == Grouping::FirstSeen {
        groups.sort_unstable();
    }
    if let Some(inverse) = job.inverse {
        groups.iter().enumerate().for_each(|(number, &[first, _])| places[first] = number);
        for (slice, &first) in firsts.iter().enumerate() {
            // SAFETY: the caller's obligation.
            unsafe { put(inverse, slice, job.index.bytes(), places[first] as u64) };
        }
    }
    Ok(Found { job: job.clone(), groups })
}

impl Found {
    /// The number of results.
    pub fn length(&self) -> usize {
        self.groups.len()
    }

    /// The method that found them.
    pub fn method(&self) -> Method {
        Method::Sort
    }

    /// Writes the results, on the caller's rayon pool.
    ///
    /// # Safety
    /// `lists` have passed the job's check, are in host memory, and nothing else uses them.
    pub unsafe fn write(self, lists: &UniqueLists) {
        let (job, index_bytes) = (&self.job, self.job.index.bytes());
        let len = if lists.fill.is_some() { lists.size } else { lists.size.min(self.length()) };
        // SAFETY: the caller's obligation, and that of `find`'s.
        unsafe {
            for result in 0..len {
                let group = self.groups.get(result);
                for column in 0..job.width {
                    let at = (column / job.trailing * lists.size + result) * job.trailing + column % job.trailing;
                    let bits = group.map_or(lists.fill.unwrap_or(0), |group| item(job, group[0], column));
                    put(lists.values, at, job.key.bytes(), bits);
                }
                for (list, number) in [lists.index, lists.counts].into_iter().zip(group.unwrap_or(&[0; 2])) {
                    list.inspect(|&list| put(list, result, index_bytes, *number as u64));
                }
            }
            lists.length.inspect(|&length| put(length, 0, index_bytes, self.length() as u64));
        }
    }
}

pub(crate) unsafe fn lexsort(job: &LexsortJob) -> Result<()> {
    let compare = |a: usize, b: usize| {
        let mut orders = job.columns.iter().map(|column| {
            // SAFETY: the caller's obligation.
            let bits = |at: usize| unsafe {
                read(column.address.offset(at as isize * column.stride), column.order.key().bytes())
            };
            column.order.image(bits(a)).cmp(&column.order.image(bits(b)))
        });
        orders.find(|&order| order != Ordering::Equal).unwrap_or(a.cmp(&b))
    };
    let mut places = room(job.len)?;
    places.extend(0..job.len);
    places.sort_unstable_by(|&a, &b| compare(a, b));
    // SAFETY: the caller's obligation.
    (0..)
        .zip(places)
        .for_each(|(at, place)| unsafe { put(job.indices, at, IndexType::bytes(job.index), place as u64) });
    Ok(())
}
