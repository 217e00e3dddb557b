//! A shuffle: its permutation goes to scratch, and then the items are taken in that order.

use std::ptr;

use ordina_core::{Line, Numbers, Result, ShuffleJob};

use super::Tuning;
use crate::base::{BLOCK, Buffer, Column, Team, blocks, for_each_chunk, load, prefetch, with_item};

/// Shuffles on the caller's rayon pool. It makes every allocation before it writes anything.
///
/// # Safety
/// As for [`ordina_core::Backend::run`].
pub unsafe fn shuffle(job: &ShuffleJob, tuning: &Tuning) -> Result<()> {
    let ShuffleJob { len, item_bytes, items, shuffled, .. } = *job;
    let order = Buffer::new(len, Numbers::positions(ptr::null_mut(), len).key.bytes())?;
    let copy = (items == shuffled).then(|| Buffer::new(len, item_bytes)).transpose()?;
    // SAFETY: both buffers are as long as the job's arrays, and `order` becomes a permutation of that length.
    unsafe {
        super::randperm(&job.order(order.column.address()), tuning)?;
        let source =
            copy.as_ref().map_or(items, |copy| Line { address: copy.column.address(), stride: item_bytes as isize });
        if copy.is_some() {
            take(job, items, source, None, tuning);
        }
        take(job, source, shuffled, Some(order.column), tuning);
    }
    Ok(())
}

/// Fills `to` with the items of `from`, in `order` if there is one.
///
/// # Safety
/// All three have the job's length, and nothing else touches `to`.
unsafe fn take(job: &ShuffleJob, from: Line, to: Line, order: Option<Column>, tuning: &Tuning) {
    let ShuffleJob { len, item_bytes, .. } = *job;
    let is_plain_copy = order.is_none() && [from.stride, to.stride] == [item_bytes as isize; 2];
    let [from, to] = [from, to].map(|Line { address, stride }| {
        let first = Column::strided(address, item_bytes, [(len, stride)].into_iter());
        move |at: u64| first.offset(at as isize * stride).ptr::<u8>(item_bytes)
    });
    let team = Team::without_memory(tuning.threads(len.saturating_mul(item_bytes.div_ceil(size_of::<u128>()))));
    // SAFETY: every place is below the length of all three arrays, and each task writes only its own chunk of `to`.
    for_each_chunk(team, len, &|chunk| unsafe {
        if is_plain_copy {
            return to(chunk.start as u64).copy_from_nonoverlapping(from(chunk.start as u64), chunk.len() * item_bytes);
        }
        for block in blocks(chunk) {
            let (places, start) = (&mut [0; BLOCK][..block.len()], block.start as u64);
            match order {
                Some(order) => {
                    load(tuning.isa, order.skip(block.start), places);
                    places.iter().for_each(|&place| prefetch(from(place)));
                }
                None => places.iter_mut().zip(start..).for_each(|(place, own)| *place = own),
            }
            let moves = places.iter().zip(start..).map(|(&place, at)| (from(place), to(at)));
            with_item!(
                item_bytes,
                Item => moves.for_each(|(from, to)| *to.cast::<Item>() = *from.cast::<Item>()),
                moves.for_each(|(from, to)| to.copy_from_nonoverlapping(from, item_bytes))
            );
        }
    });
}
