//! The kernels of the random permutations, and launching them.

use ordina_core::{KeyType, Result, Seed};

use super::Tuning;
use crate::runtime::{KernelSource, Queue, Start};
use crate::source::{Kernels, Loaded, Tile, kernel_file, source};

pub const LAZY_TILE: Tile = Tile::new(256, 8, 4);
pub const TAKE_TILE: Tile = Tile::new(256, 4, 4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    Rows,
    Deal { is_first: bool },
    Finish { uses_two_words: bool },
    Lazy,
    Take { piece_bytes: usize, is_whole: bool },
}

/// All that decides the code of a call's kernels.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    pub stages: Vec<Stage>,
    has_seed_array: bool,
    key: KeyType,
    position_bytes: usize,
    finish: Tile,
    deal: Tile,
    word_mask: u32,
    feature_level: u32,
}

impl Program {
    pub fn new(stages: Vec<Stage>, seed: Seed, key: KeyType, position_bytes: usize, tuning: &Tuning) -> Self {
        let Tuning { finish, deal, word_mask, device, .. } = *tuning;
        let has_seed_array = matches!(seed, Seed::In(_));
        Self {
            stages,
            has_seed_array,
            key,
            position_bytes,
            finish,
            deal,
            word_mask,
            feature_level: device.architecture,
        }
    }

    fn tile(&self, stage: Stage) -> Tile {
        match stage {
            Stage::Rows | Stage::Finish { .. } => self.finish,
            Stage::Deal { .. } => self.deal,
            Stage::Lazy => LAZY_TILE,
            Stage::Take { .. } => TAKE_TILE,
        }
    }

    pub fn sources(&self) -> Vec<KernelSource> {
        self.stages.iter().map(|&stage| self.source(stage)).collect()
    }

    fn source(&self, stage: Stage) -> KernelSource {
        let tile = self.tile(stage);
        // `Arrangement` in `arrange.cuh`, and a few sums.
        let arrangement = tile.capacity() * (8 + self.position_bytes) + 256;
        let (file, shared_bytes, key, mut defines) = match stage {
            Stage::Rows => (("rows", kernel_file!("random/rows.cu")), arrangement, self.key, vec![]),
            Stage::Deal { is_first } => {
                let (file, bytes) = (("deal", kernel_file!("random/deal.cu")), tile.capacity() * size_of::<u32>());
                (file, bytes, KeyType::U32, vec![("IS_FIRST", is_first.into())])
            }
            Stage::Finish { uses_two_words } => {
                let file = ("finish", kernel_file!("random/finish.cu"));
                (file, arrangement, self.key, vec![("USES_TWO_WORDS", uses_two_words.into())])
            }
            Stage::Lazy => (("lazy", kernel_file!("random/lazy.cu")), 0, self.key, vec![]),
            Stage::Take { piece_bytes, is_whole } => {
                let defines = vec![("PIECE_BYTES", piece_bytes), ("IS_WHOLE", is_whole.into())];
                (("take", kernel_file!("random/take.cu")), 0, self.key, defines)
            }
        };
        defines.extend([
            ("POSITION_BYTES", self.position_bytes),
            ("SEED_IN_ARRAY", self.has_seed_array.into()),
            ("WORD_MASK", self.word_mask as usize),
        ]);
        source(file, tile, shared_bytes, key, self.feature_level, &defines)
    }
}

/// A program whose kernels are loaded, so that only CUDA itself can fail from here on.
pub struct Launcher<'a> {
    pub queue: &'a Queue<'a>,
    program: Program,
    kernels: Kernels,
    start: Start,
}

impl<'a> Launcher<'a> {
    pub fn new(queue: &'a Queue<'a>, program: Program) -> Result<Self> {
        static LOADED: Loaded<Program> = Loaded::new();
        let kernels = LOADED.get(queue, program.clone(), || program.sources())?;
        Ok(Self { queue, program, kernels, start: Start::InOrder })
    }

    /// # Safety
    ///
    /// `argument` must be the stage's, and the memory that it names the caller's when the stream gets there.
    pub unsafe fn launch<T: Copy>(&mut self, stage: Stage, blocks: usize, argument: &T) -> Result<()> {
        let at = self.program.stages.iter().position(|&listed| listed == stage).expect("the program has the stage");
        let next = if self.program.feature_level >= 90 { Start::Early } else { Start::InOrder };
        let (threads, start) = (self.program.tile(stage).threads, std::mem::replace(&mut self.start, next));
        // SAFETY: the caller's obligation, and each of these kernels awaits the one before it.
        unsafe { self.queue.launch(&self.kernels[at], blocks, threads, start, argument) }
    }
}
