//! Packs the leading columns of a table into one 64-bit key, each in as few bits as its range needs.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use super::table::{Keys, Picks, Table};
use crate::base::{
    BLOCK, Bits, Codec, Column, InstructionSet, KeyStats, Team, blocks, for_each_chunk, map_into, read_ahead, store,
    store_strided, vectorized, with_codec,
};

/// The most columns in a key. Only constant ones could make more fit.
pub(crate) const MAX_FIELDS: usize = u64::BITS as usize;

/// In a shorter column, much of what is read ahead would lie past its end.
const MIN_PREFETCHED: usize = 16 * BLOCK;

/// One column's part of a key: `bits` bits from `place` up hold `(image - min) >> shift`.
#[derive(Clone, Copy, Default)]
struct Field {
    min: u64,
    shift: u8,
    bits: u8,
    place: u8,
}

pub(crate) struct Packing {
    isa: InstructionSet,
    /// The column of the first field.
    first: usize,
    fields: [Field; MAX_FIELDS],
    count: usize,
    /// Rows with equal keys are equal in the packed columns before this one.
    pub next: usize,
    /// No key is greater.
    pub max_key: u64,
    /// Whether the packed columns can be rebuilt from their keys, bit for bit.
    pub is_canonical: bool,
    /// Whether a packed column may have the greatest image of its type, which for ascending floats is a NaN.
    pub may_hold_nan: bool,
}

/// The statistics of some neighbouring columns.
struct ColumnStats {
    all: [KeyStats<u64>; MAX_FIELDS],
    count: usize,
}

fn bits_of(stats: KeyStats<u64>) -> u32 {
    u64::BITS - stats.span().leading_zeros()
}

impl ColumnStats {
    /// Measures the columns that it takes to fill a key. Ranges only grow, so later blocks never need more of them.
    unsafe fn of(isa: InstructionSet, table: &Table, first: usize, picks: Picks) -> Self {
        let mut this = Self { all: [KeyStats::only(0); MAX_FIELDS], count: MAX_FIELDS.min(table.width - first) };
        for block in blocks(0..picks.len) {
            // SAFETY: a block is never empty.
            let (mut bits, picks) = (0, unsafe { picks.part(block.clone()).simplified() });
            for field in 0..this.count {
                let keys = table.column(first + field);
                // SAFETY: the picks are at most a block of the table's rows, and the codec is the column's.
                let more = with_codec!(keys.order.key(), C => unsafe { measure::<C>(isa, keys, picks) });
                this.all[field] = if block.start == 0 { more } else { this.all[field].join(more) };
                bits += bits_of(this.all[field]);
                if bits > u64::BITS {
                    this.count = field + 1;
                    break;
                }
            }
        }
        this
    }

    fn known(&self) -> &[KeyStats<u64>] {
        &self.all[..self.count]
    }

    fn join(&mut self, other: &Self) {
        self.count = self.count.min(other.count);
        self.all[..self.count].iter_mut().zip(other.all).for_each(|(own, other)| *own = own.join(other));
    }
}

unsafe fn measure<C: Codec>(isa: InstructionSet, keys: Keys, picks: Picks) -> KeyStats<u64> {
    let (codec, mut buffer) = (C::new(keys.order), [MaybeUninit::uninit(); BLOCK]);
    // SAFETY: the picks are at most a block of rows, and the codec has the width of the keys.
    let items = unsafe { picks.read::<C::Bits>(keys, &mut buffer) };
    if keys.len > MIN_PREFETCHED {
        read_ahead(items);
    }
    vectorized!(isa, {
        // Blocks of sparse columns are mostly constant, which takes a fraction of the time to see.
        let first = items[0];
        let is_constant = first == items[items.len() - 1]
            && items.iter().fold(C::Bits::ZERO, |all, &item| all | item ^ first) == C::Bits::ZERO;
        KeyStats::of(codec, if is_constant { &items[..1] } else { items }, codec.image(first))
    })
    .widened()
}

impl Packing {
    /// The packing of `picks`, from column `first` on.
    ///
    /// # Safety
    /// The table is valid and has the picks, of which there is one at least.
    pub unsafe fn measure(isa: InstructionSet, team: Team, table: &Table, first: usize, picks: Picks) -> Self {
        if team.size() == 1 {
            // SAFETY: the table has the picks, and there is at least one.
            return Self::new(isa, table, first, unsafe { ColumnStats::of(isa, table, first, picks) }.known());
        }
        let whole = Mutex::new(None::<ColumnStats>);
        for_each_chunk(team, picks.len, &|chunk| {
            // SAFETY: a chunk is a part of the picks, and is never empty.
            let part = unsafe { ColumnStats::of(isa, table, first, picks.part(chunk)) };
            match &mut *whole.lock().expect("no task panics") {
                Some(whole) => whole.join(&part),
                none => *none = Some(part),
            }
        });
        let all_stats = whole.into_inner().expect("no task panics").expect("there are picks");
        Self::new(isa, table, first, all_stats.known())
    }

