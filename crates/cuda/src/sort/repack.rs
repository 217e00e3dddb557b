//! Dense stand-ins for the arrays that a method cannot use where they lie. `kernels/repack.cu` makes the copies.

use ordina_core::{Dim, IndexType, PayloadType, Result, Rows, RowsJob, SortShape};

use super::Tile;
use super::call::Call;
use super::kernels::{Stage, address_bits, alignment};
use super::scratch::Carver;

/// Each has at least two items, and no sort has more than 2^44 in all.
const MOST_DIMS: usize = 44;
const FEWEST_COLUMN_BITS: u32 = 2;
/// A tile is this many columns wide, unless the rows are shorter or too few to fill it.
const COLUMN_BITS: u32 = 6;

/// Mirrors `Repack` in `kernels/repack.cu`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Repack {
    strided: u64,
    dense: u64,
    rows: u64,
    len: u64,
    item_stride: i64,
    row_bits: u32,
    column_bits: u32,
    is_across: u32,
    dims: u32,
    outer: [[i64; 2]; MOST_DIMS],
}

/// What a repacking kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// Of the dense side.
    pub item_bytes: usize,
    pub alignment: usize,
    /// It reads the strided side, rather than writing it.
    pub gathers: bool,
    /// It turns 32-bit indices into 64-bit ones.
    pub widens: bool,
}

impl Form {
    pub fn tile(self) -> Tile {
        Tile::new(256, if self.item_bytes <= 4 { 16 } else { 8 }, 4)
    }
}

/// One copy between an array and its stand-in.
struct Transfer {
    form: Form,
    strided: Rows,
    dense: u64,
}

impl Transfer {
    fn new(strided: &Rows, dense: &Rows, gathers: bool) -> Self {
        let (item_bytes, widens) = (dense.item_bytes, strided.item_bytes != dense.item_bytes);
        let alignment = alignment(address_bits(strided) | dense.address.addr(), item_bytes);
        let form = Form { item_bytes, alignment, gathers, widens };
        Self { form, strided: strided.clone(), dense: dense.address.addr() as u64 }
    }

    unsafe fn enqueue(&self, call: &mut Call<'_>, items: usize) -> Result<()> {
        // Only the order of the items matters here, so any axis but the last counts as one that leads from row to row.
        let mut dims = self.strided.outer.as_slice().iter().chain(self.strided.inner.as_slice()).rev();
        let Dim { len, stride } = dims.next().copied().unwrap_or(Dim { len: 1, stride: 0 });
        let (mut outer, rows) = ([[0; 2]; MOST_DIMS], items / len);
        let dims = outer.iter_mut().zip(dims).map(|(to, dim)| *to = [dim.len as i64, dim.stride as i64]).count();

        let (bits, tile_bits) = (|len: usize| len.next_power_of_two().ilog2(), self.form.tile().capacity().ilog2());
        let column_bits = tile_bits.saturating_sub(bits(rows)).max(COLUMN_BITS).min(bits(len)).max(FEWEST_COLUMN_BITS);
        let row_bits = tile_bits - column_bits;
        let repack = Repack {
            strided: self.strided.address.addr() as u64,
            dense: self.dense,
            rows: rows as u64,
            len: len as u64,
            item_stride: stride as i64,
            row_bits,
            column_bits,
            is_across: (dims > 0 && outer[0][1].unsigned_abs() < stride.unsigned_abs() as u64).into(),
            dims: dims as u32,
            outer,
        };
        let blocks = rows.div_ceil(1 << row_bits) * len.div_ceil(1 << column_bits);
        // SAFETY: `Repack` mirrors the kernel's argument, and it touches only the two arrays, which are the caller's.
        unsafe { call.launch(Stage::Repack(self.form), blocks, &repack) }
    }
}

/// A job with stand-ins where it needs them, and the copies to and from those.
pub struct Repacking {
    pub job: RowsJob,
    transfers: Vec<Transfer>,
}

impl Repacking {
    /// `is_usable` must accept a dense array.
    pub fn new(given: &RowsJob, is_usable: impl Fn(&Rows) -> bool, carver: &mut Carver) -> Self {
        let (mut job, mut transfers) = (given.clone(), Vec::new());
        let dense = |address, item_bytes| Rows::dense(address, item_bytes, given.rows, given.shape.len);
        let mut repack = |input: Option<&mut Rows>, output: &mut Option<Rows>, item_bytes| {
            let input = input.filter(|input| !is_usable(input));
            // An input is gathered into its output where that is dense, and then sorted in place.
            let keeps_output = match (&input, &*output) {
                (None, output) => output.as_ref().is_none_or(&is_usable),
                (Some(_), output) => output.as_ref().is_some_and(|output| *output == dense(output.address, item_bytes)),
            };
            if !keeps_output {
                let address = carver.take(given.whole().len * item_bytes);
                let stand_in = dense(std::ptr::without_provenance_mut(address as usize), item_bytes);
                transfers.extend(output.iter().map(|output| Transfer::new(output, &stand_in, false)));
                *output = Some(stand_in);
            }
            if let (Some(input), Some(output)) = (input, output) {
                transfers.push(Transfer::new(input, output, true));
                input.clone_from(output);
            }
        };
        repack(Some(&mut job.keys), &mut job.sorted_keys, given.keys.item_bytes);
        job.shape.returns_keys = job.sorted_keys.is_some();
        if let Some(payload) = &given.sorted_payload {
            let narrows = job.values.is_none() && !is_usable(payload) && i32::try_from(job.shape.len).is_ok();
            if narrows {
                job.shape.payload = PayloadType::Indices(IndexType::I32);
            }
            let item_bytes = if narrows { IndexType::I32.bytes() } else { payload.item_bytes };
            repack(job.values.as_mut(), &mut job.sorted_payload, item_bytes);
        }
        Self { job, transfers }
    }

    /// Takes as much scratch as any job with the items of `whole` can need.
    pub fn take_most(whole: &SortShape, carver: &mut Carver) {
        carver.take(whole.len * whole.order.key().bytes());
        carver.take(whole.len * whole.payload.bytes());
    }

    pub fn stages(&self) -> impl Iterator<Item = Stage> {
        self.transfers.iter().map(|transfer| Stage::Repack(transfer.form))
    }

    /// Fills the stand-ins, calls `sort`, and writes the outputs from them.
    ///
    /// # Safety
    ///
    /// The scratch and the arrays that this was made with must be the caller's.
    pub unsafe fn around(&self, call: &mut Call<'_>, sort: impl FnOnce(&mut Call<'_>) -> Result<()>) -> Result<()> {
        let copy = |call: &mut Call<'_>, gathers| {
            let mut transfers = self.transfers.iter().filter(|transfer| transfer.form.gathers == gathers);
            // SAFETY: the caller's obligation.
            transfers.try_for_each(|transfer| unsafe { transfer.enqueue(call, self.job.whole().len) })
        };
        copy(call, true)?;
        sort(call)?;
        copy(call, false)
    }
}
