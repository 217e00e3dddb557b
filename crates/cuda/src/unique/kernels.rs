//! The kernels of unique and lexsort: what they are compiled with, and launching them.

use ordina_core::{KeyType, Result};

use super::argument::{DESCRIBED, PAGES, SKETCH_LEN};
use crate::repack;
use crate::runtime::{KernelSource, Queue, Start};
use crate::sort::nested::{self, Nested};
use crate::source::{Kernels, Loaded, Tile, is_for_data_centres, kernel_file, source};

/// One thread of `spread` keeps each window.
pub const MOST_FAN_BITS: u32 = 9;
const CACHE_LINES: usize = 4096;

/// The counters that fit a block's shared memory on every GPU of this architecture, as a power of two.
pub fn most_page_bits(architecture: u32) -> u32 {
    if is_for_data_centres(architecture) { 15 } else { 13 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Repack(repack::Form),
    Describe,
    Enumerate,
    Measure,
    Pack,
    Compare,
    Untie,
    Gather,
    Sketch,
    Deal,
    Choose,
    Insert,
    DealSlots,
    Count,
    Report,
    Number,
    Label,
    Emit,
    Spread,
    Arrange,
    Invert,
}

impl Stage {
    fn file(self) -> (&'static str, &'static str) {
        match self {
            Self::Repack(_) => repack::FILE,
            Self::Describe => ("describe", kernel_file!("slices/describe.cu")),
            Self::Enumerate => ("enumerate", kernel_file!("slices/enumerate.cu")),
            Self::Measure => ("measure", kernel_file!("slices/measure.cu")),
            Self::Pack => ("pack", kernel_file!("slices/pack.cu")),
            Self::Compare => ("compare", kernel_file!("slices/compare.cu")),
            Self::Untie => ("untie", kernel_file!("slices/untie.cu")),
            Self::Gather => ("gather", kernel_file!("slices/gather.cu")),
            Self::Sketch => ("sketch", kernel_file!("unique/sketch.cu")),
            Self::Deal | Self::DealSlots => ("deal", kernel_file!("unique/deal.cu")),
            Self::Count => ("count", kernel_file!("unique/count.cu")),
            Self::Choose => ("choose", kernel_file!("unique/choose.cu")),
            Self::Insert => ("insert", kernel_file!("unique/insert.cu")),
            Self::Report => ("report", kernel_file!("unique/report.cu")),
            Self::Number => ("number", kernel_file!("unique/number.cu")),
            Self::Label => ("label", kernel_file!("unique/label.cu")),
            Self::Emit => ("emit", kernel_file!("unique/emit.cu")),
            Self::Spread => ("spread", kernel_file!("unique/spread.cu")),
            Self::Arrange => ("arrange", kernel_file!("unique/arrange.cu")),
            Self::Invert => ("invert", kernel_file!("unique/invert.cu")),
        }
    }

    pub fn tile(self) -> Tile {
        match self {
            Self::Repack(form) => form.tile(),
            Self::Describe => Tile::new(DESCRIBED, 1, 1),
            Self::Report => Tile::new(32, 1, 1),
            Self::Measure => Tile::new(512, 8, 2),
            Self::Pack => Tile::new(512, 8, 2),
            Self::Compare => Tile::new(256, 1, 5),
            Self::Enumerate | Self::Untie => Tile::new(256, 1, 4),
            Self::Gather | Self::Label | Self::Emit => Tile::new(256, 4, 4),
            Self::Sketch => Tile::new(SKETCH_LEN, 4, 2),
            Self::Choose => Tile::new(SKETCH_LEN, 1, 2),
            Self::Deal | Self::DealSlots => Tile::new(512, 16, 2),
            Self::Count => Tile::new(1024, 4, 1),
            Self::Insert => Tile::new(512, 6, 2),
            Self::Invert => Tile::new(256, 4, 8),
            Self::Number => Tile::new(256, 16, 6),
            Self::Spread => Tile::new(1 << MOST_FAN_BITS, 8, 3),
            Self::Arrange => Tile::new(512, 16, 3),
        }
    }
}

/// All that decides the code of an operation's own kernels.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    /// The type of the slices' items, or `None` if each column has its own.
    pub item: Option<KeyType>,
    /// The type of the keys that are grouped: the items, or slices once they are packed.
    pub key: KeyType,
    pub position_bytes: usize,
    pub feature_level: u32,
    pub stages: Vec<Stage>,
}

impl Program {
    /// Its own kernels, and then those of its sorts.
    pub fn sources(&self, sorts: &[&Nested]) -> Vec<KernelSource> {
        self.stages
            .iter()
            .map(|&stage| self.source(stage))
            .chain(sorts.iter().flat_map(|sort| sort.sources()))
            .collect()
    }

