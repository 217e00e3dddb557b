//! A shuffle: its permutation goes to scratch, and then the items are taken in that order.

use std::ptr;

use ordina_core::{KeyType, Line, Numbers, Result, ShuffleJob};

use super::argument::Take;
use super::{Randperm, Tuning};
use crate::launch::kernel::{alignment, entry};
use crate::launch::scratch::Carver;
use crate::launch::{self, Entry, Kernel, Launcher, Tile};

static TAKE: Entry<Take> = entry!("random/take.cu", "random_take");

const TAKE_TILE: Tile = Tile::new(256, 4, 4);
const WIDEST_PIECE: usize = 16;

pub struct Shuffle<'a> {
    job: ShuffleJob,
    permutation: Randperm<'a>,
    order: u64,
    /// The items, or in place a copy of them.
    source: Line,
    piece_bytes: usize,
    take: Kernel<Take>,
}

impl<'a> Shuffle<'a> {
    /// The plan for scratch at this address, and the size of that.
    pub fn at(job: &ShuffleJob, tuning: &'a Tuning, scratch: u64) -> Result<(Self, usize)> {
        let ShuffleJob { len, item_bytes, items, shuffled, .. } = *job;
        let position_bytes = Numbers::positions(ptr::null_mut(), len).key.bytes();
        let mut carver = Carver::new(len, item_bytes.max(position_bytes), scratch)?;
        let pointer = |address: u64| ptr::without_provenance_mut(address as usize);
        let order = carver.take(len * position_bytes);

        // The copy is made once the permutation has no more use for its scratch.
        let mut copy = carver.clone();
        let permutation = Randperm::new(&job.order(pointer(order)), tuning, &mut carver);
        let mut copied = || Line { address: pointer(copy.take(len * item_bytes)), stride: item_bytes as isize };
        let source = if items == shuffled { copied() } else { items };
        carver.include(&copy);

        let bits =
            [items, shuffled].iter().fold(WIDEST_PIECE, |bits, line| bits | line.address.addr() | line.stride as usize);
        let piece_bytes = alignment(bits, item_bytes);
        let take = TAKE.kernel(TAKE_TILE, KeyType::U32).with([
            ("POSITION_BYTES", position_bytes),
            ("PIECE_BYTES", piece_bytes),
            ("IS_WHOLE", (piece_bytes == item_bytes).into()),
        ]);
        Ok((Self { job: *job, permutation, order, source, piece_bytes, take }, carver.bytes()))
    }
}

impl launch::Plan for Shuffle<'_> {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let (pieces, piece_bytes) = (self.job.item_bytes / self.piece_bytes, self.piece_bytes as isize);
        let take = |from: Line, to: Line, order| {
            let argument = Take {
                from: from.address.addr() as u64,
                from_stride: from.stride / piece_bytes,
                to: to.address.addr() as u64,
                to_stride: to.stride / piece_bytes,
                order,
                len: self.job.len as u64,
                pieces_per_item: pieces as u64,
            };
            let blocks = (self.job.len * pieces).div_ceil(TAKE_TILE.capacity());
            // SAFETY: both lines and `order` have the job's length, and the kernel keeps what it reads below that.
            unsafe { launcher.launch(&self.take, blocks, &argument) }
        };
        // SAFETY: the permutation's output and its tables are parts of this plan's scratch.
        unsafe { self.permutation.enqueue(launcher) }?;
        if self.source != self.job.items {
            take(self.job.items, self.source, 0)?;
        }
        take(self.source, self.job.shuffled, self.order)
    }
}
