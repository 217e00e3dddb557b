//! A flat sort as a step of another operation, in that one's scratch. Its length may be known only to the device.

use ordina_core::{PayloadType, Result, SortShape};

use super::call::{Call, Columns};
use super::geometry::SegmentBounds;
use super::{Method, Plan, Tuning, sample_sort};
use crate::launch::Launcher;
use crate::launch::scratch::Carver;
use crate::runtime::Properties;

/// Where the device says how long a sort is.
#[derive(Clone, Copy)]
pub struct DeviceLen {
    /// Of a `DeviceLen`, as `kernels/slices/groups.cuh` has it. A length of 0 leaves the sort's kernels nothing to do.
    pub address: u64,
    /// Of [`Self::TALLY_BYTES`] zeros.
    pub tally: u64,
}

impl DeviceLen {
    pub const TALLY_BYTES: usize = sample_sort::TALLY_BYTES;
    pub const LEN_OFFSET: u64 = 8;
    const NARROW_OFFSET: u64 = 16;
}

enum Steps {
    Whole(Plan),
    OfDeviceLen(sample_sort::Plan, DeviceLen),
}

pub struct Nested {
    shape: SortShape,
    tuning: Tuning,
    steps: Steps,
}

impl Nested {
    /// With a `device_len`, the shape's length is the most that it may have. It is not 0.
    pub fn new(shape: SortShape, device_len: Option<DeviceLen>, device: &Properties, carver: &mut Carver) -> Self {
        let tuning = Tuning::new(device, &shape);
        let steps = match device_len {
            None => Steps::Whole(Method::choose(&shape, &tuning).plan(&shape, &tuning, carver)),
            Some(len) => Steps::OfDeviceLen(
                sample_sort::Plan::for_listed(&shape, bounds(&shape), len.tally, &tuning, carver),
                len,
            ),
        };
        Self { shape, tuning, steps }
    }

    /// Each pair of addresses is of keys and then of their payload. The payload's input is ignored for indices.
    ///
    /// # Safety
    ///
    /// The arrays, the scratch and any `DeviceLen` must be the caller's, and its length at most the shape's.
    pub unsafe fn enqueue(&self, launcher: &Launcher<'_>, input: [u64; 2], result: [u64; 2]) -> Result<()> {
        let mut call = Call::new(launcher, self.shape, &self.tuning);
        let values = if let PayloadType::Values(_) = self.shape.payload { input[1] } else { 0 };
        (call.input, call.result) =
            (Columns { keys: input[0], values }, Columns { keys: result[0], values: result[1] });
        // SAFETY: the plan was made for this shape. A `DeviceLen` is a list of one range within it, and the word at
        // `LEN_OFFSET` is not 0 if that range is not empty.
        unsafe {
            match &self.steps {
                Steps::Whole(plan) => plan.enqueue(&call),
                Steps::OfDeviceLen(plan, DeviceLen { address, .. }) => {
                    let list = address + if self.tuning.position_bytes == 4 { DeviceLen::NARROW_OFFSET } else { 0 };
                    plan.enqueue_listed(&call, list, address + DeviceLen::LEN_OFFSET, bounds(&self.shape))
                }
            }
        }
    }
}

fn bounds(shape: &SortShape) -> SegmentBounds {
    SegmentBounds { roots: 1, longest: shape.len, items: shape.len }
}
