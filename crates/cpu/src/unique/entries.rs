//! Groups found by hashing. Each thread reduces its share of the rows to the entries of a hash table, and only the
//! entries are sorted.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ordina_core::{Result, error};

use super::batch::Wants;
use super::hash::{HashTable, Stop};
use super::runs::Runs;
use crate::base::{BLOCK, Buffer, Column, blocks, for_each_chunk, gather, load, prefetch, store, store_strided};
use crate::slices::Setup;
use crate::slices::packing::Packing;
use crate::slices::table::{Picks, Table};

/// The entries of all the shares, one share after another.
pub(super) struct Entries {
    firsts: Buffer,
    counts: Buffer,
    /// The number of each one's group, once the runs have been visited.
    pub numbers: Buffer,
    /// The entry of each row, if members are wanted, counted from the start of its share.
    of_rows: Option<Buffer>,
    starts: Vec<usize>,
    share_len: usize,
}

impl Entries {
    /// The entries and their runs, unless a table gives up. Each of `shares` tables expects and allows so many keys.
    ///
    /// # Safety
    /// The table is valid and has a row, and each share has fewer than 2^31. `packing` is for all of them.
    pub unsafe fn find(
        setup: Setup,
        (table, packing): (&Table, &Packing),
        shares: usize,
        [expected, max_keys]: [usize; 2],
        wants: Wants,
    ) -> Result<Option<(Self, Runs)>> {
        let (team, share_len) = (setup.team_for(table), table.len.div_ceil(shares));
        let of_rows = wants.members.then(|| Buffer::new(table.len, size_of::<u32>())).transpose()?;
        let has_stopped = AtomicBool::new(false);
        let fill = |share: usize| {
            let (mut hashed, mut keys, mut entries) =
                (HashTable::new(expected, max_keys, wants.counts)?, [0; BLOCK], [0; BLOCK]);
            for block in blocks(share * share_len..table.len.min((share + 1) * share_len)) {
                if has_stopped.load(Relaxed) {
                    return Err(Stop::GaveUp);
                }
                // SAFETY: the block is a range of the table's rows, and only this share writes that range of `of_rows`.
                unsafe {
                    let keys = packing.pack(table, Picks::range(block.clone()), &mut keys);
                    let entries = hashed.add(setup.isa, keys, block.start - share * share_len, &mut entries)?;
                    of_rows.as_ref().inspect(|to| store_strided(entries, to.column.skip(block.start), 1));
                }
            }
            Ok(hashed)
        };
        let (mut outcomes, mut tables, mut starts) = (room(shares)?, room(shares)?, room(shares + 1)?);
        outcomes.resize_with(shares, || Mutex::new(Err(Stop::GaveUp)));
        team.run(shares, |_, share| {
            let outcome = fill(share).inspect_err(|_| has_stopped.store(true, Relaxed));
            *outcomes[share].lock().expect("no task panics") = outcome;
        });
        starts.push(0);
        for outcome in outcomes {
            match outcome.into_inner().expect("no task panics") {
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::GaveUp) => {}
                Ok(hashed) => {
                    starts.push(starts[tables.len()] + hashed.len);
                    tables.push(hashed);
                }
            }
        }
        if tables.len() < shares {
            return Ok(None);
        }

        let len = starts[shares];
        let (keys, counts) = (Buffer::new(len, packing.key_bytes())?, Buffer::new(len, size_of::<u32>())?);
        let firsts = Buffer::new(len, setup.position_bytes(table.len))?;
        // SAFETY: each table has initialised its buckets and entries, and each task has its share of the lists.
        setup.at_most(team, len).run(shares, |_, share| unsafe {
            let (hashed, start) = (&tables[share], starts[share]);
            store(setup.isa, hashed.keys.column.slice(hashed.len), keys.column.skip(start));
            for block in blocks(0..hashed.len) {
                let rows = &mut [0; BLOCK][..block.len()];
                load(setup.isa, hashed.firsts.column.skip(block.start), rows);
                rows.iter_mut().for_each(|row| *row += (share * share_len) as u64);
                store(setup.isa, rows, firsts.column.skip(start + block.start));
            }
            if wants.counts {
                hashed.write_counts(counts.column.skip(start).ptr(hashed.len));
            }
        });
        drop(tables);
        let entries = Self { firsts, counts, numbers: setup.positions(len)?, of_rows, starts, share_len };
        // The sort is stable, so a run starts with the entry of the earliest share.
        // SAFETY: the keys have just been written.
        Ok(Some((entries, unsafe { Runs::of_packed(setup, keys, len, wants.positions() || wants.counts) }?)))
    }

    /// Replaces each of `entries` with its first row.
    ///
    /// # Safety
    /// They are entries. The same goes for the picks below.
    pub unsafe fn find_firsts(&self, entries: &mut [u64]) {
        let firsts = Picks { positions: self.firsts.column, len: self.starts[self.starts.len() - 1] };
        // SAFETY: each entry has a first row.
        entries.iter_mut().for_each(|entry| *entry = unsafe { firsts.row(*entry as usize) } as u64);
    }

    /// Replaces `counts` of neighbouring picks with those of their rows.
    pub unsafe fn add_counts(&self, picks: Picks, counts: &mut [u64]) {
        let (weights, mut start) = (self.counts.column, 0);
        // SAFETY: each pick is an entry, which has a weight, and the counts add up to the picks.
        unsafe {
            (0..picks.len).for_each(|at| prefetch(weights.at::<u32>(picks.row(at))));
            for count in counts {
                let end = start + *count as usize;
                *count = (start..end).map(|at| u64::from(*weights.at::<u32>(picks.row(at)))).sum();
                start = end;
            }
        }
    }

    /// Writes the number of each row's group, once the runs have been visited.
    ///
    /// # Safety
    /// Members were wanted. `inverse` has room for the table's `len` rows, which nothing else touches.
    pub unsafe fn write_inverse(&self, setup: Setup, len: usize, inverse: Column) {
        // SAFETY: each row's entry is one of its share's, and has a number. The chunks of `inverse` are disjoint.
        for_each_chunk(setup.team(len), len, &|chunk| unsafe {
            let [mut entries, mut numbers] = [[0; BLOCK]; 2];
            for share in chunk.start / self.share_len..chunk.end.div_ceil(self.share_len) {
                let rows = chunk.start.max(share * self.share_len)..chunk.end.min((share + 1) * self.share_len);
                for block in blocks(rows) {
                    let (entries, numbers) = (&mut entries[..block.len()], &mut numbers[..block.len()]);
                    load(setup.isa, Buffer::column_of(&self.of_rows).skip(block.start), entries);
                    gather(self.numbers.column.skip(self.starts[share]), entries, numbers);
                    store(setup.isa, numbers, inverse.skip(block.start));
                }
            }
        });
    }
}

fn room<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    list.try_reserve_exact(len).map_err(|_| error::out_of_memory(len * size_of::<T>()))?;
    Ok(list)
}
