//! Running a case on one instruction set or one GPU tuning, below the typed API.

use std::ptr;
use std::sync::LazyLock;

use fastrand::Rng;
use ordina_core::{KeyType, PayloadType, SortShape, Span};
use ordina_cpu::InstructionSet;
use ordina_cuda::runtime::{Allocation, Device, Properties, Queue, Stream};
use ordina_cuda::sort::Tuning;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::case::{Arrays, Guarded, Subject, Types, shape};
use crate::harness::{Need, Outcome, Suite};
use crate::job::Job;
use crate::kernels::H100;

pub type Thresholds = fn(&SortShape, &Tuning) -> Vec<usize>;

/// One thread, a count that divides nothing evenly, and more than many machines have cores.
pub static POOLS: LazyLock<[ThreadPool; 3]> =
    LazyLock::new(|| [1, 3, 8].map(|threads| ThreadPoolBuilder::new().num_threads(threads).build().unwrap()));

/// Threads share work in the same way on every instruction set, so only the fastest meets every count.
pub fn pools_for(set: InstructionSet) -> &'static [ThreadPool] {
    if set == InstructionSet::best() { &*POOLS } else { &POOLS[1..2] }
}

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

    /// How the names of its tests of rows or of segments begin, such as `gpu/rows/deep`.
    pub fn name_for(self, kind: &str) -> String {
        self.name().replacen('/', &format!("/{kind}/"), 1)
    }

    /// Whether it is a GPU tuning other than the default, and so meets fewer types.
    pub fn is_variant(self) -> bool {
        matches!(self, Self::Gpu(_, false))
    }

    pub fn needs(self) -> Vec<Need> {
        match self {
            Self::Cpu(_, Some(_)) => vec![],
            Self::Cpu(name, None) => vec![Need::Lacking(name)],
            Self::Gpu(..) => vec![Need::Gpu],
        }
    }

    /// The lengths at which the plan changes, where `on_gpu` gives them for the kind of call.
    pub fn thresholds(self, types: Types, on_gpu: Thresholds) -> Vec<usize> {
        let shape = shape(types, 0);
        match self {
            Self::Cpu(..) => ordina_cpu::thresholds(&shape),
            Self::Gpu(name, _) => on_gpu(&shape, &variant(name, Device::new(0).unwrap().properties(), &shape)),
        }
    }

    /// Registers a test of the cases that `draw` makes from a seed.
    pub fn add_test<S: Subject>(
        self,
        suite: &mut Suite,
        name: String,
        draw: impl FnOnce(&mut Rng) -> Vec<S> + Send + 'static,
    ) {
        suite.cases(name, &self.needs(), draw, move |subject| self.check(subject));
    }

    /// Compares every byte of every array with the oracle's, inputs and guards included.
    fn check(self, subject: &impl Subject) -> Outcome {
        let before = subject.arrays();
        let judge = subject.judge(&before);
        match self {
            Self::Cpu(_, set) => pools_for(set.expect("the test needs it")).iter().try_for_each(|pool| {
                let mut arrays = before.clone();
                let returned = pool.install(|| {
                    let addresses: Vec<_> = arrays.iter_mut().map(|array| array.inside_mut().as_mut_ptr()).collect();
                    // SAFETY: the arrays were made for this case, and nothing else uses them.
                    unsafe { subject.job(&addresses)?.run(set.expect("the test needs it")) }
                });
                verdict(judge(returned, &arrays), &format!("on {} threads", pool.current_num_threads()))
            }),
            Self::Gpu(name, _) => {
                let stream = Stream::new(&Device::new(0)?)?;
                let call = GpuCall::new(&stream, subject, before.clone(), name)?;
                let returned = call.enqueue();
                verdict(judge(returned, &call.download()?), "on the GPU")
            }
        }
    }
}

pub fn verdict(faults: Vec<String>, how: &str) -> Outcome {
    if faults.is_empty() { Ok(()) } else { Err(format!("  {how}:\n  {}", faults.join("\n  ")).into()) }
}

