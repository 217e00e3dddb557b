//! The sort's kernels: their sources, what they are compiled with, and the shared memory that they take.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use ordina_core::{KeyClass, KeyType, PayloadType, Result, SortShape};

use super::{Tile, Tuning};
use crate::runtime::{Kernel, KernelSource, Queue};

macro_rules! kernel_file {
    ($name:literal) => {
        include_str!(concat!("../../kernels/", $name))
    };
}

macro_rules! headers {
    ($($name:literal),*) => { &[$(($name, kernel_file!($name))),*] };
}

const HEADERS: &[(&str, &str)] = headers![
    "base.cuh",
    "block_sort.cuh",
    "columns.cuh",
    "gather.cuh",
    "key.cuh",
    "level.cuh",
    "rank.cuh",
    "reduce.cuh"
];

/// One kernel. The `Input` forms read the caller's array, where the others gather from a level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    PlanInput,
    Plan,
    PartitionInput,
    Partition,
    Group,
    FinishInput,
    Finish,
    Overflow,
}

impl Stage {
    /// The stages of a sort with this many levels.
    pub fn needed(levels: usize) -> &'static [Self] {
        use Stage::*;
        match levels {
            0 => &[FinishInput],
            1 => &[PlanInput, PartitionInput, Group, Finish, Overflow],
            _ => &[PlanInput, PartitionInput, Plan, Partition, Group, Finish, Overflow],
        }
    }

    pub fn name(self) -> &'static str {
        self.file().0
    }

    fn file(self) -> (&'static str, &'static str) {
        match self {
            Self::PlanInput | Self::Plan => ("plan", kernel_file!("plan.cu")),
            Self::PartitionInput | Self::Partition => ("partition", kernel_file!("partition.cu")),
            Self::Group => ("group", kernel_file!("group.cu")),
            Self::FinishInput | Self::Finish => ("finish", kernel_file!("finish.cu")),
            Self::Overflow => ("overflow", kernel_file!("overflow.cu")),
        }
    }
}

/// A block's shared memory.
pub struct SharedBytes {
    /// The kernel's `Shared`. It checks this against its layout when it is compiled.
    dynamic: usize,
    /// At least the size of its `__shared__` variables.
    fixed: usize,
}

impl SharedBytes {
    pub fn total(&self) -> usize {
        self.dynamic + self.fixed
    }
}

pub fn shared_bytes(stage: Stage, tile: Tile, shape: &SortShape, tuning: &Tuning) -> SharedBytes {
    let (capacity, radix, key_bytes) = (tile.capacity(), 1 << tuning.digit_bits, shape.order.key().bytes());
    let (keys, positions) = (capacity * key_bytes, capacity * tuning.position_bytes);
    let values = match shape.payload {
        PayloadType::None => 0,
        PayloadType::Values(bytes) => capacity * bytes,
        PayloadType::Indices(_) => positions,
    };
    let ranker = tile.threads / 32 * radix * size_of::<u16>();
    let (line, gather, block_sort) = (128, capacity / 8 + 160, 2 * tile.threads);
    let (dynamic, fixed) = match stage {
        Stage::PlanInput | Stage::Plan => (ranker.max(positions) + keys, block_sort + 1024),
        Stage::PartitionInput | Stage::Partition => {
            (ranker.max(keys + line) + positions.max(values) + line, gather + radix * key_bytes.max(4) + 160)
        }
        Stage::FinishInput | Stage::Finish => (ranker.max(positions) + keys + values.max(16), gather + block_sort),
        Stage::Group | Stage::Overflow => (0, 0),
    };
    SharedBytes { dynamic, fixed }
}

/// All that decides the code of a sort's kernels.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    shape: &'a SortShape,
    tuning: &'a Tuning,
    value_alignment: usize,
}

type Kernels = Arc<HashMap<Stage, Kernel>>;
type ProgramKey = (usize, KeyType, PayloadType, usize, Tuning, usize);