    /// The packing of any rows of a table with one column: a key is an image.
    pub fn unmeasured(isa: InstructionSet, table: &Table) -> Self {
        let order = table.column(0).order;
        let any = KeyStats::only(0).join(KeyStats::only(order.mask()));
        let is_canonical = !order.key().is_float() && order.bits() == order.key().bits();
        Self { is_canonical, ..Self::new(isa, table, 0, &[any]) }
    }

    fn new(isa: InstructionSet, table: &Table, first: usize, all_stats: &[KeyStats<u64>]) -> Self {
        let fields = [Field::default(); MAX_FIELDS];
        let mut this =
            Self { isa, first, fields, count: 0, next: first, max_key: 0, is_canonical: true, may_hold_nan: false };
        let mut room = all_stats.iter().map(|&stats| bits_of(stats)).sum::<u32>().min(u64::BITS);
        for &stats in all_stats {
            // The last column gives as many of its top bits as fit.
            let bits = bits_of(stats).min(room);
            let dropped = bits_of(stats) - bits;
            room -= bits;
            if bits > 0 {
                let (shift, place) = ((stats.shift() + dropped) as u8, room as u8);
                this.fields[this.count] = Field { min: 0, shift, bits: bits as u8, place };
                this.max_key |= stats.span() >> dropped << room;
            }
            this.fields[this.count].min = stats.min;
            this.is_canonical &= stats.is_canonical();
            this.may_hold_nan |= stats.max == table.column(first + this.count).order.mask();
            this.count += 1;
            if dropped > 0 {
                break;
            }
            this.next += 1;
        }
        this
    }

    /// The bytes that a key needs to be sorted: 4 or 8.
    pub fn key_bytes(&self) -> usize {
        if u32::try_from(self.max_key).is_ok() { size_of::<u32>() } else { size_of::<u64>() }
    }

    /// The keys of `picks`, in `to`.
    ///
    /// # Safety
    /// The table is valid and has the picks, which are a block at most.
    pub unsafe fn pack<'a>(&self, table: &Table, picks: Picks, to: &'a mut [u64; BLOCK]) -> &'a mut [u64] {
        let to = &mut to[..picks.len];
        to.fill(0);
        for (column, &field) in (self.first..).zip(&self.fields[..self.count]).filter(|(_, field)| field.bits > 0) {
            let keys = table.column(column);
            // SAFETY: the picks are at most a block of rows, and the codec is the column's.
            with_codec!(keys.order.key(), C => unsafe { field.add::<C>(self.isa, keys, picks, to) });
        }
        to
    }

    /// Writes the keys of `picks` to `to`.
    ///
    /// # Safety
    /// The table is valid and has the picks. `to` has room for their keys, which nothing else touches.
    pub unsafe fn pack_all(&self, team: Team, table: &Table, picks: Picks, to: Column) {
        for_each_chunk(team, picks.len, &|chunk| {
            let mut buffer = [0; BLOCK];
            for block in blocks(chunk) {
                // SAFETY: each block is a part of the picks, and has its own places in `to`.
                unsafe {
                    store(
                        self.isa,
                        self.pack(table, picks.part(block.clone()).simplified(), &mut buffer),
                        to.skip(block.start),
                    )
                };
            }
        });
    }

    /// Rebuilds `column` from a block of `keys`, at every `step`-th item from `to` on.
    ///
    /// # Safety
    /// There is room for them, which nothing else touches.
    pub unsafe fn unpack(&self, table: &Table, column: usize, keys: &[u64], to: Column, step: usize) {
        let (field, order) = (self.fields[column - self.first], table.column(column).order);
        // SAFETY: the codec has the column's width, and `to` has a place `step` apart for each key.
        with_codec!(order.key(), C => unsafe { field.extract(self.isa, C::new(order), keys, to, step) });
    }
}

impl Field {
    unsafe fn add<C: Codec>(self, isa: InstructionSet, keys: Keys, picks: Picks, to: &mut [u64]) {
        let (codec, min, mut buffer) =
            (C::new(keys.order), C::Bits::truncate(self.min), [MaybeUninit::uninit(); BLOCK]);
        // SAFETY: the picks are at most a block of rows, and the codec has the width of the keys.
        let items = unsafe { picks.read::<C::Bits>(keys, &mut buffer) };
        if keys.len > MIN_PREFETCHED {
            read_ahead(items);
        }
        vectorized!(
            isa,
            for (key, &item) in to.iter_mut().zip(items) {
                *key |= codec.image(item).wrapping_sub(min).into() >> self.shift << self.place;
            }
        );
    }

    unsafe fn extract<C: Codec>(self, isa: InstructionSet, codec: C, keys: &[u64], to: Column, step: usize) {
        let (mask, buffer) = (!u64::MAX.unbounded_shl(self.bits.into()), &mut [MaybeUninit::uninit(); BLOCK]);
        let items = vectorized!(isa, {
            map_into(keys, buffer, |key, _| {
                codec.key(C::Bits::truncate(self.min.wrapping_add((key >> self.place & mask) << self.shift)))
            })
        });
        // SAFETY: there is an item for each key, and `to` has a place `step` apart for each.
        unsafe { store_strided(items, to, step) };
    }
}