    fn source(&self, stage: Stage) -> KernelSource {
        use Stage::*;
        let (key, is_mixed) = match stage {
            Repack(form) => return form.source(self.feature_level),
            Describe | Enumerate | Measure | Pack | Compare | Untie | Gather => {
                (self.item.unwrap_or(KeyType::U64), self.item.is_none())
            }
            DealSlots => (KeyType::U32, false),
            Count | Report | Spread | Arrange => (KeyType::U64, false),
            _ => (self.key, false),
        };
        let most_page_len = 1 << most_page_bits(self.feature_level);
        let shared_bytes = match stage {
            Deal | DealSlots => (stage.tile().threads / 32 * PAGES + stage.tile().capacity()) * size_of::<u16>(),
            Count => (most_page_len + 1) * size_of::<u32>(),
            Insert => CACHE_LINES * (2 * size_of::<u32>() + self.position_bytes),
            Number => (1 + self.tile(stage).capacity()) * key.bytes() + 64,
            Spread => self.tile(stage).capacity() * 2 * self.position_bytes,
            Arrange => self.tile(stage).capacity() * self.position_bytes,
            _ => 0,
        };
        let defines = [
            ("IS_MIXED", is_mixed.into()),
            ("POSITION_BYTES", self.position_bytes),
            ("DIGIT_BITS", PAGES.ilog2() as usize),
            ("MOST_PAGE_LEN", most_page_len),
            ("VALUE_BYTES", 0),
            ("INDEX_BYTES", 0),
        ];
        source(stage.file(), self.tile(stage), shared_bytes, key, self.feature_level, &defines)
    }

    fn tile(&self, stage: Stage) -> Tile {
        let tile = match (stage, stage.tile()) {
            // Wide positions take twice the registers and shared memory.
            (Stage::Spread | Stage::Pack, tile) => Tile { items: tile.items * 4 / self.position_bytes, ..tile },
            (Stage::Number, tile) if self.key.bytes() <= 4 => Tile { items: 2 * tile.items, ..tile },
            (_, tile) => tile,
        };
        tile.within(self.feature_level)
    }

    /// Loads all the kernels together, so that they compile in parallel, and before anything is written.
    pub fn load(&self, queue: &Queue<'_>, sorts: &[&Nested]) -> Result<Kernels> {
        static LOADED: Loaded<(Program, Vec<nested::Form>)> = Loaded::new();
        LOADED.get(queue, (self.clone(), sorts.iter().map(|sort| sort.form()).collect()), || self.sources(sorts))
    }
}

/// A loaded program on its way to a stream.
pub struct Launcher<'a> {
    pub queue: &'a Queue<'a>,
    program: &'a Program,
    kernels: &'a Kernels,
    follows_kernel: bool,
}

impl<'a> Launcher<'a> {
    /// After its first launch, nothing but kernels may be enqueued until its last.
    pub fn new(queue: &'a Queue<'a>, program: &'a Program, kernels: &'a Kernels) -> Self {
        Self { queue, program, kernels, follows_kernel: false }
    }

    /// Enough blocks for `items`, or as many as the device holds at once.
    pub fn blocks_for(&self, stage: Stage, items: usize) -> usize {
        let (tile, multiprocessors) = (self.program.tile(stage), self.queue.device().properties().multiprocessors);
        items.div_ceil(tile.capacity()).clamp(1, multiprocessors as usize * tile.blocks)
    }

    /// Launches a kernel that loops over its share of `items`.
    ///
    /// # Safety
    ///
    /// As for [`Self::launch`].
    pub unsafe fn over<T: Copy>(&mut self, stage: Stage, items: usize, argument: &T) -> Result<()> {
        // SAFETY: the caller's obligations are the same.
        unsafe { self.launch(stage, self.blocks_for(stage, items), argument) }
    }

    /// # Safety
    ///
    /// `argument` must mirror the stage's, and all that it points to must be the caller's.
    pub unsafe fn launch<T: Copy>(&mut self, stage: Stage, blocks: usize, argument: &T) -> Result<()> {
        let Program { stages, feature_level, .. } = self.program;
        let kernel = &self.kernels[stages.iter().position(|&own| own == stage).expect("the stage was loaded")];
        let follows_kernel = std::mem::replace(&mut self.follows_kernel, true);
        let start = if follows_kernel && *feature_level >= 90 { Start::Early } else { Start::InOrder };
        // SAFETY: the caller's obligation, and at this feature level every kernel awaits the one before it.
        unsafe { self.queue.launch(kernel, blocks, self.program.tile(stage).threads, start, argument) }
    }
}
