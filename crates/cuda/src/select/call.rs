//! What a selection's kernels are chosen by and compiled for.

use ordina_core::{Extent, IndexType, KeyClass, KeyType, Order, SelectJob, Selection};

use crate::launch::{Entry, Kernel, Launcher, Tile};
use crate::sort::Tuning;

/// Mirrors `Task` in `kernels/select/selection.cuh`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    TopK,
    Kth,
    Quantile,
    TopP,
}

/// A selection without its addresses.
#[derive(Clone, Copy)]
pub struct Shape {
    pub task: Task,
    pub order: Order,
    pub rows: usize,
    /// Of a row, or of the array that segments are parts of.
    pub len: usize,
    /// A top-k's k, or the number of targets. For top-p it is 1 if the rows are cut to a k, and otherwise 0.
    pub count: usize,
    /// Whether a top-k's results are wanted in sorted order.
    pub is_sorted: bool,
    /// Whether the keys are top-p's weights.
    pub is_weighed: bool,
    /// Whether a row's items do not follow each other in memory.
    pub is_strided: bool,
    /// Whether two axes lead from row to row.
    pub has_slabs: bool,
    pub has_shortlists: bool,
    pub has_lengths: bool,
    pub has_segments: bool,
    pub position_bytes: usize,
}

impl Shape {
    pub fn new(task: Task, order: Order, [rows, len, count]: [usize; 3], tuning: &Tuning) -> Self {
        let position_bytes = if len > IndexType::MAX_U32_LEN || tuning.select.has_wide_positions { 8 } else { 4 };
        let (is_weighed, [is_sorted, is_strided, has_slabs, has_shortlists, has_lengths, has_segments]) =
            (task == Task::TopP, [false; 6]);
        Self {
            task,
            order,
            rows,
            len,
            count,
            is_sorted,
            is_weighed,
            is_strided,
            has_slabs,
            has_shortlists,
            has_lengths,
            has_segments,
            position_bytes,
        }
    }

    pub fn of(job: &SelectJob, tuning: &Tuning) -> Self {
        let (task, count) = match &job.selection {
            Selection::TopK(top) => (Task::TopK, top.k),
            Selection::Ranks(ranks) => (if ranks.quantile.is_some() { Task::Quantile } else { Task::Kth }, ranks.count),
            Selection::TopP(top) => (Task::TopP, top.k.is_some().into()),
        };
        let extent = if let Selection::TopK(top) = &job.selection { &top.extent } else { &Extent::Whole };
        let (has_lengths, has_segments) = (matches!(extent, Extent::Lengths(_)), matches!(extent, Extent::Segments(_)));
        let is_sorted = matches!(&job.selection, Selection::TopK(top) if top.is_sorted);
        Self { is_sorted, has_lengths, has_segments, ..Self::new(task, job.order, [job.rows, job.len, count], tuning) }
    }

    pub fn key(&self) -> KeyType {
        self.order.key()
    }

    pub fn image_bytes(&self) -> usize {
        self.key().bytes().max(4)
    }

    /// The selections that are made on their own: one for each row and target.
    pub fn selections(&self) -> usize {
        self.rows * if matches!(self.task, Task::Kth | Task::Quantile) { self.count } else { 1 }
    }

    /// Whether the scratch may be more than a tenth of the keys plus 16 MiB.
    pub fn is_unlimited(&self) -> bool {
        self.task == Task::TopK && (self.has_segments || self.count > self.len / 100)
    }

    /// That of finding where each row's first k items end.
    pub fn cutting(&self) -> Self {
        Self { task: Task::Kth, count: 1, ..*self }
    }

    /// The bits of a key that no other sorts after.
    pub fn last_key(&self) -> u64 {
        let sign = 1 << (self.key().bits() - 1);
        match (self.key().class(), self.order.descending()) {
            (KeyClass::Bool, descending) => (!descending).into(),
            (KeyClass::Unsigned, true) => 0,
            (KeyClass::Unsigned, false) => u64::MAX,
            (KeyClass::Signed, true) => sign,
            (KeyClass::Float { infinity }, true) => sign | infinity,
            (KeyClass::Signed | KeyClass::Float { .. }, false) => sign - 1,
        }
    }
}

/// One batch of rows on its way to a stream.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub launcher: &'a Launcher<'a>,
    pub tuning: &'a Tuning,
    pub shape: Shape,
}

impl Call<'_> {
    /// The types of the outputs are arguments rather than macros, so they cost no further kernels.
    pub fn kernel<A>(&self, entry: &'static Entry<A>, tile: Tile) -> Kernel<A> {
        let shape = &self.shape;
        entry.kernel(tile.within(&self.tuning.device), shape.key()).with([
            ("TASK", shape.task as usize),
            ("POSITION_BYTES", shape.position_bytes),
            ("IS_WEIGHED", shape.is_weighed.into()),
            ("IS_STRIDED", shape.is_strided.into()),
            ("HAS_SLABS", shape.has_slabs.into()),
            ("HAS_SHORTLISTS", shape.has_shortlists.into()),
            ("HAS_LENGTHS", shape.has_lengths.into()),
            ("HAS_SEGMENTS", shape.has_segments.into()),
        ])
    }
}
