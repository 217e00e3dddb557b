//! Checking a segmented sort's offsets on the device, and listing its segments by length.
//! `kernels/sort/survey.cuh` documents the structs.

use ordina_core::{IndexType, KeyType, Offsets, Result, SortShape};

use super::call::{Call, Columns, Lines};
use super::geometry::SegmentBounds;
use super::{Tuning, network, sample_sort};
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::order::Order;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Launcher, Tile};

static SURVEY: Entry<Listing> = entry!("sort/segments/survey.cu", "segments_survey", Survey);
static ENLIST: Entry<Listing> = entry!("sort/segments/enlist.cu", "segments_enlist");

/// In both, an item is a segment.
const SURVEY_TILE: Tile = Tile::new(512, 8, 2);
const ENLIST_TILE: Tile = Tile::new(256, 1, 6);
pub const CLASSES: usize = 16;
const LONG_CLASS: usize = 0;
const MAX_TINY_LEN: usize = 16;
/// The survey and the sample sort's tally, which are zeroed together.
const COUNTER_BYTES: usize = size_of::<Survey>() + sample_sort::TALLY_BYTES;
const COUNTER_WORDS: u32 = (COUNTER_BYTES / size_of::<u32>()) as u32;

mirrored! {
    #[derive(Default)]
    pub struct Survey {
        counted: [u64; CLASSES],
        first_bad: u64,
        longest: u64,
        long_items: u64,
        begin: u64,
        end: u64,
        listed: [u64; CLASSES],
        listed_long_items: u64,
    }

    #[derive(Default)]
    struct Listing {
        order: Order,
        lines: Lines,
        from: Columns,
        to: Columns,
        survey: u64,
        list: u64,
        max_network_len: u32,
        counter_words: u32,
    }
}

impl Survey {
    /// Its scratch.
    pub fn take(carver: &mut Carver) -> u64 {
        carver.take(COUNTER_BYTES)
    }

    /// Waits for the device to check offsets that ask for it.
    ///
    /// # Safety
    ///
    /// The offsets and the scratch at `survey` must be the caller's.
    pub unsafe fn check(launcher: &Launcher<'_>, offsets: &Offsets, survey: u64) -> Result<()> {
        let listing =
            Listing { lines: Lines::segments(offsets), survey, counter_words: COUNTER_WORDS, ..Listing::default() };
        // SAFETY: the listing has these offsets and that scratch.
        unsafe { Self::enqueue(launcher, offsets, &listing, 4) }.map(drop)
    }

    /// If the offsets are to be checked, this waits for the survey and returns it.
    unsafe fn enqueue(
        launcher: &Launcher<'_>,
        offsets: &Offsets,
        listing: &Listing,
        position_bytes: usize,
    ) -> Result<Option<Self>> {
        if let Some(queue) = launcher.queue().filter(|_| offsets.are_checked) {
            queue.refuse_capture_for("offsets", "checking the offsets of segments")?;
        }
        let (blocks, mut survey) = (offsets.segments.div_ceil(SURVEY_TILE.capacity()).max(1), [Self::default()]);
        // It reads no keys, so one kernel serves every type.
        let kernel = SURVEY.kernel(SURVEY_TILE, KeyType::U32).with([("POSITION_BYTES", position_bytes)]);
        // SAFETY: these touch only the offsets and the listing's counters.
        unsafe {
            if blocks > 1 {
                launcher.zero(listing.survey, COUNTER_BYTES)?;
            }
            launcher.launch(&kernel, blocks, listing)?;
        }
        let Some(queue) = offsets.are_checked.then(|| launcher.transfer()).flatten() else { return Ok(None) };
        // SAFETY: the survey is at that address, and any bits are a valid one.
        unsafe { queue.download(&mut survey, listing.survey) }?;
        let [survey] = survey;
        if survey.first_bad == 0 {
            return Ok(Some(survey));
        }
        let index = !survey.first_bad as usize;
        let address = offsets.array.address.wrapping_offset(offsets.array.inner.offset(index)).addr() as u64;
        let (mut narrow, mut wide) = ([0i32], [0i64]);
        // SAFETY: that is the address of one of the offsets, read as its own type.
        let offset = unsafe {
            match offsets.kind {
                IndexType::I32 => queue.download(&mut narrow, address).map(|()| narrow[0].into()),
                IndexType::U32 => queue.download(&mut narrow, address).map(|()| (narrow[0] as u32).into()),
                IndexType::I64 => queue.download(&mut wide, address).map(|()| wide[0]),
            }
        };
        Err(offsets.bad_offset(index, offset?))
    }
}

