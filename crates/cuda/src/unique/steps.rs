//! The two steps of a unique, together or apart. The second writes the results.

use std::mem::offset_of;

use ordina_core::{Grouping, Result, UniqueJob, UniqueLists};

use super::grouping::{self, Mode};
use super::report::Question;
use super::windows::{self, Stage};
use super::{Method, Plan};
use crate::launch::kernel::entry;
use crate::launch::{self, Entry, Launcher, Tile};
use crate::runtime::{Allocation, Mailbox};
use crate::slices::argument::{Gather, GroupArgs, Results, State, Windows};

static EMIT: Entry<GroupArgs> = entry!("unique/emit.cu", "unique_emit");
static GATHER: Entry<Gather> = entry!("slices/gather.cu", "slices_gather");

/// Of both.
const TILE: Tile = Tile::new(256, 4, 4);
/// One thread writes a whole slice of up to so many items. With more, its warp's stores would be too scattered.
const MAX_UNPACKED: usize = 4;

/// Both steps, one after the other.
pub struct BothSteps(Plan, Mode);

/// The groups, as they are in the scratch after the first step.
pub struct Groups {
    plan: Plan,
    /// Of the slices.
    width: usize,
    method: Option<Method>,
    /// What is left to do for the inverse.
    inverting: Vec<(Stage, Windows)>,
    _pooled: Option<Allocation>,
}

impl launch::Plan for BothSteps {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let Self(plan, mode) = self;
        // SAFETY: the lists were set with the plan, and each step follows the one that it needs.
        unsafe {
            let method = grouping::enqueue(plan, launcher, *mode)?;
            plan.write_lists(launcher, method)?;
            windows::enqueue(launcher, &plan.header.types, &plan.argument, &plan.inverting(method))
        }
    }
}

impl Plan {
    /// Values alone take one trip less when both steps are known together.
    pub fn with_lists(mut self, job: &UniqueJob, lists: &UniqueLists, mode: Mode) -> BothSteps {
        self.set_lists(job.width, lists);
        let is_plain = job.width == 1 && job.len > 0 && job.grouping != Grouping::FirstSeen;
        self.argument.numbering_emits = (is_plain && !job.wants_index && !job.wants_counts).into();
        BothSteps(self, mode)
    }

    /// Launches every kernel that the two steps may need apart. It is for a rehearsal, whose lists are not known yet.
    pub fn rehearse_apart(&self, launcher: &Launcher<'_>) -> Result<()> {
        assert!(launcher.queue().is_none());
        let (argument, types) = (&self.argument, &self.header.types);
        // SAFETY: a rehearsal touches no memory.
        unsafe {
            let method = grouping::enqueue(self, launcher, Mode::Blocking)?;
            Question::ask(launcher, types, argument, true)?;
            self.emit(launcher)?;
            self.slices.iter().try_for_each(|_| self.gather(launcher))?;
            windows::enqueue(launcher, types, argument, &self.inverting(method))
        }
    }

    /// Takes the first step, and waits for the number of groups. The groups keep `pooled`, if that is their scratch.
    ///
    /// # Safety
    ///
    /// The plan is for `job`, whose arrays and scratch are the caller's until the stream has run the second step.
    pub unsafe fn find(
        self,
        job: &UniqueJob,
        launcher: &Launcher<'_>,
        pooled: Option<Allocation>,
    ) -> Result<(Groups, usize)> {
        let (argument, types, mut length) = (&self.argument, &self.header.types, [0u64]);
        // SAFETY: the state lies in the scratch, and `groups` is one of its integers. The inverse needs `emit` before
        // it only to reorder the groups.
        let (method, inverting) = unsafe {
            let method = grouping::enqueue(&self, launcher, Mode::Blocking)?;
            let fits = job.len <= Mailbox::GREATEST;
            let question = fits.then(|| Question::ask(launcher, types, argument, true)).transpose()?;
            // While the caller makes its lists, the device starts on the inverse.
            let mut inverting = self.inverting(method);
            if !inverting.is_empty() && !self.may_reorder(method) {
                windows::enqueue(launcher, types, argument, &[inverting.remove(0)])?;
            }
            if let Some(answer) = question.map_or(Ok(None), Question::number)? {
                length[0] = answer as u64;
            } else if let Some(queue) = launcher.transfer() {
                queue.download(&mut length, argument.field(offset_of!(State, groups)))?;
            }
            (method, inverting)
        };
        Ok((Groups { plan: self, width: job.width, method, inverting, _pooled: pooled }, length[0] as usize))
    }