impl<'a> Program<'a> {
    /// `value_addresses` is the bitwise OR of the addresses of the caller's values.
    pub fn new(shape: &'a SortShape, tuning: &'a Tuning, value_addresses: usize) -> Self {
        let value_alignment = match shape.payload {
            PayloadType::Values(bytes) => 1 << (value_addresses | bytes).trailing_zeros(),
            _ => 1,
        };
        Self { shape, tuning, value_alignment }
    }

    pub fn tile(&self, stage: Stage) -> Tile {
        let radix = 1 << self.tuning.digit_bits;
        match stage {
            Stage::PlanInput | Stage::Plan => self.tuning.plan,
            Stage::PartitionInput | Stage::Partition => self.tuning.partition,
            Stage::FinishInput | Stage::Finish => self.tuning.finish,
            Stage::Group => Tile::new(radix, 1, 1),
            Stage::Overflow => Tile::new(radix, 8, 1),
        }
    }

    pub fn source(&self, stage: Stage) -> KernelSource {
        let Self { shape, tuning, value_alignment } = *self;
        let (name, source) = stage.file();
        let (key, tile) = (shape.order.key(), self.tile(stage));
        let shared_bytes = shared_bytes(stage, tile, shape, tuning).dynamic;
        // Kernels that move no items are shared between payloads.
        let moves_items = !matches!(stage, Stage::PlanInput | Stage::Plan | Stage::Group);
        let (value_bytes, value_alignment, index_bytes) = match shape.payload {
            PayloadType::Values(bytes) if moves_items => (bytes, value_alignment, 0),
            PayloadType::Indices(index) if moves_items => (0, 0, index.bytes()),
            _ => (0, 0, 0),
        };
        let defines = [
            ("THREADS", tile.threads),
            ("ITEMS", tile.items),
            ("BLOCKS", tile.blocks),
            ("SHARED_BYTES", shared_bytes),
            ("READS_INPUT", matches!(stage, Stage::PlanInput | Stage::PartitionInput | Stage::FinishInput).into()),
            ("DIGIT_BITS", tuning.digit_bits as usize),
            ("FEATURE_LEVEL", tuning.feature_level as usize),
            ("POSITION_BYTES", tuning.position_bytes),
            ("KEY_BYTES", key.bytes()),
            ("KEY_IS_BOOL", (key == KeyType::Bool).into()),
            ("VALUE_BYTES", value_bytes),
            ("VALUE_ALIGNMENT", value_alignment),
            ("INDEX_BYTES", index_bytes),
            ("EXPERIMENT", if moves_items { tuning.experiment as usize >> 8 } else { 0 }),
        ];
        let infinity = if let KeyClass::Float { infinity } = key.class() { infinity } else { 0 };
        let defines = defines.into_iter().map(|(name, value)| (name, value as u64)).chain([("KEY_INFINITY", infinity)]);
        KernelSource { name, source, headers: HEADERS, defines: defines.collect(), shared_bytes }
    }

    /// The kernels of `stages`, which are compiled or read from disk only on a device's first such sort.
    pub fn load(&self, queue: &Queue<'_>, stages: &'static [Stage]) -> Result<Kernels> {
        static LOADED: LazyLock<RwLock<HashMap<ProgramKey, Kernels>>> = LazyLock::new(RwLock::default);
        let (shape, tuning) = (self.shape, Tuning { seed: None, ..*self.tuning });
        let key = (queue.device().ordinal(), shape.order.key(), shape.payload, self.value_alignment, tuning, stages.len());
        if let Some(kernels) = LOADED.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(Arc::clone(kernels));
        }
        let sources: Vec<_> = stages.iter().map(|&stage| self.source(stage)).collect();
        let kernels: Kernels = Arc::new(stages.iter().copied().zip(queue.load(&sources)?).collect());
        LOADED.write().unwrap_or_else(PoisonError::into_inner).insert(key, Arc::clone(&kernels));
        Ok(kernels)
    }
}