/// What there is to sort: at most, or exactly if the host has waited for the survey.
#[derive(Clone, Copy)]
pub struct Workload {
    pub long: SegmentBounds,
    pub network_blocks: usize,
    margin_items: usize,
}

impl Workload {
    pub fn most(shape: &SortShape, segments: usize, tuning: &Tuning) -> Self {
        let (len, slots) = (shape.len, network::Variant::for_segments(shape, tuning).slots());
        Self {
            long: SegmentBounds { roots: segments.min(len / (tuning.max_network_len() + 1)), longest: len, items: len },
            // A segment takes at most twice its length, and each class may end in a block that is not full.
            network_blocks: (2 * len / slots + CLASSES).min(segments),
            margin_items: len,
        }
    }

    fn surveyed(survey: &Survey, shape: &SortShape, tuning: &Tuning) -> Self {
        let slots = network::Variant::for_segments(shape, tuning).slots();
        let [roots, longest, items] =
            [survey.counted[LONG_CLASS], survey.longest, survey.long_items].map(|count| count as usize);
        let blocks = |class: usize| ((survey.counted[class] as usize) << class).div_ceil(slots);
        // Offsets that another stream wrote meanwhile may have seemed to overlap, or to end before they begin.
        Self {
            long: SegmentBounds {
                roots: roots.min(shape.len / (tuning.max_network_len() + 1)),
                longest,
                items: items.min(shape.len),
            },
            network_blocks: (LONG_CLASS + 1..CLASSES).map(blocks).sum(),
            margin_items: shape.len.saturating_sub(survey.end.wrapping_sub(survey.begin) as usize),
        }
    }
}

/// The addresses of the survey and of the list, in which the long class comes first.
#[derive(Clone, Copy)]
pub struct Tables {
    pub survey: u64,
    pub list: u64,
}

impl Tables {
    pub fn new(shape: &SortShape, segments: usize, tuning: &Tuning, carver: &mut Carver) -> Self {
        let max_listed = segments.min(shape.len / (MAX_TINY_LEN + 1));
        Self { survey: Survey::take(carver), list: carver.take(max_listed * 2 * tuning.position_bytes) }
    }

    /// The sample sort's counters, which the survey leaves as zeros.
    pub fn tally(self) -> u64 {
        self.survey + size_of::<Survey>() as u64
    }

    /// The number of long segments that have been listed.
    pub fn long_count(self) -> u64 {
        self.survey + (std::mem::offset_of!(Survey, listed) + LONG_CLASS * size_of::<u64>()) as u64
    }

    fn listing(self, call: &Call<'_>, offsets: &Offsets) -> Listing {
        Listing {
            order: Order::new(call.shape.order),
            lines: Lines::segments(offsets),
            from: call.input,
            to: call.result,
            survey: self.survey,
            list: self.list,
            max_network_len: call.tuning.max_network_len() as u32,
            counter_words: COUNTER_WORDS,
        }
    }

    /// Enqueues the survey. If the offsets are to be checked, this waits for it.
    ///
    /// # Safety
    ///
    /// The tables and the call must be for these offsets, and the tables and the offsets the caller's.
    pub unsafe fn survey(self, call: &Call<'_>, offsets: &Offsets) -> Result<Workload> {
        let position_bytes = call.tuning.position_bytes;
        // SAFETY: the listing has these offsets and the tables' counters.
        let survey = unsafe { Survey::enqueue(call.launcher, offsets, &self.listing(call, offsets), position_bytes) }?;
        let most = || Workload::most(&call.shape, offsets.segments, call.tuning);
        Ok(survey.map_or_else(most, |survey| Workload::surveyed(&survey, &call.shape, call.tuning)))
    }

    /// Lists the segments if the offsets are good, which makes them disjoint and within the workload. It also sorts
    /// the tiny ones, and copies the items outside all.
    ///
    /// # Safety
    ///
    /// The survey must have been enqueued, and the call's arrays must be contiguous and the caller's.
    pub unsafe fn enlist(self, call: &Call<'_>, offsets: &Offsets, workload: &Workload) -> Result<()> {
        let max_copiers = call.tuning.multiprocessors * ENLIST_TILE.blocks;
        let copiers = workload.margin_items.div_ceil(ENLIST_TILE.threads).clamp(1, max_copiers);
        let blocks = offsets.segments.div_ceil(ENLIST_TILE.capacity()).max(copiers);
        // SAFETY: whatever the offsets, it stays within the call's arrays and the list.
        unsafe { call.launch(&call.on_items(&ENLIST, ENLIST_TILE), blocks, &self.listing(call, offsets)) }
    }
}