fn variant(name: &str, device: &Properties, shape: &SortShape) -> Tuning {
    let found = Tuning::variants(device, shape).into_iter().find(|variant| variant.0 == name);
    found.expect("every shape has the same variants").1
}

/// A case's arrays on the GPU, with scratch of exactly the size asked for if the case brings its own.
pub struct GpuCall<'a> {
    stream: &'a Stream,
    arrays: Vec<Uploaded>,
    scratch: Option<Uploaded>,
    job: Job,
    tuning: Tuning,
}

impl<'a> GpuCall<'a> {
    pub fn new(stream: &'a Stream, subject: &impl Subject, arrays: Arrays, tuning: &str) -> Outcome<Self> {
        let (queue, case) = (stream.enter()?, subject.case());
        let arrays = arrays.into_iter().map(|array| Uploaded::new(&queue, array)).collect::<Outcome<Vec<_>>>()?;
        let job = subject.job(&arrays.iter().map(|array| array.span().address).collect::<Vec<_>>())?;
        let tuning = variant(tuning, stream.device().properties(), &job.whole());
        let bytes = job.scratch_bytes(&tuning)?;
        let garbage = case.scratch_skip.map(|skipped| Guarded::noise(bytes, case.guard, skipped, case.seed));
        let scratch = garbage.map(|garbage| Uploaded::new(&queue, garbage)).transpose()?;
        Ok(Self { stream, arrays, scratch, job, tuning })
    }

    pub fn enqueue(&self) -> ordina::Result<()> {
        // SAFETY: the arrays and the scratch are separate allocations on this stream, made for this job.
        unsafe { self.job.enqueue(self.stream, &self.tuning, self.scratch.as_ref().map(Uploaded::span)) }
    }

    /// Overwrites the arrays with those of a case that has the same layout.
    pub fn refill(&self, arrays: &Arrays) -> Outcome {
        let queue = self.stream.enter()?;
        self.arrays.iter().zip(arrays).try_for_each(|(uploaded, array)| uploaded.write(&queue, array))
    }

    /// The arrays as they are now. It fails if the guards of the scratch have changed.
    pub fn download(&self) -> Outcome<Arrays> {
        let queue = self.stream.enter()?;
        self.scratch.iter().try_for_each(|scratch| scratch.check_guards(&queue))?;
        self.arrays.iter().map(|array| array.read(&queue)).collect()
    }
}

/// An array in an allocation of its own, whose ends compute-sanitizer can see.
pub struct Uploaded {
    host: Guarded,
    device: Allocation,
}

impl Uploaded {
    pub fn new(queue: &Queue<'_>, host: Guarded) -> Outcome<Self> {
        let uploaded = Self { device: queue.allocate(host.whole().len())?, host };
        uploaded.write(queue, &uploaded.host)?;
        Ok(uploaded)
    }

    pub fn span(&self) -> Span {
        let address = ptr::without_provenance_mut(self.device.address() as usize + self.host.inside.start);
        Span { address, len: self.host.inside.len() }
    }

    pub fn write(&self, queue: &Queue<'_>, array: &Guarded) -> Outcome {
        assert_eq!(array.whole().len(), self.host.whole().len());
        // SAFETY: the allocation is as long as the source.
        Ok(unsafe { queue.upload(self.device.address(), array.whole()) }?)
    }

    /// Fails if anything has been written around the array, which is scratch.
    pub fn check_guards(&self, queue: &Queue<'_>) -> Outcome {
        let mut after = self.read(queue)?;
        after.inside_mut().copy_from_slice(self.host.inside());
        after
            .difference(&self.host, self.host.inside.len())
            .map_or(Ok(()), |fault| Err(format!("scratch: {fault}").into()))
    }

    pub fn read(&self, queue: &Queue<'_>) -> Outcome<Guarded> {
        let mut array = self.host.clone();
        // SAFETY: the allocation is as long as the destination, and initialised.
        unsafe { queue.download(array.whole_mut(), self.device.address()) }?;
        Ok(array)
    }
}
