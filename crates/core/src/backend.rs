//! Where front ends and back ends meet. A front end checks its arguments into a [`Job`], and a [`Backend`] runs it.

use crate::{LazyJob, LexsortJob, PartitionJob, RandpermJob, Result, RowsJob, SegmentsJob, SelectJob, ShuffleJob};
use crate::{Parameter, Ranks, Rows, SearchJob, SortJob, Span, TopP, UniqueJob, UniqueLists};

/// A call whose arguments have passed every check. It is exhaustive, so that a new operation breaks every back end.
#[derive(Clone, Copy, Debug)]
pub enum Job<'a> {
    /// A sort of one contiguous array.
    Sort(&'a SortJob),
    /// A sort along an axis.
    Rows(&'a RowsJob),
    /// A segmented sort.
    Segments(&'a SegmentsJob),
    /// A selection from each row, such as a top-k.
    Select(&'a SelectJob),
    /// A search in sorted rows.
    Search(&'a SearchJob),
    /// A sort by several keys.
    Lexsort(&'a LexsortJob),
    /// A three-way partition.
    Partition(&'a PartitionJob<'a>),
    /// Both steps of a unique, into lists whose size is fixed.
    Unique(&'a UniqueJob, &'a UniqueLists),
    /// Random permutations.
    Randperm(&'a RandpermJob),
    /// A part of a pseudo-random permutation.
    LazyRandperm(&'a LazyJob),
    /// Items in a random order.
    Shuffle(&'a ShuffleJob),
}

macro_rules! plain_data {
    ($($kind:ty),*) => {$(
        // SAFETY: it holds numbers, closures that are `Sync`, and addresses that only `unsafe` code follows.
        unsafe impl Send for $kind {}
        // SAFETY: the same facts, and it has no interior mutability.
        unsafe impl Sync for $kind {}
    )*};
}

plain_data!(Job<'_>, Span, Rows, Parameter, Ranks, TopP, SearchJob, UniqueJob, UniqueLists);

impl Job<'_> {
    /// Each item of a permutation counts as this many. Its threads read nothing, and so pay off sooner.
    pub const PERMUTED_ITEMS: usize = 3;

    /// The number of items in its longest array, as a measure of its work.
    pub fn items(self) -> usize {
        match self {
            Self::Sort(job) => job.shape.len,
            Self::Rows(job) => job.whole().len,
            Self::Segments(job) => job.arrays.shape.len.max(job.offsets.segments + 1),
            Self::Select(job) => job.items(),
            Self::Search(job) => job.rows * job.len.max(job.count),
            Self::Lexsort(job) => job.len.saturating_mul(job.columns.len()),
            Self::Partition(job) => job.len,
            Self::Unique(job, lists) => job.items(lists.size),
            Self::Randperm(job) => (job.rows * job.len).saturating_mul(Self::PERMUTED_ITEMS),
            Self::LazyRandperm(job) => job.count,
            Self::Shuffle(job) => job.len,
        }
    }
}

/// A device that runs jobs. Its tuning, and the ordering of its streams, are its own affair.
///
/// # The contract of the `unsafe` methods
///
/// - The job's arrays and the scratch are memory of this device, and stay valid until it has run the job. On a GPU that
///   is when the stream gets there.
/// - The scratch overlaps no array, and nothing else uses it, or an output that is not also an input.
/// - A predicate's closure or expression is sound for every item.
///
/// Without scratch, a back end allocates its own. It gets all its memory and kernels before it writes an output. If
/// something else writes an input meanwhile, the outputs are unspecified, but no other memory is touched.
pub trait Backend {
    /// What the first step of a unique leaves to the second.
    type Groups: Send;

    /// The scratch that a caller may bring for `job`. It is 0 on a device that always allocates its own.
    fn scratch_bytes(&self, job: Job<'_>) -> Result<usize>;

    /// Runs `job`, or on a GPU enqueues it.
    ///
    /// # Safety
    ///
    /// See [the contract](Backend#the-contract-of-the-unsafe-methods).
    unsafe fn run(&self, job: Job<'_>, scratch: Option<Span>) -> Result<()>;

    /// The scratch for [`Self::find_groups`].
    fn groups_scratch_bytes(&self, job: &UniqueJob) -> Result<usize>;

    /// The first step of a unique, for a caller that sizes the results. Waits, and returns the groups and their number.
    ///
    /// # Safety
    ///
    /// [The contract](Backend#the-contract-of-the-unsafe-methods) holds until the groups are written or dropped.
    unsafe fn find_groups(&self, job: &UniqueJob, scratch: Option<Span>) -> Result<(Self::Groups, usize)>;

    /// The second step.
    ///
    /// # Safety
    ///
    /// The groups were found on this device and stream, and their job has checked `lists`, for which
    /// [the contract](Backend#the-contract-of-the-unsafe-methods) holds too.
    unsafe fn write_groups(&self, groups: Self::Groups, lists: &UniqueLists) -> Result<()>;

    /// Whether [`Self::count_unique`], into lists with room for every slice, beats a wait between the two steps.
    fn prefers_full_lists(&self, _job: &UniqueJob) -> bool {
        false
    }

    /// Runs [`Job::Unique`], whose lists have no length, and returns the number of groups instead.
    ///
    /// # Safety
    ///
    /// See [the contract](Backend#the-contract-of-the-unsafe-methods).
    unsafe fn count_unique(&self, job: &UniqueJob, lists: &UniqueLists, scratch: Option<Span>) -> Result<usize> {
        // SAFETY: the contract covers both steps, since the second follows at once.
        unsafe {
            let (groups, length) = self.find_groups(job, scratch)?;
            self.write_groups(groups, lists).map(|()| length)
        }
    }
}
