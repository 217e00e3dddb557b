//! Dense stand-ins for the arrays that a method cannot use where they lie.

use ordina_core::{IndexType, PayloadType, Result, Rows, RowsJob, SortShape};

use super::call::Call;
use super::kernels::Stage;
use crate::repack::Transfer;
use crate::scratch::Carver;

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
            transfers.try_for_each(|transfer| {
                let (blocks, argument) = transfer.launch(self.job.whole().len);
                // SAFETY: the caller's obligation, and the argument is the one that this form's kernel takes.
                unsafe { call.launch(Stage::Repack(transfer.form), blocks, &argument) }
            })
        };
        copy(call, true)?;
        sort(call)?;
        copy(call, false)
    }
}
