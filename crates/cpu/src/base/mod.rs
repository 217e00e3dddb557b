//! What every operation is made of: instruction sets, threads, scratch, the order of keys, and moves of untyped items.

mod block;
mod compress;
mod crew;
mod cursors;
mod grid;
pub(crate) mod isa;
mod items;
mod key;
mod key_stats;
pub(crate) mod lanes;
mod line;
mod matches;
mod moves;
#[cfg(target_arch = "x86_64")]
mod opaque;
mod pool;
mod scratch;
pub(crate) mod subnormals;
mod team;

pub(crate) use self::block::{
    AHEAD, BLOCK, blocks, for_each_chunk, for_each_prefetched, gather, load, scatter, store, store_strided,
};
pub(crate) use self::compress::{Chunk, Classes, Compressor, Counts};
pub use self::crew::Crew;
pub(crate) use self::cursors::{Cursors, bin_range, counts_to_cursors};
pub(crate) use self::grid::{Grid, flatten};
pub(crate) use ordina_core::bit_mask;

pub use self::isa::InstructionSet;
pub(crate) use self::isa::{
    Level, WORD, is_intel, prefetch, prefetch_all, prefetch_far, read_ahead, set_bits, vectorized,
};
pub(crate) use self::items::{Column, Items, Opaque, map_into, with_item};
pub(crate) use self::key::{
    Bits, Bool, Codec, Float, GOLDEN_RATIO, Integer, NonCanonical, with_bits, with_codec, with_type,
};
pub(crate) use self::key_stats::KeyStats;
pub(crate) use self::lanes::{Lanes, MOST_LANES, with_lanes};
pub(crate) use self::line::{Images, KeyBuffer, Line, assume_written, with_word};
pub(crate) use self::matches::{
    Matches, STRIP, all_of, append_matches, compress_to_bins, find_matches, move_matches, move_to_bins,
    suits_compression, take_from,
};
pub(crate) use self::moves::{copy, copy_heads, copy_rows, reverse, reverse_rows};
pub use self::pool::forgo_global_pool;
pub(crate) use self::pool::{join, pool_size};
pub use self::scratch::ask_for_huge_pages;
pub(crate) use self::scratch::{Buffer, CACHE_LINE, Region, Regions, Scratch};
pub(crate) use self::subnormals::with_subnormals;
pub(crate) use self::team::{BufferSizes, Guess, MAX_BINS, Team, WorkerLayout};