    fn set_lists(&mut self, width: usize, lists: &UniqueLists) {
        let address = |list: Option<*mut u8>| list.map_or(0, |list| list.addr() as u64);
        let is_unpacked = (2..=MAX_UNPACKED).contains(&width) && lists.fill.is_none();
        self.slice_values = address((width > 1 && lists.size > 0).then_some(lists.values));
        self.argument.results = Results {
            unpacked: address(is_unpacked.then_some(lists.values)),
            item_bytes: self.item_bytes() as u32,
            trailing: self.trailing as u32,
            values: address((width == 1).then_some(lists.values)),
            index: address(lists.index),
            counts: address(lists.counts),
            length: address(lists.length),
            size: lists.size as u64,
            fill: lists.fill.unwrap_or(0),
            pads: lists.fill.is_some().into(),
            ..self.argument.results
        };
    }

    fn item_bytes(&self) -> usize {
        self.header.types.item.expect("the slices of a unique have one type").bytes()
    }

    /// The launches that write the inverse, if there is one.
    fn inverting(&self, method: Option<Method>) -> Vec<(Stage, Windows)> {
        let GroupArgs { len, results, .. } = self.argument;
        if results.inverse == 0 || len == 0 { Vec::new() } else { windows::launches(&self.windows, method) }
    }

    /// # Safety
    ///
    /// The lists have been set, and are the caller's. The first step has been enqueued.
    unsafe fn write_lists(&self, launcher: &Launcher<'_>, method: Option<Method>) -> Result<()> {
        let argument = &self.argument;
        // SAFETY: both write at most `size` results, which is what the lists have room for.
        unsafe {
            if argument.numbering_emits == 0 || method.is_none_or(Method::has_table) || argument.results.pads != 0 {
                self.emit(launcher)?;
            }
            if self.slice_values != 0 { self.gather(launcher) } else { Ok(()) }
        }
    }

    unsafe fn emit(&self, launcher: &Launcher<'_>) -> Result<()> {
        let (argument, types) = (&self.argument, &self.header.types);
        let items = argument.len.max(argument.results.size) as usize;
        // SAFETY: as in `write_lists`.
        unsafe { launcher.launch_over(&types.kernel(&EMIT, TILE, types.key), items, argument) }
    }

    unsafe fn gather(&self, launcher: &Launcher<'_>) -> Result<()> {
        let (args, values, item_bytes) = (self.argument, self.slice_values, self.item_bytes());
        let (slices, trailing) = (args.slices, self.trailing as u64);
        let address_bits = slices.address | slices.row_stride as u64 | values | (trailing * item_bytes as u64);
        let has_vectors = slices.column_stride == item_bytes as i64 && address_bits.is_multiple_of(16);
        let gather = Gather { args, values, trailing, has_vectors: has_vectors.into() };
        let items = (slices.width * args.results.size) as usize;
        // SAFETY: as in `write_lists`. It moves whole vectors only if every address is a multiple of their size.
        unsafe { launcher.launch_over(&self.header.types.on_items(&GATHER, TILE), items, &gather) }
    }
}

impl Groups {
    /// The device's choice.
    pub fn method(&self) -> Method {
        self.method.expect("the host has waited for it")
    }

    /// Sets where the second step writes.
    pub(crate) fn with_lists(mut self, lists: &UniqueLists) -> Self {
        self.plan.set_lists(self.width, lists);
        self
    }
}

impl launch::Plan for Groups {
    unsafe fn enqueue(&self, launcher: &Launcher<'_>) -> Result<()> {
        let plan = &self.plan;
        // SAFETY: the first step is on the stream, and these launches for the inverse are the ones that it left.
        unsafe {
            plan.write_lists(launcher, self.method)?;
            windows::enqueue(launcher, &plan.header.types, &plan.argument, &self.inverting)
        }
    }
}
