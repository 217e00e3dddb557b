//! Running a case on one instruction set or one GPU tuning, below the typed API.

use std::ptr;
use std::sync::LazyLock;

use ordina_core::{KeyType, PayloadType, SortShape, Span};
use ordina_cpu::InstructionSet;
use ordina_cuda::runtime::{Allocation, Device, Properties, Queue, Stream};
use ordina_cuda::sort::{self, Tuning};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::case::{ARRAY_NAMES, Arrays, Case, Guarded, Types, shape};
use crate::harness::{Need, Outcome};
use crate::kernels::H100;

/// One thread, a count that divides nothing evenly, and more than many machines have cores.
static POOLS: LazyLock<[ThreadPool; 3]> =
    LazyLock::new(|| [1, 3, 8].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));

#[derive(Clone, Copy)]
pub enum Backend {
    Cpu(&'static str, Option<InstructionSet>),
    /// The name of a tuning variant, and whether it is the default.
    Gpu(&'static str, bool),
}

impl Backend {
    pub fn all() -> Vec<Self> {
        let variants = Tuning::variants(&H100, &shape((KeyType::U32, PayloadType::None), 0));
        let gpus = variants.into_iter().enumerate().map(|(rank, (name, _))| Self::Gpu(name, rank == 0));
        gpus.chain(InstructionSet::all().into_iter().map(|(name, set)| Self::Cpu(name, set))).collect()
    }

    pub fn name(self) -> String {
        match self {
            Self::Cpu(name, _) => format!("cpu/{name}"),
            Self::Gpu(name, _) => format!("gpu/{name}"),
        }
    }

    pub fn needs(self) -> Vec<Need> {
        match self {
            Self::Cpu(_, Some(_)) => vec![],
            Self::Cpu(name, None) => vec![Need::Lacking(name)],
            Self::Gpu(..) => vec![Need::Gpu],
        }
    }

    /// The lengths at which the plan changes.
    pub fn thresholds(self, types: Types) -> Vec<usize> {
        let shape = shape(types, 0);
        match self {
            Self::Cpu(..) => ordina_cpu::thresholds(&shape),
            Self::Gpu(name, _) => {
                sort::thresholds(&shape, &variant(name, Device::new(0).unwrap().properties(), &shape))
            }
        }
    }

    /// Compares every byte of every array with the oracle's, inputs and guards included.
    pub fn check(self, case: &Case) -> Outcome {
        let before = case.arrays();
        let expected = case.expected(&before);
        let compare = |after: Arrays, how: &str| -> Outcome {
            for ((after, expected), name) in after.iter().zip(&expected).zip(ARRAY_NAMES) {
                if let Some(difference) = after.difference(expected, case.len) {
                    return Err(format!("{name}, {how}: {difference}").into());
                }
            }
            Ok(())
        };
        match self {
            Self::Cpu(_, set) => POOLS.iter().try_for_each(|pool| {
                let after = pool.install(|| on_cpu(case, set.expect("the test needs it"), before.clone()))?;
                compare(after, &format!("on {} threads", pool.current_num_threads()))
            }),
            Self::Gpu(name, _) => compare(on_gpu(case, name, before)?, "on the GPU"),
        }
    }
}

fn variant(name: &str, device: &Properties, shape: &SortShape) -> Tuning {
    let found = Tuning::variants(device, shape).into_iter().find(|variant| variant.0 == name);
    found.expect("every shape has the same variants").1
}

fn on_cpu(case: &Case, set: InstructionSet, mut arrays: Arrays) -> Outcome<Arrays> {
    let job = case.job(arrays.each_mut().map(|array| array.inside_mut().as_mut_ptr()))?;
    // SAFETY: the arrays were made for this case, and nothing else uses them.
    unsafe { ordina_cpu::sort_with(&job, set) }?;
    Ok(arrays)
}

fn on_gpu(case: &Case, tuning: &str, arrays: Arrays) -> Outcome<Arrays> {
    let stream = Stream::new(&Device::new(0)?)?;
    let queue = stream.enter()?;
    let [a, b, c, d] = arrays.map(|array| Uploaded::new(&queue, array));
    let arrays = [a?, b?, c?, d?];
    let job = case.job(arrays.each_ref().map(|array| array.span().address))?;
    let tuning = variant(tuning, stream.device().properties(), &job.shape);

    let bytes = sort::scratch_bytes(&job.shape, &tuning)?;
    let garbage = case.scratch_skip.map(|skipped| Guarded::noise(bytes, case.guard, skipped, case.seed));
    let scratch = garbage.clone().map(|garbage| Uploaded::new(&queue, garbage)).transpose()?;
    // SAFETY: the arrays and the scratch are separate allocations on this stream, made for this case.
    unsafe { sort::sort(&stream, &job, &tuning, scratch.as_ref().map(Uploaded::span)) }?;

    if let Some((scratch, garbage)) = scratch.zip(garbage) {
        let mut after = scratch.download(&queue)?;
        after.inside_mut().copy_from_slice(garbage.inside());
        if let Some(difference) = after.difference(&garbage, bytes) {
            return Err(format!("scratch: {difference}").into());
        }
    }
    let [a, b, c, d] = arrays.map(|array| array.download(&queue));
    Ok([a?, b?, c?, d?])
}

/// An array in an allocation of its own, whose ends compute-sanitizer can see.
struct Uploaded {
    host: Guarded,
    device: Allocation,
}

impl Uploaded {
    fn new(queue: &Queue<'_>, host: Guarded) -> Outcome<Self> {
        let device = queue.allocate(host.whole().len())?;
        // SAFETY: the allocation is new, and as long as the source.
        unsafe { queue.upload(device.address(), host.whole()) }?;
        Ok(Self { host, device })
    }

    fn span(&self) -> Span {
        let address = ptr::without_provenance_mut(self.device.address() as usize + self.host.inside.start);
        Span { address, len: self.host.inside.len() }
    }

    fn download(mut self, queue: &Queue<'_>) -> Outcome<Guarded> {
        // SAFETY: the allocation is as long as the destination, and initialised.
        unsafe { queue.download(self.host.whole_mut(), self.device.address()) }?;
        Ok(self.host)
    }
}
