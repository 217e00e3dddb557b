//! The instruction sets that the engine is compiled for, and which of them this CPU has.

/// An instruction set. Holding one proves that this CPU has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstructionSet(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Portable,
    Avx2,
    Avx512,
}

impl InstructionSet {
    /// Every instruction set by name, slowest first, with `None` where this CPU lacks it.
    pub fn all() -> Vec<(&'static str, Option<Self>)> {
        let levels = [("portable", Level::Portable), ("avx2", Level::Avx2), ("avx512", Level::Avx512)];
        levels.map(|(name, level)| (name, level.is_present().then_some(Self(level)))).to_vec()
    }

    /// The fastest instruction set that this CPU has.
    pub fn best() -> Self {
        Self([Level::Avx512, Level::Avx2].into_iter().find(|level| level.is_present()).unwrap_or(Level::Portable))
    }
}

impl Level {
    #[cfg(target_arch = "x86_64")]
    fn is_present(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        match self {
            Self::Portable => true,
            Self::Avx2 => has!("avx2") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt"),
            Self::Avx512 => {
                Self::Avx2.is_present()
                    && has!("avx512f")
                    && has!("avx512bw")
                    && has!("avx512cd")
                    && has!("avx512dq")
                    && has!("avx512vl")
            }
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn is_present(self) -> bool {
        self == Self::Portable
    }
}
