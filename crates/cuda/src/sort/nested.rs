//! A flat sort as a step of another operation, in that one's scratch. Its length may be known only to the device.

use ordina_core::{KeyType, PayloadType, Result, SortShape};

use super::call::{Call, Columns};
use super::geometry::Extent;
use super::kernels::{Program, Stage};
use super::{Method, Plan, Tuning, levels};
use crate::runtime::{KernelSource, Properties, Queue};
use crate::scratch::Carver;

/// Where the device says how long a sort is.
#[derive(Clone, Copy)]
pub struct Gate {
    /// Of a `Gate`, as `kernels/unique/unique.cuh` has it. A length of 0 leaves the sort's kernels nothing to do.
    pub address: u64,
    /// Of [`Self::TALLY_BYTES`] zeros.
    pub tally: u64,
}

impl Gate {
    pub const TALLY_BYTES: usize = levels::TALLY_BYTES;
    pub const LEN_OFFSET: u64 = 8;
    const NARROW_OFFSET: u64 = 16;
}

enum Steps {
    Whole(Plan),
    Gated(levels::Plan, Gate),
}

/// All that decides which kernels a nested sort has, on one device.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Form(KeyType, PayloadType, Tuning, Vec<Stage>);

pub struct Nested {
    shape: SortShape,
    tuning: Tuning,
    stages: Vec<Stage>,
    steps: Steps,
}

impl Nested {
    /// With a gate, the shape's length is the most that it may have. It is not 0.
    pub fn new(shape: SortShape, gate: Option<Gate>, device: &Properties, carver: &mut Carver) -> Self {
        let tuning = Tuning::new(device, &shape);
        let (stages, steps) = match gate {
            None => {
                let method = Method::choose(&shape, &tuning);
                (method.stages(&shape, &tuning), Steps::Whole(method.plan(&shape, &tuning, carver)))
            }
            Some(gate) => {
                let plan = levels::Plan::for_listed(&shape, extent(&shape), gate.tally, &tuning, carver);
                (plan.stages().into(), Steps::Gated(plan, gate))
            }
        };
        Self { shape, tuning, stages, steps }
    }

    pub fn form(&self) -> Form {
        Form(self.shape.order.key(), self.shape.payload, self.tuning, self.stages.clone())
    }

    pub fn sources(&self) -> Vec<KernelSource> {
        self.program().sources(&self.stages)
    }

    /// Values are always the operation's own, and aligned.
    fn program(&self) -> Program<'_> {
        Program::new(&self.shape, &self.tuning, 0)
    }

    /// Each pair of addresses is of keys and then of their payload. The payload's input is ignored for indices.
    ///
    /// # Safety
    ///
    /// The arrays, the scratch and any gate must be the caller's, and a gate's length at most the shape's.
    pub unsafe fn enqueue(&self, queue: &Queue<'_>, input: [u64; 2], result: [u64; 2]) -> Result<()> {
        let mut unobserved = |_| Ok(());
        let mut call = Call::new(queue, self.program(), &self.stages, &mut unobserved)?;
        let values = if let PayloadType::Values(_) = self.shape.payload { input[1] } else { 0 };
        (call.input, call.result) =
            (Columns { keys: input[0], values }, Columns { keys: result[0], values: result[1] });
        // SAFETY: the caller's obligation. A gate is a list of one range, and its length is not 0 if that is not empty.
        unsafe {
            match &self.steps {
                Steps::Whole(plan) => plan.enqueue(&mut call),
                Steps::Gated(plan, Gate { address, .. }) => {
                    let list = address + if self.tuning.position_bytes == 4 { Gate::NARROW_OFFSET } else { 0 };
                    call.follows_kernel = true;
                    plan.enqueue_listed(&mut call, list, address + Gate::LEN_OFFSET, extent(&self.shape))
                }
            }
        }
    }
}

fn extent(shape: &SortShape) -> Extent {
    Extent { roots: 1, longest: shape.len, items: shape.len }
}
