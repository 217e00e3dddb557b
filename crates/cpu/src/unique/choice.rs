//! Chooses a method from the data, and runs it.

use ordina_core::{Grouping, Result, UniqueJob};

use super::batch::Wants;
use super::direct::Direct;
use super::entries::Entries;
use super::runs::Runs;
use super::sample::estimate;
use super::{Groups, Method};
use crate::base::{BLOCK, Items};
use crate::slices::Setup;
use crate::slices::packing::Packing;
use crate::slices::table::{Keys, Picks, Table};
use crate::sort::with_sorter;

/// All direct tables together have at most this many slots for each row. On Ice Lake, 10^7 ids below a million, with
/// the inverse and counts, take 7.5 ns each in one, and 21 otherwise.
const SLOTS_PER_ROW: usize = 2;

/// Bitmaps of the keys that occur have at most this many bits for each row together, and each at most `MAX_BITS`.
/// Beyond that they leave the cache, and a sort is quicker. On Ice Lake, a million ids below 10^7 take 6.5 ns each so,
/// and 7.8 by sorting.
const BITS_PER_ROW: usize = 32;
const MAX_BITS: usize = 1 << 25;

/// A direct table with this many rows for each slot is used without a look at a sample.
const DENSE: usize = 8;

/// Hashing beats a sparser direct table if fewer than one in this many of its slots would be used.
const SPARSE: usize = 32;

/// A thread hashes its share if it expects this many rows for each key: the first number if positions are wanted, and
/// else the second. On Ice Lake, a million i64 with 20,000 values take 4.2 ns each hashed, and 7.9 sorted.
const ROWS_PER_KEY: [usize; 2] = [5, 24];

/// Up to this many distinct items are left to the sort, which only counts them. On Ice Lake, a million i64 with 1,000
/// values take 2.4 ns each so, and 3.1 in a table that also numbers them.
const MAX_COUNTED_BY_SORT: usize = 1024;

/// A hash table gives up at one key for this many rows.
const MIN_ROWS_PER_KEY: usize = 3;

/// Fewer rows are sorted in less time than a sample could save.
const MIN_SAMPLED: usize = 4096;

/// A forced direct table may have this many slots, however few the rows.
const FORCED_SLOTS: usize = 1 << 17;

/// The groups of the table's rows, and whether they are known to be in the order of their first appearance.
///
/// # Safety
/// The table is valid, and is the job's.
pub(super) unsafe fn group(
    setup: Setup,
    job: &UniqueJob,
    table: &Table,
    forced: Option<Method>,
) -> Result<(Groups, bool)> {
    let (len, flat) = (table.len, table.flat());
    // SAFETY: the table is valid, and has a row once the first test is passed. Tables get only a packing that holds all
    // of every row, and `Ranked` only keys that fit 32 bits.
    unsafe {
        let is_ordered = || forced.is_none() && flat.is_some_and(|keys| ascends(setup, keys, len));
        if job.grouping == Grouping::Consecutive || len == 0 || table.width == 0 || is_ordered() {
            return Ok((Groups::Runs(Runs::in_place(setup, table, job.equal_nan)?, None), true));
        }
        let firsts = job.wants_index || job.grouping == Grouping::FirstSeen;
        let asked = Wants { keys: false, firsts, counts: job.wants_counts, members: job.inverse.is_some() };

        // If the first block spans too much for a direct table, a flat array need not be measured. On Ice Lake, that
        // takes a sixth off a million i64 with 20,000 scattered values.
        let first_block = || Packing::measure(setup.isa, setup.team(0), table, 0, Picks::range(0..len.min(BLOCK)));
        let is_wide =
            flat.is_some() && job.equal_nan && first_block().max_key >= max_slots(len, forced).max(max_bits(len, 1));
        let packing = if is_wide { Packing::unmeasured(setup.isa, table) } else { setup.measure(table) };
        let is_exact = packing.next == table.width && (job.equal_nan || !packing.may_hold_nan);
        let wants = Wants { firsts: firsts || !packing.is_canonical, ..asked };

        let choice = if is_exact { choose(setup, table, &packing, asked, forced)? } else { Choice::Sort };
        let groups = if let Choice::Direct { shares } = choice {
            Groups::Direct(Direct::new(setup, table, &packing, shares, wants)?, packing)
        } else if let Choice::Ranked = choice {
            Groups::Direct(Direct::ranked(setup, table, &packing, len * SLOTS_PER_ROW, wants)?, packing)
        } else if let Choice::Hash { shares, keys } = choice
            && let Some((entries, runs)) = Entries::find(setup, (table, &packing), shares, keys, wants)?
        {
            Groups::Hashed(runs, entries, packing)
        } else if let Some(keys) = flat {
            Groups::Runs(Runs::of_items(setup, keys, len, job.equal_nan, asked)?, None)
        } else if is_exact {
            Groups::Runs(Runs::of_packed(setup, setup.pack(table, &packing)?, len, wants.positions())?, Some(packing))
        } else {
            Groups::Runs(Runs::of_rows(setup, table, &packing, job.equal_nan)?, None)
        };
        Ok((groups, false))
    }
}

