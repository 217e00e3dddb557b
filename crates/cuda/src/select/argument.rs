//! The structs that the kernels share. `kernels/select/` documents their fields.

use ordina_core::{KeyClass, KeyType, QuantileMethod, SelectJob, Selection as Job};

use super::call::{Shape, Task};
use super::strips::Strips;
use crate::launch::argument::mirrored;
use crate::launch::order::Order;
use crate::sort::call::Lines;

/// The most numbers that travel in a [`Parameter`] itself.
pub const MAX_KNOWN: usize = 4;
/// Enough for a `Bound` of any image and place.
pub const BOUND_BYTES: usize = 16;

mirrored! {
    #[derive(Default)]
    pub struct Parameter {
        first: u64,
        stride: i64,
        known: [f64; MAX_KNOWN],
        kind: u32,
        bytes: u32,
    }

    #[derive(Default)]
    pub struct Steps {
        pub item: i64,
        pub line: i64,
        pub line_len: u64,
    }

    #[derive(Default)]
    pub struct Source {
        pub first: u64,
        pub row_stride: i64,
        pub slab_stride: i64,
        pub slab_rows: u64,
        pub steps: Steps,
        pub len: u64,
        pub lengths: Parameter,
        pub segments: Lines,
    }

    #[derive(Default)]
    pub struct Rule {
        method: u32,
        is_mean: u32,
        ignores_nan: u32,
    }

    #[derive(Default)]
    pub struct Results {
        pub values: u64,
        pub indices: u64,
        pub upper_indices: u64,
        pub fractions: u64,
        pub bounds: u64,
        pub pitch: u64,
        pub fill: u64,
        pub index_bytes: u32,
        pub has_doubles: u32,
    }

    #[derive(Default)]
    pub struct Selection {
        pub order: Order,
        pub count: u64,
        pub rows: u64,
        pub sorts: u32,
        pub rule: Rule,
        pub to: Results,
        pub source: Source,
        pub list: u64,
        pub listed: u64,
        pub targets: Parameter,
    }

    #[derive(Default)]
    pub struct Shortlists {
        pub brackets: u64,
        pub tallies: u64,
        pub keys: u64,
        pub origins: u64,
        pub strips: Strips,
        pub room: u64,
    }
}

impl Parameter {
    /// Of up to [`MAX_KNOWN`] numbers. A single one serves every index.
    pub fn known(numbers: &[f64]) -> Self {
        let mut parameter = Self { stride: (numbers.len() > 1).into(), ..Self::default() };
        parameter.known[..numbers.len()].copy_from_slice(numbers);
        parameter
    }

    pub fn array(key: KeyType, first: u64, stride: isize) -> Self {
        let kind = match key.class() {
            KeyClass::Bool | KeyClass::Unsigned => 0,
            KeyClass::Signed => 1,
            KeyClass::Float { .. } => 2 + u32::from(key == KeyType::Bf16),
        };
        Self { first, stride: stride as i64, kind, bytes: key.bytes() as u32, ..Self::default() }
    }

    /// For a number of each row: those from `row` on.
    pub fn skip(self, row: usize) -> Self {
        let first = if self.first == 0 { 0 } else { self.first.wrapping_add_signed(row as i64 * self.stride) };
        Self { first, ..self }
    }
}

impl Source {
    pub fn dense(first: u64, item_bytes: usize, len: usize) -> Self {
        let steps = Steps { item: item_bytes as i64, ..Steps::default() };
        Self { first, row_stride: (len * item_bytes) as i64, steps, len: len as u64, ..Self::default() }
    }
}

impl Selection {
    /// All of it but the source, the targets, and a top-k's results.
    pub fn new(job: &SelectJob) -> Self {
        let mut selection = Self { order: Order::new(job.order), rows: job.rows as u64, count: 1, ..Self::default() };
        match &job.selection {
            Job::TopK(top) => selection.count = top.k as u64,
            Job::TopP(top) => selection.to.values = top.mask.addr() as u64,
            Job::Ranks(ranks) => {
                let [values, indices, upper_indices, fractions] =
                    [ranks.values, ranks.indices, ranks.upper_indices, ranks.fractions].map(|to| to.addr() as u64);
                let (index_bytes, has_doubles) = (ranks.index.bytes() as u32, (ranks.value == KeyType::F64).into());
                let pitch = job.rows as u64;
                selection.to = Results {
                    values,
                    indices,
                    upper_indices,
                    fractions,
                    pitch,
                    index_bytes,
                    has_doubles,
                    ..selection.to
                };
                selection.count = ranks.count as u64;
                selection.rule = ranks.quantile.map_or(selection.rule, |quantile| Rule {
                    method: match quantile.method {
                        QuantileMethod::Lower => 1,
                        QuantileMethod::Higher => 2,
                        QuantileMethod::Nearest => 3,
                        QuantileMethod::Midpoint => 4,
                        _ => 0,
                    },
                    is_mean: quantile.is_mean.into(),
                    ignores_nan: quantile.ignores_nan.into(),
                });
            }
        }
        selection
    }

    /// For a batch of rows, from `first` on.
    pub fn for_rows(mut self, first: usize, batch: &Shape) -> Self {
        let (to, key_bytes) = (&mut self.to, batch.key().bytes());
        let (per_row, value_bytes) = match batch.task {
            Task::TopK => (0, 0),
            Task::TopP => (batch.len, size_of::<bool>()),
            Task::Kth | Task::Quantile => (1, if to.has_doubles == 0 { key_bytes } else { size_of::<f64>() }),
        };
        let index_bytes = to.index_bytes as usize;
        let outputs = [&mut to.values, &mut to.indices, &mut to.upper_indices, &mut to.fractions];
        for (address, bytes) in outputs.into_iter().zip([value_bytes, index_bytes, index_bytes, size_of::<f64>()]) {
            *address += if *address == 0 { 0 } else { (first * per_row * bytes) as u64 };
        }
        Self { rows: batch.rows as u64, ..self }
    }

    /// The selection that writes, to `bounds`, the cut after each row's first `k` items.
    pub fn cutting(&self, k: Parameter, bounds: u64) -> Self {
        Self { targets: k, count: 1, to: Results { bounds, ..Results::default() }, ..*self }
    }
}
