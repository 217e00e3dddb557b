//! A shuffle: its permutation goes to scratch, and then the items are taken in that order.

use std::ptr;

use ordina_core::{KeyType, Line, Numbers, Result, Seed, ShuffleJob};

use super::Tuning;
use super::argument::Take;
use super::kernels::{Launcher, Program, Stage, TAKE_TILE};
use super::plan::Plan;
use crate::runtime::Queue;
use crate::scratch::Carver;
use crate::source::alignment;

const WIDEST_PIECE: usize = 16;

pub struct Shuffle<'a> {
    job: ShuffleJob,
    permutation: Plan<'a>,
    order: u64,
    /// The items, or in place a copy of them.
    source: Line,
    piece_bytes: usize,
    takes: Program,
    pub scratch_bytes: usize,
}

impl<'a> Shuffle<'a> {
    pub fn new(job: &ShuffleJob, tuning: &'a Tuning, scratch: u64) -> Result<Self> {
        let ShuffleJob { len, item_bytes, items, shuffled, .. } = *job;
        let position_bytes = Numbers::positions(ptr::null_mut(), len).key.bytes();
        let mut carver = Carver::new(len, item_bytes.max(position_bytes), scratch)?;
        let pointer = |address: u64| ptr::without_provenance_mut(address as usize);
        let order = carver.take(len * position_bytes);

        // The copy is made once the permutation has no more use for its scratch.
        let mut copy = carver.clone();
        let permutation = Plan::new(&job.order(pointer(order)), tuning, &mut carver);
        let mut copied = || Line { address: pointer(copy.take(len * item_bytes)), stride: item_bytes as isize };
        let source = if items == shuffled { copied() } else { items };
        carver.include(&copy);

        let bits =
            [items, shuffled].iter().fold(WIDEST_PIECE, |bits, line| bits | line.address.addr() | line.stride as usize);
        let piece_bytes = alignment(bits, item_bytes);
        let stage = Stage::Take { piece_bytes, is_whole: piece_bytes == item_bytes };
        let takes = Program::new(vec![stage], Seed::Value(0), KeyType::U32, position_bytes, tuning);
        Ok(Self { job: *job, permutation, order, source, piece_bytes, takes, scratch_bytes: carver.bytes() })
    }

    pub fn programs(&self) -> [Program; 2] {
        [self.permutation.program(), self.takes.clone()]
    }

    /// # Safety
    ///
    /// The job's arrays and the scratch must be the caller's when the stream gets there.
    pub unsafe fn enqueue(&self, queue: &Queue<'_>) -> Result<()> {
        let [permuting, taking] = self.programs().map(|program| Launcher::new(queue, program));
        let (mut permuting, mut taking) = (permuting?, taking?);
        let (pieces, piece_bytes) = (self.job.item_bytes / self.piece_bytes, self.piece_bytes as isize);
        let mut take = |from: Line, to: Line, order| {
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
            // SAFETY: the caller's obligation. Both lines have the job's length, and `order` is a permutation of it.
            unsafe { taking.launch(self.takes.stages[0], blocks, &argument) }
        };
        // SAFETY: the caller's obligation.
        unsafe { self.permutation.enqueue(&mut permuting) }?;
        if self.source != self.job.items {
            take(self.job.items, self.source, 0)?;
        }
        take(self.source, self.job.shuffled, self.order)
    }
}
