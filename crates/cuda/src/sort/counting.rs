//! The counting sort, for keys of one or two bytes alone. `kernels/sort/counting/counting.cuh` explains it.

use ordina_core::{KeyClass, KeyType, PayloadType, Result, SortShape};

use super::Tuning;
use super::call::Call;
use crate::launch::argument::mirrored;
use crate::launch::kernel::entry;
use crate::launch::scratch::Carver;
use crate::launch::{Entry, Tile};

static TALLY: Entry<CountingArgs> = entry!("sort/counting/tally.cu", "counting_tally");
static ARRANGE: Entry<CountingArgs> = entry!("sort/counting/arrange.cu", "counting_arrange");
static FILL: Entry<CountingArgs> = entry!("sort/counting/fill.cu", "counting_fill");

/// In the tally and the fill, an item is a pack of 16 bytes.
const TALLY_TILE: Tile = Tile::new(1024, 4, 1);
const ARRANGE_TILE: Tile = Tile::new(1024, 16, 1);
const FILL_TILE: Tile = Tile::new(256, 4, 4);
const PACK_BYTES: usize = 16;
/// A block counts in 32 bits.
const MAX_CHUNK_LEN: usize = 1 << 31;

mirrored! {
    #[derive(Default)]
    struct CountingArgs {
        keys: u64,
        sorted: u64,
        tied: u64,
        counts: u64,
        has_non_canonical: u64,
        tie_counts: u64,
        present: u64,
        ends: u64,
        tie_offsets: u64,
        len: u64,
        chunk_len: u64,
        chunks: u32,
        sign_flip: u32,
        descending: u32,
    }
}

pub fn suits(shape: &SortShape, tuning: &Tuning) -> bool {
    let key = shape.order.key();
    let is_whole_key = shape.order.bits() == if key == KeyType::Bool { 1 } else { key.bits() };
    key.bytes() <= 2 && is_whole_key && shape.payload == PayloadType::None && shape.len > tuning.counting_after
}

/// How many blocks share the counters of `key`'s bit patterns.
fn slices(key: KeyType, tuning: &Tuning) -> usize {
    (1usize << key.bits().min(16)).div_ceil(tuning.counters_per_block)
}

/// The kernels' argument, but for the job's addresses.
pub struct Plan(CountingArgs);

impl Plan {
    pub fn new(shape: &SortShape, tuning: &Tuning, carver: &mut Carver) -> Self {
        let key = shape.order.key();
        let (slices, table_bytes) = (slices(key, tuning), tuning.position_bytes << key.bits());
        let max_chunks = (tuning.multiprocessors / slices).max(shape.len.div_ceil(MAX_CHUNK_LEN));
        let chunk_len = shape.len.div_ceil(max_chunks).next_multiple_of(TALLY_TILE.threads * PACK_BYTES / key.bytes());
        let has_ties = matches!(key.class(), KeyClass::Bool | KeyClass::Float { .. });
        // The flag follows the counts, so that one fill zeroes both.
        let counts = carver.take(table_bytes + size_of::<u32>());
        Self(CountingArgs {
            tied: carver.take(if has_ties { shape.len * key.bytes() } else { 0 }),
            counts,
            has_non_canonical: counts + table_bytes as u64,
            tie_counts: carver.take(max_chunks * slices * 2 * tuning.position_bytes),
            present: carver.take(key.bytes() << key.bits()),
            ends: carver.take(table_bytes),
            tie_offsets: carver.take(2 * tuning.position_bytes),
            len: shape.len as u64,
            chunk_len: chunk_len as u64,
            chunks: shape.len.div_ceil(chunk_len) as u32,
            sign_flip: u32::from(key.class() == KeyClass::Signed) << (key.bits() - 1),
            descending: shape.order.descending().into(),
            ..CountingArgs::default()
        })
    }

    /// # Safety
    ///
    /// The plan must be for the call's shape, and its scratch and the call's arrays the caller's.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        let args = CountingArgs { keys: call.input.keys, sorted: call.result.keys, ..self.0 };
        let (len, key, chunks) = (call.shape.len, call.shape.order.key(), args.chunks as usize);
        let summing_blocks = (1usize << key.bits()).div_ceil(ARRANGE_TILE.threads);
        let slices = slices(key, call.tuning);
        let kernel = |entry, tile| call.on_keys(entry, tile).with([("SLICES", slices)]);
        let tally = kernel(&TALLY, TALLY_TILE).with_shared(size_of::<u32>() * ((1 << key.bits()) / slices + 1));
        // SAFETY: these touch only the call's keys and the plan's tables, which have an entry for each bit pattern.
        unsafe {
            call.launcher.zero(args.counts, (args.has_non_canonical - args.counts) as usize + size_of::<u32>())?;
            call.launch(&tally, chunks * slices, &args)?;
            call.launch(&kernel(&ARRANGE, ARRANGE_TILE), summing_blocks + chunks, &args)?;
            call.launch(
                &kernel(&FILL, FILL_TILE),
                (len * key.bytes()).div_ceil(FILL_TILE.capacity() * PACK_BYTES),
                &args,
            )
        }
    }
}
