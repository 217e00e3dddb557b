//! The instruction sets, GPU tunings and wgpu devices that tests are registered for.

use std::sync::LazyLock;

use fastrand::Rng;
use ordina_core::{KeyType, PayloadType, SortShape};
use ordina_cpu::InstructionSet;
use ordina_cpu::unique::Method;
use ordina_cuda::runtime::{Device, Properties};
use ordina_cuda::sort::Tuning;
use ordina_suite::patterns::mix;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::harness::{Need, Outcome, Suite};
use crate::kernels::H100;
use crate::on_gpu::{OnGpu, raw_stream};
use crate::on_wgpu::DEVICES;
use crate::sorts::case::{Types, shape};
use crate::subject::{Subject, named};

pub type Thresholds = fn(&SortShape, &Tuning) -> Vec<usize>;

/// One thread, a count that divides nothing evenly, and more than many machines have cores.
pub static POOLS: LazyLock<[ThreadPool; 3]> =
    LazyLock::new(|| [1, 3, 8].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));

/// A call with more bytes than this meets only one of [`POOLS`].
const MAX_BYTES_FOR_EVERY_POOL: usize = 16 << 20;

#[derive(Clone, Copy)]
pub enum Backend {
    Cpu(&'static str, Option<InstructionSet>),
    /// The name of a tuning variant, and whether it is the default.
    Gpu(&'static str, bool),
    /// One of [`DEVICES`].
    Wgpu(usize),
}

impl Backend {
    /// With the sorts' tunings.
    pub fn all() -> Vec<Self> {
        Self::with_tunings(Tuning::variants(&H100, &shape((KeyType::U32, PayloadType::None), 0)))
    }

    /// Each of an operation's GPU tunings, of which the first is the default, each instruction set, and each of wgpu's devices.
    pub fn with_tunings<T>(variants: Vec<(&'static str, T)>) -> Vec<Self> {
        let gpus = variants.into_iter().enumerate().map(|(rank, (name, _))| Self::Gpu(name, rank == 0));
        let cpus = InstructionSet::all().into_iter().map(|(name, set)| Self::Cpu(name, set));
        gpus.chain(cpus).chain((0..DEVICES.len()).map(Self::Wgpu)).collect()
    }

    pub fn name(self) -> String {
        match self {
            Self::Cpu(name, _) => format!("cpu/{name}"),
            Self::Gpu(name, _) => format!("gpu/{name}"),
            Self::Wgpu(number) => format!("groups/{}", DEVICES[number].0),
        }
    }

    /// How the names of its tests of rows or of segments begin, such as `gpu/rows/deep`.
    pub fn name_for(self, kind: &str) -> String {
        self.name().replacen('/', &format!("/{kind}/"), 1)
    }

    /// Whether it is a GPU tuning other than the default, and so meets fewer types.
    pub fn is_variant(self) -> bool {
        matches!(self, Self::Gpu(_, false))
    }

    /// Whether it is an instruction set other than this CPU's fastest. Those differ only in their inner loops, which
    /// are compiled for each width of item, so they meet every width but fewer types and no very long input.
    pub fn is_slower_set(self) -> bool {
        matches!(self, Self::Cpu(_, set) if set != Some(InstructionSet::best()))
    }

    pub fn needs(self) -> Vec<Need> {
        match self {
            Self::Cpu(_, Some(_)) => vec![],
            Self::Cpu(name, None) => vec![Need::Lacking(name)],
            Self::Gpu(..) => vec![Need::Gpu],
            Self::Wgpu(_) => vec![Need::Wgpu, Need::WgpuGroups],
        }
    }

    /// The lengths at which the plan changes, where `on_gpu` gives them for the kind of call.
    pub fn thresholds(self, types: Types, on_gpu: Thresholds) -> Vec<usize> {
        let shape = shape(types, 0);
        match self {
            Self::Cpu(..) => ordina_cpu::thresholds(&shape),
            Self::Gpu(name, _) => on_gpu(&shape, &named(name, Tuning::variants(&this_gpu(), &shape))),
            Self::Wgpu(number) => DEVICES[number].1.thresholds(),
        }
    }

    /// Registers a test of the cases that `draw` makes from a seed.
    pub fn add_test<S: Subject + 'static>(
        self,
        suite: &mut Suite,
        name: String,
        draw: impl FnOnce(&mut Rng) -> Vec<S> + Send + 'static,
    ) {
        match self {
            Self::Wgpu(device) => add_wgpu_test(suite, name, device, move |random| {
                draw(random).into_iter().map(|case| Box::new(case) as _).collect()
            }),
            _ => suite.cases(name, &self.needs(), draw, move |subject| self.check(subject)),
        }
    }

    fn check(self, subject: &dyn Subject) -> Outcome {
        let prepared = subject.prepare();
        let set = match self {
            Self::Gpu(variant, _) => return OnGpu::new(&raw_stream()?, &prepared, variant)?.check(),
            Self::Wgpu(number) => return DEVICES[number].1.check(&prepared),
            Self::Cpu(_, set) => set.expect("the test needs it"),
        };
        // Threads share work in the same way on every instruction set, so only the fastest meets every count of them.
        // Each forced method meets one.
        let bytes = prepared.before.iter().map(|array| array.inside.len()).sum::<usize>();
        let turn = mix(bytes as u64) as usize % POOLS.len();
        let pools =
            if self.is_slower_set() || bytes > MAX_BYTES_FOR_EVERY_POOL { &POOLS[turn..=turn] } else { &*POOLS };
        let forced = Method::ALL.map(Some).into_iter().zip(pools.iter().cycle().skip(turn));
        let mut runs = pools.iter().map(|pool| (None, pool)).chain(forced.filter(|_| subject.has_methods()));
        runs.try_for_each(|(forced, pool)| prepared.check_on_cpu(set, pool, forced))
    }
}

/// As [`Backend::add_test`], on one of [`DEVICES`]. The test leaves out the cases that wgpu does not offer.
pub fn add_wgpu_test(
    suite: &mut Suite,
    name: String,
    device: usize,
    draw: impl FnOnce(&mut Rng) -> Vec<Box<dyn Subject>> + Send + 'static,
) {
    let offered = move |random: &mut Rng| {
        let mut cases = draw(random);
        cases.retain(|case| DEVICES[device].1.offers(&case.prepare()));
        cases
    };
    let backend = Backend::Wgpu(device);
    suite.cases(format!("wgpu/{name}"), &backend.needs(), offered, move |case| backend.check(&**case));
}

/// The first GPU, which the test needs.
pub fn this_gpu() -> Properties {
    *Device::new(0).expect("the test needs it").properties()
}