enum Choice {
    Direct {
        shares: usize,
    },
    Ranked,
    /// With the keys that each share expects, and the most that it allows.
    Hash {
        shares: usize,
        keys: [usize; 2],
    },
    Sort,
}

fn max_slots(len: usize, forced: Option<Method>) -> u64 {
    let least = if forced == Some(Method::Direct) { FORCED_SLOTS } else { BLOCK };
    len.saturating_mul(SLOTS_PER_ROW).clamp(least, u32::MAX as usize) as u64
}

fn max_bits(len: usize, threads: usize) -> u64 {
    (len.saturating_mul(BITS_PER_ROW) / threads).min(MAX_BITS) as u64
}

/// # Safety
/// The table is valid, and `packing` holds all of every row.
unsafe fn choose(
    setup: Setup,
    table: &Table,
    packing: &Packing,
    wants: Wants,
    forced: Option<Method>,
) -> Result<Choice> {
    let (len, threads) = (table.len, setup.team_for(table).size());
    // A hash table numbers its rows in 32 bits.
    let shares = threads.max(len.div_ceil(setup.max_narrow));
    let (slots, share_len) = (packing.max_key.saturating_add(1), len.div_ceil(shares));
    let tables = (max_slots(len, forced) / slots).min(threads as u64) as usize;
    let direct = Choice::Direct { shares: tables };
    // A sort on all the threads beats tables on fewer than a quarter of them.
    let [suits_direct, has_tables_of_ranks] = [tables, SLOTS_PER_ROW].map(|tables| 4 * tables >= threads);
    let otherwise = if has_tables_of_ranks && slots <= max_bits(len, threads) { Choice::Ranked } else { Choice::Sort };
    match forced {
        Some(Method::Direct) => return Ok(if tables > 0 { direct } else { otherwise }),
        Some(Method::Hash) => return Ok(Choice::Hash { shares, keys: [0, share_len] }),
        Some(_) => return Ok(Choice::Sort),
        None if slots <= (share_len / DENSE).max(BLOCK) as u64 && tables > 0 => return Ok(direct),
        None if len < MIN_SAMPLED => return Ok(if tables > 0 { direct } else { otherwise }),
        None => {}
    }
    // SAFETY: the table has at least `MIN_SAMPLED` rows, and the packing is for all of them.
    let expected = unsafe { estimate(setup.isa, table, packing, share_len) }?;
    let suits_hash = expected <= share_len / ROWS_PER_KEY[usize::from(!wants.positions())];
    Ok(if suits_direct && !(suits_hash && (expected as u64) < slots / SPARSE as u64) {
        direct
    } else if suits_hash && expected <= MAX_COUNTED_BY_SORT && !wants.positions() && table.flat().is_some() {
        Choice::Sort
    } else if suits_hash {
        Choice::Hash { shares, keys: [expected, share_len / MIN_ROWS_PER_KEY] }
    } else {
        otherwise
    })
}

/// Whether `len` contiguous keys are in order. On Ice Lake, a million sorted i64 then take 1.4 ns each, and not 3.0.
///
/// # Safety
/// They are valid, and there is one at least.
unsafe fn ascends(setup: Setup, keys: Keys, len: usize) -> bool {
    let (order, bytes) = (keys.order, keys.order.key().bytes());
    let from = Items::alone(keys.column());
    let nowhere = Items { keys: from.keys.declined(), ..from };
    // SAFETY: there are `len` keys, and at least one. With its keys declined and no payload, the sort writes nothing.
    unsafe {
        order.image(keys.bits(0)) <= order.image(keys.bits(len - 1))
            && with_sorter(order, setup.isa, (setup.tuning)(bytes, 0), |sorter| {
                sorter.sort_if_ordered(setup.team(len), from, nowhere, len)
            })
    }
}
